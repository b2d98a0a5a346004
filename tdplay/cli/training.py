"""What `tdplay train` and `tdplay atari train` share: options, the start and progress."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from tdplay.cli.progress import progress_bar
from tdplay.core.errors import InputError, require
from tdplay.core.runs.loop import TrainingListener, TrainingProgress

OutOption = Annotated[Path | None, typer.Option(help="Default: a new folder in runs/.")]
ResumeOption = Annotated[
    Path | None, typer.Option(help="Carry this run on; a larger total length extends it.")
]
PauseOption = Annotated[
    float | None, typer.Option(min=1e-6, metavar="MINUTES", help="Save and stop, to resume.")
]
TensorboardFlag = Annotated[bool, typer.Option(help="Also log to the run's tensorboard/.")]


def train_or_resume[Result](
    train: Callable[..., Result],
    carry_on: Callable[..., Result],
    game: str | None,
    preset: str | None,
    out: Path | None,
    resume: Path | None,
    tensorboard: bool,
    **options: Any,
) -> Result:
    """Calls `train` for a new run, or `carry_on` for one that is resumed."""
    if resume and (preset or out):
        raise InputError("--resume takes its preset and folder from the run")
    if not (game or resume):
        raise InputError("name a game to train on, or give --resume DIR")
    with training_progress(tensorboard) as follow:
        if resume:
            return carry_on(resume, game=game, progress=follow, **options)
        return train(game, preset, out=out, progress=follow, **options)


@contextlib.contextmanager
def training_progress(tensorboard: bool) -> Iterator[TrainingListener]:
    """Gives a function that shows each report of a run, and copies it to TensorBoard if asked."""
    if tensorboard:
        require("tensorboard", "tensorboard")
    with contextlib.ExitStack() as stack, progress_bar("training") as show:
        writer: Any = None

        def follow(report: TrainingProgress) -> None:
            nonlocal writer
            show(report)
            if tensorboard:
                from torch.utils.tensorboard import SummaryWriter

                writer = writer or stack.enter_context(SummaryWriter(report.folder / "tensorboard"))
                for name, value in report.metrics.items():
                    writer.add_scalar(name, value, report.work)

        yield follow
