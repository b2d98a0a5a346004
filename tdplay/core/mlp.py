"""The compiled forward pass of a multilayer perceptron, of any depth, on sparse inputs.

The first layer is a sum of rows, so a position that differs little from the last one costs a few
rows. Later layers skip the units that are zero, and hold their weights as bfloat16.
"""

import itertools
from typing import NamedTuple

import numpy as np

from tdplay.core import lanes
from tdplay.core.bits import lowest_bit
from tdplay.core.compiler import inline
from tdplay.core.lanes import BLOCK, DOTS, Vector, aligned_zeros, load, padded, store
from tdplay.core.models import Network

SILENT = -30.0  # the bias of a padding unit: its output and its gradient are exactly 0
SUMS, HIDDEN = range(2)
_MASK_LANES = 64


class Mlp(NamedTuple):
    """Weights laid out for SIMD. Every hidden width is padded to whole blocks."""

    first: np.ndarray  # (inputs + 1, width): a row for each input, then the bias
    widths: np.ndarray  # (hidden layers,) int64
    inner: np.ndarray  # uint32: for each later layer and block, halved rows and then the bias
    head: np.ndarray  # (outputs + 1, last width): a row for each output, then their biases
    sigmoid: bool


class Scratch(NamedTuple):
    """One thread's working memory."""

    indices: np.ndarray  # int32: the sparse inputs, and later the units that are not zero
    values: np.ndarray  # float32, beside `indices`
    units: np.ndarray  # (2, widest layer): the first layer's SUMS, and the latest HIDDEN layer


def pack(network: Network) -> Mlp:
    *hidden, (head_matrix, head_bias) = network.dense_layers()
    layers = []
    for matrix, bias in hidden:
        layer = aligned_zeros(matrix.shape[1] + 1, padded(len(bias)))
        layer[-1] = SILENT
        layer[:, : len(bias)] = np.vstack([matrix.T, bias])
        layers.append(layer)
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
    entries = max(2 * len(net.first), widest + 1)
    return Scratch(
        aligned_zeros(entries, dtype=np.int32), aligned_zeros(entries), aligned_zeros(2, widest)
    )


@inline
def sigmoid(x: Vector) -> Vector:
    """By a Padé approximant of tanh(x / 2): within 5e-5, and exactly 0 or 1 beyond ±10."""
    y = x * x
    above = 0.25 * 135135 * 64 + y * (0.25 * 17325 * 16 + y * (0.25 * 378 * 4 + y * 0.25))
    below = 135135 * 64 + y * (62370 * 16 + y * (3150 * 4 + y * 28))
    return lanes.at_most(lanes.at_least(0.5 + x * above / below, 0), 1)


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
def first_layer(net: Mlp, scratch: Scratch, count: int, afresh: bool) -> None:
    """Apply the `count` inputs in `scratch`: alone, or else as changes to the last ones."""
    width = net.first.shape[1]
    origin = net.first[len(net.first) - 1] if afresh else scratch.units[SUMS]
    for at in range(0, width, BLOCK):
        sums = load(origin, at, BLOCK)
        for i in range(count):
            sums = sums + scratch.values[i] * load(
                net.first, scratch.indices[i] * width + at, BLOCK
            )
        store(scratch.units, at, sums)
        store(scratch.units[HIDDEN], at, _activate(net, sums))


@inline
def _list_active(scratch: Scratch, width: int) -> int:
    hidden, count = scratch.units[HIDDEN], np.uint64(0)
    for at in range(0, width, _MASK_LANES):
        active = lanes.positive_lanes(load(hidden, at, _MASK_LANES))
        while active:
            unit = np.uint64(at + lowest_bit(active))
            active &= active - 1
            scratch.indices[count], scratch.values[count] = unit, hidden[unit]
            count += np.uint64(1)
    return int(np.int64(count))


@inline
def inner_layers(net: Mlp, scratch: Scratch) -> None:
    row_words, block = BLOCK // 2, 0
    for layer in range(1, len(net.widths)):
        inputs = net.widths[layer - 1]
        count = _list_active(scratch, inputs)
        for at in range(0, net.widths[layer], BLOCK):
            sums = lanes.load_halved(net.inner, block + inputs * row_words)
            for i in range(count):
                row = lanes.load_halved(net.inner, block + scratch.indices[i] * row_words)
                sums = sums + scratch.values[i] * row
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
