"""Progress bars, on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from tqdm import tqdm

from tdplay.core.errors import require
from tdplay.core.run_loop import Report


@contextlib.contextmanager
def progress_bar(label: str, done: float = 0.0) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(fraction done, detail)`. Quick work shows no bar; a log file gets few lines."""
    on_screen = sys.stderr.isatty()
    with tqdm(
        total=1.0,
        initial=done,
        desc=label,
        bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
        delay=0.5 if on_screen else 5,
        mininterval=0.2 if on_screen else 10,
        miniters=0,
        leave=False,
    ) as bar:

        def show(fraction: float, detail: str = "") -> None:
            bar.set_postfix_str(detail, refresh=False)
            bar.update(min(fraction, 1.0) - bar.n)

        yield show


@contextlib.contextmanager
def training_progress(tensorboard: bool = False) -> Iterator[Callable[[Report], None]]:
    """Gives a function that shows each report of a run, and copies it to TensorBoard if asked."""
    if tensorboard:
        require("tensorboard", "tensorboard")
    with contextlib.ExitStack() as stack:
        show: Callable[[float, str], None] | None = None
        writer: Any = None

        def follow(report: Report) -> None:
            nonlocal show, writer
            # Begun at the first report, so that start-up does not skew the time left.
            show = show or stack.enter_context(progress_bar("training", report.progress))
            speed = f"{report.work / max(report.seconds, 1e-9):,.0f} {report.unit}/s"
            shown = [f"{name} {value:.4g}" for name, value in report.metrics.items()][:2]
            show(report.progress, ", ".join([speed, *shown]))
            if tensorboard:
                from torch.utils.tensorboard import SummaryWriter

                writer = writer or stack.enter_context(
                    SummaryWriter(report.run.path / "tensorboard")
                )
                for name, value in report.metrics.items():
                    writer.add_scalar(name, value, report.work)

        yield follow
