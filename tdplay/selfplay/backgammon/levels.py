"""Named levels of the shipped backgammon player, from beginner to full strength."""

import functools
import zlib
from typing import Any, NamedTuple

import numpy as np

from tdplay.games.backgammon.situation import Situation
from tdplay.games.backgammon.verdicts import CubeAnalysis
from tdplay.selfplay.backgammon.agent import BackgammonAgent
from tdplay.selfplay.backgammon.judge import backgammon_agent
from tdplay.selfplay.backgammon.refereed import situation_at
from tdplay.selfplay.players.protocol import Player, Turn


class Level(NamedTuple):
    plies: int
    noise: float  # the standard deviation of what is added to each equity
    elo: int  # by benchmarks/levels.py, with the expert set at 2000


LEVELS = {
    "beginner": Level(1, 0.22, 1505),
    "casual": Level(1, 0.16, 1625),
    "intermediate": Level(1, 0.11, 1750),
    "advanced": Level(1, 0.06, 1880),
    "expert": Level(1, 0, 2000),
    "champion": Level(3, 0, 2010),
}


class NoisyPlayer(Player):
    """Misjudges each choice a little, so that it errs most where the choice is close.

    The noise depends on the seed and the situation alone: after an undo it errs as before.
    """

    uses_cube = True

    def __init__(self, level: Level) -> None:
        self.level, self.seed = level, 0

    @functools.cached_property
    def agent(self) -> BackgammonAgent:
        return backgammon_agent(f"default:ply={self.level.plies}")

    def new_game(self, seed: int) -> None:
        self.seed = seed

    def choose(self, turn: Turn) -> int:
        situation = situation_at(turn)
        plays = self.agent.plays(situation)
        felt = self._noise(situation, len(plays)) + [play.equity for play in plays]
        return turn.moves.tolist().index(plays[felt.argmax()].move)

    def doubles(self, situation: Situation) -> bool:
        return self._cube(situation).should_double

    def takes(self, situation: Situation) -> bool:
        return self._cube(situation).should_take

    def identity(self) -> dict[str, Any]:
        plies, noise, _ = self.level
        return {
            "engine": "tdplay",
            "sha256": self.agent.model.digest(),
            "ply": plies,
            "noise": noise,
        }

    def _cube(self, situation: Situation) -> CubeAnalysis:
        cube = self.agent.cube(situation)
        return cube._replace(double_take=cube.double_take + float(self._noise(situation, 1)[0]))

    def _noise(self, situation: Situation, count: int) -> np.ndarray:
        generator = np.random.default_rng([self.seed, zlib.crc32(situation.id().encode())])
        return generator.normal(0, self.level.noise, count)
