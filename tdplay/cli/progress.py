"""Progress bars on standard error, and Ctrl-C as a request for the result so far."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, cast

import typer

from tdplay.cli.output import note
from tdplay.core.progress import Listener, Progress, stop_requests


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Listener]:
    """Quick work shows no bar, and a log file gets few lines."""
    on_screen, bar = sys.stderr.isatty(), cast(Any, None)

    def show(progress: Progress) -> None:
        nonlocal bar
        if bar is None:  # begun at the first report, so that start-up does not skew the time left
            from tqdm import tqdm

            bar = tqdm(
                total=1.0,
                initial=min(progress.fraction, 1.0),
                desc=label,
                bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
                delay=0.5 if on_screen else 5,
                mininterval=0.2 if on_screen else 10,
                miniters=0,
                leave=False,
            )
        bar.set_postfix_str(progress.detail, refresh=False)
        bar.update(min(progress.fraction, 1.0) - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()


def run_stoppably[Result](
    label: str, work: Callable[[Listener], Result], show_result: Callable[[Result], None]
) -> None:
    """Ctrl-C ends the work early, and the command exits once the result so far is shown."""
    with stop_requests() as stop, progress_bar(label) as show:
        showing = threading.Lock()  # a search reports from each of its threads

        def follow(progress: Progress) -> None:
            with showing:
                show(progress)
            if stop.is_set():
                progress.stop()

        result = work(follow)
    show_result(result)
    if stop.is_set():
        note("Stopped early: that is the result so far.")
        raise typer.Exit(130)
