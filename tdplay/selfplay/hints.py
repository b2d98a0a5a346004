"""Hints: the ranked moves in a position, or what it is worth before the dice are rolled."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np

from tdplay.core.errors import InputError, unknown
from tdplay.core.workers import Workers
from tdplay.games import steps
from tdplay.games.protocol import Game
from tdplay.games.registry import load_game
from tdplay.games.text import game_text
from tdplay.search.watch import UNWATCHED, Watch
from tdplay.selfplay.agent import Agent, load_agent
from tdplay.selfplay.backgammon_agent import BackgammonAgent
from tdplay.selfplay.backgammon_hints import (
    BackgammonHint,
    Dice,
    Position,
    backgammon_hint,
    situation_of,
)

DEFAULT_PLIES = 3  # for backgammon, where that takes milliseconds
_SHARE = 32  # positions of a batch that a thread takes at a time


class HintedMove(NamedTuple):
    play: str
    after: str
    equity: float
    value: list[float]  # the probability of each outcome, best first; or the expected return
    plies: int


class GameHint(NamedTuple):
    """For the side to move. `plays` is empty while chance has yet to act."""

    position: str
    equity: float
    value: list[float]
    plies: int
    plays: list[HintedMove]

    def record(self) -> dict[str, Any]:
        record = self._asdict()
        plays = record.pop("plays")
        return record | ({"plays": [play._asdict() for play in plays]} if plays else {})


Hint = BackgammonHint | GameHint


class Hinter(NamedTuple):
    """An agent, and the conditions that an ID does not record."""

    agent: Agent
    cubeless: bool = False
    jacoby: bool = False

    @classmethod
    def load(
        cls,
        game: "str | Path | Game",
        player: str | Path | None = None,
        cubeless: bool = False,
        jacoby: bool = False,
        threads: int | None = None,
    ) -> "Hinter":
        game = load_game(game)
        is_backgammon = game.spec.name == "backgammon"
        if (cubeless or jacoby) and not is_backgammon:
            raise InputError(f"{game.spec.name} has no cube, so no --cubeless and no --jacoby")
        ply = DEFAULT_PLIES if is_backgammon and player is None else None
        agent = load_agent(game, player or "default", threads, ply)
        agent.chance_equities(steps.start(agent.game))  # compile now, and not against the clock
        return cls(agent, cubeless, jacoby)

    def hint(self, position: Position, dice: Dice = None, watch: Watch = UNWATCHED) -> Hint:
        if isinstance(self.agent, BackgammonAgent):
            situation = situation_of(position, dice, self.cubeless, self.jacoby)
            return backgammon_hint(self.agent, situation, watch)
        return _game_hint(self.agent, position, dice, watch)


@overload
def hint(game: Any, position: Position, dice: Dice = None, **options: Any) -> Hint: ...  # type: ignore[overload-overlap]
@overload
def hint(game: Any, position: Iterable[Any], dice: Dice = None, **options: Any) -> list[Hint]: ...
def hint(game: Any, position: Any, dice: Dice = None, **options: Any) -> Hint | list[Hint]:
    """The hint for a position; for a list of them, or of (position, dice) pairs, a list of hints.

    Options are `player`, `cubeless`, `jacoby` and `threads`, as on the command line.
    """
    is_row = isinstance(position, np.ndarray) and position.ndim == 1 and position.dtype.kind == "i"
    if is_row or isinstance(position, str) or not isinstance(position, Iterable):
        return Hinter.load(game, **options).hint(position, dice)
    batch = [item if isinstance(item, tuple | list) else (item, dice) for item in position]
    with Workers(options.pop("threads", None)) as workers:
        hinter = Hinter.load(game, threads=1, **options)
        shares = [batch[first : first + _SHARE] for first in range(0, len(batch), _SHARE)]
        return [found for hints in workers.map(_hints, hinter, shares) for found in hints]


def _hints(hinter: Hinter, batch: Sequence[tuple[Position, Dice]]) -> list[Hint]:
    own = hinter._replace(agent=hinter.agent.fork())
    return [own.hint(position, dice) for position, dice in batch]


def _game_hint(agent: Agent, given: Any, dice: Dice, watch: Watch) -> GameHint:
    game, text = agent.game, game_text(agent.game)
    if isinstance(given, str):
        given, typed_dice = _split(given, game)
        dice = typed_dice or dice
        position = steps.start(game) if given.lower() == "start" else text.parse_position(given)
    else:
        position = np.array(given, np.int64).reshape(game.spec.width)
    name = text.position_name(position)
    if steps.result(game, position) >= 0:
        raise InputError(f"the game is already finished in {name}")
    chances = [text.chance_name(position, i) for i in range(len(steps.chances(game, position)))]
    if dice is None and len(chances) > 1:
        value, equity, plies = agent.estimate(position, watch=watch)
        return GameHint(name, equity, value.tolist(), plies, [])
    if dice is not None and str(dice) not in chances:
        raise unknown("chance outcome", str(dice), chances)
    plays = [
        HintedMove(
            text.move_name(position, move), text.position_name(after), equity, value.tolist(), plies
        )
        for after, move, value, equity, plies in agent.rank(
            position, 0 if dice is None else chances.index(str(dice)), watch=watch
        )
    ]
    return GameHint(name, plays[0].equity, plays[0].value, plays[0].plies, plays)


def _split(text: str, game: Game) -> tuple[str, str | None]:
    """A position, and in a game of chance any outcome that is named after it."""
    found = re.fullmatch(r"(\S*[^\s,])\s+(\S+)", text.strip())
    return (found[1], found[2]) if found and game.spec.max_chances > 1 else (text.strip(), None)
