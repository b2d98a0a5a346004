"""The compiled forward pass of a multilayer perceptron, of any depth, on sparse inputs.

The first layer is a sum of rows, so a position that differs little from the last one costs a few
rows. Later layers multiply 16-bit integers, for several positions at a time. Each position's
inputs and each unit's weights are scaled to one length, so their dot product cannot overflow.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit import simd
from tdplay.core.jit.compiler import inline, routine
from tdplay.core.jit.simd import BLOCK, DOTS, REGISTER, Vector, aligned_zeros, load, padded, store
from tdplay.core.nets.models import ACTIVATIONS, NORM_FLOOR, Network

SILENT = -30.0  # the bias of a padding unit: its output and its gradient are exactly 0
RELU, SIGMOID, SQUARED = map(ACTIVATIONS.index, ("relu", "sigmoid", "squared"))
RUN = 64  # the most positions in one pass
END = -1
MAX_OUTPUTS = 2 * DOTS
_GRID = 2.0**15
_ROW_SUMS = DOTS * REGISTER
_HALF_BLOCK, _QUARTER_BLOCK = BLOCK // 2, BLOCK // 4
_SPAN = 64  # the units of a later layer are taken this many at a time
_PANEL = simd.LINE  # units whose weights lie together, so that memory is read in order
_TILE = 4  # positions that share each load of weights
_COLUMNS = 64 if REGISTER == 16 else 16  # units whose sums, for a tile, fit in the registers
_GROUP = 4 * _TILE  # positions that go through the layers together, within the cache


class Mlp(NamedTuple):
    """Weights laid out for SIMD, in the same way on every CPU."""

    first: np.ndarray  # (inputs + 1, padded width): a row for each input, then the bias
    widths: np.ndarray  # (hidden layers,) int64, without padding
    inner: np.ndarray  # int16: each later layer as (panels, pairs of inputs, _PANEL, 2)
    scales: np.ndarray  # (later layers, widest): what 1 in `inner` stands for, by unit
    biases: np.ndarray  # (later layers, widest)
    head: np.ndarray  # (outputs + 1, padded last width): a row for each output, then their biases
    activation: int


class Scratch(NamedTuple):
    """One thread's working memory, for a run of positions."""

    indices: np.ndarray  # int32: every position's sparse inputs, each closed by END
    values: np.ndarray  # float32, beside `indices`
    starts: np.ndarray  # (RUN,) int64: where each position's inputs are
    afresh: np.ndarray  # (RUN,) bool: False where the inputs are changes to the position before
    sums: np.ndarray  # (widest,): the first layer's, before its activation
    hidden: np.ndarray  # (_GROUP, widest): a layer's outputs
    rounded: np.ndarray  # (_GROUP, widest) int16: those, as the next layer's inputs
    scales: np.ndarray  # (_GROUP,): what 1 in `rounded` stands for
    outputs: np.ndarray  # (RUN, MAX_OUTPUTS)


