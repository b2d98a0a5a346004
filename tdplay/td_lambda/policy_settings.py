"""What a policy net's training can be told. Importing this loads neither numba nor torch."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from tdplay.core.errors import InputError
from tdplay.core.settings import setting
from tdplay.td_lambda.settings import TorchSettings


@dataclass(frozen=True)
class PolicySettings(TorchSettings):
    """Ownership from λ-returns, and a policy from regularised one-move improvement."""

    trainer = "tdplay.td_lambda.batched.policy:PolicyTrainer"

    channels: int = setting(32, "The width of a convolutional net.", low=1, high=1024)
    blocks: int = setting(4, "Residual blocks of a convolutional net.", high=100)
    initial: str | None = setting(None, "A policy model to start from, of any board size.")
    candidates: int = setting(5, "Moves that self-play compares at each turn.", low=2, high=128)
    temperature: float = setting(0.7, "Points that are worth one logit of policy.", low=0.001)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.plies != 1:
            raise InputError("--plies is not for a policy net, which plays by tree search")

    def completed(self, game: Any) -> Self:
        """The initial model's path is kept in full, so that the run resumes from any folder."""
        return replace(self, initial=self.initial and str(Path(self.initial).resolve()))
