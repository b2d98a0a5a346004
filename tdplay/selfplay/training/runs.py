"""Starting and resuming a training run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tdplay.core.errors import InputError
from tdplay.core.models import without_folders
from tdplay.core.run_folder import Recipe, RunFolder
from tdplay.core.run_loop import Listener, Report, follow
from tdplay.core.workers import Workers, open_workers
from tdplay.games.protocol import Game
from tdplay.games.registry import load_game
from tdplay.selfplay.training.presets import preset_of
from tdplay.td_lambda.settings import BatchedSettings, TrainingSettings


@dataclass(frozen=True)
class Trained:
    """A run that has ended, or that was stopped and can be resumed."""

    game: Game
    source: str  # what `load_game` takes to give that game
    folder: Path
    model: Path
    games: int
    seconds: float  # of self-play and learning alone
    finished: bool
    threads: int | None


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
    preset, settings = preset_of(rules, preset)
    settings = settings.begun(changes)
    rules = load_game(rules, settings.features)
    settings = settings.completed(rules)
    recipe = Recipe(_source_of(game, rules), preset, settings.record())
    with _workers_for(settings, ray) as workers:
        trainer = settings.make_trainer(rules, workers)  # first, so that a refusal leaves no folder
        run = RunFolder.create(out, without_folders(rules.spec.name), recipe)
        return _trained(rules, follow(run, trainer, settings, pause_after, on_report))


def resume(
    folder: Path | str,
    *,
    game: "str | Path | Game | None" = None,
    pause_after: float | None = None,
    on_report: Listener | None = None,
    ray: str | None = None,
    **changes: Any,
) -> Trained:
    """Carry a run on. A larger total of `games` or `minutes` extends it, finished or not.

    `game` is needed only for one that a script defined, or whose file has moved.
    """
    run = RunFolder(Path(folder))
    recipe = run.recipe()
    if recipe.game.startswith("atari:"):
        raise InputError(f"{run.path} is an Atari run: use `tdplay atari train --resume`")
    rules = _stored_game(recipe.game) if game is None else load_game(game)
    if isinstance(game, str | Path):
        source = _source_of(game, rules)
        if without_folders(source) != without_folders(recipe.game):
            raise InputError(f"{run.path} is a run of {recipe.game}, not of {game}")
        recipe = recipe._replace(game=source)
    settings = preset_of(rules, recipe.preset)[1].resumed(recipe.settings, changes)
    rules = load_game(rules, settings.features)
    with _workers_for(settings, ray) as workers:
        with run.changing_to(recipe._replace(settings=settings.record())):
            trainer = settings.make_trainer(rules, workers)
        return _trained(rules, follow(run, trainer, settings, pause_after, on_report))


def _source_of(asked: "str | Path | Game", game: Game) -> str:
    """A plug-in's file is recorded in full, so that the run resumes from any folder."""
    in_file = isinstance(asked, str | Path) and Path(asked).suffix == ".py"
    return str(Path(str(asked)).resolve()) if in_file else game.spec.name


def _stored_game(source: str) -> Game:
    try:
        return load_game(source)
    except FileNotFoundError as error:
        raise InputError(
            f"{error.filename} is gone: if it has moved, name it as the GAME beside --resume"
        ) from error


def _workers_for(settings: TrainingSettings, ray: str | None) -> Workers:
    if ray and not (isinstance(settings, BatchedSettings) and settings.device == "cpu"):
        raise InputError("--ray serves a deep value net's self-play on the CPU, not this preset")
    return open_workers(settings.threads, ray)


def _trained(game: Game, report: Report) -> Trained:
    run, (source, _, settings) = report.run, report.run.recipe()
    counts = report.work, report.seconds, report.finished
    return Trained(game, source, run.path, run.model_path, *counts, settings["threads"])
