"""The settings of runs as keyword arguments, for editors and type checkers.

settings.py says what each means, and a test holds the two in step. None leaves a setting as it is.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypedDict

Widths = int | Sequence[int] | str | None


class _Common(TypedDict, total=False):
    games: int | None
    minutes: float | None
    seed: int | None
    threads: int | None
    features: str | None
    plies: int | None
    initial: str | Path | None
    eval_against: str | Path | None
    eval_every: int | None
    eval_games: int | None
    hidden: Widths
    lambda_: float | None
    alpha: float | None
    epsilon: float | None


class ControlOptions(_Common, total=False):
    learner: Literal["q", "sarsa", "td"] | None
    model: Literal["table", "linear", "mlp"] | None
    gamma: float | None
    alpha_decay: float | None
    final_epsilon: float | None
    replay: Literal["none", "uniform", "reversed", "prioritised"] | None
    replays: int | None
    capacity: int | None
    target_interval: int | None
    max_steps: int | None


class TrainOptions(ControlOptions, total=False):
    schedule: Literal["falling", "constant"] | None
    simulations: int | None
    updates: Literal["game-end", "online"] | None
    # The learners that use torch:
    device: Literal["cpu", "cuda"] | None
    batch: int | None
    optimiser: Literal["muon", "soap"] | None
    decay: float | None
    parallel_games: int | None
    reuse: float | None
    # The deep learner:
    activation: Literal["relu", "squared"] | None
    cube: bool | None
    pruner: Widths
    average_from: float | None
    average_after: int | None
    unusual: float | None
    restarts: float | None
    skips: float | None
    window: int | None
    equity_weight: float | None
    huber: float | None
    smoothing: int | None
    # The policy learner:
    channels: int | None
    blocks: int | None
    pooling: bool | None
    policy_step: Literal["improvement", "gradient"] | None
    candidates: int | None
    temperature: float | None


class ResumeOptions(TypedDict, total=False):
    games: int | None
    minutes: float | None
    threads: int | None
    device: Literal["cpu", "cuda"] | None
    eval_against: str | Path | None
    eval_every: int | None
    eval_games: int | None
