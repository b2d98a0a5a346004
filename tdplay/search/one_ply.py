"""The best move at 1-ply from Python, where the call costs as much as the choice."""

import numba
import numpy as np

from tdplay.core.compiler import kernel
from tdplay.games.protocol import Game, equity
from tdplay.search.greedy import Greedy, choose


class OnePly:
    """One thread's chooser, for games that have no `history_key`."""

    def __init__(self, game: Game, greedy: Greedy) -> None:
        self._game, self._greedy = game, greedy
        self._position = np.empty(game.spec.width, np.int64)
        # The types never change, so the dispatcher need not work them out at every call.
        types = tuple(map(numba.typeof, (game, greedy, self._position, 0)))
        self._choose = _choose.compile(types)  # type: ignore[attr-defined]

    def best(self, position: np.ndarray, chance: int) -> tuple[np.ndarray, int, np.ndarray, float]:
        """The successor, its move id, and its value and equity for the mover."""
        afters, _, values = self._greedy.best
        after, value = afters[chance], values[chance]
        self._position[:] = position
        move, points = self._choose(self._game, self._greedy, self._position, chance)
        return after.copy(), move, value.copy(), points


@kernel
def _choose(game: Game, greedy: Greedy, position: np.ndarray, chance: int) -> tuple[int, float]:
    choose(game, greedy, position, chance, chance + 1)
    return greedy.best.moves[chance], equity(game, greedy.best.values[chance])
