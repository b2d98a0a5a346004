"""A game's rules for plain Python: one compiled call each, with the buffers taken care of."""

from typing import NamedTuple

import numpy as np

from tdplay.core.compiler import kernel
from tdplay.games.protocol import Game, turn_passes


class MoveBuffer(NamedTuple):
    """Room for one position's chance outcomes, and for the successors of one of them."""

    probabilities: np.ndarray  # (max_chances,) float64
    positions: np.ndarray  # (max_successors, width) int64
    moves: np.ndarray  # (max_successors,) int64


def move_buffer(game: Game) -> MoveBuffer:
    spec = game.spec
    return MoveBuffer(
        np.empty(spec.max_chances),
        np.empty((spec.max_successors, spec.width), np.int64),
        np.empty(spec.max_successors, np.int64),
    )


def start(game: Game) -> np.ndarray:
    position = np.zeros(game.spec.width, np.int64)
    _start(game, position)
    return position


def chances(game: Game, position: np.ndarray) -> np.ndarray:
    """The probability of each chance outcome."""
    probabilities = np.empty(game.spec.max_chances)
    return probabilities[: _chances(game, position, probabilities)]


def successors(game: Game, position: np.ndarray, chance: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The (n, width) positions that can follow, and their (n,) move ids."""
    buffer = move_buffer(game)
    count = _successors(game, position, chance, buffer.positions, buffer.moves)
    return buffer.positions[:count].copy(), buffer.moves[:count].copy()


@kernel
def result(game: Game, position: np.ndarray) -> int:
    """-1 while the game goes on, else the outcome's index for the side to move."""
    return game.result(position)


@kernel
def passes_turn(game: Game, after: np.ndarray) -> bool:
    return turn_passes(game, after)


@kernel
def history_key(game: Game, position: np.ndarray) -> int:
    return game.history_key(position)


@kernel
def _start(game: Game, position: np.ndarray) -> None:
    game.start(position)


@kernel
def _chances(game: Game, position: np.ndarray, probabilities: np.ndarray) -> int:
    return game.chances(position, probabilities)


@kernel
def _successors(
    game: Game, position: np.ndarray, chance: int, out: np.ndarray, moves: np.ndarray
) -> int:
    return game.successors(position, chance, out, moves)
