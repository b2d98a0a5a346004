"""3x3 convolutions by Winograd's F(3x3, 3x3): 25 products for a tile of nine points, not 81.

    tile = Aᵀ [(G kernel Gᵀ) ⊙ (Bᵀ patch B)] A

A patch is the 5x5 points that a tile reads. The matrices interpolate a polynomial at 0, 1, -1, 2
and ∞; Lavin and Gray (2016) show how such matrices are used in nets. As in `mlp.py`, the products
are of 16-bit integers, scaled to a length at which their sums over channels cannot overflow.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit import simd
from tdplay.core.jit.compiler import inline, routine
from tdplay.core.jit.simd import REGISTER, SHORT_LENGTH, Vector, aligned_zeros, load, padded, store

COLUMNS = 2 * REGISTER  # channels whose sums, for three tiles, fit in the registers
SIDE, PATCH_SIDE = 3, 5
TERMS = PATCH_SIDE**2  # the products for a tile
_TOGETHER = 3  # tiles that share each load of weights
_UNROLLED = 4  # channels in one turn of the innermost loop
_G = np.array([[3, 0, 0], [-3, -3, -3], [-1, 1, -1], [1, 2, 4], [0, 0, 6]]) / 6
# The length of each row of Bᵀ. Divided by these, no term of a patch is longer than the patch.
_LENGTHS = tuple(square**0.5 for square in (10, 6, 14, 2, 10))


class Tiling(NamedTuple):
    """A board cut into tiles, and one thread's working memory for it.

    Layers have a row for each point and two more: zeros to read off the board, and one to write to.
    """

    patches: np.ndarray  # (tiles, TERMS): the rows that a tile reads
    points: np.ndarray  # (tiles, SIDE²): the rows that it writes
    terms: np.ndarray  # (TERMS, tiles and padding, width) int16: the transformed patches
    sums: np.ndarray  # (tiles and padding, TERMS, COLUMNS): int32, in the bits of floats


def pack(kernels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (outputs, inputs, 3, 3): int16 weights, and what 1 in them stands for by output.

    The weights are (panels of outputs, TERMS, pairs of inputs, COLUMNS, 2).
    """
    outputs, inputs, *_ = kernels.shape
    g = _G * np.array(_LENGTHS)[:, None]
    terms = (kernels.reshape(-1, SIDE**2) @ np.kron(g, g).T).reshape(outputs, inputs, TERMS)
    scales = np.linalg.norm(terms, axis=1).max(1) / SHORT_LENGTH + 1e-30
    whole = np.rint(terms / scales[:, None, None]).reshape(-1, COLUMNS, inputs // 2, 2, TERMS)
    return whole.transpose(0, 4, 2, 1, 3).astype(np.int16), scales.astype(np.float32)


def new_tiling(rows: int, columns: int, width: int) -> Tiling:
    def squares(side: int, outside: int) -> np.ndarray:
        border = (side - SIDE) // 2
        board = np.full(
            (padded(rows, SIDE) + 2 * border, padded(columns, SIDE) + 2 * border), outside
        )
        board[border:, border:][:rows, :columns] = np.arange(rows * columns).reshape(rows, columns)
        windows = np.lib.stride_tricks.sliding_window_view(board, (side, side))
        return windows[::SIDE, ::SIDE].reshape(-1, side * side).copy()

    patches, points = squares(PATCH_SIDE, rows * columns), squares(SIDE, rows * columns + 1)
    tiles = padded(len(points), _TOGETHER)
    terms = aligned_zeros(TERMS, tiles, width, dtype=np.int16)
    return Tiling(patches, points, terms, aligned_zeros(tiles, TERMS, COLUMNS))


@inline
def _times_b(a: Vector, b: Vector, c: Vector, d: Vector, e: Vector) -> tuple[Vector, ...]:
    """Bᵀ times a column of five."""
    slope, step = d - b, d - c
    return 2 * (a - c) + slope, step - 2 * b, step + 2 * (b - c), slope, e - c - 2 * slope


@inline
def _times_a(a: Vector, b: Vector, c: Vector, d: Vector, e: Vector) -> tuple[Vector, ...]:
    """Aᵀ times a column of five."""
    even = b + c
    return a + even + d, b - c + 2 * d, even + 4 * d + e


@inline
def _patch_row(layer: np.ndarray, patch: np.ndarray, row: int, at: int) -> tuple[Vector, ...]:
    points, width = patch[row * PATCH_SIDE :], layer.shape[1]
    return _times_b(
        load(layer, points[0] * width + at, REGISTER),
        load(layer, points[1] * width + at, REGISTER),
        load(layer, points[2] * width + at, REGISTER),
        load(layer, points[3] * width + at, REGISTER),
        load(layer, points[4] * width + at, REGISTER),
    )


@inline
def _store_column(
    terms: np.ndarray, offset: int, column: int, values: tuple[Vector, ...], gain: float
) -> None:
    for row in range(PATCH_SIDE):
        scaled = values[row] * (gain * (1 / (_LENGTHS[row] * _LENGTHS[column])))
        simd.store_shorts(terms, (row * PATCH_SIDE + column) * terms[0].size + offset, scaled)


@routine
def transform(tiling: Tiling, layer: np.ndarray, length: float) -> float:
    """Fill `tiling.terms` from a layer of that length, and return what 1 stands for there."""
    step, terms = length / SHORT_LENGTH + 1e-30, tiling.terms
    for tile in range(len(tiling.patches)):
        patch = tiling.patches[tile]
        for at in range(0, layer.shape[1], REGISTER):
            a, b = _patch_row(layer, patch, 0, at), _patch_row(layer, patch, 1, at)
            c, d = _patch_row(layer, patch, 2, at), _patch_row(layer, patch, 3, at)
            e, offset = _patch_row(layer, patch, 4, at), tile * terms.shape[2] + at
            for i in range(PATCH_SIDE):
                _store_column(terms, offset, i, _times_b(a[i], b[i], c[i], d[i], e[i]), 1 / step)
    return step


@routine
def multiply(tiling: Tiling, weights: np.ndarray, inputs: int) -> None:
    """Fill `tiling.sums` from its terms' first `inputs` channels, and one panel of weights."""
    terms, sums, (_, tiles, width) = tiling.terms, tiling.sums, tiling.terms.shape
    for term in range(TERMS):
        panel = weights[term]
        for tile in range(0, tiles, _TOGETHER):
            row, a = (term * tiles + tile) * width, simd.zeros(COLUMNS)
            b = c = a
            for block in range(0, inputs, _UNROLLED):
                for step in range(_UNROLLED // 2):
                    i = block + 2 * step
                    pairs = load(panel, i * COLUMNS, COLUMNS)
                    a = simd.add_pair_products(terms, row + i, pairs, a)
                    b = simd.add_pair_products(terms, row + width + i, pairs, b)
                    c = simd.add_pair_products(terms, row + 2 * width + i, pairs, c)
            at = (tile * TERMS + term) * COLUMNS
            store(sums, at, a)
            store(sums, at + TERMS * COLUMNS, b)
            store(sums, at + 2 * TERMS * COLUMNS, c)


@inline
def _sums_column(sums: np.ndarray, column: int, at: int) -> tuple[Vector, ...]:
    return _times_a(
        simd.as_floats(load(sums[column], at, REGISTER)),
        simd.as_floats(load(sums[column + PATCH_SIDE], at, REGISTER)),
        simd.as_floats(load(sums[column + 2 * PATCH_SIDE], at, REGISTER)),
        simd.as_floats(load(sums[column + 3 * PATCH_SIDE], at, REGISTER)),
        simd.as_floats(load(sums[column + 4 * PATCH_SIDE], at, REGISTER)),
    )


@inline
def convolved(tiling: Tiling, tile: int, at: int) -> tuple[Vector, ...]:
    """For each of a tile's points, a register of the panel's outputs from `at`, still unscaled."""
    sums = tiling.sums[tile]
    a, b, c = _sums_column(sums, 0, at), _sums_column(sums, 1, at), _sums_column(sums, 2, at)
    d, e = _sums_column(sums, 3, at), _sums_column(sums, 4, at)
    return (
        _times_a(a[0], b[0], c[0], d[0], e[0])
        + _times_a(a[1], b[1], c[1], d[1], e[1])
        + _times_a(a[2], b[2], c[2], d[2], e[2])
    )
