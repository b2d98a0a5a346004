"""Replay with one frame a step. Stacks and multi-step returns are put together when drawn.

For λ-returns it also remembers each state's value, from the last time that the net saw the state
in play or in a batch. Such a return costs no pass through a net, and lags as a target net's does.
"""

import zlib
from typing import NamedTuple

import numpy as np
import psutil
import torch

from tdplay.core.errors import InputError, option
from tdplay.core.files import Tensors
from tdplay.core.nets.devices import memory_limit
from tdplay.core.nets.torch_state import to_numpy
from tdplay.core.replay import Column, Priorities, Ring, row_bytes
from tdplay.gpu_dqn_atari.q_network import SCREENS, Layout
from tdplay.gpu_dqn_atari.settings import DqnSettings

# Shares of what is free. Advice stays below the limit, so that it still holds a moment later.
ADVISED_MEMORY, MOST_MEMORY = 0.8, 0.9
LEAST_ERROR = 1e-3  # so that every step keeps a chance
CHUNK_STEPS = 4096  # whose frames are compressed together


def columns_for(layout: Layout) -> dict[str, Column]:
    return {
        "frame": Column((layout.frame_bytes,), torch.uint8),  # the newest behind the action
        "depth": Column((), torch.uint8),  # how many frames before it in its stack are of its game
        "action": Column((), torch.uint8),
        "reward": Column((), torch.float32),
        "ended": Column((), torch.bool),  # nothing follows this step
        "cut": Column((), torch.bool),  # a time limit hid what followed
    }


def step_bytes(layout: Layout = SCREENS) -> int:
    return row_bytes(columns_for(layout)) + torch.float32.itemsize  # and a priority


def steps_that_fit(
    device: torch.device, share: float = ADVISED_MEMORY, layout: Layout = SCREENS
) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()  # an earlier run's replay may lie there
        free = torch.cuda.mem_get_info(device)[0]
    else:
        unused = memory_limit() - psutil.Process().memory_info().rss
        free = min(psutil.virtual_memory().available, unused)
    return int(free * share) // step_bytes(layout) // 1000 * 1000


def _check_fit(steps: int, device: torch.device, layout: Layout) -> None:
    if steps > steps_that_fit(device, MOST_MEMORY, layout):
        needed, fitting = steps * step_bytes(layout) / 1e9, steps_that_fit(device, layout=layout)
        raise InputError(
            f"a replay of {steps:,} steps needs {needed:,.1f} GB, which the {device.type} does "
            f"not have free: {option('replay', fitting)} would fit"
        )


class Transitions(NamedTuple):
    """Drawn steps. A return is `discounted_sums(rewards, discounts, value of later_stacks)[0]`."""

    slots: torch.Tensor
    stacks: torch.Tensor  # (batch, stack, frame bytes)
    actions: torch.Tensor
    rewards: torch.Tensor  # (return steps, batch)
    discounts: torch.Tensor  # (return steps, batch)
    later_stacks: torch.Tensor  # they hold no frames where the rewards are the whole return
    weights: torch.Tensor  # of each step in the loss

    def shard(self, rows: slice) -> "Transitions":
        """Some of its steps. Only rewards and discounts have those on their second axis."""
        return Transitions(*(x[:, rows] if x.dim() == 2 else x[rows] for x in self))


