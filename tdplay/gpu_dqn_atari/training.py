"""Starting and resuming runs of Atari games and of Gymnasium environments."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack, cast

from tdplay.core import gym
from tdplay.core.errors import InputError, typed, unknown
from tdplay.core.runs.folder import Recipe, RunFolder
from tdplay.core.runs.loop import Run, RunResult, Trainer, TrainingListener
from tdplay.gpu_dqn_atari.environments import game_named, open_pool
from tdplay.gpu_dqn_atari.models import GAME_PREFIX, stored_name
from tdplay.gpu_dqn_atari.protocols import GYM
from tdplay.gpu_dqn_atari.settings import (
    FAST_ON_CPU,
    PRESETS,
    VECTOR_PRESETS,
    AtariOptions,
    AtariSettings,
    DqnSettings,
    LinearSettings,
)


@dataclass(frozen=True)
class TrainedOnAtari(RunResult):
    game: str
    protocol: str
    frames: int
    training_score: float | None  # the mean of the last 100 games, exploration and all


def train(
    game: str,
    preset: str | None = None,
    *,
    out: Path | str | None = None,
    pause_after: float | None = None,
    progress: TrainingListener | None = None,
    **options: Unpack[AtariOptions],
) -> TrainedOnAtari:
    """Train a new agent. `options` change the preset's settings, as in `frames=100_000`.

    The run is saved and left unfinished after `pause_after` minutes, or at a stop signal.
    """
    game, preset, changes = game_named(game), (preset or "fast").lower(), dict[str, Any](options)
    if changes.get("protocol"):
        changes["protocol"] = str(changes["protocol"]).lower()
    settings = _preset_in(game, preset, changes.get("device")).begun(changes)
    recipe, make = Recipe(stored_name(game), preset, {}), lambda: trainer_for(game, settings)
    run = Run.start(out, recipe.game, recipe, settings, make)
    return _trained(game, settings, run, run.train(pause_after, progress))


def resume(
    folder: Path | str,
    *,
    game: str | None = None,
    pause_after: float | None = None,
    progress: TrainingListener | None = None,
    **options: Unpack[AtariOptions],
) -> TrainedOnAtari:
    """Carry a run on, with new games. More `frames` or `minutes` extend it.

    A GPU's run moves to the CPU if there is no GPU here.
    """
    stored, changes = RunFolder(Path(folder)), dict[str, Any](options)
    recipe = stored.recipe()
    if "frames" not in recipe.settings:
        raise InputError(f"{stored.path} is not an Atari run: use {typed('train', '--resume')}")
    game = game_named(game or recipe.game.removeprefix(GAME_PREFIX))
    if stored_name(game) != recipe.game:
        raise InputError(f"{stored.path} is a run of {recipe.game}, not of {game}")
    if recipe.preset not in PRESETS:
        raise InputError(f"the settings of {stored.path} are damaged")
    settings = PRESETS[recipe.preset].resumed(recipe.settings, changes)
    moved = settings.device != recipe.settings.get("device")
    if moved and recipe.preset == "fast" and not changes.get("replay"):
        settings = _with_replay_that_fits(cast(DqnSettings, settings))
    run = Run.resume(stored, recipe, settings, lambda: trainer_for(game, settings))
    return _trained(game, settings, run, run.train(pause_after, progress))


def trainer_for(game: str, settings: AtariSettings) -> Trainer:
    """A learner is imported only when it is used, since torch takes seconds to load."""
    if isinstance(settings, DqnSettings):
        from tdplay.gpu_dqn_atari.dqn import DqnTrainer

        return DqnTrainer(game, settings)
    from tdplay.gpu_dqn_atari.linear import LinearTrainer

    return LinearTrainer(game, cast(LinearSettings, settings))


def preset_for(name: str, device: str | None = None) -> AtariSettings:
    """A preset as it runs on `device`, by default the best one here. Only `fast` adapts to it."""
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    settings = PRESETS[name]
    if not isinstance(settings, DqnSettings):
        return settings
    from tdplay.core.nets.devices import best_device

    settings = settings.changed({"device": device or best_device()})
    if name != "fast":
        return settings
    return _with_replay_that_fits(settings.changed(FAST_ON_CPU if settings.device == "cpu" else {}))


def _preset_in(game: str, name: str, device: str | None) -> AtariSettings:
    if not game.startswith(gym.PREFIX):
        return preset_for(name, device)
    has_own = name in VECTOR_PRESETS and not open_pool(game, GYM, 1).shows_screens
    settings = VECTOR_PRESETS[name] if has_own else preset_for(name, device)
    return settings.changed({"protocol": GYM.name})


def _with_replay_that_fits(settings: DqnSettings) -> DqnSettings:
    from tdplay.core.nets.devices import open_device
    from tdplay.gpu_dqn_atari.frame_replay import steps_that_fit

    fitting = max(settings.least_replay, steps_that_fit(open_device(settings.device)))
    if fitting < settings.replay:
        logging.getLogger(__name__).info(f"Free memory holds a replay of {fitting:,} steps.")
    return settings.changed({"replay": min(settings.replay, fitting)})


def _trained(game: str, settings: AtariSettings, run: Run, result: RunResult) -> TrainedOnAtari:
    protocol, score = settings.protocol, run.metrics.get("score")
    return TrainedOnAtari(
        **vars(result), game=game, protocol=protocol, frames=run.work, training_score=score
    )
