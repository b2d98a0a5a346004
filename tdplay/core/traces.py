"""Eligibility traces over the rows of a weight matrix, with one trace for each output.

    z = decay * z + gradient        w += sum over outputs of step[output] * z[output]

Only rows that a gradient has touched are visited, and decay is one shared factor. So a step costs
the same for a table, for sparse linear features and for a dense layer: what it has to.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core.compiler import copy_row, fill_row, inline, routine
from tdplay.core.lanes import BLOCK, aligned_zeros, load, store

_RESCALE_BELOW = 1e-6
_NEGLIGIBLE = 1e-7  # a row with nothing larger is dropped at a rescaling


class Traces(NamedTuple):
    slots: np.ndarray  # (rows, outputs, width) float32: z / scale, for the rows in use
    row_of: np.ndarray  # (rows,) int32: each slot's row of the weights
    slot_of: np.ndarray  # (rows,) int32: each row's slot, or -1
    used: np.ndarray  # (1,) int64
    scale: np.ndarray  # (1,) float64


def new_traces(rows: int, width: int, outputs: int = 1) -> Traces:
    return Traces(
        aligned_zeros(rows, outputs, width),
        np.zeros(rows, np.int32),
        np.full(rows, -1, np.int32),
        np.zeros(1, np.int64),
        np.ones(1),
    )


@inline
def add_scaled(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    """target += factor * source, for contiguous float32 rows."""
    whole = len(source) & -BLOCK
    for at in range(0, whole, BLOCK):
        store(target, at, load(target, at, BLOCK) + factor * load(source, at, BLOCK))
    for i in range(whole, len(source)):
        target[i] += np.float32(factor) * source[i]


@inline
def slot_for(traces: Traces, row: int) -> int:
    """Where in `traces.slots` a row's traces are. They start at 0."""
    if traces.slot_of[row] < 0:
        slot = traces.used[0]
        traces.used[0] += 1
        traces.slot_of[row], traces.row_of[slot] = slot, row
        for output in range(traces.slots.shape[1]):
            fill_row(traces.slots[slot, output], 0)
    return traces.slot_of[row]


@inline
def accumulate(traces: Traces, row: int, output: int, factor: float, gradient: np.ndarray) -> None:
    """z[row, output] += factor * gradient."""
    add_scaled(traces.slots[slot_for(traces, row), output], factor / traces.scale[0], gradient)


@inline
def apply(traces: Traces, weights: np.ndarray, steps: np.ndarray) -> None:
    """Add each output's trace, times its step (rate times TD error), to (rows, width) weights."""
    whole, scale = weights.shape[1] & -BLOCK, np.float32(traces.scale[0])
    for slot in range(traces.used[0]):
        target, trace = weights[traces.row_of[slot]], traces.slots[slot]
        for at in range(0, whole, BLOCK):
            sums = load(target, at, BLOCK)
            for output in range(len(trace)):
                if steps[output]:
                    sums = sums + steps[output] * scale * load(trace[output], at, BLOCK)
            store(target, at, sums)
        for i in range(whole, len(target)):
            for output in range(len(trace)):
                target[i] += steps[output] * scale * trace[output, i]


@inline
def clear(traces: Traces) -> None:
    for slot in range(traces.used[0]):
        traces.slot_of[traces.row_of[slot]] = -1
    traces.used[0], traces.scale[0] = 0, 1


@inline
def decay(traces: Traces, factor: float) -> None:
    """z *= factor."""
    traces.scale[0] *= factor
    if traces.scale[0] < _RESCALE_BELOW:
        _rescale(traces)


@routine
def _rescale(traces: Traces) -> None:
    kept, scale = 0, np.float32(traces.scale[0])
    for slot in range(traces.used[0]):
        row, matters = traces.row_of[slot], False
        for output in range(traces.slots.shape[1]):
            trace = traces.slots[slot, output]
            for i in range(len(trace)):
                trace[i] *= scale
                matters |= abs(trace[i]) > np.float32(_NEGLIGIBLE)
            copy_row(traces.slots[kept, output], trace)
        traces.row_of[kept], traces.slot_of[row] = row, kept if matters else -1
        kept += matters
    traces.used[0], traces.scale[0] = kept, 1
