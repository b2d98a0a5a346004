"""The players of a match or a tournament, and each thread's working copies of them."""

import contextlib
import copy
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from tdplay.games.protocol import Game
from tdplay.selfplay.matches.conditions import Conditions
from tdplay.selfplay.matches.game_loop import new_table
from tdplay.selfplay.players.net_player import NetPlayer
from tdplay.selfplay.players.protocol import Player

MAX_READY_PLAYERS = 24  # for each thread; each may hold a process or a search cache


class Arena:
    """What every piece of the work shares. Closing it ends the engines and the games under way."""

    def __init__(
        self,
        game: Game,
        players: Sequence[Player],
        conditions: Conditions,
        judge: NetPlayer | None = None,
        keeps_records: bool = False,
    ) -> None:
        self.game, self.players, self.conditions = game, players, conditions
        self.judge, self.keeps_records = judge, keeps_records
        self.stop = threading.Event()
        self._benches: dict[int, Bench] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Arena, (self.game, self.players, self.conditions, self.judge, self.keeps_records)

    @contextlib.contextmanager
    def bench(self) -> Iterator["Bench"]:
        """This thread's own."""
        thread = threading.get_ident()
        bench = self._benches[thread] = self._benches.get(thread) or Bench(self)
        try:
            yield bench
        finally:
            if self.stop.is_set():  # an engine may have started since `close`
                bench.close()

    def close(self) -> None:
        self.stop.set()
        for bench in list(self._benches.values()):
            bench.close()


class Bench:
    def __init__(self, arena: Arena) -> None:
        self.table, self.judge = new_table(arena.game), copy.deepcopy(arena.judge)
        self._originals = arena.players
        self._ready: dict[int, Player] = {}  # the one used longest ago is first

    def player(self, index: int) -> Player:
        player = self._ready.pop(index, None) or copy.deepcopy(self._originals[index])
        self._ready[index] = player
        if len(self._ready) > MAX_READY_PLAYERS:
            self._ready.pop(next(iter(self._ready))).close()
        return player

    def close(self) -> None:
        for player in list(self._ready.values()):
            player.close()
