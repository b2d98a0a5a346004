"""What a tree search can be told. Importing this loads neither numba nor torch."""

from dataclasses import dataclass
from typing import Literal

from tdplay.core.settings import Settings, setting

DEFAULT_SIMULATIONS, DEFAULT_SECONDS = 8000, 0.9


@dataclass(frozen=True)
class TreeBudget(Settings):
    simulations: int | None = setting(None, "Simulations a move.", low=1, high=1e9)
    time: float | None = setting(None, "Seconds a move.", low=0.001, high=86_400)

    def budget(self) -> tuple[int | None, float | None]:
        """Simulations and seconds. A search ends when either is spent."""
        if self.simulations or self.time:
            return self.simulations, self.time
        return DEFAULT_SIMULATIONS, DEFAULT_SECONDS


@dataclass(frozen=True)
class TreeSettings(TreeBudget):
    """For a search that a policy net guides."""

    noise: float = setting(0.0, "Random logits added to the policy, to weaken it.", high=100)
    cleanup: bool = setting(True, "Capture dead stones before passing.")
    threads: int = setting(1, "Threads for the net.", low=1, high=1024)
    device: Literal["cpu", "cuda"] = setting("cpu", "cpu or cuda.")
