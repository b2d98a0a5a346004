"""Random starting positions, so that a net meets the kinds of game that it seldom plays into.

A side is laid out in parts: checkers off, a run of made points, checkers back, and spares. The
families of positions differ in how many checkers go to each part, and where.
"""

import numpy as np

from tdplay.core.jit.compiler import fill_row, inline, routine
from tdplay.core.randomness import below
from tdplay.games.backgammon.rules import (
    BAR,
    CHECKERS,
    NACK_HIGH,
    NACK_LOW,
    OFF,
    add_at,
    count_at,
    made_points,
)

_HOME = 0b1111110
# Each family's share of the starts is the number of times that it stands here.
NACKGAMMON, BACKGAME, CONTAINMENT, PRIMES, SCATTERED = range(5)
_FAMILIES = (NACKGAMMON, PRIMES, SCATTERED) + (CONTAINMENT,) * 4 + (BACKGAME,) * 9


@inline
def _between(stream: np.ndarray, low: int, high: int) -> int:
    return low + below(stream, high - low + 1)


@inline
def _left(position: np.ndarray, side: int) -> int:
    """How many of a side's checkers are still to be placed. Side 0 is on roll."""
    left = CHECKERS
    for point in range(BAR + 1):
        left -= count_at(position[2 * side], position[2 * side + 1], point)
    return left


@routine
def _put(position: np.ndarray, side: int, point: int, checkers: int) -> None:
    """Place as many of the checkers as are left, unless the other side is on the point."""
    own, other = 2 * side, 2 - 2 * side
    if not OFF < point < BAR or not count_at(position[other], position[other + 1], BAR - point):
        checkers = min(checkers, _left(position, side))
        position[own], position[own + 1] = add_at(position[own], position[own + 1], point, checkers)


@routine
def _spread(position: np.ndarray, side: int, low: int, high: int, stream: np.ndarray) -> None:
    """Place all that are left between two points, which move apart in case none is free."""
    tries = 0
    while _left(position, side):
        point = _between(stream, max(low - tries // 20, 1), min(high + tries // 20, BAR))
        _put(position, side, point, _between(stream, 1, 2))
        tries += 1


@routine
def _prime(position: np.ndarray, side: int, front: int, length: int, stream: np.ndarray) -> None:
    """Made points from `front` back, now and then with a gap or a slot among them."""
    for point in range(front, front + length):
        _put(position, side, point, 2 if below(stream, 12) else below(stream, 2))


@inline
def _nackgammon(position: np.ndarray) -> None:
    position[0], position[1], position[2], position[3] = NACK_LOW, NACK_HIGH, NACK_LOW, NACK_HIGH


@inline
def _backgame(position: np.ndarray, side: int, stream: np.ndarray) -> None:
    """`side` holds two anchors or more, well timed or crashed, while the other comes home."""
    first = below(stream, 5)
    second = (first + _between(stream, 1, 4)) % 5
    _put(position, side, 20 + first, 2)
    _put(position, side, 20 + second, 2)
    for _ in range(max(0, _between(stream, -3, 3))):  # most backgames have few more checkers back
        _put(position, side, _between(stream, 20, 24), _between(stream, 1, 2))
    _put(position, side, _between(stream, 18, BAR), below(stream, 2))
    _prime(position, 1 - side, _between(stream, 4, 7), _between(stream, 2, 5), stream)
    _put(position, 1 - side, _between(stream, 20, 24), below(stream, 5) // 2)
    _prime(position, side, _between(stream, 3, 6), below(stream, 4), stream)
    _spread(position, 1 - side, _between(stream, 1, 6), _between(stream, 6, 14), stream)
    _spread(position, side, _between(stream, 1, 4), _between(stream, 4, 20), stream)


@inline
def _containment(position: np.ndarray, side: int, stream: np.ndarray) -> None:
    """`side` has hit late, and has a prime or the start of one anywhere before the stragglers."""
    front = _between(stream, 1, 7) if below(stream, 3) == 0 else _between(stream, 1, 15)
    length = min(_between(stream, 2, 9), 6)
    _prime(position, side, front, length, stream)
    for _ in range(max(1, below(stream, 5) - 1)):
        _put(position, 1 - side, _between(stream, BAR + 1 - front, BAR), 1)
    _put(position, 1 - side, OFF, below(stream, 14) if below(stream, 2) else 0)
    _spread(position, 1 - side, 1, _between(stream, 2, 8), stream)
    rear = _between(stream, min(front + length, 24), 24)
    _spread(position, side, front if below(stream, 4) else 1, rear, stream)


@inline
def _primes(position: np.ndarray, stream: np.ndarray) -> None:
    for side in range(2):
        front = _between(stream, 2, 8)
        _prime(position, side, front, _between(stream, 3, 6), stream)
        _put(position, 1 - side, _between(stream, BAR + 1 - front, BAR), _between(stream, 1, 3))
    for side in range(2):
        _spread(position, side, _between(stream, 1, 6), _between(stream, 6, 24), stream)


@inline
def _scattered(position: np.ndarray, stream: np.ndarray) -> None:
    for side in range(2):
        _put(position, side, OFF, below(stream, 14) if below(stream, 4) == 0 else 0)
        _put(position, side, _between(stream, 13, BAR), below(stream, 3))
        _spread(position, side, _between(stream, 1, 6), _between(stream, 6, BAR), stream)


@inline
def _can_be_played(position: np.ndarray) -> bool:
    """Each side has a checker in play, and they are not both closed out."""
    closed_out = 0
    for side in range(2):
        low, high = position[2 * side], position[2 * side + 1]
        if count_at(low, high, OFF) == CHECKERS:
            return False
        closed_out += count_at(low, high, BAR) > 0 and made_points(low, high) & _HOME == _HOME
    return closed_out < 2


@routine
def rearrange(position: np.ndarray, stream: np.ndarray) -> None:
    """Write a random position of a random family."""
    while True:
        fill_row(position, 0)
        family, side = _FAMILIES[below(stream, len(_FAMILIES))], below(stream, 2)
        if family == NACKGAMMON:
            _nackgammon(position)
        elif family == BACKGAME:
            _backgame(position, side, stream)
        elif family == CONTAINMENT:
            _containment(position, side, stream)
        elif family == PRIMES:
            _primes(position, stream)
        else:
            _scattered(position, stream)
        if _can_be_played(position):
            return
