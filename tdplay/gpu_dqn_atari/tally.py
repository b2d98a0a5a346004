"""What a training run has played so far."""

from collections import deque

import numpy as np

from tdplay.core.files import Tensors
from tdplay.gpu_dqn_atari.emulators import (
    Arrival,
)

RECENT_GAMES = 100


class Tally:
    """A training run's count of steps, and the raw scores of its latest whole games."""

    def __init__(self) -> None:
        self.steps = 0
        self.scores: deque[float] = deque(maxlen=RECENT_GAMES)

    def note(self, arrival: Arrival) -> None:
        self.steps += len(arrival.fresh)
        self.scores.extend(arrival.scores[arrival.fresh].tolist())

    def metrics(self) -> dict[str, float]:
        return {"score": float(np.mean(self.scores))} if self.scores else {}

    def state(self) -> Tensors:
        return {"steps": np.array(self.steps), "scores": np.array(self.scores)}

    def restore(self, state: Tensors) -> None:
        self.steps = int(state["steps"])
        self.scores.extend(state["scores"].tolist())

    def new_random(self, seed: int | None) -> np.random.Generator:
        """A stream for the games from here on, so that a resumed run does not repeat its first."""
        return np.random.default_rng([seed or 0, self.steps, 1])
