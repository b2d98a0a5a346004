"""The compiled forward pass of a residual net of 3x3 convolutions, for one board at a time.

As in `mlp.py`, the products are of 16-bit integers. A layer's inputs over the whole board, and each
unit's weights, are scaled to one length, so their dot products cannot overflow.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit import simd
from tdplay.core.jit.compiler import copy_row, inline, routine
from tdplay.core.jit.simd import SHORT_LENGTH, Vector, aligned_zeros, load, padded, store
from tdplay.core.nets.models import Network

_TILE = 4  # points that share each load of weights
_COLUMNS = 2 * simd.REGISTER  # channels whose sums, for a tile, fit in the registers


class Dense(NamedTuple):
    matrix: np.ndarray  # (outputs, width)
    bias: np.ndarray


class ResNet(NamedTuple):
    """Every layer is padded to one `width` of channels, and so are the inputs."""

    weights: np.ndarray  # int16: (layers, panels, pairs of inputs, _COLUMNS, 2)
    scales: np.ndarray  # (layers, width): what 1 in `weights` stands for, by channel
    biases: np.ndarray  # (layers, width)
    pooling: np.ndarray  # (blocks, width, width); zeros in a net that has none
    points: Dense  # from a point's channels to its outputs
    hidden: Dense  # from the mean over points
    board: Dense  # from `hidden` to the outputs for the whole board


class Scratch(NamedTuple):
    """One thread's working memory. Its lists of points are padded to whole tiles."""

    inputs: np.ndarray  # (points, planes), for the caller to fill
    trunk: np.ndarray  # (points, width)
    branch: np.ndarray  # (points, width): inside a block
    rounded: np.ndarray  # int16: a layer's inputs by row, column and channel, in a border of zeros
    corners: np.ndarray  # (points,): where in `rounded` each point's 3x3 square begins
    pitch: int  # from one row of `rounded` to the next
    mean: np.ndarray  # (width,)
    bias: np.ndarray  # (width,)
    point_outputs: np.ndarray  # (points, outputs of a point)
    board_outputs: np.ndarray


