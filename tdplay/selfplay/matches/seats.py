"""A player in its seat: its answers are checked, and its thinking is timed."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from tdplay.selfplay.players.protocol import RESIGN, Player, PlayerFault, Turn

if TYPE_CHECKING:
    from tdplay.games.backgammon.situation import Situation

Question = TypeVar("Question")
Answer = TypeVar("Answer")


class Stopped(Exception):
    """The match was stopped in the middle of this game."""


class Forfeit(Exception):
    def __init__(self, seat: "Seat", cause: str | None) -> None:
        self.seat, self.cause = seat, cause  # a resignation has no cause


class Fault(NamedTuple):
    """A forfeited game."""

    game: int  # from 0
    player: int  # 0 or 1
    cause: str


def seed_of_player(seed: int, game: int, player: int) -> int:
    """A player's seed for one game. It has 31 bits, which any engine takes, and tells no dice."""
    digest = hashlib.blake2b(f"{seed} {game} {player}".encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1


@dataclass
class Thinking:
    decisions: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    def add(self, other: "Thinking") -> None:
        self.decisions += other.decisions
        self.seconds += other.seconds
        self.cpu_seconds += other.cpu_seconds


@dataclass(eq=False)
class Seat(Player):
    player: Player
    stop: threading.Event
    thinking: Thinking = field(default_factory=Thinking)
    _engine_began: float | None = None

    def new_game(self, seed: int) -> None:
        """Start-up happens here, off the clock."""
        self._guarded(self.player.new_game, seed)
        if self._engine_began is None:
            self._engine_began = self.player.engine_cpu_seconds()

    def count_engine_time(self) -> None:
        """Add what its processes have spent. That is slow to read, so do it once, at the end."""
        if self._engine_began is not None:
            self.thinking.cpu_seconds += self.player.engine_cpu_seconds() - self._engine_began

    def _ask(self, question: Callable[[Question], Answer], about: Question) -> Answer:
        began, cpu_began = time.perf_counter(), time.thread_time()
        answer = self._guarded(question, about)
        self.thinking.decisions += 1
        self.thinking.seconds += time.perf_counter() - began
        self.thinking.cpu_seconds += time.thread_time() - cpu_began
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

    def _guarded(self, question: Callable[[Question], Answer], about: Question) -> Answer:
        try:
            if not self.stop.is_set():
                return question(about)
        except PlayerFault as fault:
            if not self.stop.is_set():  # else it was we who ended its process
                raise Forfeit(self, str(fault)) from fault
        raise Stopped
