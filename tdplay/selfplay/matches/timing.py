"""A player in a match: its answers are checked, and its thinking is timed."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tdplay.core.jit.numba_internals import clocks_without_compiling
from tdplay.selfplay.players.protocol import RESIGN, Player, PlayerFault, Turn, cannot_start

if TYPE_CHECKING:
    from tdplay.games.backgammon.situation import Situation

DECISIONS, SECONDS, CPU_SECONDS = range(3)  # in a row of a player's thinking


class Stopped(Exception):
    """The match was stopped in the middle of this game."""


class Forfeit(Exception):
    def __init__(self, loser: "TimedPlayer", cause: str | None) -> None:
        self.loser, self.cause = loser, cause  # a resignation has no cause


class Fault(NamedTuple):
    """A forfeited game."""

    game: int  # from 0
    player: int  # 0 or 1
    cause: str


def seed_of_player(seed: int, game: int, player: int) -> int:
    """A player's seed for one game. It has 31 bits, which any engine takes, and tells no dice."""
    digest = hashlib.blake2b(f"{seed} {game} {player}".encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1


@dataclass(eq=False)
class TimedPlayer(Player):
    player: Player
    stop: threading.Event
    thinking: np.ndarray = field(default_factory=lambda: np.zeros(3))  # in the present game
    _engine_began: float | None = None

    def new_game(self, seed: int) -> None:
        """Start-up happens here, off the clock. To fail at it is an error, and loses no game."""
        try:
            self._guarded(self.player.new_game, seed)
        except Forfeit:  # its engine may have died since the last game, and now starts afresh
            try:
                self._guarded(self.player.new_game, seed)
            except Forfeit as failure:
                raise cannot_start(failure.cause) from None
        if self._engine_began is None:
            self._engine_began = self.player.engine_cpu_seconds()

    def engine_cpu_seconds(self) -> float:
        """What its processes have spent since its first game. It is slow to read."""
        began = self._engine_began
        return 0.0 if began is None else self.player.engine_cpu_seconds() - began

    def _ask[Question, Answer](
        self, question: Callable[[Question], Answer], about: Question
    ) -> Answer:
        began, cpu_began = clocks_without_compiling()
        answer = self._guarded(question, about)
        ended, cpu_ended = clocks_without_compiling()
        self.thinking += 1, ended - began, cpu_ended - cpu_began
        return answer

    def doubles(self, situation: "Situation") -> bool:
        return self._ask(self.player.doubles, situation)

    def takes(self, situation: "Situation") -> bool:
        return self._ask(self.player.takes, situation)

    def choose(self, turn: Turn) -> int:
        choice = self._ask(self.player.choose, turn)
        if not isinstance(choice, int | np.integer) or not RESIGN <= choice < len(turn.moves):
            raise Forfeit(self, f"{self.player.name} chose {choice!r}, which is no legal move")
        if choice == RESIGN:
            raise Forfeit(self, None)
        return int(choice)

    def _guarded[Question, Answer](
        self, question: Callable[[Question], Answer], about: Question
    ) -> Answer:
        try:
            if not self.stop.is_set():
                return question(about)
        except PlayerFault as fault:
            if not self.stop.is_set():  # else it was we who ended its process
                raise Forfeit(self, str(fault)) from fault
        raise Stopped
