"""What a training run can be told. Importing this loads neither numba nor torch."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from tdplay.core.settings import Settings, setting

MAX_WIDTH = 8192


@dataclass(frozen=True)
class TrainingSettings(Settings):
    """What every trainer of a game takes."""

    trainer: ClassVar[str]  # "module:Class", built as Class(game, settings, workers)

    games: int | None = setting(None, "Stop after this many games.", low=1, high=1e15)
    minutes: float | None = setting(None, "Stop after this much training.", low=0.001)
    seed: int | None = setting(None, "Default: a new one, kept in the run's settings.")
    threads: int | None = setting(None, "Default: every allowed CPU.", low=1, high=1024)
    features: str | None = setting(None, "The net's inputs. Backgammon: wide, tesauro, expert.")
    plies: int = setting(1, "How deep the model searches when it plays.", low=1, high=16)


@dataclass(frozen=True)
class ValueSettings(TrainingSettings):
    """What the learners of a value net take."""

    hidden: tuple[int, ...] = setting((80,), "Hidden widths, as in 512,256.", low=1, high=MAX_WIDTH)
    lambda_: float = setting(0.7, "How far a TD error reaches back.", high=1)
    alpha: float = setting(0.05, "The learning rate. It falls to 0 over the run.", low=1e-12)
    epsilon: float = setting(0.0, "The share of moves that explore at random.", high=1)


@dataclass(frozen=True)
class OnlineSettings(ValueSettings):
    """TD(λ) on a sigmoid net with one hidden layer, a game at a time."""

    trainer = "tdplay.td_lambda.online:OnlineTrainer"

    updates: Literal["game-end", "online"] = setting(
        "game-end", "game-end, or online: after every move, with eligibility traces."
    )


@dataclass(frozen=True)
class BatchedSettings(ValueSettings):
    """TD(λ) on a deep ReLU net, from many games at once."""

    trainer = "tdplay.td_lambda.deep:DeepTrainer"

    device: Literal["cpu", "cuda"] = setting("cpu", "cpu or cuda.")
    batch: int = setting(2048, "Positions in one update.", low=1, high=1 << 20)
    decay: float = setting(0.05, "Weight decay.", high=10)
    pruner: tuple[int, ...] = setting(
        (), "Hidden widths of a small net that prunes candidates.", low=1, high=MAX_WIDTH
    )
    parallel_games: int = setting(1024, "Games in play at once.", low=1, high=1 << 20)
    average_from: float = setting(
        1.0, "From this share of the run on, targets average over every chance outcome.", high=1
    )
    reuse: float = setting(3.0, "How often an averaged target is learnt from.", low=0.1, high=100)
    unusual: float = setting(0.0, "The share of games that start from unusual positions.", high=1)
