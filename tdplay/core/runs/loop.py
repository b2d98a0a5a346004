"""The loop that starts, stops, saves and resumes every run: of a board game, a world or Atari."""

import dataclasses
import math
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self, runtime_checkable

from tdplay.core.errors import DivergedError, InputError, option
from tdplay.core.files import Tensors, exclusive
from tdplay.core.nets.models import Model, without_folders
from tdplay.core.progress import Progress, stop_requests
from tdplay.core.runs.folder import REPLAY_FILE, Recipe, RunFolder
from tdplay.core.runs.settings import CHECKPOINTS, RunSettings

SAVE_SECONDS = 30.0
METRIC_ROWS = 200  # over a whole run


class StepResult(NamedTuple):
    work: int  # in the run's unit: games or frames
    metrics: dict[str, float]


class Trainer(Protocol):
    """A learner as the loop sees it. It compiles what it needs when it is made, off the clock."""

    def step(self, progress: float, left: int) -> StepResult:
        """Learn for well under a second, and if possible for no more than `left` work.

        `progress` runs from 0 to 1 over the run.
        """

    def model(self) -> Model: ...

    def state(self) -> Tensors:
        """All that `restore` needs to go on as if never stopped."""

    def restore(self, state: Tensors) -> None: ...


@runtime_checkable
class HasLargeReplay(Protocol):
    """A trainer whose replay is too large for its `state`. It is saved only when the run stops."""

    def replay_state(self) -> Tensors: ...

    def restore_replay(self, state: Tensors) -> None: ...


class Yardstick(Protocol):
    """Measures a model's strength while it trains, off the run's clock."""

    every: int | None  # work between measurements; None is at each checkpoint

    def measure(self, model: Model, trained: float, stop: threading.Event) -> dict[str, float]:
        """Metrics to log, if any. `trained` is the seconds of training in this process so far."""


@dataclass(frozen=True)
class TrainingProgress(Progress):
    """Where a run stands. Times leave out start-up, and add up over resumed slices."""

    folder: Path
    work: int  # games, or in Atari frames
    seconds: float
    cpu_seconds: float
    metrics: dict[str, float]  # the latest of each
    model: Callable[[], Model]  # call it, during the report, for the model as it is now


TrainingListener = Callable[[TrainingProgress], object]


@dataclass(frozen=True)
class RunResult:
    """A run that has ended, or that was stopped and can be resumed."""

    folder: Path
    model: Path
    seconds: float  # of play and learning alone
    cpu_seconds: float
    finished: bool


