"""Tic-tac-toe as a plug-in game.

tdplay train examples/tic_tac_toe.py --out runs/ttt
tdplay play examples/tic_tac_toe.py --against runs/ttt
"""

from typing import NamedTuple

import numpy as np

from tdplay import GameSpec, inline

WIN, DRAW, LOSS = range(3)
FULL = 0o777
LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)


@inline
def has_line(marks: int) -> bool:
    found = False
    for line in LINES:
        found |= marks & line == line
    return found


class TicTacToe(NamedTuple):
    """A position is two sets of nine bits: the marks of the side to move, then the other's."""

    players = 2
    worth = (1.0, 0.0, -1.0)
    spec = GameSpec("tic-tac-toe", width=2, max_successors=9, feature_count=18, max_turns=9)

    def start(self, position: np.ndarray) -> None:
        position[:] = 0

    def successors(
        self, position: np.ndarray, chance: int, out: np.ndarray, moves: np.ndarray
    ) -> int:
        own, other = position[0], position[1]
        count = 0
        for square in range(9):
            if not (own | other) >> square & 1:
                out[count, 0], out[count, 1] = other, own | 1 << square  # the other side's view
                moves[count] = square
                count += 1
        return count

    def result(self, position: np.ndarray) -> int:
        if has_line(position[1]):
            return LOSS
        return DRAW if position[0] | position[1] == FULL else -1

    def features(self, position: np.ndarray, indices: np.ndarray, values: np.ndarray) -> int:
        count = 0
        for bit in range(18):
            if position[bit // 9] >> bit % 9 & 1:
                indices[count], values[count] = bit, 1.0
                count += 1
        return count

    # The rest is optional plain Python, for people who play the game.

    def draw(self, position: np.ndarray, player: int) -> str:
        crosses, noughts = position[player], position[1 - player]
        cells = [
            "X" if crosses >> square & 1 else "O" if noughts >> square & 1 else str(square + 1)
            for square in range(9)
        ]
        return "\n".join(" ".join(cells[row : row + 3]) for row in (0, 3, 6))

    def move_name(self, position: np.ndarray, move: int) -> str:
        return str(move + 1)
