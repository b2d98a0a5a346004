"""Progress bars, on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from tqdm import tqdm

from tdplay.core.errors import require
from tdplay.core.run_loop import Report


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(fraction done, detail)`. Quick work shows no bar; a log file gets few lines."""
    on_screen = sys.stderr.isatty()
    with tqdm(
        total=1.0,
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
def training_progress(tensorboard: Path | None = None) -> Iterator[Callable[[Report], None]]:
    """Gives a function that shows each report of a run, and copies it to TensorBoard if asked."""
    with contextlib.ExitStack() as stack:
        writer = None
        if tensorboard:
            require("tensorboard", "tensorboard")
            from torch.utils.tensorboard import SummaryWriter

            writer = stack.enter_context(SummaryWriter(str(tensorboard)))
        show = stack.enter_context(progress_bar("training"))

        def follow(report: Report) -> None:
            speed = f"{report.work / max(report.seconds, 1e-9):,.0f} {report.unit}/s"
            shown = [f"{name} {value:.4g}" for name, value in report.metrics.items()][:2]
            show(report.progress, ", ".join([speed, *shown]))
            for name, value in report.metrics.items() if writer else ():
                writer.add_scalar(name, value, report.work)  # type: ignore[union-attr]

        yield follow
