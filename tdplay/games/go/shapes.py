"""RLGO's local shapes as inputs (Silver, Sutton and Müller, 2007).

A shape is the contents of a square of points. Shapes that a rotation or a reflection turns into
each other share an input, so what is learnt of one holds for all. There are two kinds:

- a 2x2 or 3x3 shape anywhere on the board, whose input is how often it occurs;
- a 1x1 or 2x2 shape at some distance from each edge.
"""

import numpy as np

from tdplay.core.jit.compiler import inline, routine
from tdplay.games.go.bitboard import MAX_SIZE, STRIDE, Points, low_word

SHAPE_VALUE = 0.25  # of one occurrence; many occur at once, and the other inputs are 1
_DEPTHS = (MAX_SIZE + 1) // 2  # distances from the nearer edge


def _images(side: int) -> np.ndarray:
    """(8, shapes): each shape's number once flipped upright (1), sideways (2) and transposed (4).

    A shape's number has a ternary digit for each point: 1 is the mover's stone, and 2 the other's.
    """
    powers = 3 ** np.arange(side * side)
    shapes = (np.arange(3 * powers[-1])[:, None] // powers % 3).reshape(-1, side, side)
    flipped = [shapes[:, ::down, ::across] for across in (1, -1) for down in (1, -1)]
    images = np.array([*flipped, *(image.swapaxes(1, 2) for image in flipped)])
    return images.reshape(8, -1, side * side) @ powers


_IMAGES_2 = _images(2)
_KIND_2, _KIND_3 = (
    np.unique(images.min(0), return_inverse=True)[1].astype(np.int16)
    for images in (_IMAGES_2, _images(3))
)
_DIGITS = np.array([sum(3**i * (bits >> i & 1) for i in range(3)) for bits in range(8)])
_FIRST_3 = int(_KIND_2.max()) + 1
_FIRST_PLACED_1 = _FIRST_3 + int(_KIND_3.max()) + 1
_FIRST_PLACED_2 = _FIRST_PLACED_1 + _DEPTHS**2 * 3
SHAPE_INPUTS = _FIRST_PLACED_2 + _DEPTHS**2 * 3**4


@inline
def _shape_at(own: Points, other: Points, row: int, column: int, side: int) -> int:
    number, mask = 0, (1 << side) - 1
    for y in range(row + side - 1, row - 1, -1):
        ours, theirs = low_word(own >> y * STRIDE + column), low_word(other >> y * STRIDE + column)
        number = number * 3**side + _DIGITS[ours & mask] + 2 * _DIGITS[theirs & mask]
    return number


@inline
def _placed(last: int, row: int, column: int, shape: int, side: int) -> int:
    """One number for a shape and its place, the same in all eight views of the board."""
    least = 1 << 30
    for view in range(8):
        y, x = last - row if view & 1 else row, last - column if view & 2 else column
        y, x = (x, y) if view & 4 else (y, x)
        if 2 * max(y, x) <= last:
            image = _IMAGES_2[view, shape] if side == 2 else shape
            least = min(least, (y * _DEPTHS + x) * 3 ** (side * side) + image)
    return least


@inline
def _count(index: int, indices: np.ndarray, values: np.ndarray, listed: int) -> int:
    for i in range(listed):
        if indices[i] == index:
            values[i] += SHAPE_VALUE
            return listed
    indices[listed], values[listed] = index, SHAPE_VALUE
    return listed + 1


@routine
def list_shapes(
    size: int, own: Points, other: Points, offset: int, indices: np.ndarray, values: np.ndarray
) -> int:
    """Write the inputs, counted from `offset`, of the shapes with a stone; return how many."""
    listed = 0
    for side in range(1, 4):
        for row in range(size - side + 1):
            for column in range(size - side + 1):
                shape = _shape_at(own, other, row, column, side)
                if shape and side > 1:
                    kind = _KIND_2[shape] if side == 2 else _FIRST_3 + _KIND_3[shape]
                    listed = _count(offset + kind, indices, values, listed)
                if shape and side < 3:
                    first = offset + (_FIRST_PLACED_2 if side == 2 else _FIRST_PLACED_1)
                    place = _placed(size - side, row, column, shape, side)
                    listed = _count(first + place, indices, values, listed)
    return listed