class Run:
    """A trainer and its folder. Make one with `start` or `resume`, and then call `train`."""

    def __init__(self, folder: RunFolder, settings: RunSettings, trainer: Trainer) -> None:
        self.folder, self.settings, self.trainer = folder, settings, trainer
        self.work, self.seconds, self.cpu_seconds = 0, 0.0, 0.0
        self.metrics: dict[str, float] = {}

    @classmethod
    def start(
        cls,
        out: Path | str | None,
        name: str,
        recipe: Recipe,
        settings: RunSettings,
        make_trainer: Callable[[], Trainer],
    ) -> Self:
        """In `out`, or else in `runs/name-N`. A trainer that refuses leaves no folder."""
        trainer = make_trainer()
        recipe = recipe._replace(settings=settings.record())
        return cls(RunFolder.create(out, name, recipe), settings, trainer)

    @classmethod
    def resume(
        cls,
        folder: RunFolder,
        recipe: Recipe,
        settings: RunSettings,
        make_trainer: Callable[[], Trainer],
    ) -> Self:
        """A trainer that refuses leaves the folder as it was."""
        with folder.changing_to(recipe._replace(settings=settings.record())):
            return cls(folder, settings, make_trainer())

    @property
    def fraction(self) -> float:
        return self.settings.progress(self.work, self.seconds)

    def train(
        self,
        pause_after_minutes: float | None,
        listener: TrainingListener | None,
        yardstick: Yardstick | None = None,
    ) -> RunResult:
        """Go on from the saved state until the run is done, paused or stopped. It is then saved."""
        with exclusive(self.folder.path), stop_requests() as stop:
            self._restore()
            began = saved_at = self.seconds
            pause_at = began + 60 * (pause_after_minutes or math.inf)
            going = self.fraction < 1
            while going:
                before, every = self.fraction, yardstick and yardstick.every
                checkpoint = self.settings.next_checkpoint(self.work)
                measurement = (self.work // every + 1) * every if every else checkpoint
                self._step(min(checkpoint, measurement) - self.work)
                if _crosses(before, self.fraction, METRIC_ROWS):
                    self.folder.log(self._counters() | _without_strength(self.metrics))
                if self.work >= checkpoint:
                    count = _last_passed(checkpoint, self.work, self.settings.next_checkpoint)
                    self.folder.keep(self._model(count), count)
                    measurement = measurement if every else count
                if yardstick and (self.work >= measurement or self.fraction >= 1):
                    count = self.work if self.fraction >= 1 else measurement
                    self._measure(yardstick, count, self.seconds - began, stop)
                if listener:
                    listener(self._progress(stop))
                going = self.fraction < 1 and self.seconds < pause_at and not stop.is_set()
                is_overdue = self.seconds > saved_at + SAVE_SECONDS
                if is_overdue or not going or _crosses(before, self.fraction, CHECKPOINTS):
                    self.folder.save(self._model(), self._counters(), self.trainer.state())
                    saved_at = self.seconds
            if isinstance(self.trainer, HasLargeReplay):
                self.folder.keep_replay(self.trainer.replay_state() if self.fraction < 1 else {})
        paths = self.folder.path, self.folder.model_path
        return RunResult(*paths, self.seconds, self.cpu_seconds, self.fraction >= 1)

    def _restore(self) -> None:
        counters, state = self.folder.rewind()
        if state:
            self.trainer.restore(state)
        if isinstance(self.trainer, HasLargeReplay) and (replay := self.folder.stored_replay()):
            try:
                self.trainer.restore_replay(replay)
            except (KeyError, ValueError, RuntimeError, zlib.error) as error:
                path = self.folder.path / REPLAY_FILE
                raise InputError(f"{path} is damaged: delete it to go on without it") from error
        self.work, self.seconds, self.cpu_seconds = (
            counters.get(name, 0) for name in self._counters()
        )

    def _step(self, left: int) -> None:
        began, cpu_began = time.perf_counter(), time.process_time()
        step = self.trainer.step(self.fraction, left)
        if not all(map(math.isfinite, step.metrics.values())):
            raise self._diverged()
        self.work = self.settings.counted(self.work + step.work)
        self.seconds += time.perf_counter() - began
        self.cpu_seconds += time.process_time() - cpu_began
        self.metrics = self.metrics | step.metrics

    def _measure(
        self, yardstick: Yardstick, count: int, trained: float, stop: threading.Event
    ) -> None:
        if strength := yardstick.measure(self._model(), trained, stop):
            self.folder.log(self._counters(count) | strength)
            self.metrics = self.metrics | strength

    def _counters(self, count: int | None = None) -> dict[str, float]:
        seconds = {"seconds": self.seconds, "cpu_seconds": self.cpu_seconds}
        return {self.settings.unit: count or self.work, **seconds}

    def _model(self, count: int | None = None) -> Model:
        """The trainer's model, with the record of how it was trained."""
        model = self.trainer.model()
        if not model.is_finite():
            raise self._diverged()
        training = without_folders(self.folder.recipe()._asdict()) | self._counters(count)
        return dataclasses.replace(model, game=without_folders(model.game), training=training)

    def _progress(self, stop: threading.Event) -> TrainingProgress:
        speed = f"{self.work / max(self.seconds, 1e-9):,.0f} {self.settings.unit}/s"
        shown = [f"{name} {value:.4g}" for name, value in self.metrics.items()][:2]
        common = self.fraction, ", ".join([speed, *shown]), stop.set
        counts = self.work, self.seconds, self.cpu_seconds
        return TrainingProgress(*common, self.folder.path, *counts, self.metrics, self._model)

    def _diverged(self) -> DivergedError:
        path = self.folder.model_path
        kept = f". Its last good model is {path}" if path.exists() else ""
        return DivergedError(
            f"the run diverged after {self.work:,} {self.settings.unit}: its values are no longer "
            f"finite. Start again with a lower learning rate ({option('alpha')}){kept}"
        )


def _crosses(before: float, after: float, parts: int) -> bool:
    return int(after * parts) > int(before * parts)


def _last_passed(count: int, work: int, next_after: Callable[[int], int]) -> int:
    """A learner that ends games in bunches can pass several checkpoints in one step."""
    while next_after(count) <= work:
        count = next_after(count)
    return count


def _without_strength(metrics: dict[str, float]) -> dict[str, float]:
    """Strength has rows of its own, at the counts where it was measured."""
    return {name: value for name, value in metrics.items() if not name.startswith("strength")}
