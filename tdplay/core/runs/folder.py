"""A run's folder: its settings, metrics, latest model, kept checkpoints and resumable state."""

import contextlib
import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tdplay.core import files
from tdplay.core.errors import InputError, option
from tdplay.core.files import Format, Tensors, exclusive, holds_files, numbered_folder
from tdplay.core.nets.models import MODEL_FILE, Model

RUN_FORMAT = Format("run", 2)
STATE_FORMAT = Format("run-state", 1)
REPLAY_FORMAT, REPLAY_FILE = Format("replay", 1), "replay.safetensors"
KEPT_CHECKPOINTS = 12


class Recipe(NamedTuple):
    """What a run was asked to do."""

    game: str  # what loads it: a name, or a plug-in's path
    preset: str
    settings: dict[str, Any]
    earlier: Sequence[dict[str, Any]] = ()  # the stages that led to the model that it starts from
    supplied: Sequence[str] = ()  # the arguments by which a script gave code of its own


@dataclass(frozen=True)
class RunFolder:
    """Every file but the metrics is replaced atomically, so a run can be read while it trains."""

    path: Path

    @classmethod
    def create(cls, out: Path | str | None, stem: str, recipe: Recipe) -> "RunFolder":
        """Start a run in `out`, which must be new or empty, or else in `runs/stem-N`."""
        run = cls(Path(out) if out else numbered_folder(Path("runs"), stem))
        run.path.mkdir(parents=True, exist_ok=True)
        with exclusive(run.path):
            if run.exists():
                raise InputError(
                    f"{run.path} already holds a run: use {option('resume')}, or another "
                    f"{option('out')}"
                )
            if holds_files(run.path):
                raise InputError(
                    f"{run.path} is not empty: give {option('out')} a new or empty folder"
                )
            run._write_recipe(recipe)
        return run

    @property
    def model_path(self) -> Path:
        return self.path / MODEL_FILE

    def exists(self) -> bool:
        return (self.path / "settings.json").exists()

    def has_state(self) -> bool:
        return (self.path / "state.safetensors").exists()

    def recipe(self) -> Recipe:
        if not (path := self.path / "settings.json").is_file():
            raise InputError(f"{self.path} is not a run folder: it has no settings.json")
        record = files.read_json(path, RUN_FORMAT)
        match [record.get(name, []) for name in Recipe._fields]:
            case [str(game), str(preset), dict(settings), list(earlier), list(supplied)]:
                return Recipe(game, preset, settings, earlier, supplied)
        raise InputError(f"{path} is damaged")

    @contextlib.contextmanager
    def changing_to(self, recipe: Recipe) -> Iterator[None]:
        """Store a new recipe, unless the block refuses it by raising."""
        with exclusive(self.path):
            yield
            self._write_recipe(recipe)

    def _write_recipe(self, recipe: Recipe) -> None:
        files.write_json(self.path / "settings.json", RUN_FORMAT, recipe._asdict())

    def metrics(self) -> list[dict[str, Any]]:
        """One row for each report so far; a row that is still being written is left out."""
        path = self.path / "metrics.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        try:
            return [json.loads(line) for line in lines]
        except ValueError as error:
            raise InputError(f"{path} is damaged: {error}") from error

    def log(self, row: Mapping[str, Any]) -> None:
        path = self.path / "metrics.jsonl"
        with files.writing(path), path.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def checkpoints(self) -> list[Path]:
        """The kept models, oldest first. Each is named by the work done when it was saved."""
        return sorted((self.path / "checkpoints").glob("[0-9]*.safetensors"))

    def keep(self, model: Model, work: int) -> None:
        """Add a checkpoint; past the limit, drop the one whose neighbours are closest."""
        model.save(self.path / "checkpoints" / f"{work:012}.safetensors")
        kept = self.checkpoints()
        if len(kept) > KEPT_CHECKPOINTS:
            done = [int(path.stem) for path in kept]
            crowded = min(range(1, len(kept) - 1), key=lambda i: done[i + 1] - done[i - 1])
            kept[crowded].unlink()

    def save(self, model: Model, counters: Mapping[str, Any], state: Tensors) -> None:
        metrics = self.path / "metrics.jsonl"
        logged = metrics.stat().st_size if metrics.exists() else 0
        record = {"counters": counters, "metrics_bytes": logged}
        model.save(self.model_path)
        files.write_tensors(self.path / "state.safetensors", STATE_FORMAT, record, state)

    def keep_replay(self, replay: Tensors) -> None:
        """In place of any earlier one, if that leaves the disk room. An empty one is not kept."""
        (self.path / REPLAY_FILE).unlink(missing_ok=True)
        if 2 * sum(tensor.nbytes for tensor in replay.values()) > shutil.disk_usage(self.path).free:
            logging.getLogger(__name__).warning("The disk is too full to keep the run's replay.")
        elif replay:
            files.write_tensors(self.path / REPLAY_FILE, REPLAY_FORMAT, {}, replay)

    def stored_replay(self) -> Tensors:
        path = self.path / REPLAY_FILE
        return files.read_tensors(path, REPLAY_FORMAT)[1] if path.exists() else {}

    def rewind(self) -> tuple[dict[str, Any], Tensors]:
        """The last saved counters and state, both empty if none; later metrics are dropped."""
        record: dict[str, Any] = {"counters": {}, "metrics_bytes": 0}
        state: Tensors = {}
        if self.has_state():
            record, state = files.read_tensors(self.path / "state.safetensors", STATE_FORMAT)
        metrics = self.path / "metrics.jsonl"
        if metrics.exists() and metrics.stat().st_size > record["metrics_bytes"]:
            os.truncate(metrics, record["metrics_bytes"])
        # What a kill leaves of a save. The second kind is the safetensors library's own.
        for partial in [*self.path.rglob(".*.partial"), *self.path.rglob(".tmp??????")]:
            partial.unlink()
        return record["counters"], state
