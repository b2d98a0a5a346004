"""Pig as a plug-in game: it has a die, and a turn that can go on.

Roll, and then hold to bank the turn's total or go again. A 1 loses that total and the turn.

tdplay train examples/pig.py --out runs/pig
tdplay hint examples/pig.py 10,25,8,1 --dice 4 --player runs/pig
"""

from typing import NamedTuple

import numpy as np

from tdplay import GameSpec, inline

GOAL = 30
OWN, OTHER, TOTAL, AGAIN = range(4)
HOLD, GO_AGAIN, BUST = range(3)
LOSS = 1


@inline
def write(position: np.ndarray, own: int, other: int, total: int, again: int) -> None:
    position[OWN], position[OTHER], position[TOTAL], position[AGAIN] = own, other, total, again


class Pig(NamedTuple):
    """A position is both scores, the turn's total, and whether the mover chose to go again."""

    players = 2
    worth = (1.0, -1.0)
    spec = GameSpec("pig", width=4, max_successors=2, feature_count=3 * GOAL, max_chances=6)

    def start(self, position: np.ndarray) -> None:
        write(position, 0, 0, 0, 0)

    def chances(self, position: np.ndarray, probabilities: np.ndarray) -> int:
        probabilities[:] = 1 / 6
        return 6

    def successors(
        self, position: np.ndarray, chance: int, out: np.ndarray, moves: np.ndarray
    ) -> int:
        die = chance + 1
        own, other, total = position[OWN], position[OTHER], position[TOTAL] + die
        if die == 1:
            write(out[0], other, own, 0, 0)  # the turn passes, so the other side's view
            moves[0] = BUST
            return 1
        write(out[0], other, own + total, 0, 0)
        write(out[1], own, other, total, 1)  # the turn is kept, and so is the view
        moves[0], moves[1] = HOLD, GO_AGAIN
        return 2 if own + total < GOAL else 1

    def keeps_turn(self, after: np.ndarray) -> bool:
        return after[AGAIN] == 1

    def result(self, position: np.ndarray) -> int:
        return LOSS if position[OTHER] >= GOAL else -1

    def features(self, position: np.ndarray, indices: np.ndarray, values: np.ndarray) -> int:
        for part in (OWN, OTHER, TOTAL):
            indices[part], values[part] = part * GOAL + min(position[part], GOAL - 1), 1.0
        return 3

    # The rest is optional plain Python, for people who play the game.

    def draw(self, position: np.ndarray, player: int) -> str:
        return "To move: {}, and {} at stake. The other: {}.".format(*position[[OWN, TOTAL, OTHER]])

    def chance_name(self, position: np.ndarray, chance: int) -> str:
        return str(chance + 1)

    def move_name(self, position: np.ndarray, move: int) -> str:
        return ("hold", "again", "bust")[move]
