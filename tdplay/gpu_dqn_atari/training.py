"""Starting and resuming Atari runs."""

import contextlib
import logging
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tdplay.core.errors import InputError, unknown
from tdplay.core.run_folder import RunFolder, exclusive
from tdplay.core.run_loop import Budget, Report, Trainer, drive
from tdplay.core.settings import flag_of
from tdplay.gpu_dqn_atari.emulators import game_named
from tdplay.gpu_dqn_atari.models import GAME_PREFIX
from tdplay.gpu_dqn_atari.settings import FAST_ON_CPU, PRESETS, AtariSettings, DqnSettings

_BUDGET = ("frames", "minutes")
_CHANGEABLE_ON_RESUME = (*_BUDGET, "threads", "device", "replay")
Listener = Callable[[Report], None]


@dataclass(frozen=True)
class Trained:
    """A run that has ended, or that was stopped and can be resumed."""

    game: str
    protocol: str
    folder: Path
    model: Path
    frames: int
    seconds: float  # of play and learning alone
    cpu_seconds: float
    training_score: float | None  # the mean of the last 100 games, exploration and all
    finished: bool


def train(
    game: str,
    preset: str = "fast",
    *,
    out: Path | str | None = None,
    pause_after: float | None = None,
    on_report: Listener | None = None,
    **changes: Any,
) -> Trained:
    """Train a new agent. `changes` are the preset's settings, as in `frames=100_000`.

    The run is saved and left unfinished after `pause_after` minutes, or at a stop signal.
    """
    from tdplay.core.randomness import fresh_seed

    game, preset = game_named(game), preset.lower()
    settings = _changed(preset_for(preset, changes.get("device")), changes)
    if settings.seed is None:
        settings = settings.changed({"seed": fresh_seed()})
    trainer = make_trainer(game, settings)  # first, so that a refusal leaves no folder
    record = {"game": GAME_PREFIX + game, "preset": preset, "settings": settings.record()}
    run = RunFolder.create(out, f"atari-{game}", record)
    return _follow(game, run, trainer, settings, pause_after, on_report)


def resume(
    folder: Path | str,
    *,
    pause_after: float | None = None,
    on_report: Listener | None = None,
    **changes: Any,
) -> Trained:
    """Carry a run on, with new games and an empty replay. More `frames` or `minutes` extend it."""
    run = RunFolder(Path(folder))
    record = run.record()
    if fixed := [flag_of(name) for name in changes if name not in _CHANGEABLE_ON_RESUME]:
        raise InputError(f"{', '.join(fixed)} cannot change when a run is resumed")
    if not str(record.get("game")).startswith(GAME_PREFIX):
        raise InputError(f"{run.path} is not an Atari run: use tdplay train --resume")
    game = game_named(record["game"].removeprefix(GAME_PREFIX))
    try:
        stored = PRESETS[record["preset"]].changed(record["settings"])
    except (KeyError, TypeError) as error:
        raise InputError(f"the settings of {run.path} are damaged") from error
    settings = _changed(stored, changes)
    with exclusive(run.path):
        trainer = make_trainer(game, settings)
        run.write_record(record | {"settings": settings.record()})
    return _follow(game, run, trainer, settings, pause_after, on_report)


def preset_for(name: str, device: str | None = None) -> AtariSettings:
    """A preset as it runs on `device`, by default the best one here. Only `fast` adapts to it."""
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    settings = PRESETS[name]
    if not isinstance(settings, DqnSettings):
        return settings
    import torch

    from tdplay.core.torch_networks import open_device
    from tdplay.gpu_dqn_atari.frame_replay import steps_that_fit

    best = "cuda" if torch.cuda.is_available() else "cpu"
    settings = settings.changed({"device": device or best})
    if name != "fast":
        return settings
    settings = settings.changed(FAST_ON_CPU if settings.device == "cpu" else {})
    fitting = max(settings.least_replay, steps_that_fit(open_device(settings.device)))
    if fitting < settings.replay:
        logging.getLogger(__name__).info(f"Free memory holds a replay of {fitting:,} steps.")
    return settings.changed({"replay": min(settings.replay, fitting)})


def make_trainer(game: str, settings: AtariSettings) -> Trainer:
    return pkgutil.resolve_name(settings.trainer)(game, settings)


def _changed(settings: AtariSettings, changes: Mapping[str, Any]) -> AtariSettings:
    """A budget that is given replaces the one that was there, of either kind."""
    given = {name: value for name, value in changes.items() if value is not None}
    if all(name in given for name in _BUDGET):
        raise InputError("give --frames or --minutes, not both")
    if "protocol" in given:
        given["protocol"] = str(given["protocol"]).lower()
    cleared = dict.fromkeys(_BUDGET) if given.keys() & set(_BUDGET) else {}
    return settings.changed(cleared | given)


def _follow(
    game: str,
    run: RunFolder,
    trainer: Trainer,
    settings: AtariSettings,
    pause_after: float | None,
    on_report: Listener | None,
) -> Trained:
    budget = Budget("frames", settings.frames, settings.minutes)
    with contextlib.closing(drive(run, lambda: trainer, budget, pause_after)) as reports:
        for report in reports:
            if on_report:
                on_report(report)
    return Trained(
        game,
        settings.protocol,
        run.path,
        run.model_path,
        report.work,
        report.seconds,
        report.cpu_seconds,
        report.metrics.get("score"),
        report.finished,
    )
