"""Replay on any torch device: a ring of rows, and priorities over its slots.

Drawing never reads a value back from the device, so it can be part of a CUDA graph.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch

from tdplay.core.files import Tensors


class Column(NamedTuple):
    shape: tuple[int, ...]  # of one row
    dtype: torch.dtype


def row_bytes(columns: Mapping[str, Column]) -> int:
    return sum(math.prod(column.shape) * column.dtype.itemsize for column in columns.values())


class Ring:
    """The latest `capacity` rows of named columns. Row number n lies in slot n % capacity."""

    def __init__(self, capacity: int, columns: Mapping[str, Column], device: torch.device) -> None:
        self.capacity, self.device = capacity, device
        self.columns = {
            name: torch.empty(capacity, *column.shape, dtype=column.dtype, device=device)
            for name, column in columns.items()
        }
        self.written = 0
        self._written_on_device = torch.zeros((), dtype=torch.int64, device=device)

    def __len__(self) -> int:
        return min(self.written, self.capacity)

    def __getitem__(self, name: str) -> torch.Tensor:
        return self.columns[name]

    def add(self, **rows: torch.Tensor) -> None:
        """Write a batch over the oldest rows: every column, each (batch, *its shape)."""
        (count,) = {len(rows[name]) for name in self.columns}
        kept = min(count, self.capacity)
        start = (self.written + count - kept) % self.capacity
        to_end = min(kept, self.capacity - start)
        for name, column in self.columns.items():
            latest = rows[name][count - kept :]
            column[start : start + to_end] = latest[:to_end]
            if to_end < kept:
                column[: kept - to_end] = latest[to_end:]
        self.written += count
        self._written_on_device.fill_(self.written)

    def draw(
        self, count: int, generator: torch.Generator | None, oldest: int = 0, newest: int = 0
    ) -> torch.Tensor:
        """Uniformly chosen slots, with replacement, but none of the `oldest` or `newest` rows."""
        choices = self._written_on_device.clamp(max=self.capacity) - oldest - newest
        ages = (_uniform(count, generator, self.device) * choices).long()
        return (self._written_on_device - 1 - newest - ages) % self.capacity

    def sample(self, count: int, generator: torch.Generator | None) -> dict[str, torch.Tensor]:
        """Uniformly chosen rows, by column."""
        slots = self.draw(count, generator)
        return {name: column.index_select(0, slots) for name, column in self.columns.items()}

    def state(self, name: str = "replay") -> Tensors:
        """The rows are many, so on a CPU they are not copied: use them before the next `add`."""
        rows = {f"{name}/rows/{k}": c[: len(self)].cpu().numpy() for k, c in self.columns.items()}
        return rows | {f"{name}/written": np.array(self.written)}

    def restore(self, state: Tensors, name: str = "replay") -> None:
        """The stored ring may have had another capacity, as when a short run is extended."""
        rows = {key: torch.from_numpy(state[f"{name}/rows/{key}"]) for key in self.columns}
        written, kept = int(state[f"{name}/written"]), len(next(iter(rows.values())))
        self.written = written - kept if kept >= self.capacity else 0
        self.add(**{key: column.roll(kept - written, 0) for key, column in rows.items()})


class Priorities:
    """Draws slots in proportion to their priorities, which start at 0.

    It is a sum tree of two levels, so that a batch takes a few wide operations, not many narrow.
    """

    def __init__(self, capacity: int, device: torch.device) -> None:
        self._width = math.isqrt(capacity) // 4 + 1  # each draw scans a block; a batch, the sums
        self._blocks = torch.zeros(-(-capacity // self._width), self._width, device=device)
        self._sums = torch.zeros(len(self._blocks), device=device)

    def __getitem__(self, slots: torch.Tensor) -> torch.Tensor:
        return self._blocks.view(-1)[slots]

    def __setitem__(self, slots: torch.Tensor, priorities: torch.Tensor) -> None:
        self._blocks.view(-1)[slots] = priorities
        blocks = slots // self._width
        self._sums[blocks] = self._blocks.index_select(0, blocks).sum(1)

    def draw(self, count: int, generator: torch.Generator | None) -> torch.Tensor:
        """Slots, with replacement. Some priority must be above 0."""
        blocks = _pick(self._sums, _uniform(count, generator, self._sums.device))
        within = _uniform(count, generator, self._sums.device)[:, None]
        return blocks * self._width + _pick(self._blocks.index_select(0, blocks), within)[:, 0]

    def weights(self, slots: torch.Tensor, beta: torch.Tensor | float) -> torch.Tensor:
        """Importance weights: probability to the power -β, scaled so that the largest is 1."""
        priorities = self[slots]
        return (priorities.min() / priorities) ** beta


def _uniform(count: int, generator: torch.Generator | None, device: torch.device) -> torch.Tensor:
    """Numbers in [0, 1), fine enough to reach every row of a large ring."""
    return torch.rand(count, generator=generator, dtype=torch.float64, device=device)


def _pick(sizes: torch.Tensor, fractions: torch.Tensor) -> torch.Tensor:
    """Lay `sizes` end to end along the last axis: which one lies at each fraction of the whole?"""
    ends = sizes.cumsum(-1, dtype=torch.float64)
    return torch.searchsorted(ends, fractions * ends[..., -1:], right=True)
