"""Torch on several cores, by Python threads that each run it single-threaded.

Torch's own threads spin while they wait for each other, in OpenMP and in oneDNN's convolutions.
When another process shares the cores, the thread that they wait for is often not running, and each
operation takes a whole time slice. Python's threads sleep while they wait, and meet once a batch.
"""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from tdplay.core.workers import allowed_cpus

LEAST_ROWS = 16  # of a shard; with fewer, Python's own work outweighs the arithmetic
MOST_ROWS = 1024  # of one pass on a CPU; more would take more memory and be no faster
Gradients = Sequence[torch.Tensor]  # one for each parameter


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    """Run a block or a function with torch single-threaded, and then put its thread count back."""
    found = torch.get_num_threads()
    if found == 1:  # new threads copy the latest setting, so this may be another thread's 1
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(found)


class TorchThreads:
    """Splits batches over `count` threads (by default every CPU's), the caller's among them.

    A GPU gets its batches whole. Results are merged in a fixed order, so they depend on the count
    but not on timing. Autocast and `no_grad` are a thread's own, so a task sets them itself.
    """

    def __init__(self, count: int | None, device: torch.device) -> None:
        self.count = (count or allowed_cpus()) if device.type == "cpu" else 1
        self._most_rows = MOST_ROWS if device.type == "cpu" else math.inf
        self._pool = ThreadPoolExecutor(max(1, self.count - 1))  # its threads end when it is freed

    def shards(self, rows: int, least: int = LEAST_ROWS) -> list[slice]:
        """A batch's rows in nearly equal slices, at most one for each thread."""
        return _split(0, rows, min(self.count, rows // least))

    def map[Piece, Result](
        self, task: Callable[[Piece], Result], pieces: Iterable[Piece]
    ) -> list[Result]:
        """`task` of each piece, side by side."""
        task = one_torch_thread()(task)
        first, *rest = pieces
        with one_torch_thread():
            futures = [self._pool.submit(task, piece) for piece in rest]
            return [task(first), *(future.result() for future in futures)]

    def backward[Result](
        self,
        loss_of: Callable[[slice], tuple[torch.Tensor, Result]],
        rows: int,
        parameters: Sequence[torch.Tensor],
    ) -> list[Result]:
        """Set each parameter's `grad` to that of a batch's mean loss.

        `loss_of` gives some rows' mean loss and a result of its own. Those results are returned.
        """

        def differentiate(shard: slice) -> tuple[Gradients, list[Result]]:
            totals: Gradients = ()
            results = []
            passes = math.ceil((shard.stop - shard.start) / self._most_rows)
            for part in _split(shard.start, shard.stop, passes):
                loss, result = loss_of(part)
                share = (part.stop - part.start) / rows
                gradients = torch.autograd.grad(loss * share, parameters, materialize_grads=True)
                totals = _add(totals, gradients) if totals else gradients
                results.append(result)
            return totals, results

        by_shard, results = zip(*self.map(differentiate, self.shards(rows)), strict=True)
        for parameter, total in zip(parameters, functools.reduce(_add, by_shard), strict=True):
            # A fused optimiser pairs items by their place in memory, so the layouts must agree.
            same_layout = total.stride() == parameter.stride()
            parameter.grad = total if same_layout else torch.empty_like(parameter).copy_(total)
        return list(itertools.chain(*results))


def _split(start: int, stop: int, count: int) -> list[slice]:
    """Nearly equal slices, and at least one."""
    count = max(1, count)
    ends = (start + (stop - start) * i // count for i in range(count + 1))
    return [slice(*pair) for pair in itertools.pairwise(ends)]


def _add(totals: Gradients, more: Gradients) -> Gradients:
    return [total.add_(gradient) for total, gradient in zip(totals, more, strict=True)]
