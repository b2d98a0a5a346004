"""Long searches: their progress, and Ctrl-C as a request for the result so far."""

import contextlib
from collections.abc import Iterator

import typer

from tdplay.cli.output import note
from tdplay.core.stopping import stop_requests
from tdplay.search.watch import Watch


@contextlib.contextmanager
def watching(label: str) -> Iterator[Watch]:
    """Shows the work's progress, and turns Ctrl-C into a request to stop."""
    from tdplay.cli.progress import progress_bar  # a quick hint starts sooner without it

    with stop_requests() as stop, progress_bar(label) as show:
        yield Watch(stop, show)


def leave_if_stopped(watch: Watch) -> None:
    if watch.is_over():
        note("Stopped early: that is the result so far.")
        raise typer.Exit(130)
