"""Random starting positions, so that a net meets the backgames and primes that it seldom plays."""

import numpy as np

from tdplay.core.compiler import inline, routine
from tdplay.core.randomness import below
from tdplay.games.backgammon.rules import BAR, OPENING, add_at, count_at


@inline
def _send(position: np.ndarray, side: int, checkers: int, target: int, stream: np.ndarray) -> None:
    """Move random checkers of a side (0: on roll) to a point, unless the other side is on it."""
    own, other = 2 * side, 2 - 2 * side
    if target < BAR and count_at(position[other], position[other + 1], BAR - target):
        return
    low, high = position[own], position[own + 1]
    for _ in range(checkers):
        source, rank = 0, below(stream, 13)  # never the two rearmost, which hold an anchor
        while rank >= 0:
            source += 1
            rank -= count_at(low, high, source)
        low, high = add_at(low, high, source, -1)
        low, high = add_at(low, high, target, 1)
    position[own], position[own + 1] = low, high


@routine
def rearrange(position: np.ndarray, stream: np.ndarray) -> None:
    """From the start: one side falls back to anchors while the other primes, or both scatter."""
    position[0] &= ~OPENING
    side, backgame = below(stream, 2), below(stream, 3) > 0
    for turn in range(2 + below(stream, 6) if backgame else 4 + below(stream, 16)):
        if not backgame:
            mover, checkers, target = turn & 1, 1 + below(stream, 2), 1 + below(stream, BAR)
        elif turn & 1:
            mover, checkers, target = 1 - side, 2, 4 + below(stream, 6)
        else:
            mover, checkers, target = side, 2, 20 + below(stream, 5)
        _send(position, mover, checkers, target, stream)
