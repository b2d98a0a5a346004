"""Setting a run's scores beside the published tables."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tdplay.core.files import read_tensors
from tdplay.core.progress import Listener
from tdplay.core.runs.folder import STATE_FORMAT
from tdplay.gpu_dqn_atari.evaluation import GAMES, AtariModel, Score, evaluate, stored_scores
from tdplay.gpu_dqn_atari.protocols import protocol_for
from tdplay.gpu_dqn_atari.published import TABLES, PublishedTable, Row

SAME_FRAMES = 0.01  # a run ends within a round of its budget, not on it


@dataclass(frozen=True)
class Comparison:
    table: str
    published: Row
    human_normalised: float | None
    differences: tuple[str, ...]  # every way in which it is not like for like

    def record(self) -> dict[str, Any]:
        published = {"published": self.published._asdict(), "like_for_like": not self.differences}
        return dataclasses.asdict(self) | published


@dataclass(frozen=True)
class ReportEntry:
    source: str
    score: Score
    comparisons: tuple[Comparison, ...]

    def record(self) -> dict[str, Any]:
        comparisons = [comparison.record() for comparison in self.comparisons]
        return {"run": self.source} | self.score.record() | {"comparisons": comparisons}


def report(
    *sources: Path | str,
    games: int = GAMES,
    seed: int | None = None,
    threads: int | None = None,
    progress: Listener | None = None,
) -> list[ReportEntry]:
    """Each run's latest model beside the tables that have its game.

    A model that has no stored score is evaluated now, over `games`.
    """
    options = {"games": games, "seed": seed, "threads": threads, "progress": progress}
    models = [AtariModel.load(source) for source in sources]  # so that a wrong name fails at once
    return [
        ReportEntry(str(source), score, compare(score))
        for source, model in zip(sources, models, strict=True)
        for score in _scores(source, model, options)
    ]


def compare(score: Score) -> tuple[Comparison, ...]:
    return tuple(
        Comparison(
            table.protocol, row, row.human_normalised(score.mean), _differences(score, table)
        )
        for table in TABLES
        if (row := table.rows.get(score.game))
    )


def _differences(score: Score, table: PublishedTable) -> tuple[str, ...]:
    epsilon = protocol_for(score.game, table.protocol).epsilon
    checks = {
        f"played under {score.protocol}": score.protocol != table.protocol,
        f"trained under {score.trained_under}": score.trained_under != table.protocol,
        f"epsilon {score.epsilon:g}, not {epsilon:g}": score.epsilon != epsilon,
        "training games": score.in_training > table.in_training,
        "not training games": score.in_training < table.in_training,
        f"{score.frames / 1e6:.3g}M frames, not {table.frames / 1e6:g}M": (
            abs(score.frames / table.frames - 1) > SAME_FRAMES
        ),
    }
    return tuple(difference for difference, found in checks.items() if found)


def _scores(source: Path | str, model: AtariModel, options: dict[str, Any]) -> list[Score]:
    """For each protocol and ε that this model has been evaluated at, the one with most games."""
    digest = model.model.digest()
    stored = sorted(stored_scores(Path(source)), key=lambda score: len(score.games))
    fullest = {(score.protocol, score.epsilon): score for score in stored if score.model == digest}
    scores = list(fullest.values())
    if (model.trained_under.name, model.trained_under.epsilon) not in fullest:
        scores.insert(0, evaluate(source, **options))
    state = Path(source) / "state.safetensors"
    if model.trained_under.name == "machado" and state.exists():  # which asks for training games
        games = tuple(read_tensors(state, STATE_FORMAT)[1]["scores"].tolist())
        epsilon, seed = (model.model.training["settings"][name] for name in ("epsilon", "seed"))
        score = Score(model.game, "machado", epsilon, games, seed, model.frames, "machado", digest)
        scores += [dataclasses.replace(score, in_training=True)] if games else []
    return scores
