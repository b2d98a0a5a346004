"""Hints for any game, through the protocol and the game's own text alone."""

import re
from typing import Any, NamedTuple

import numpy as np

from tdplay.core.errors import InputError, unknown
from tdplay.games import steps
from tdplay.games.protocol import Game
from tdplay.games.text import game_text
from tdplay.search.watch import Watch
from tdplay.selfplay.agent import Agent


class HintedMove(NamedTuple):
    play: str
    after: str
    equity: float
    value: list[float]  # the probability of each outcome, best first; or the expected return
    plies: int


class GameHint(NamedTuple):
    """For the side to move."""

    position: str
    equity: float
    value: list[float]
    plies: int
    plays: list[HintedMove]  # best first; empty while chance has yet to act

    def record(self) -> dict[str, Any]:
        record = self._asdict()
        plays = record.pop("plays")
        return record | ({"plays": [play._asdict() for play in plays]} if plays else {})


class GameHinter(NamedTuple):
    agent: Agent

    @property
    def plies(self) -> int:
        return self.agent.plies

    def fork(self) -> "GameHinter":
        return GameHinter(self.agent.fork())

    def hint(self, position: Any, dice: Any, watch: Watch) -> GameHint:
        """`position` is a row, its text or "start"; `dice` names a chance outcome."""
        game, text = self.agent.game, game_text(self.agent.game)
        if not isinstance(position, str):
            position = text.position_name(np.asarray(position))
        position = position.strip()
        if game.spec.max_chances > 1 and (both := re.fullmatch(r"(\S*[^\s,])\s+(\S+)", position)):
            position, dice = both.groups()
        row = steps.start(game) if position.lower() == "start" else text.parse_position(position)
        name = text.position_name(row)
        _check(game, row, name)
        chances = [text.chance_name(row, i) for i in range(len(steps.chances(game, row)))]
        if dice is None and len(chances) > 1:
            value, equity, plies = self.agent.estimate(row, watch=watch)
            return GameHint(name, equity, value.tolist(), plies, [])
        if dice is not None and str(dice) not in chances:
            raise unknown("chance outcome", str(dice), chances)
        ranked = self.agent.rank(row, 0 if dice is None else chances.index(str(dice)), watch=watch)
        plays = [
            HintedMove(text.move_name(row, move), text.position_name(after), equity, v.tolist(), n)
            for after, move, v, equity, n in ranked
        ]
        return GameHint(name, plays[0].equity, plays[0].value, plays[0].plies, plays)


def _check(game: Game, position: np.ndarray, name: str) -> None:
    """Compiled rules trust their positions, so a typed one first meets them as plain Python."""
    spec, buffer = game.spec, steps.move_buffer(game)
    indices, values = np.zeros((2, 2 * spec.feature_count), np.int32)
    try:
        inputs = indices[: game.features(position, indices, values.astype(np.float32))]
        if not ((inputs >= 0) & (inputs < spec.feature_count)).all():
            raise IndexError("it sets an input that the net does not have")
        finished = game.result(position) >= 0
        if not finished and not game.successors(position, 0, buffer.positions, buffer.moves):
            raise IndexError("it has no moves")
    except (IndexError, ArithmeticError) as error:
        raise InputError(f"impossible position {name}: {error}") from None
    if finished:
        raise InputError(f"the game is already finished in {name}")
