"""What a policy net's training can be told. Importing this loads neither numba nor torch."""

from dataclasses import dataclass
from typing import Literal

from tdplay.core.settings import setting
from tdplay.td_lambda.settings import TrainingSettings


@dataclass(frozen=True)
class PolicySettings(TrainingSettings):
    """Ownership from λ-returns, and a policy from regularised one-move improvement."""

    trainer = "tdplay.td_lambda.policy:PolicyTrainer"

    channels: int = setting(32, "The width of a convolutional net.", low=1, high=1024)
    blocks: int = setting(4, "Residual blocks of a convolutional net.", high=100)
    initial: str | None = setting(None, "A policy model to start from, of any board size.")
    candidates: int = setting(5, "Moves that self-play compares at each turn.", low=2, high=128)
    temperature: float = setting(0.7, "Points that are worth one logit of policy.", low=0.001)
    lambda_: float = setting(0.85, "How far a TD error reaches back.", high=1)
    alpha: float = setting(0.004, "The learning rate. It falls to 0 over the run.", low=1e-12)
    epsilon: float = setting(0.02, "The share of moves that explore at random.", high=1)
    device: Literal["cpu", "cuda"] = setting("cpu", "cpu or cuda.")
    batch: int = setting(256, "Positions in one update.", low=1, high=1 << 20)
    decay: float = setting(0.05, "Weight decay.", high=10)
    parallel_games: int = setting(64, "Games in play at once.", low=1, high=1 << 20)
    reuse: float = setting(1.25, "How often a target is learnt from.", low=0.1, high=100)
