"""Backgammon's training recipes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from tdplay.core.workers import allowed_cpus
from tdplay.td_lambda.settings import DeepSettings, OnlineSettings, TrainingSettings

SHORT_CPU_MINUTES, GAMES_A_CPU_MINUTE = 4, 20_000
# A smaller net, updated more often, is ahead until about then.
SHORT_RUN = {
    "hidden": (192, 128),
    "pruner": (64,),
    "alpha": 6e-3,
    "batch": 1024,
    "parallel_games": 256,
    "average_after": 900_000,
}
# Launching a turn's kernels takes as long for a few games as for thousands.
ON_GPU = {"batch": 8192, "parallel_games": 65536}


@dataclass(frozen=True)
class BackgammonDeepSettings(DeepSettings):
    """The deep learner, which takes ON_GPU's values on a GPU."""

    def begun(self, changes: Mapping[str, Any]) -> Self:
        run = super().begun(changes)
        return run if run.device == "cpu" else run.changed(_not_given(ON_GPU, changes))


@dataclass(frozen=True)
class QuickSettings(BackgammonDeepSettings):
    """It also takes SHORT_RUN's values where the run has little CPU time."""

    def begun(self, changes: Mapping[str, Any]) -> Self:
        run = super().begun(changes)
        by_time = (run.minutes or 0) * (run.threads or allowed_cpus())
        cpu_minutes = by_time or (run.games or 0) / GAMES_A_CPU_MINUTE
        if run.device != "cpu" or cpu_minutes > SHORT_CPU_MINUTES:
            return run
        return run.changed(_not_given(SHORT_RUN, changes))


def _not_given(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if changes.get(name) is None}


def _td_gammon(
    features: str, hidden: int, games: int, plies: int, alpha: float = 0.1
) -> OnlineSettings:
    size: dict[str, Any] = {"features": features, "hidden": (hidden,), "plies": plies}
    return OnlineSettings(games=games, alpha=alpha, lambda_=0.4, **size)


_DEEP = DeepSettings(
    minutes=1.6,
    hidden=(256, 192, 128),
    activation="squared",
    cube=True,
    pruner=(128,),
    optimiser="soap",
    alpha=5e-3,
    decay=0.1,
    lambda_=0.5,
    equity_weight=2,
    reuse=5,
    smoothing=100,
    average_from=0.2,
    average_after=2_400_000,
    unusual=0.15,
    restarts=0.2,
    skips=0.7,
)

PRESETS: dict[str, TrainingSettings] = {
    "quick": QuickSettings(**_DEEP.record()),
    "strong": replace(
        BackgammonDeepSettings(**_DEEP.record()),
        minutes=60,
        hidden=(512, 256, 256, 128),
        alpha=3e-3,
        decay=0.04,
        batch=4096,
        parallel_games=2048,
        smoothing=300,
        average_from=0.05,
        average_after=0,
    ),
    "td": _td_gammon("tesauro", 80, 200_000, plies=1),
    "td-gammon-0.0": _td_gammon("tesauro", 40, 300_000, plies=1),
    "td-gammon-1.0": _td_gammon("expert", 80, 300_000, plies=1),
    "td-gammon-2.0": _td_gammon("expert", 40, 800_000, plies=2),
    "td-gammon-2.1": _td_gammon("expert", 80, 1_500_000, plies=2),
    "td-gammon-3.0": _td_gammon("expert", 160, 1_500_000, plies=3),
    "td-gammon-3.1": _td_gammon("expert", 160, 6_000_000, plies=3, alpha=0.06),
}