def pack(network: Network) -> Mlp:
    (matrix, bias), *later, (head_matrix, head_bias) = network.dense_layers()
    widths = np.array(network.spec.hidden, np.int64)
    first = aligned_zeros(matrix.shape[1] + 1, padded(len(bias)))
    first[-1] = SILENT
    # On a grid, sums of rows are exact for inputs such as 1 and 1/2, in whatever order they come.
    first[:, : len(bias)] = np.round(np.vstack([matrix.T, bias]) * _GRID) / _GRID
    scales, biases = aligned_zeros(2, len(later), padded(widths.max()))
    biases[:], panels = SILENT, [np.zeros(0, np.int16)]
    for layer, (matrix, bias) in enumerate(later):
        units, inputs = matrix.shape
        scale = np.linalg.norm(matrix, axis=1) / simd.SHORT_LENGTH + 1e-30
        scales[layer, :units], biases[layer, :units] = scale, bias
        whole = np.zeros((padded(units, _SPAN), padded(inputs, 2)), np.int16)
        whole[:units, :inputs] = np.rint(matrix / scale[:, None])
        pairs = whole.view(np.int32).reshape(len(whole) // _PANEL, _PANEL, -1)
        panels.append(pairs.swapaxes(1, 2).ravel().view(np.int16))
    inner = np.concatenate(panels, out=aligned_zeros(sum(map(len, panels)), dtype=np.int16))
    head = aligned_zeros(len(head_bias) + 1, padded(widths[-1]))
    head[:-1, : widths[-1]], head[-1, : len(head_bias)] = head_matrix, head_bias
    activation = ACTIVATIONS.index(network.spec.activation)
    return Mlp(first, widths, inner, scales, biases, head, activation)


def new_scratch(net: Mlp) -> Scratch:
    widest, entries = padded(int(net.widths.max())), 4 * len(net.first) + 8 * RUN
    return Scratch(
        indices=aligned_zeros(entries, dtype=np.int32),
        values=aligned_zeros(entries),
        starts=np.zeros(RUN, np.int64),
        afresh=np.ones(RUN, np.bool_),
        sums=aligned_zeros(widest),
        hidden=aligned_zeros(_GROUP, widest),
        rounded=aligned_zeros(_GROUP, widest, dtype=np.int16),
        scales=aligned_zeros(_GROUP),
        outputs=aligned_zeros(RUN, MAX_OUTPUTS),
    )


@inline
def sigmoid(x: Vector) -> Vector:
    """By a minimax rational function: within 3e-5, and exactly 0 or 1 beyond ±11."""
    y = x * x
    slope = 0.012760327 + (6.3463996 * y + 305.36633) / ((y + 139.58553) * y + 1287.4837)
    return simd.at_most(simd.at_least(0.5 + x * slope, 0), 1)


@inline
def exponential(x: Vector) -> Vector:
    """Within 4e-6 of e ** x, for x clamped to ±80."""
    power = simd.at_most(simd.at_least(x, -80), 80) * 1.4426950409
    exponent = power + 127.5
    f = power - (simd.truncated(exponent) - 127)
    series = 0.0555041087 + f * (0.0096181291 + f * 0.0013333558)
    return simd.from_exponent(exponent) * (1 + f * (0.6931471806 + f * (0.240226507 + f * series)))


@inline
def softmax(logits: Vector, allowed: int) -> Vector:
    """Probabilities over the elements whose bit is set in `allowed`."""
    odds = simd.only(exponential(logits), allowed)
    return odds / simd.total(odds)


@inline
def _activate(net: Mlp, sums: Vector) -> Vector:
    if net.activation == SIGMOID:
        return sigmoid(sums)
    positive = simd.at_least(sums, 0)
    return positive * positive if net.activation == SQUARED else positive


@inline
def _add_inputs(net: Mlp, scratch: Scratch, position: int, at: int, sums: Vector) -> Vector:
    """From one block of the first layer's sums for the position before, those for this one."""
    if scratch.afresh[position]:
        sums = load(net.first[len(net.first) - 1], at, sums)
    # LLVM would unroll a counted loop into two, and the end of each would be mispredicted.
    entry = np.uint64(scratch.starts[position])
    while scratch.indices[entry] != END:
        row = load(net.first, scratch.indices[entry] * net.first.shape[1] + at, sums)
        sums = sums + scratch.values[entry] * row
        entry += np.uint64(1)
    return sums


@inline
def first_layer(net: Mlp, scratch: Scratch, position: int, hidden: np.ndarray) -> None:
    for at in range(0, net.widths[0], BLOCK):
        sums = _add_inputs(net, scratch, position, at, load(scratch.sums, at, BLOCK))
        store(scratch.sums, at, sums)
        store(hidden, at, _activate(net, sums))


@inline
def _measure(net: Mlp, hidden: np.ndarray, width: int) -> tuple[float, float]:
    """The length of a layer's outputs, and the factor that normalises them."""
    squares = simd.zeros(_SPAN)
    for at in range(0, width, _SPAN):
        squares = squares + load(hidden, at, _SPAN) * load(hidden, at, _SPAN)
    total = simd.total(squares)
    factor = 1 / np.sqrt(total / width + NORM_FLOOR) if net.activation == SQUARED else 1.0
    return np.sqrt(total), factor


@inline
def _round_inputs(net: Mlp, scratch: Scratch, row: int, width: int) -> None:
    length, factor = _measure(net, scratch.hidden[row], width)
    step = length / simd.SHORT_LENGTH + 1e-30
    scratch.scales[row] = step * factor
    for at in range(0, width, _SPAN):
        scaled = load(scratch.hidden[row], at, _SPAN) * (1 / step)
        simd.store_shorts(scratch.rounded[row], at, scaled)


@inline
def _inner_tile(
    net: Mlp, scratch: Scratch, layer: int, weights: int, at: int, row: int, end: int
) -> None:
    """_COLUMNS units from `at`, whose weights begin at `weights`, for up to _TILE rows."""
    inputs, width = scratch.rounded[row:end], net.widths[layer] + net.widths[layer] % 2
    a = b = c = d = simd.zeros(_COLUMNS)
    for i in range(0, width, 2):
        pairs = simd.load_lines(net.inner, weights + i * _PANEL, width * _PANEL, _COLUMNS)
        a = simd.add_pair_products(inputs[0], i, pairs, a)
        if len(inputs) > 1:
            b = simd.add_pair_products(inputs[1], i, pairs, b)
        if len(inputs) > 2:
            c = simd.add_pair_products(inputs[2], i, pairs, c)
        if len(inputs) > 3:
            d = simd.add_pair_products(inputs[3], i, pairs, d)
    _finish_units(net, scratch, layer, row, at, a)
    _finish_units(net, scratch, layer, row + 1, at, b)
    _finish_units(net, scratch, layer, row + 2, at, c)
    _finish_units(net, scratch, layer, row + 3, at, d)


@inline
def _finish_units(net: Mlp, scratch: Scratch, layer: int, row: int, at: int, sums: Vector) -> None:
    scale = scratch.scales[row] * load(net.scales[layer], at, _COLUMNS)
    sums = simd.as_floats(sums) * scale + load(net.biases[layer], at, _COLUMNS)
    store(scratch.hidden[row], at, _activate(net, sums))


@routine
def _deep_forward(net: Mlp, scratch: Scratch, first: int, rows: int) -> None:
    """For up to _GROUP positions of the run, from the one numbered `first`."""
    for row in range(rows):
        first_layer(net, scratch, first + row, scratch.hidden[row])
    weights = 0
    for layer in range(len(net.widths) - 1):
        inputs = net.widths[layer]
        for row in range(rows):
            _round_inputs(net, scratch, row, inputs)
        for units in range(0, net.widths[layer + 1], _SPAN):
            for at in range(units, units + _SPAN, _COLUMNS):
                for row in range(0, rows, _TILE):
                    _inner_tile(net, scratch, layer, weights, at, row, rows)
                weights += (inputs + inputs % 2) * _COLUMNS
    for row in range(rows):
        hidden = scratch.hidden[row]
        _, factor = _measure(net, hidden, net.widths[-1])
        for output in range(len(net.head) - 1):
            products = simd.zeros(_SPAN)
            for at in range(0, net.widths[-1], _SPAN):
                products = products + load(hidden, at, _SPAN) * load(net.head[output], at, _SPAN)
            total = factor * simd.total(products) + net.head[-1, output]
            scratch.outputs[first + row, output] = total


@inline
def output_layer(net: Mlp, sums: np.ndarray, like: tuple[float, ...]) -> Vector:
    """From a one-layer net's hidden sums, DOTS numbers: the first `len(like)` are its outputs."""
    products = simd.zeros(_ROW_SUMS)
    for at in range(0, net.widths[0], REGISTER):  # more at once would not fit AVX2's registers
        hidden = load(sums, at, REGISTER)
        hidden = sigmoid(hidden) if net.activation == SIGMOID else simd.at_least(hidden, 0)
        products = simd.add_row_products(net.head, at, hidden, like, products)
    return simd.row_totals(products) + load(net.head[len(like)], 0, DOTS)


@inline
def _sum_block(net: Mlp, scratch: Scratch, first: int, rows: int, at: int, like: Vector) -> None:
    """A block of each position's hidden sums. They stay in registers from one to the next."""
    sums = load(scratch.sums, at, like)
    for row in range(rows):
        sums = _add_inputs(net, scratch, first + row, at, sums)
        store(scratch.hidden[row], at, sums)
    store(scratch.sums, at, sums)


@inline
def _shallow_forward(
    net: Mlp, scratch: Scratch, first: int, rows: int, like: tuple[float, ...]
) -> None:
    for at in range(0, net.widths[0], BLOCK):
        left = net.widths[0] - at  # a narrow last block spares the work of padding
        if left > _HALF_BLOCK:
            _sum_block(net, scratch, first, rows, at, simd.zeros(BLOCK))
        elif left > _QUARTER_BLOCK:
            _sum_block(net, scratch, first, rows, at, simd.zeros(_HALF_BLOCK))
        else:
            _sum_block(net, scratch, first, rows, at, simd.zeros(_QUARTER_BLOCK))
    for row in range(rows):
        store(scratch.outputs[first + row], 0, output_layer(net, scratch.hidden[row], like))


@inline
def _is_shallow(net: Mlp, like: tuple[float, ...]) -> bool:
    """Whether the net has one plain hidden layer and `len(like)` outputs."""
    return len(net.widths) == 1 and len(net.head) == len(like) + 1 and net.activation != SQUARED


@inline
def forward(net: Mlp, scratch: Scratch, positions: int, like: tuple[float, ...]) -> None:
    """Fill `scratch.outputs` for a run of positions whose inputs are in `scratch`."""
    for first in range(0, positions, _GROUP):
        rows = min(_GROUP, positions - first)
        if _is_shallow(net, like):
            _shallow_forward(net, scratch, first, rows, like)
        else:
            _deep_forward(net, scratch, first, rows)
