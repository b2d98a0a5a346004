"""A world as arrays: for each state and action, what can follow, how likely, and what it pays."""

from typing import Any, NamedTuple

import numpy as np

from tdplay.core.jit.compiler import inline, kernel
from tdplay.core.randomness import draw

# In a kernel `int()` leaves a uint32 unsigned, so numpy's types set an index's sign and width.
type Index = Any


class Dynamics(NamedTuple):
    """A *pair* is `state * actions + action`. It has no outcomes if the action is not offered.

    A state that offers no action is an end. An outcome that ends the episode has `states` added to
    its target, so values padded with as many zeros can be looked up without a test.
    """

    states: int
    actions: int
    gamma: float
    first: np.ndarray  # (pairs + 1,) uint32: where each pair's outcomes begin
    targets: np.ndarray  # (outcomes,) uint32
    probabilities: np.ndarray  # (outcomes,) float64, all above 0
    rewards: np.ndarray  # (outcomes,) float64
    starts: np.ndarray  # (starts,) uint32
    start_probabilities: np.ndarray  # (starts,) float64

    def offered(self) -> np.ndarray:
        """(states, actions) bool."""
        return (self.first[1:] > self.first[:-1]).reshape(self.states, self.actions)

    def start_value(self, values: np.ndarray) -> float:
        return float(self.start_probabilities @ values[self.starts])

    def action_values(self, values: np.ndarray) -> np.ndarray:
        """(states, actions) Q by one step of look-ahead on `values`; -inf where not offered."""
        q = np.empty((self.states, self.actions))
        _look_ahead(self, np.concatenate([values, np.zeros(self.states)]), q.reshape(-1))
        return q

    def following(self, policy: np.ndarray) -> "Dynamics":
        """The world in which the only action is the policy's; a state given -1 earns no more."""
        pairs = np.arange(self.states) * self.actions + np.maximum(policy, 0)
        counts = np.where(policy >= 0, self.first[pairs + 1] - self.first[pairs], 0)
        kept = ranges(self.first[pairs], counts)
        targets = self.targets[kept]
        targets[np.append(policy < 0, np.zeros(self.states, bool))[targets]] += self.states
        return self._replace(
            actions=1,
            first=offsets(counts),
            targets=targets,
            probabilities=self.probabilities[kept],
            rewards=self.rewards[kept],
        )


def offsets(counts: np.ndarray) -> np.ndarray:
    """Where each of a row of runs begins, and where the last one ends."""
    first = np.zeros(counts.size + 1, np.uint32)
    np.cumsum(counts, dtype=np.uint32, out=first[1:])
    return first


def ranges(begins: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(begin, begin + count)` for each, one after another."""
    first = offsets(counts)
    return np.repeat(begins.astype(np.int64) - first[:-1], counts) + np.arange(first[-1])


@inline
def is_offered(world: Dynamics, pair: int) -> bool:
    return world.first[pair + 1] > world.first[pair]


@inline
def draw_start(world: Dynamics, stream: np.ndarray) -> Index:
    return np.int64(world.starts[draw(stream, world.start_probabilities, len(world.starts))])


@inline
def draw_outcome(world: Dynamics, pair: Index, stream: np.ndarray) -> Index:
    first = np.int64(world.first[pair])
    count: Index = np.int64(world.first[np.uint64(pair) + np.uint64(1)]) - first
    return first if count == 1 else first + draw(stream, world.probabilities[first:], count)


@kernel
def _look_ahead(world: Dynamics, padded_values: np.ndarray, q: np.ndarray) -> None:
    for pair in range(len(q)):
        total = 0.0 if is_offered(world, pair) else -np.inf
        for i in range(world.first[pair], world.first[pair + 1]):
            later = world.gamma * padded_values[world.targets[i]]
            total += world.probabilities[i] * (world.rewards[i] + later)
        q[pair] = total
