"""The one seam through which work is handed out. Results come back in the order of the pieces."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self, TypeVar

from tdplay.core.errors import InputError

Shared = TypeVar("Shared")
Piece = TypeVar("Piece")
Result = TypeVar("Result")
MAX_THREADS = 1024


def allowed_cpus() -> int:
    """How many CPUs this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers:
    """Local threads, for tasks that spend their time in kernels or in outside programs."""

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and not 1 <= threads <= MAX_THREADS:
            raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
        self.count = threads or allowed_cpus()
        self._pool = ThreadPoolExecutor(self.count)

    def map(
        self, task: Callable[[Shared, Piece], Result], shared: Shared, pieces: Iterable[Piece]
    ) -> Iterator[Result]:
        """`task(shared, piece)` for each piece. Only a few run ahead, so `pieces` may be endless.

        A task is a module-level function that changes nothing in `shared` and takes its seed
        from its piece. Then its result does not depend on where it ran.
        """
        if self.count == 1:
            yield from (task(shared, piece) for piece in pieces)
            return
        pending: deque[Future[Result]] = deque()
        try:
            for piece in pieces:
                pending.append(self._pool.submit(task, shared, piece))
                if len(pending) > 2 * self.count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
