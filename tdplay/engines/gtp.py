"""Go programs as players, through the Go Text Protocol."""

import contextlib
import functools
import hashlib
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tdplay.core.errors import InputError
from tdplay.core.settings import Settings, setting
from tdplay.engines.process import DEFAULT_TIMEOUT, EngineProcess, find_program
from tdplay.games.go import notation, rules
from tdplay.games.go.game import Go
from tdplay.games.go.record import Frame, moves_in
from tdplay.selfplay.players.protocol import RESIGN, Player, PlayerFault, Turn, read_options

_GNUGO_RULES = ("--mode", "gtp", "--chinese-rules", "--capture-all-dead", "--positional-superko")


@dataclass(frozen=True)
class GtpSettings(Settings):
    timeout: float = setting(DEFAULT_TIMEOUT, "Seconds to wait for an answer.", low=0.01, high=1e6)


@dataclass(frozen=True)
class GnuGoSettings(GtpSettings):
    level: int = setting(10, "GNU Go's strength.", high=20)


@dataclass(frozen=True)
class KataGoSettings(GtpSettings):
    model: str | None = setting(None, "Its net's file. Default: the one that KataGo finds.")
    visits: int | None = setting(None, "Visits a move; 1 is the raw policy.", low=1, high=1e9)
    time: float | None = setting(None, "Seconds a move.", low=0.001, high=86_400)


class GtpEngine(Player):
    def __init__(self, game: Go, command: list[str], timeout: float) -> None:
        self.game, self.command, self.timeout = game, command, timeout
        self._told: list[str] = []  # the commands that made the engine's present board

    @classmethod
    def from_command(cls, game: Go, text: str, options: Mapping[str, str]) -> Self:
        try:
            words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
        except ValueError as error:
            raise InputError(f"cannot read the command {text!r}: {error}") from None
        if not words:
            raise InputError("give the engine's command, as in gtp:gnugo --mode gtp")
        program = find_program(words[0], advice="give its full path, in quotes if it has spaces")
        return cls(game, [program, *words[1:]], read_options(GtpSettings(), options, "gtp").timeout)

    @functools.cached_property
    def engine(self) -> EngineProcess:
        return EngineProcess(self.command, self.name, self.timeout)

    def ask(self, command: str) -> str:
        self.engine.send(command)
        while not (line := self.engine.read_line()).startswith(("=", "?")):
            pass  # some engines greet, or log, on their standard output
        while self.engine.read_line().strip():
            pass
        if line.startswith("?"):
            raise self.engine.fault(f"refused {command!r}: {line[1:200].strip()}")
        return line[1:].strip()

    def new_game(self, seed: int) -> None:
        """Off the clock, the engine starts and shows that it takes this board."""
        self._told = []
        for command in self._empty_board():
            self.ask(command)
        self._told = self._empty_board()

    def _empty_board(self) -> list[str]:
        return [f"boardsize {self.game.size}", "clear_board", f"komi {self.game.komi}"]

    def choose(self, turn: Turn) -> int:
        size, commands = self.game.size, self._commands(turn)
        if not self.engine.running or commands[: len(self._told)] != self._told:
            self._told = []
        for command in commands[len(self._told) :]:
            self.ask(command)
        colour = "bw"[turn.position[rules.WHITE]]
        answer = self.ask(f"genmove {colour}")
        if answer.lower() == "resign":
            self._told = []
            return RESIGN
        names = [notation.move_name(size, move) for move in turn.moves.tolist()]
        for index, name in enumerate(names):
            if name.lower() == answer.lower():
                self._told = [*commands, f"play {colour} {name}"]
                return index
        raise self.engine.fault(f"played the illegal move {answer[:40]!r}")

    def _commands(self, turn: Turn) -> list[str]:
        """What sets an engine's board to this turn's."""
        size, start = self.game.size, Frame(turn.positions[0]).stones
        stones = [(colour, move) for colour in range(2) for move in moves_in(size, start[colour])]
        stones += zip(turn.positions[:-1, rules.WHITE].tolist(), turn.played.tolist(), strict=True)
        plays = [f"play {'bw'[colour]} {notation.move_name(size, move)}" for colour, move in stones]
        return [*self._empty_board(), *plays]

    def identity(self) -> dict[str, Any]:
        self.new_game(0)
        self._told = []
        self.ask("genmove b")  # some engines load their weights only now
        identity: dict[str, Any] = {"engine": "gtp", "arguments": self.command[1:]}
        with contextlib.suppress(PlayerFault):  # it can play without knowing these commands
            identity |= {"engine": self.ask("name"), "version": self.ask("version")}
        return identity

    def engine_cpu_seconds(self) -> float:
        return self.engine.cpu_seconds()

    def close(self) -> None:
        self.engine.close()


class GnuGo(GtpEngine):
    def __init__(self, game: Go, options: Mapping[str, str]) -> None:
        settings = read_options(GnuGoSettings(), options, "gnugo")
        program = find_program("gnugo", advice="install GNU Go, as with apt install gnugo")
        super().__init__(
            game, [program, *_GNUGO_RULES, "--level", str(settings.level)], settings.timeout
        )
        self._seed = 1

    def new_game(self, seed: int) -> None:
        super().new_game(seed)
        self._seed = seed % (2**31 - 1) + 1

    def _commands(self, turn: Turn) -> list[str]:
        commands = super()._commands(turn)
        return [*commands[:3], f"set_random_seed {self._seed}", *commands[3:]]


class KataGo(GtpEngine):
    def __init__(self, game: Go, options: Mapping[str, str]) -> None:
        settings = read_options(KataGoSettings(), options, "katago")
        limits = {"maxVisits": settings.visits, "maxTime": settings.time}
        self._limits = {key: limit for key, limit in limits.items() if limit} or {"maxVisits": 1}
        self._model = Path(settings.model).expanduser().absolute() if settings.model else None
        if self._model and not self._model.is_file():
            raise InputError(f"katago: there is no model at {self._model}")
        command = [
            find_program("katago", advice="install KataGo, as with conda install katago"),
            *("gtp", "-config", str(Path(__file__).with_name("katago.cfg")), "-override-config"),
            ",".join(f"{key}={limit}" for key, limit in self._limits.items()),
            *(["-model", str(self._model)] if self._model else []),
        ]
        super().__init__(game, command, settings.timeout + (settings.time or 0))

    def identity(self) -> dict[str, Any]:
        """With its net's hash in place of any path."""
        identity = super().identity() | self._limits
        del identity["arguments"]
        digest = self._model and hashlib.sha256(self._model.read_bytes()).hexdigest()
        return identity | {"sha256": digest}
