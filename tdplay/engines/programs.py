"""GNU Backgammon, `gnubg-nn` and Open Sage, each in a process that runs a short script of ours.

A request is a line of JSON. Its answer is JSON on a line that starts with `ANSWER`.
"""

import functools
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from tdplay.core.errors import InputError, require
from tdplay.core.settings import Settings, setting
from tdplay.engines.boards import gnu_boards, situation_at, successor_at, successor_by_steps
from tdplay.engines.process import DEFAULT_TIMEOUT, EngineProcess, find_program
from tdplay.games.backgammon.board import Board
from tdplay.games.backgammon.situation import Situation
from tdplay.games.protocol import Game
from tdplay.selfplay.players.protocol import Player, Turn, read_options

ANSWER = "tdplay-answer "
SCRIPTS = Path(__file__).parent
# GNU Backgammon's "normal" move filter: which plays are searched deeper than the raw net.
FILTER_PLAYS, FILTER_MARGIN = 8, 0.16


@dataclass(frozen=True)
class EngineOptions(Settings):
    ply: int = setting(1, "How deep it searches; 1 is the raw net.", low=1, high=5)
    timeout: float = setting(DEFAULT_TIMEOUT, "Seconds for one decision.", low=0.001, high=1e6)


class _Program(Player):
    engine: str
    deepest = 5
    version: str

    def __init__(self, game: Game, options: Mapping[str, str]) -> None:
        self.options = read_options(EngineOptions(), options, self.engine)
        if (ply := self.options.ply) > self.deepest:
            raise InputError(f"{self.engine}: ply must be from 1 to {self.deepest}, not {ply}")

    def command(self) -> list[str]:
        raise NotImplementedError

    @functools.cached_property
    def process(self) -> EngineProcess:
        return EngineProcess(self.command(), self.name, self.options.timeout)

    def new_game(self, seed: int) -> None:
        if not self.process.running:
            self.process.timeout = max(self.options.timeout, DEFAULT_TIMEOUT)
            self._ask("start", Situation())
            self.process.timeout = self.options.timeout

    def _ask(self, question: str, situation: Situation) -> Any:
        return self._send({"ask": question, "ply": self.options.ply, **vars(situation)})

    def _send(self, request: dict[str, Any]) -> Any:
        self.process.send(json.dumps(request))
        while not (line := self.process.read_line()).startswith(ANSWER):
            pass
        return json.loads(line.removeprefix(ANSWER))

    def identity(self) -> dict[str, Any]:
        self.new_game(0)
        self._ask("play", Situation(dice=(3, 1)))
        return {"engine": self.engine, "version": self.version, "ply": self.options.ply}

    def engine_cpu_seconds(self) -> float:
        return self.process.cpu_seconds()

    def close(self) -> None:
        if "process" in vars(self):
            self.process.close()


class _ProgramWithCube(_Program):
    uses_cube = True

    def doubles(self, situation: Situation) -> bool:
        return self._ask("cube", situation)["double"]

    def takes(self, situation: Situation) -> bool:
        return self._ask("cube", situation)["take"]

    def _ask_play(self, turn: Turn) -> Any:
        return self._ask("play", situation_at(turn))


class Gnubg(_ProgramWithCube):
    """With its default move filters and pruning nets: at `ply=3` it is its "world class"."""

    engine = "gnubg"

    def __init__(self, game: Game, options: Mapping[str, str]) -> None:
        super().__init__(game, options)
        self.version = _gnubg_version(self.command()[0])

    def command(self) -> list[str]:
        program = find_program(
            "gnubg-cli" if sys.platform == "win32" else "gnubg",
            advice="install GNU Backgammon (apt install gnubg)",
        )
        return [program, "--tty", "--quiet", "--no-rc", f"--python={SCRIPTS / 'gnubg_script.py'}"]

    def choose(self, turn: Turn) -> int:
        return successor_by_steps(turn, self._ask_play(turn), self.name)


@functools.cache
def _gnubg_version(program: str) -> str:
    process = EngineProcess([program, "--tty", "--version"], "gnubg")
    try:
        process.send("")
        return process.read_line().removeprefix("GNU Backgammon").strip()
    finally:
        process.close()


class Sage(_ProgramWithCube):
    engine, deepest = "sage", 4

    def __init__(self, game: Game, options: Mapping[str, str]) -> None:
        super().__init__(game, options)
        require("bgsage", "peers")
        self.version = version("bgsage")

    def command(self) -> list[str]:
        return [sys.executable, "-P", str(SCRIPTS / "sage_script.py")]

    def choose(self, turn: Turn) -> int:
        after = Board(*map(tuple, self._ask_play(turn))).flipped()
        return successor_at(turn, after.position().tolist(), self.name)


def gnubg_nn_python() -> str:
    """The package has no build for our own Python, so it has an environment inside ours."""
    inside = Path(sys.prefix, "gnubg-nn", "Scripts/python.exe" if os.name == "nt" else "bin/python")
    return find_program(
        os.environ.get("TDPLAY_GNUBG_NN") or str(inside),
        advice="install gnubg-nn in Python 3.10 to 3.13, and set TDPLAY_GNUBG_NN to that Python",
    )


class GnubgNets(_Program):
    """Plays for the best cubeless equity. The package's own chooser assumes a match score."""

    engine, deepest = "gnubg-nn", 4

    def __init__(self, game: Game, options: Mapping[str, str]) -> None:
        super().__init__(game, options)
        self._python = gnubg_nn_python()

    @functools.cached_property
    def version(self) -> str:  # type: ignore[override]
        return self._send({})["version"]

    def command(self) -> list[str]:
        return [self._python, "-I", str(SCRIPTS / "gnubg_nn_script.py")]

    def equities(self, positions: np.ndarray, ply: int) -> np.ndarray:
        """Cubeless points for the side on roll in each."""
        return np.array(self._send({"boards": gnu_boards(positions), "ply": ply})["equities"])

    def choose(self, turn: Turn) -> int:
        losses = self.equities(turn.successors, ply=1)
        ranked = losses.argsort(stable=True)[:FILTER_PLAYS]
        kept = ranked[losses[ranked] <= losses.min() + FILTER_MARGIN]
        if self.options.ply == 1 or len(kept) == 1:
            return int(kept[0])
        return int(kept[self.equities(turn.successors[kept], self.options.ply).argmin()])
