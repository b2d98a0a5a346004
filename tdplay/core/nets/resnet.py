"""The compiled forward pass of a residual net of 3x3 convolutions, for one board at a time."""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit import simd
from tdplay.core.jit.compiler import copy_row, inline, routine
from tdplay.core.jit.simd import REGISTER, aligned_zeros, load, padded, store
from tdplay.core.nets import winograd
from tdplay.core.nets.models import Network
from tdplay.core.nets.winograd import COLUMNS, Tiling


class Dense(NamedTuple):
    matrix: np.ndarray  # (outputs, width)
    bias: np.ndarray


class ResNet(NamedTuple):
    """Every layer is padded to one `width` of channels."""

    weights: np.ndarray  # int16: for each layer, as `winograd.pack` lays them out
    scales: np.ndarray  # (layers, width): what 1 in `weights` stands for, by channel
    biases: np.ndarray  # (layers, width)
    pooling: np.ndarray  # (blocks, width, width); zeros in a net that has none
    points: Dense  # from a point's channels to its outputs
    hidden: Dense  # from the mean over points
    board: Dense  # from `hidden` to the outputs for the whole board


class Scratch(NamedTuple):
    """One thread's working memory. Layers have the two spare rows that `Tiling` needs."""

    inputs: np.ndarray  # (points, planes), for the caller to fill
    first: np.ndarray  # (points + 2, padded planes): those, as a layer
    trunk: np.ndarray  # (points + 2, width)
    branch: np.ndarray  # (points + 2, width): inside a block
    tiling: Tiling
    mean: np.ndarray  # (width,)
    bias: np.ndarray  # (width,)
    point_outputs: np.ndarray  # (points, outputs of a point)
    board_outputs: np.ndarray


def pack(network: Network) -> ResNet:
    spec, named = network.spec, network.weights
    width = padded(max(spec.inputs[0], spec.convolutions[0].channels, *spec.hidden), COLUMNS)

    def wide(name: str, *shape: int) -> np.ndarray:
        array = aligned_zeros(*shape)
        if name in named:
            array[tuple(map(slice, named[name].shape))] = named[name]
        return array

    def dense(name: str, outputs: int) -> Dense:
        return Dense(wide(f"{name}.weight", outputs, width), wide(f"{name}.bias", outputs))

    layers = range(len(spec.convolutions))
    kernels = (wide(f"convolutions.{i}.weight", width, width, 3, 3) for i in layers)
    packed, scales = zip(*map(winograd.pack, kernels), strict=True)
    weights = np.stack(packed, out=aligned_zeros(len(layers), *packed[0].shape, dtype=np.int16))
    pooling = [wide(f"pooling.{i}.weight", width, width) for i in range(len(layers) // 2)]
    return ResNet(
        weights,
        np.stack(scales),
        np.stack([wide(f"convolutions.{i}.bias", width) for i in layers]),
        np.array(pooling, np.float32).reshape(-1, width, width),
        dense("points", spec.point_outputs),
        dense("dense.0", width),
        dense("dense.1", spec.outputs),
    )


def new_scratch(net: ResNet, planes: int, rows: int, columns: int) -> Scratch:
    width, points = net.biases.shape[1], rows * columns
    return Scratch(
        inputs=aligned_zeros(points, planes),
        first=aligned_zeros(points + 2, padded(planes, COLUMNS)),
        trunk=aligned_zeros(points + 2, width),
        branch=aligned_zeros(points + 2, width),
        tiling=winograd.new_tiling(rows, columns, width),
        mean=aligned_zeros(width),
        bias=aligned_zeros(width),
        point_outputs=aligned_zeros(points, len(net.points.bias)),
        board_outputs=aligned_zeros(len(net.board.bias)),
    )


@inline
def _apply(layer: Dense, inputs: np.ndarray, out: np.ndarray) -> None:
    for unit in range(len(out)):
        products = simd.zeros(COLUMNS)
        for at in range(0, len(inputs), COLUMNS):
            products = products + load(inputs, at, COLUMNS) * load(layer.matrix[unit], at, COLUMNS)
        out[unit] = simd.total(products) + layer.bias[unit]


@inline
def _measure(scratch: Scratch, layer: np.ndarray) -> float:
    """The length of a layer's outputs. Their mean over points goes to `scratch.mean`."""
    points, squares = len(scratch.inputs), simd.zeros(COLUMNS)
    for at in range(0, layer.shape[1], COLUMNS):
        sums = simd.zeros(COLUMNS)
        for point in range(points):
            outputs = load(layer[point], at, COLUMNS)
            sums, squares = sums + outputs, squares + outputs * outputs
        store(scratch.mean, at, sums * (1 / points))
    return np.sqrt(simd.total(squares))


@routine
def _convolve(
    net: ResNet, scratch: Scratch, layer: int, inputs: np.ndarray, out: np.ndarray
) -> None:
    """Odd layers open a block. Even ones after the first close it, and so add to `out`."""
    tiling, width, closes = scratch.tiling, out.shape[1], layer > 0 and layer % 2 == 0
    step = winograd.transform(tiling, inputs, _measure(scratch, inputs))
    copy_row(scratch.bias, net.biases[layer])
    if layer % 2:
        _apply(Dense(net.pooling[layer // 2], net.biases[layer]), scratch.mean, scratch.bias)
    for panel in range(0, width, COLUMNS):
        winograd.multiply(tiling, net.weights[layer, panel // COLUMNS], inputs.shape[1])
        for at in range(panel, panel + COLUMNS, REGISTER):
            scale = load(net.scales[layer], at, REGISTER) * step
            bias = load(scratch.bias, at, REGISTER)
            for tile in range(len(tiling.points)):
                sums = winograd.convolved(tiling, tile, at - panel)
                for i in range(len(sums)):
                    total, place = sums[i] * scale + bias, tiling.points[tile, i] * width + at
                    if closes:
                        total = total + load(out, place, REGISTER)
                    store(out, place, simd.at_least(total, 0))


@routine
def forward(net: ResNet, scratch: Scratch) -> None:
    """From `scratch.inputs` to its `point_outputs` and `board_outputs`."""
    trunk, branch = scratch.trunk, scratch.branch
    for point in range(len(scratch.inputs)):
        copy_row(scratch.first[point], scratch.inputs[point])
    _convolve(net, scratch, 0, scratch.first, trunk)
    for layer in range(1, len(net.biases)):
        inputs, out = (trunk, branch) if layer % 2 else (branch, trunk)
        _convolve(net, scratch, layer, inputs, out)
    for point in range(len(scratch.inputs)):
        _apply(net.points, trunk[point], scratch.point_outputs[point])
    _measure(scratch, trunk)
    _apply(net.hidden, scratch.mean, branch[0])
    for at in range(0, branch.shape[1], COLUMNS):
        store(branch[0], at, simd.at_least(load(branch[0], at, COLUMNS), 0))
    _apply(net.board, branch[0], scratch.board_outputs)
