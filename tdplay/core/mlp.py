"""The compiled forward pass of a multilayer perceptron, of any depth, on sparse inputs.

The first layer is a sum of rows, so a position that differs little from the last one costs a few
rows. Later layers skip the units that are zero, and hold their weights as bfloat16.
"""

import itertools
from typing import NamedTuple

import numpy as np

from tdplay.core import lanes
from tdplay.core.bits import count_bits, lowest_bit
from tdplay.core.compiler import inline
from tdplay.core.lanes import BLOCK, DOTS, REGISTER, Vector, aligned_zeros, load, padded, store
from tdplay.core.models import Network

SILENT = -30.0  # the bias of a padding unit: its output and its gradient are exactly 0
SUMS, HIDDEN, ACTIVE = range(3)
RUN = 64  # the most positions in one pass
END = -1
_MASK_LANES = 64
_GRID = 2.0**15


class Mlp(NamedTuple):
    """Weights laid out for SIMD. Every hidden width is padded to whole blocks."""

    first: np.ndarray  # (inputs + 1, width): a row for each input, then the bias
    widths: np.ndarray  # (hidden layers,) int64
    inner: np.ndarray  # uint32: for each later layer and block, halved rows and then the bias
    head: np.ndarray  # (outputs + 1, last width): a row for each output, then their biases
    sigmoid: bool


class Scratch(NamedTuple):
    """One thread's working memory, for a run of positions."""

    indices: np.ndarray  # int32: every position's sparse inputs, each closed by END
    values: np.ndarray  # float32, beside `indices`
    starts: np.ndarray  # (RUN,) int64: where each position's inputs are
    afresh: np.ndarray  # (RUN,) bool: False where the inputs are changes to the position before
    units: np.ndarray  # (3, widest): the first layer's SUMS, a HIDDEN layer, its ACTIVE units
    active: np.ndarray  # (widest,) int32: which units those are
    outputs: np.ndarray  # (RUN, DOTS)


def pack(network: Network) -> Mlp:
    *hidden, (head_matrix, head_bias) = network.dense_layers()
    layers = []
    for matrix, bias in hidden:
        layer = aligned_zeros(matrix.shape[1] + 1, padded(len(bias)))
        layer[-1] = SILENT
        layer[:, : len(bias)] = np.vstack([matrix.T, bias])
        layers.append(layer)
    # On a grid, sums of rows are exact for inputs such as 1 and 1/2, in whatever order they come.
    layers[0][:] = np.round(layers[0] * _GRID) / _GRID
    words = [np.zeros(0, np.uint32)]
    for previous, layer in itertools.pairwise(layers):
        rows = np.zeros((previous.shape[1] + 1, layer.shape[1]), np.float32)
        rows[: len(layer) - 1], rows[-1] = layer[:-1], layer[-1]
        words.append(lanes.halve(rows.reshape(len(rows), -1, BLOCK).swapaxes(0, 1)).ravel())
    inner = np.concatenate(words, out=aligned_zeros(sum(map(len, words)), dtype=np.uint32))
    head = aligned_zeros(len(head_bias) + 1, layers[-1].shape[1])
    head[:-1, : head_matrix.shape[1]], head[-1, : len(head_bias)] = head_matrix, head_bias
    widths = np.array([layer.shape[1] for layer in layers], np.int64)
    return Mlp(layers[0], widths, inner, head, network.spec.activation == "sigmoid")


def new_scratch(net: Mlp) -> Scratch:
    widest = int(net.widths.max())
    entries = 4 * len(net.first) + 8 * RUN
    return Scratch(
        aligned_zeros(entries, dtype=np.int32),
        aligned_zeros(entries),
        np.zeros(RUN, np.int64),
        np.ones(RUN, np.bool_),
        aligned_zeros(3, widest),
        aligned_zeros(widest, dtype=np.int32),
        aligned_zeros(RUN, DOTS),
    )


@inline
def sigmoid(x: Vector) -> Vector:
    """By a minimax rational function: within 3e-5, and exactly 0 or 1 beyond ±11."""
    y = x * x
    slope = 0.012760327 + (6.3463996 * y + 305.36633) / ((y + 139.58553) * y + 1287.4837)
    return lanes.at_most(lanes.at_least(0.5 + x * slope, 0), 1)


@inline
def exponential(x: Vector) -> Vector:
    """Within 4e-6 of e ** x, for x clamped to ±80."""
    power = lanes.at_most(lanes.at_least(x, -80), 80) * 1.4426950409
    exponent = power + 127.5
    f = power - (lanes.truncated(exponent) - 127)
    series = 0.0555041087 + f * (0.0096181291 + f * 0.0013333558)
    return lanes.from_exponent(exponent) * (1 + f * (0.6931471806 + f * (0.240226507 + f * series)))


