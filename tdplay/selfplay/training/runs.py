"""Starting and resuming a training run."""

import contextlib
import dataclasses
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tdplay.core.errors import InputError, unknown
from tdplay.core.randomness import fresh_seed
from tdplay.core.run_folder import RunFolder, exclusive
from tdplay.core.run_loop import Listener, Report, Trainer, follow
from tdplay.core.workers import open_workers
from tdplay.games.protocol import Game
from tdplay.games.registry import load_game
from tdplay.selfplay.training.presets import presets_for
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
    settings = settings.revised(changes)
    if settings.seed is None:
        settings = dataclasses.replace(settings, seed=fresh_seed())
    rules = load_game(rules, settings.features)
    settings = settings.completed(rules)
    # A plug-in's file is recorded in full, so that the run resumes from any folder.
    in_file = isinstance(game, str | Path) and Path(game).suffix == ".py"
    source = str(Path(str(game)).resolve()) if in_file else rules.spec.name
    with _trainer(rules, settings, ray) as trainer:  # first, so that bad settings leave no folder
        record = {"game": source, "preset": preset, "settings": settings.record()}
        run = RunFolder.create(out, rules.spec.name, record)
        return _trained(rules, follow(run, trainer, settings, pause_after, on_report))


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
    if str(record.get("game")).startswith("atari:"):
        raise InputError(f"{run.path} is an Atari run: use `tdplay atari train --resume`")
    if not {"game", "preset", "settings"} <= record.keys():
        raise InputError(f"{run.path / 'settings.json'} is damaged")
    rules = load_game(record["game"] if game is None else game)
    settings = preset_of(rules, record["preset"])[1].resumed(record["settings"], changes)
    rules = load_game(rules, settings.features)
    with exclusive(run.path):
        run.write_record(record | {"settings": settings.record()})
    with _trainer(rules, settings, ray) as trainer:
        return _trained(rules, follow(run, trainer, settings, pause_after, on_report))


def preset_of(game: Game, name: str | None) -> tuple[str, TrainingSettings]:
    """A preset by name, or the game's default."""
    presets = presets_for(game)
    name = name or next(iter(presets))
    if name not in presets:
        raise unknown(f"preset for {game.spec.name}:", name, presets)
    return name, presets[name]


@contextlib.contextmanager
def _trainer(game: Game, settings: TrainingSettings, ray: str | None) -> Iterator[Trainer]:
    if ray and not (isinstance(settings, BatchedSettings) and settings.device == "cpu"):
        raise InputError("--ray serves a deep value net's self-play on the CPU, not this preset")
    with open_workers(settings.threads, ray) as workers:
        yield pkgutil.resolve_name(settings.trainer)(game, settings, workers)


def _trained(game: Game, report: Report) -> Trained:
    run = report.run
    source = run.record()["game"]
    return Trained(
        game, source, run.path, run.model_path, report.work, report.seconds, report.finished
    )
