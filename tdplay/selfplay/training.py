"""Starting and resuming a training run."""

import contextlib
import dataclasses
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tdplay.core.errors import InputError, unknown
from tdplay.core.randomness import fresh_seed
from tdplay.core.run_folder import RunFolder, exclusive
from tdplay.core.run_loop import Budget, Report, Trainer, drive
from tdplay.core.settings import flag_of
from tdplay.core.workers import Workers
from tdplay.games.protocol import Game
from tdplay.games.registry import load_game
from tdplay.selfplay.presets import presets_for
from tdplay.td_lambda.settings import TrainingSettings

_BUDGET = ("games", "minutes")
_CHANGEABLE_ON_RESUME = (*_BUDGET, "threads")
Listener = Callable[[Report], None]


@dataclass(frozen=True)
class Trained:
    """A run that has ended, or that was stopped and can be resumed."""

    game: Game
    folder: Path
    model: Path
    games: int
    seconds: float  # of self-play and learning alone
    finished: bool


def train(
    game: "str | Path | Game",
    preset: str | None = None,
    *,
    out: Path | str | None = None,
    pause_after: float | None = None,
    on_report: Listener | None = None,
    ray: str | None = None,
    **changes: Any,
) -> Trained:
    """Train a new agent by self-play. `changes` are the preset's settings, as in `games=1000`.

    The run is saved and left unfinished after `pause_after` minutes, or at a stop signal.
    """
    rules = load_game(game)
    presets = presets_for(rules)
    preset = preset or next(iter(presets))
    if preset not in presets:
        raise unknown(f"preset for {rules.spec.name}:", preset, presets)
    settings = _changed(presets[preset], changes)
    if settings.seed is None:
        settings = dataclasses.replace(settings, seed=fresh_seed())
    # A file is recorded in full, so that the run resumes from any folder.
    source = str(Path(game).resolve()) if str(game).endswith(".py") else rules.spec.name  # type: ignore[arg-type]
    record = {"game": source, "preset": preset, "trainer": settings.trainer}
    rules = load_game(rules, settings.features)
    with Workers(settings.threads) as workers:
        trainer = _trainer(rules, settings, workers)  # first, so that bad settings leave no folder
        run = RunFolder.create(out, rules.spec.name, record | {"settings": settings.record()})
        return _follow(rules, run, trainer, settings, pause_after, on_report)


def resume(
    folder: Path | str,
    *,
    game: Game | None = None,
    pause_after: float | None = None,
    on_report: Listener | None = None,
    ray: str | None = None,
    **changes: Any,
) -> Trained:
    """Carry a run on. A larger total of `games` or `minutes` extends it, finished or not.

    `game` is needed only for one that a script defined.
    """
    run = RunFolder(Path(folder))
    record = run.record()
    if fixed := [flag_of(name) for name in changes if name not in _CHANGEABLE_ON_RESUME]:
        raise InputError(f"{', '.join(fixed)} cannot change when a run is resumed")
    try:
        rules = load_game(game or record["game"])
        stored = presets_for(rules)[record["preset"]].changed(record["settings"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{run.path} is damaged or is not a run of `tdplay train`") from error
    settings = _changed(stored, changes)
    rules = load_game(rules, settings.features)
    with exclusive(run.path):
        run.write_record(record | {"settings": settings.record()})
    with Workers(settings.threads) as workers:
        trainer = _trainer(rules, settings, workers)
        return _follow(rules, run, trainer, settings, pause_after, on_report)


def _changed(settings: TrainingSettings, changes: dict[str, Any]) -> TrainingSettings:
    """A budget that is given replaces the preset's, of either kind."""
    given = {name: value for name, value in changes.items() if value is not None}
    if all(name in given for name in _BUDGET):
        raise InputError("give --games or --minutes, not both")
    cleared = dict.fromkeys(_BUDGET) if given.keys() & set(_BUDGET) else {}
    return settings.changed(cleared | given)


def _trainer(game: Game, settings: TrainingSettings, workers: Workers) -> Trainer:
    return pkgutil.resolve_name(settings.trainer)(game, settings, workers)


def _follow(
    game: Game,
    run: RunFolder,
    trainer: Trainer,
    settings: TrainingSettings,
    pause_after: float | None,
    on_report: Listener | None,
) -> Trained:
    budget = Budget("games", settings.games, settings.minutes)
    with contextlib.closing(drive(run, lambda: trainer, budget, pause_after)) as reports:  # type: ignore[type-var]
        for report in reports:
            if on_report:
                on_report(report)
    return Trained(game, run.path, run.model_path, report.work, report.seconds, report.finished)
