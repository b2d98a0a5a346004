"""Torch on several cores, by Python threads that each run it single-threaded.

Torch's own threads spin while they wait for each other, in OpenMP and in oneDNN's convolutions.
When another process shares the cores, the thread that they wait for is often not running, and each
operation takes a whole time slice. Python's threads sleep while they wait, and meet once a batch.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from tdplay.core.workers import allowed_cpus

LEAST_ROWS = 16  # of a shard; with fewer, Python's own work outweighs the arithmetic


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
        self._pool = ThreadPoolExecutor(max(1, self.count - 1))  # its threads end when it is freed

    def shards(self, rows: int, least: int = LEAST_ROWS) -> list[slice]:
        """A batch's rows in nearly equal slices, at most one for each thread."""
        count = max(1, min(self.count, rows // least))
        return [
            slice(*ends) for ends in itertools.pairwise(rows * i // count for i in range(count + 1))
        ]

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

        `loss_of` gives a shard's mean loss and a result of its own. Those results are returned.
        """

        def differentiate(shard: slice) -> tuple[Sequence[torch.Tensor], Result]:
            loss, result = loss_of(shard)
            share = (shard.stop - shard.start) / rows
            return torch.autograd.grad(loss * share, parameters, materialize_grads=True), result

        by_shard, results = zip(*self.map(differentiate, self.shards(rows)), strict=True)
        for parameter, total, *rest in zip(parameters, *by_shard, strict=True):
            for gradient in rest:
                total += gradient
            # A fused optimiser pairs items by their place in memory, so the layouts must agree.
            same_layout = total.stride() == parameter.stride()
            parameter.grad = total if same_layout else torch.empty_like(parameter).copy_(total)
        return list(results)
