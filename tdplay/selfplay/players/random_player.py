"""The player that every other should beat."""

from typing import Any

import numpy as np

from tdplay.selfplay.players.protocol import Player, Turn


class RandomPlayer(Player):
    """Picks evenly among the legal successors."""

    def __init__(self) -> None:
        self._generator = np.random.default_rng()

    def new_game(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def choose(self, turn: Turn) -> int:
        return int(self._generator.integers(len(turn.moves)))

    def identity(self) -> dict[str, Any]:
        return {"engine": "random"}