def pack(network: Network) -> ResNet:
    spec, named = network.spec, network.weights
    width = padded(max(spec.inputs[0], spec.convolutions[0].channels, *spec.hidden), _COLUMNS)

    def wide(name: str, *shape: int) -> np.ndarray:
        array = aligned_zeros(*shape)
        if name in named:
            array[tuple(map(slice, named[name].shape))] = named[name]
        return array

    def dense(name: str, outputs: int) -> Dense:
        return Dense(wide(f"{name}.weight", outputs, width), wide(f"{name}.bias", outputs))

    layers = range(len(spec.convolutions))
    kernels = np.stack([wide(f"convolutions.{i}.weight", width, width, 3, 3) for i in layers])
    kernels = kernels.transpose(0, 1, 3, 4, 2).reshape(len(layers), width, -1)
    scales = np.linalg.norm(kernels, axis=2) / np.float32(SHORT_LENGTH) + np.float32(1e-30)
    whole = np.rint(kernels / scales[..., None]).reshape(
        len(layers), -1, _COLUMNS, 9 * width // 2, 2
    )
    weights = aligned_zeros(whole.size, dtype=np.int16)
    weights[:] = whole.swapaxes(2, 3).ravel()
    pooling = [wide(f"pooling.{i}.weight", width, width) for i in range(len(layers) // 2)]
    return ResNet(
        weights,
        scales,
        np.stack([wide(f"convolutions.{i}.bias", width) for i in layers]),
        np.array(pooling, np.float32).reshape(-1, width, width),
        dense("points", spec.point_outputs),
        dense("dense.0", width),
        dense("dense.1", spec.outputs),
    )


def new_scratch(net: ResNet, planes: int, rows: int, columns: int) -> Scratch:
    width, points = net.biases.shape[1], rows * columns
    row, column = np.divmod(np.arange(padded(points, _TILE)) % points, columns)
    pitch = (columns + 2) * width
    return Scratch(
        inputs=aligned_zeros(points, planes),
        trunk=aligned_zeros(len(row), width),
        branch=aligned_zeros(len(row), width),
        rounded=aligned_zeros((rows + 2) * pitch, dtype=np.int16),
        corners=row * pitch + column * width,
        pitch=pitch,
        mean=aligned_zeros(width),
        bias=aligned_zeros(width),
        point_outputs=aligned_zeros(points, len(net.points.bias)),
        board_outputs=aligned_zeros(len(net.board.bias)),
    )


@inline
def _apply(layer: Dense, inputs: np.ndarray, out: np.ndarray) -> None:
    for unit in range(len(out)):
        products = simd.zeros(_COLUMNS)
        for at in range(0, len(inputs), _COLUMNS):
            products = products + load(inputs, at, _COLUMNS) * load(
                layer.matrix[unit], at, _COLUMNS
            )
        out[unit] = simd.total(products) + layer.bias[unit]


@inline
def _measure(scratch: Scratch, layer: np.ndarray) -> float:
    """The length of a layer's outputs. Their mean over points goes to `scratch.mean`."""
    points, squares = len(scratch.inputs), simd.zeros(_COLUMNS)
    for at in range(0, layer.shape[1], _COLUMNS):
        sums = simd.zeros(_COLUMNS)
        for point in range(points):
            outputs = load(layer[point], at, _COLUMNS)
            sums, squares = sums + outputs, squares + outputs * outputs
        store(scratch.mean, at, sums * (1 / points))
    return np.sqrt(simd.total(squares))


@routine
def _round(scratch: Scratch, layer: np.ndarray) -> float:
    """Fill `scratch.rounded`, and return what 1 stands for there."""
    step, width = _measure(scratch, layer) / SHORT_LENGTH + 1e-30, layer.shape[1]
    for point in range(len(scratch.inputs)):
        centre = scratch.corners[point] + scratch.pitch + width
        for at in range(0, width, _COLUMNS):
            scaled = load(layer[point], at, _COLUMNS) * (1 / step) + 0.5
            simd.store_shorts(scratch.rounded, centre + at, scaled)
    return step


@inline
def _tile(
    net: ResNet, scratch: Scratch, weights: int, point: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """The whole sums of _COLUMNS channels, whose weights begin at `weights`, for _TILE points."""
    inputs, corners = scratch.rounded, scratch.corners[point:]
    first, second, third, fourth = corners[0], corners[1], corners[2], corners[3]
    a = b = c = d = simd.zeros(_COLUMNS)
    for row in range(0, 3 * scratch.pitch, scratch.pitch):
        for i in range(row, row + 3 * net.biases.shape[1], 2):
            pairs = load(net.weights, weights, _COLUMNS)
            a = simd.add_pair_products(inputs, first + i, pairs, a)
            b = simd.add_pair_products(inputs, second + i, pairs, b)
            c = simd.add_pair_products(inputs, third + i, pairs, c)
            d = simd.add_pair_products(inputs, fourth + i, pairs, d)
            weights += 2 * _COLUMNS
    return a, b, c, d


@routine
def _convolve(
    net: ResNet, scratch: Scratch, layer: int, inputs: np.ndarray, out: np.ndarray
) -> None:
    """Odd layers open a block. Even ones after the first close it, and so add to `out`."""
    step, width = _round(scratch, inputs), out.shape[1]
    copy_row(scratch.bias, net.biases[layer])
    if layer % 2:
        _apply(Dense(net.pooling[layer // 2], net.biases[layer]), scratch.mean, scratch.bias)
    for at in range(0, width, _COLUMNS):
        scale = load(net.scales[layer], at, _COLUMNS) * step
        for first in range(0, len(out), _TILE):
            sums = _tile(net, scratch, (layer * width + at) * 9 * width, first)
            for i in range(_TILE):
                total = simd.as_floats(sums[i]) * scale + load(scratch.bias, at, _COLUMNS)
                if layer > 0 and layer % 2 == 0:
                    total = total + load(out[first + i], at, _COLUMNS)
                store(out[first + i], at, simd.at_least(total, 0))


@routine
def forward(net: ResNet, scratch: Scratch) -> None:
    """From `scratch.inputs` to its `point_outputs` and `board_outputs`."""
    trunk, branch = scratch.trunk, scratch.branch
    for point in range(len(scratch.inputs)):
        for at in range(0, branch.shape[1], _COLUMNS):
            store(branch[point], at, simd.zeros(_COLUMNS))
        copy_row(branch[point], scratch.inputs[point])
    for layer in range(len(net.biases)):
        inputs, out = (trunk, branch) if layer % 2 else (branch, trunk)
        _convolve(net, scratch, layer, inputs, out)
    for point in range(len(scratch.inputs)):
        _apply(net.points, trunk[point], scratch.point_outputs[point])
    _measure(scratch, trunk)
    _apply(net.hidden, scratch.mean, branch[0])
    for at in range(0, branch.shape[1], _COLUMNS):
        store(branch[0], at, simd.at_least(load(branch[0], at, _COLUMNS), 0))
    _apply(net.board, branch[0], scratch.board_outputs)
