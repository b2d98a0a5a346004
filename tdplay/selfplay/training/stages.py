"""Repeating every stage of training that led to a model."""

from pathlib import Path
from typing import Any

from tdplay.core.errors import InputError, option
from tdplay.core.files import numbered_folder
from tdplay.core.nets.models import Model, without_folders
from tdplay.core.runs.folder import RunFolder
from tdplay.core.runs.loop import TrainingListener
from tdplay.games.protocol import Game
from tdplay.games.registry import load_game, names_code
from tdplay.selfplay.agent import model_named
from tdplay.selfplay.training.runs import Trained, preset_of, resume, train


def repeat(
    game: "str | Path | Game",
    model: Path | str,
    *,
    out: Path | str | None = None,
    pause_after: float | None = None,
    progress: TrainingListener | None = None,
    ray: str | None = None,
    threads: int | None = None,
    device: str | None = None,
) -> Trained:
    """Train from random weights by the stages in a model's record, each in `out`/stage-N.

    It stops at a stage that is paused, and the same call then carries on.
    """
    rules = load_game(game)
    stages = _whole_record(model_named(rules, str(model)))
    if not device:
        _require_gpu_for(stages)
    name = without_folders(rules.spec.name)
    out = Path(out) if out else numbered_folder(Path("runs"), name)
    options: dict[str, Any] = {"pause_after": pause_after, "progress": progress, "ray": ray}
    options |= {key: value for key, value in (("threads", threads), ("device", device)) if value}
    initial = None
    for number, stage in enumerate(stages, 1):
        # A Go net may have begun on another board. A file or a module is never taken from a record.
        played = game if stage["game"] == name or names_code(stage["game"]) else stage["game"]
        run = RunFolder(out / f"stage-{number}")
        if run.exists():
            trained = resume(run.path, game=played, **options)
        else:
            plain = type(preset_of(load_game(played), stage["preset"])[1])()
            settings = plain.changed(
                stage["settings"] | {"initial": initial, "eval_against": None}
            ).record()
            trained = train(played, stage["preset"], out=run.path, **settings | options)
        if not trained.finished:
            break
        initial = str(trained.model)
    return trained


def _require_gpu_for(stages: list[dict[str, Any]]) -> None:
    """Refuse at once, and not after hours of the stages before."""
    for number, stage in enumerate(stages, 1):
        if stage["settings"].get("device") == "cuda":
            from tdplay.core.nets.devices import best_device

            if best_device() != "cuda":
                raise InputError(
                    f"stage {number} ran on a GPU, and there is no usable one here: "
                    f"{option('device', 'cpu')} runs it on the CPU, far more slowly"
                )


def _whole_record(model: Model) -> list[dict[str, Any]]:
    for stage in (stages := model.stages()):
        match stage:
            case {"game": str(), "preset": str(), "settings": dict()}:
                continue
        raise InputError("this model has no record of how it was trained")
    if any(stage.get("supplied") for stage in stages):
        raise InputError("a script trained this model with code of its own, which no record holds")
    if stages[0]["settings"].get("initial"):
        raise InputError("this model began from another, whose stages its record does not have")
    return stages