class FrameReplay:
    """Emulators add their steps in turn, so one emulator's lie `settings.emulators` rows apart."""

    def __init__(
        self, settings: DqnSettings, device: torch.device, layout: Layout = SCREENS
    ) -> None:
        _check_fit(settings.replay, device, layout)
        self._settings, self._stride = settings, settings.emulators
        remembered = {"value": Column((), torch.float32)} if settings.lambda_ < 1 else {}
        self.ring = Ring(settings.replay, columns_for(layout) | remembered, device)
        # The oldest rows have lost part of their stacks, and the newest lack their returns.
        self._oldest = (layout.stack - 1) * self._stride
        self._newest = settings.return_steps * self._stride
        self._back = torch.arange(layout.stack - 1, -1, -1, device=device)
        self._ahead = torch.arange(settings.return_steps, device=device)[:, None]
        self._priorities = Priorities(settings.replay, device) if settings.priority else None
        self._top_priority = torch.ones((), device=device)

    def add(self, **steps: torch.Tensor) -> None:
        """The next emulators' steps, by column."""
        first = self.ring.written
        self.ring.add(**steps)
        if self._priorities is not None:
            rows = torch.arange(first, self.ring.written, device=self.ring.device)
            completed = rows[max(0, self._newest - first) :] - self._newest
            slots = torch.cat([completed, rows + self._oldest]) % self.ring.capacity
            tops = self._top_priority.expand(len(completed))
            self._priorities[slots] = torch.cat([tops, tops.new_zeros(len(rows))])

    def draw(self, generator: torch.Generator) -> Transitions:
        ring, settings = self.ring, self._settings
        if self._priorities is None:
            slots = ring.draw(settings.batch, generator, self._oldest, self._newest)
        else:
            slots = self._priorities.draw(settings.batch, generator)
        path = (slots + self._ahead * self._stride) % ring.capacity
        # A return that meets a time limit stops short, and bootstraps from the last state seen.
        known = ring["cut"][path].cumsum(0) == 0
        weights = known[0].float()
        if self._priorities is not None:
            weights *= self._priorities.weights(slots, settings.correction)
        rewards = ring["reward"][path] * known
        discounts = torch.where(known, settings.gamma * ~ring["ended"][path], 1.0)
        later = (slots + known.sum(0) * self._stride) % ring.capacity
        if settings.lambda_ < 1:
            rewards, discounts = self._with_remembered_values(path, known, rewards, discounts)
        stacks, actions = self._stacks(slots), ring["action"][slots].long()
        later_stacks = self._stacks(later) if settings.values_afresh else stacks[:, :0]
        return Transitions(slots, stacks, actions, rewards, discounts, later_stacks, weights)

    def remember(self, batch: Transitions, values: torch.Tensor) -> None:
        if "value" in self.ring.columns:
            self.ring["value"][batch.slots] = values

    def reprioritise(self, batch: Transitions, errors: torch.Tensor) -> None:
        if self._priorities is not None:
            sizes = (errors.abs() * (batch.weights > 0)).nan_to_num(0, 0)
            priorities = (sizes + LEAST_ERROR) ** self._settings.priority
            self._priorities[batch.slots] = priorities
            self._top_priority.clamp_(min=priorities.max())

    def state(self) -> Tensors:
        """Every step, oldest first. Frames are compressed, since most of their pixels repeat."""
        slots = self._latest(len(self.ring))
        state = {
            name: to_numpy(c[slots]) for name, c in self.ring.columns.items() if name != "frame"
        }
        for number, chunk in enumerate(slots.split(CHUNK_STEPS)):
            packed = zlib.compress(to_numpy(self.ring["frame"][chunk]).data, level=1)
            state[f"frames/{number}"] = np.frombuffer(packed, np.uint8)
        if self._priorities is not None:
            state["priority"] = to_numpy(self._priorities[slots])
        # Games cannot be stored, so what follows each emulator's last step is never seen.
        state["cut"][-self._stride :] = ~state["ended"][-self._stride :]
        return state

    def restore(self, state: Tensors) -> None:
        """Into an empty replay, of any capacity."""
        ring, total = self.ring, len(state["cut"])
        for first in range(0, total, CHUNK_STEPS):
            most = CHUNK_STEPS * ring["frame"].shape[1]
            frames = zlib.decompressobj().decompress(
                state[f"frames/{first // CHUNK_STEPS}"].data, most
            )
            chunk = {
                name: state[name][first : first + CHUNK_STEPS]
                for name in ring.columns
                if name != "frame"
            }
            chunk["frame"] = np.frombuffer(frames, np.uint8).reshape(len(chunk["cut"]), -1)
            ring.add(**{name: torch.tensor(column) for name, column in chunk.items()})
        if self._priorities is not None and len(ring):
            stored = torch.tensor(state["priority"][-len(ring) :], device=ring.device)
            stored[: self._oldest] = 0
            self._priorities[self._latest(len(ring))] = stored
            self._top_priority.clamp_(min=stored.max())

    def _with_remembered_values(
        self,
        path: torch.Tensor,
        known: torch.Tensor,
        rewards: torch.Tensor,
        discounts: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The terms and factors of G = r + γ (1 - λ) v(s') + γ λ G'."""
        is_last = self._ahead == known.sum(0) - 1
        # The last step takes all of its value from here, or else leaves it all to a net.
        lambdas = torch.where(is_last, float(self._settings.values_afresh), self._settings.lambda_)
        lambdas = torch.where(known, lambdas, 1.0)
        values = self.ring["value"][(path + self._stride) % self.ring.capacity]
        return rewards + discounts * (1 - lambdas) * values, discounts * lambdas

    def _latest(self, count: int) -> torch.Tensor:
        ring = self.ring
        return torch.arange(ring.written - count, ring.written, device=ring.device) % ring.capacity

    def _stacks(self, slots: torch.Tensor) -> torch.Tensor:
        back = self._back.minimum(self.ring["depth"][slots][:, None])
        rows = (slots[:, None] - back * self._stride) % self.ring.capacity
        words = self.ring["frame"].view(torch.int64).index_select(0, rows.flatten())
        return words.view(torch.uint8).view(*rows.shape, -1)