@inline
def softmax(logits: Vector, allowed: int) -> Vector:
    """Probabilities over the lanes whose bit is set in `allowed`."""
    odds = lanes.only(exponential(logits), allowed)
    return odds / lanes.total(odds)


@inline
def _activate(net: Mlp, sums: Vector) -> Vector:
    return sigmoid(sums) if net.sigmoid else lanes.at_least(sums, 0)


@inline
def _add_inputs(net: Mlp, scratch: Scratch, position: int, at: int, sums: Vector) -> Vector:
    """From one block of the first layer's sums for the position before, those for this one."""
    if scratch.afresh[position]:
        sums = load(net.first[len(net.first) - 1], at, BLOCK)
    # LLVM would unroll a counted loop into two, and the end of each would be mispredicted.
    entry = np.uint64(scratch.starts[position])
    while scratch.indices[entry] != END:
        row = load(net.first, scratch.indices[entry] * net.first.shape[1] + at, BLOCK)
        sums = sums + scratch.values[entry] * row
        entry += np.uint64(1)
    return sums


@inline
def first_layer(net: Mlp, scratch: Scratch, position: int) -> None:
    for at in range(0, net.first.shape[1], BLOCK):
        sums = _add_inputs(net, scratch, position, at, load(scratch.units[SUMS], at, BLOCK))
        store(scratch.units[SUMS], at, sums)
        store(scratch.units[HIDDEN], at, _activate(net, sums))


@inline
def _list_active(scratch: Scratch, width: int) -> int:
    count = 0
    if REGISTER < 16:  # only AVX-512 compresses a vector in one instruction
        for at in range(0, width, _MASK_LANES):
            active = lanes.positive_lanes(load(scratch.units[HIDDEN], at, _MASK_LANES))
            while active:
                unit, place = np.uint64(at + lowest_bit(active)), np.uint64(count)
                scratch.active[place] = unit
                scratch.units[ACTIVE, place] = scratch.units[HIDDEN, unit]
                active, count = active & active - 1, count + 1
        return count
    for at in range(0, width, REGISTER):
        hidden = load(scratch.units[HIDDEN], at, REGISTER)
        active = lanes.positive_lanes(hidden)
        store(scratch.units[ACTIVE], count, lanes.compressed(hidden, active))
        store(scratch.active, count, lanes.compressed(lanes.counting(at), active))
        count += count_bits(active)
    return count


@inline
def _inner_layers(net: Mlp, scratch: Scratch) -> None:
    row_words, block = BLOCK // 2, 0
    for layer in range(1, len(net.widths)):
        inputs = net.widths[layer - 1]
        count = _list_active(scratch, inputs)
        for at in range(0, net.widths[layer], BLOCK):
            sums = lanes.load_halved(net.inner, block + inputs * row_words)
            for i in range(count):
                row = lanes.load_halved(net.inner, block + scratch.active[i] * row_words)
                sums = sums + scratch.units[ACTIVE, i] * row
            store(scratch.units[HIDDEN], at, _activate(net, sums))
            block += (inputs + 1) * row_words


@inline
def output_layer(net: Mlp, scratch: Scratch, like: tuple[float, ...]) -> Vector:
    """DOTS lanes, of which the first `len(like)` are the outputs."""
    outputs = load(net.head[len(like)], 0, DOTS)
    for at in range(0, net.head.shape[1], BLOCK):
        hidden = load(scratch.units[HIDDEN], at, BLOCK)
        outputs = outputs + lanes.dot_rows(net.head, at, hidden, like)
    return outputs


@inline
def forward(net: Mlp, scratch: Scratch, positions: int, like: tuple[float, ...]) -> None:
    """Fill `scratch.outputs` for a run of positions whose inputs are in `scratch`."""
    if len(net.widths) > 1:
        for position in range(positions):
            first_layer(net, scratch, position)
            _inner_layers(net, scratch)
            store(scratch.outputs, position * DOTS, output_layer(net, scratch, like))
        return
    for at in range(0, net.first.shape[1], BLOCK):  # one hidden layer never leaves the registers
        sums = lanes.zeros(BLOCK)
        for position in range(positions):
            sums = _add_inputs(net, scratch, position, at, sums)
            so_far = load(scratch.outputs[position] if at else net.head[len(like)], 0, DOTS)
            products = lanes.dot_rows(net.head, at, _activate(net, sums), like)
            store(scratch.outputs, position * DOTS, so_far + products)
