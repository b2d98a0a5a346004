"""The one seam through which work is handed out: to local threads, or to a Ray cluster."""

import itertools
import os
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from concurrent.futures import Future
from typing import Self

from tdplay.core.errors import InputError, require

MAX_THREADS = 1024
_RAY_TASKS_A_SECOND = 500  # about a quarter of what one driver can hand out


def allowed_cpus() -> int:
    """How many CPUs this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def open_workers(threads: int | None = None, ray: str | None = None) -> "Workers":
    """Local threads, or that many CPUs of the Ray cluster at the address `ray`. Default: all."""
    return Workers(threads) if ray is None else RayWorkers(ray, threads)


class Workers:
    """Local threads, for tasks that spend their time in kernels or in outside programs."""

    shares_memory = True  # whether a task sees the caller's own `shared`, and not a copy
    piece_seconds = 0.05  # a piece this long makes the cost of handing it out small

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and not 1 <= threads <= MAX_THREADS:
            raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
        self.count = threads or allowed_cpus()
        self._pool = futures.ThreadPoolExecutor(self.count)

    def map[Shared, Piece, Result](
        self,
        task: Callable[[Shared, Piece], Result],
        shared: Shared,
        pieces: Iterable[Piece],
        ordered: bool = True,
    ) -> Iterator[Result]:
        """`task(shared, piece)` for each piece. Only a few run ahead, so `pieces` may be endless.

        Results come in the order of the pieces or, if not `ordered`, as they are ready.
        A task is a module-level function that changes nothing in `shared` and takes its seed
        from its piece. Then its result does not depend on where it ran, or how often.
        """
        if self.count == 1 and self.shares_memory:
            yield from (task(shared, piece) for piece in pieces)
            return
        submit, waiting = self._submitter(task, shared), iter(pieces)
        pending: set[Future[Result]] = set()
        in_turn: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()
        try:
            while True:
                for future in map(submit, itertools.islice(waiting, self._ahead() - len(pending))):
                    pending.add(future)
                    if ordered:
                        in_turn.put(future)
                    else:
                        future.add_done_callback(in_turn.put)
                if not pending:
                    return
                result = (future := in_turn.get()).result()
                pending.remove(future)
                yield result
        finally:
            for future in pending:
                future.cancel()

    def start[Result](self, job: Callable[[], Result]) -> Future[Result]:
        """Run `job` in this process beside later tasks, on a thread that they then go without."""
        future = self._pool.submit(job)
        if self.count == 1 and self.shares_memory:
            futures.wait([future])
        return future

    def _ahead(self) -> int:
        return 2 * self.count + 1

    def _submitter[Shared, Piece, Result](
        self, task: Callable[[Shared, Piece], Result], shared: Shared
    ) -> Callable[[Piece], Future[Result]]:
        return lambda piece: self._pool.submit(task, shared, piece)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class RayWorkers(Workers):
    shares_memory = False

    def __init__(self, address: str, threads: int | None = None) -> None:
        require("ray", "cluster")
        from tdplay.core.cluster import Cluster

        super().__init__(threads)
        self._cluster = cluster = Cluster(address)
        self.count = max(1, min(threads or cluster.cpus, cluster.cpus or 1))
        self.piece_seconds = max(0.25, self.count / _RAY_TASKS_A_SECOND)

    def _ahead(self) -> int:
        return self.count if self.count < self._cluster.cpus else super()._ahead()

    def _submitter[Shared, Piece, Result](
        self, task: Callable[[Shared, Piece], Result], shared: Shared
    ) -> Callable[[Piece], Future[Result]]:
        return self._cluster.submitter(task, shared)

    def close(self) -> None:
        super().close()
        self._cluster.close()
