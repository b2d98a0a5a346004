"""Hints: the ranked moves in a position, or what it is worth before the dice are rolled."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tdplay.core.errors import InputError
from tdplay.core.workers import Workers
from tdplay.games import steps
from tdplay.games.families import is_backgammon, is_go, is_world
from tdplay.games.protocol import Game
from tdplay.games.registry import load_game
from tdplay.search.watch import UNWATCHED, Watch
from tdplay.selfplay.agent import load_agent

DEFAULT_PLIES = 3  # for backgammon, where that takes milliseconds
_SHARE = 64  # positions of a batch that a thread takes at a time


class Hint(Protocol):
    """A `BackgammonHint`, a `GoHint`, a `WorldHint` or a `GameHint`."""

    @property
    def plays(self) -> Sequence[Any]:
        """Best first, each with its `play` as text and its `equity`; none before a roll."""

    def record(self) -> dict[str, Any]:
        """For JSON."""


class Hinter(Protocol):
    @property
    def plies(self) -> int: ...

    def hint(self, position: Any, dice: Any, watch: Watch) -> Hint: ...

    def fork(self) -> "Hinter":
        """For another thread."""


def hint(
    game: "str | Path | Game",
    position: Any,
    dice: str | int | tuple[int, int] | None = None,
    *,
    player: str | Path | None = None,
    cubeless: bool = False,
    jacoby: bool = False,
    threads: int | None = None,
) -> Any:
    """The `Hint` for a position; for a list of them, or of (position, dice), a list of hints."""
    is_row = isinstance(position, np.ndarray) and position.ndim == 1 and position.dtype.kind == "i"
    if is_row or isinstance(position, str) or not isinstance(position, Iterable):
        return load_hinter(game, player, cubeless, jacoby, threads).hint(position, dice, UNWATCHED)
    batch = [item if isinstance(item, tuple | list) else (item, dice) for item in position]
    shares = [batch[first : first + _SHARE] for first in range(0, len(batch), _SHARE)]
    hinter = load_hinter(game, player, cubeless, jacoby, threads if len(shares) == 1 else 1)
    with Workers(threads) as workers:
        return [found for hints in workers.map(_hints, hinter, shares) for found in hints]


def _hints(hinter: Hinter, batch: Sequence[Sequence[Any]]) -> list[Hint]:
    own = hinter.fork()
    return [own.hint(position, dice, UNWATCHED) for position, dice in batch]


def load_hinter(
    game: "str | Path | Game",
    player: str | Path | None,
    cubeless: bool,
    jacoby: bool,
    threads: int | None,
) -> Hinter:
    if is_backgammon(game := load_game(game)):
        from tdplay.selfplay.backgammon.hints import BackgammonHinter

        ply = None if player else DEFAULT_PLIES
        return BackgammonHinter(_warm_agent(game, player, threads, ply), cubeless, jacoby)
    if cubeless or jacoby:
        raise InputError(f"{game.spec.name} has no cube, so no --cubeless and no --jacoby")
    if is_go(game):
        from tdplay.selfplay.go.hints import GoHinter

        return GoHinter(game, player or "default")
    if is_world(game):
        from tdplay.selfplay.worlds import WorldHinter, solution_of

        return WorldHinter(solution_of(game, player))
    from tdplay.selfplay.game_hints import GameHinter

    return GameHinter(_warm_agent(game, player, threads))


def _warm_agent(
    game: Game, player: str | Path | None, threads: int | None, ply: int | None = None
) -> Any:
    agent = load_agent(game, player or "default", threads, ply)
    agent.chance_equities(steps.start(agent.game))  # compile now, and not against a clock
    return agent
