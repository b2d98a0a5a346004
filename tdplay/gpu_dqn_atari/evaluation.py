"""Evaluating a stored model under a named protocol, and the scores that a run keeps."""

import dataclasses
import logging
import math
import statistics
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tdplay.core import files
from tdplay.core.errors import InputError, option
from tdplay.core.intervals import Estimate
from tdplay.core.nets.models import Model
from tdplay.core.outputs import Output
from tdplay.core.progress import Listener, Monitor
from tdplay.core.settings import given_or_fresh
from tdplay.gpu_dqn_atari.emulators import Arrival, Emulators
from tdplay.gpu_dqn_atari.environments import game_named, open_pool
from tdplay.gpu_dqn_atari.models import GAME_PREFIX, is_run, load_atari_model
from tdplay.gpu_dqn_atari.protocols import Protocol, protocol_for

SCORE_FORMAT = files.Format("atari-score", 1)
SCORE = Output("score", rb'"format": "tdplay-atari-score"')
GAMES = 30
EMULATORS = 10  # fixed, so that a seed gives the same games with any number of threads


@dataclass(frozen=True)
class Score:
    game: str
    protocol: str
    epsilon: float
    games: tuple[float, ...]  # each game's raw score
    seed: int | None
    frames: int  # of training
    trained_under: str  # a protocol
    model: str  # its digest
    in_training: bool = False  # whether these are the last games of training, not an evaluation

    @property
    def mean(self) -> float:
        return statistics.fmean(self.games)

    @property
    def interval(self) -> tuple[float, float]:
        """Student's 95% interval for this one model's mean. A single game bounds nothing."""
        count = len(self.games)
        error = statistics.stdev(self.games) / math.sqrt(count) if count > 1 else 0.0
        return Estimate.by_student(self.mean, error, count - 1)[1:]

    def record(self) -> dict[str, Any]:
        interval = [end if math.isfinite(end) else None for end in self.interval]
        games = {"games": len(self.games), "scores": list(self.games)}
        return {"score": self.mean, "interval": interval} | dataclasses.asdict(self) | games

    def save(self, folder: Path) -> None:
        name = f"{self.frames}-{self.protocol}-{self.epsilon:g}-{len(self.games)}-{self.seed}.json"
        if not SCORE.may_replace(path := folder / "scores" / name):
            raise FileExistsError(f"{path} exists and is not an earlier {SCORE.name}")
        files.write_json(path, SCORE_FORMAT, dataclasses.asdict(self))


def stored_scores(folder: Path) -> list[Score]:
    """Every evaluation that has been kept in a run folder."""
    return [_read(path) for path in sorted((folder / "scores").glob("[0-9]*.json"))]


def _read(path: Path) -> Score:
    record = files.read_json(path, SCORE_FORMAT)
    try:
        fields = {field.name: record[field.name] for field in dataclasses.fields(Score)}
        fields |= {name: str(fields[name]) for name in ("game", "protocol", "trained_under")}
        fields |= {"epsilon": float(fields["epsilon"]), "frames": int(fields["frames"])}
        fields["games"] = tuple(map(float, fields["games"]))
        score = Score(**fields)
        if not math.isfinite(score.mean):
            raise ValueError("its games' scores are not all numbers")
    except (KeyError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return score


class Policy(typing.Protocol):
    def act(self, arrival: Arrival, epsilon: float) -> np.ndarray:
        """An action for each emulator. It must be shown every arrival, in order."""


@dataclasses.dataclass(frozen=True)
class AtariModel:
    model: Model
    game: str
    trained_under: Protocol
    frames: int  # of training

    @classmethod
    def load(cls, source: Path | str) -> "AtariModel":
        model = load_atari_model(source)
        game = game_named(model.game.removeprefix(GAME_PREFIX))
        try:
            protocol = protocol_for(game, model.training["settings"]["protocol"])
            return cls(model, game, protocol, int(model.training["frames"]))
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"the model {source} does not say how it was trained") from error

    def protocol(self, name: str | None) -> Protocol:
        """A named protocol, by default its own. It keeps the set of actions that it has learned."""
        protocol = protocol_for(self.game, name or self.trained_under.name)
        return dataclasses.replace(protocol, all_actions=self.trained_under.all_actions)

    def player(self, emulators: Emulators, random: np.random.Generator, device: str) -> Policy:
        if self.model.features in ("tiles", "b-prost"):
            from tdplay.gpu_dqn_atari.linear import LinearPolicy

            return LinearPolicy.from_model(self.model, emulators.count, random)
        if self.model.features.removesuffix("-dueling") not in ("stack", "vector"):
            raise InputError(f"the model's features, {self.model.features}, need a newer tdplay")
        import torch

        from tdplay.core.nets.devices import open_device
        from tdplay.gpu_dqn_atari.q_network import GreedyPolicy, QNetwork

        generator = torch.Generator(open_device(device)).manual_seed(int(random.integers(2**63)))
        network = QNetwork.from_model(self.model).eval().placed(generator.device, bfloat16=False)
        return GreedyPolicy(network, emulators.count, generator)


def evaluate(
    source: Path | str = "default",
    protocol: str | None = None,
    games: int = GAMES,
    *,
    epsilon: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: Listener | None = None,
) -> Score:
    """Play whole games, by default under the protocol of training. A run folder keeps the score.

    `epsilon` departs from the protocol; at 1 it gives the score of random play.
    """
    if games < 1:
        raise InputError(f"{option('games')} must be 1 or more, not {games}")
    if epsilon is not None and not 0 <= epsilon <= 1:
        raise InputError(f"{option('epsilon')} must be from 0 to 1, not {epsilon}")
    if device not in ("cpu", "cuda"):
        raise InputError(f"{option('device')} takes cpu or cuda, not {device!r}")
    stored = AtariModel.load(source)
    rules = stored.protocol(protocol)
    epsilon = rules.epsilon if epsilon is None else epsilon
    seed = given_or_fresh(seed)
    random = np.random.default_rng(seed)
    emulators = open_pool(
        stored.game, rules, min(games, EMULATORS), threads, rules.evaluation_limit
    )
    player = stored.player(emulators, random, device)
    score = Score(
        stored.game,
        rules.name,
        epsilon,
        play_games(player, emulators, games, epsilon, random, progress),
        seed,
        stored.frames,
        stored.trained_under.name,
        stored.model.digest(),
    )
    if is_run(source):
        try:
            score.save(Path(source))
        except OSError as error:
            logging.getLogger(__name__).warning(f"The run could not keep its score: {error}")
    return score


def play_games(
    player: Policy,
    emulators: Emulators,
    games: int,
    epsilon: float,
    random: np.random.Generator,
    progress: Listener | None = None,
) -> tuple[float, ...]:
    """Each emulator owes a fixed number of games: the first to end would be the short ones."""
    owed = np.bincount(np.arange(games) % emulators.count)
    scores: list[float] = []
    arrival = emulators.start(random)
    while owed.any():
        arrival = emulators.step(player.act(arrival, epsilon))
        counted = arrival.fresh & (owed > 0)
        scores += arrival.scores[counted].tolist()
        owed -= counted
        if counted.any():
            Monitor(progress).report_whole(len(scores) / games)
    return tuple(scores)
