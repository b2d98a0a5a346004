"""What a training run can be told. Importing this loads neither numba nor torch."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from tdplay.core.errors import InputError, option
from tdplay.core.runs.settings import RunSettings
from tdplay.core.settings import setting

if TYPE_CHECKING:
    from tdplay.core.nets.models import Model

MAX_WIDTH, MAX_LAYERS = 8192, 16
_HIDDEN_HELP = "Hidden widths, as in 512,256, or none."
StepSize = Callable[[float], float]  # from the share of the run that is done, to α
_MOST_EPISODES = {"table": 200_000, "linear": 200_000, "mlp": 3_000}
_EPISODE_STEPS = 1000  # in a world whose episodes may be longer, there are fewer of them


@dataclass(frozen=True)
class TrainingSettings(RunSettings):
    """What every learner of a game takes."""

    unit = "games"
    free_on_resume: ClassVar[tuple[str, ...]] = (
        "threads",
        "eval_against",
        "eval_every",
        "eval_games",
    )
    needs: ClassVar[tuple[str, ...]] = ()  # operations that a game must have, beyond the protocol

    games: int | None = setting(None, "Stop after this many games.", low=1, high=1e15)
    features: str | None = setting(
        None,
        "The inputs. Backgammon: wide, tesauro or expert. Go: default or shapes. Worlds: index, "
        "coordinates or window.",
    )
    plies: int = setting(1, "How deep the model searches when it plays.", low=1, high=16)
    initial: str | None = setting(None, "A model to start from, or default. Any shape will do.")
    eval_against: str | None = setting(
        None, "Log strength against this player. Default: the shipped model, or else random."
    )
    eval_every: int | None = setting(
        None, "Games between those matches, or 0 for none. Default: at each checkpoint.", high=1e15
    )
    eval_games: int | None = setting(
        None,
        "Games in each. Default: 400, or with no --eval option what 4% of the time allows.",
        low=2,
        high=1e8,
    )

    def counted(self, work: int) -> int:
        """A learner that ends games in bunches may pass the run's length."""
        return min(work, self.games or work)

    def sized_like(self, model: "Model") -> Self:
        """For a run that goes on from `model`. Most learners keep their preset's size."""
        return self

    def completed(self, game: Any) -> Self:
        """With any defaults that depend on the game filled in."""
        return self


@dataclass(frozen=True)
class NetSettings(TrainingSettings):
    """What every self-play learner of a net takes."""

    lambda_: float = setting(0.7, "How far a TD error reaches back.", high=1)
    alpha: float = setting(0.05, "The step size, or learning rate.", low=1e-12)
    schedule: Literal["falling", "constant"] = setting(
        "falling", "falling: the step size falls linearly to 0 over the run; or constant."
    )
    epsilon: float = setting(0.0, "The share of moves that explore at random.", high=1)
    simulations: int = setting(
        0, "At --plies 1, the model plays by a tree search of this many, unless it is 0.", high=1e9
    )

    @property
    def search(self) -> dict[str, Any]:
        """How the model is to play, as fields of a `Model`."""
        return {"plies": self.plies, "simulations": self.simulations * (self.plies == 1)}

    def step_size(self, progress: float) -> float:
        return self.alpha * (1 - progress if self.schedule == "falling" else 1)


@dataclass(frozen=True)
class OnlineSettings(NetSettings):
    """Textbook TD(λ), on a sigmoid net with one hidden layer or on a linear net."""

    hidden: tuple[int, ...] = setting((80,), _HIDDEN_HELP, low=1, high=MAX_WIDTH)
    updates: Literal["game-end", "online"] = setting(
        "online", "online: after every move, with eligibility traces; or game-end, which is faster."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.hidden) > 1:
            raise InputError(
                f"this preset's net has one hidden layer at most: give {option('hidden')} one width"
            )


@dataclass(frozen=True)
class TorchSettings(NetSettings):
    """What the learners take that play many games at once, and learn in batches."""

    free_on_resume = (*NetSettings.free_on_resume, "device")

    device: Literal["cpu", "cuda"] = setting("cpu", "cpu or cuda.")
    batch: int = setting(2048, "Positions in one update.", low=1, high=1 << 20)
    optimiser: Literal["muon", "soap"] = setting("muon", "muon or soap.")
    decay: float = setting(0.05, "Weight decay.", high=10)
    parallel_games: int = setting(1024, "Games in play at once.", low=1, high=1 << 20)
    reuse: float = setting(3.0, "How often a costly target is learnt from.", low=0.1, high=100)


@dataclass(frozen=True)
class DeepSettings(TorchSettings):
    """TD(λ) on a deep net."""

    hidden: tuple[int, ...] = setting((256, 128), _HIDDEN_HELP, low=1, high=MAX_WIDTH)
    activation: Literal["relu", "squared"] = setting(
        "relu", "relu, or squared: a squared ReLU, normalised over its layer."
    )
    cube: bool = setting(False, "Backgammon: learn the money cube's equities too.")
    pruner: tuple[int, ...] = setting(
        (), "Hidden widths of a small net that prunes candidates.", low=1, high=MAX_WIDTH
    )
    average_from: float = setting(
        1.0, "From this share of the run on, targets average over every chance outcome.", high=1
    )
    average_after: int = setting(0, "But not before this many turns have been played.")
    unusual: float = setting(0.0, "The share of games that start from unusual positions.", high=1)
    restarts: float = setting(
        0.0, "The share of games that start where the last one surprised the net most.", high=1
    )
    skips: float = setting(
        0.0, "The share of games that stop once the rest is routine, as a race is.", high=1
    )
    window: int = setting(32, "Batches of targets that are kept for replay.", low=1, high=4096)
    equity_weight: float = setting(0.0, "Of the equity's squared error, beside cross-entropy.")
    huber: float = setting(
        0.0, "Learn from an averaged target's error as from one of at most this size; 0 for any."
    )
    smoothing: int = setting(0, "Play by the weights' moving average over this many updates.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(len(self.hidden or ()), len(self.pruner)) > MAX_LAYERS:
            raise InputError(
                f"{option('hidden')} and {option('pruner')} take {MAX_LAYERS} widths at most"
            )


@dataclass(frozen=True)
class PolicySettings(TorchSettings):
    """Ownership from λ-returns, and a policy from regularised one-move improvement."""

    channels: int = setting(32, "The width of a convolutional net.", low=1, high=1024)
    blocks: int = setting(4, "Residual blocks of a convolutional net.", high=100)
    pooling: bool = setting(False, "Let each of those blocks read the mean over the whole board.")
    hidden: tuple[int, ...] = setting((256, 256), _HIDDEN_HELP, low=1, high=MAX_WIDTH)
    candidates: int = setting(5, "Moves that self-play compares at each turn.", low=2, high=128)
    policy_step: Literal["improvement", "gradient"] = setting(
        "improvement", "improvement: toward the candidates that look best; or gradient (REINFORCE)."
    )
    temperature: float = setting(0.7, "Points that are worth one logit of policy.", low=0.001)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.plies != 1:
            raise InputError(
                f"{option('plies')} is not for a policy net, which plays by tree search"
            )

    def sized_like(self, model: "Model") -> Self:
        spec = model.networks["main"].spec
        if not (layers := spec.convolutions):
            return self
        size = {"channels": layers[0].channels, "blocks": len(layers) // 2}
        return self.changed(size | {"pooling": spec.pooling})


@dataclass(frozen=True)
class ControlSettings(TrainingSettings):
    """Q-learning, Sarsa or TD on a world. `games` counts episodes.

    `completed` fills in each None.
    """

    needs = ("dynamics",)

    learner: Literal["q", "sarsa", "td"] = setting(
        "q", "Worlds: q (Watkins's Q(λ)), sarsa, or td (state values)."
    )
    model: Literal["table", "linear", "mlp"] | None = setting(
        None, "Worlds: table, linear (one model for each action) or mlp."
    )
    hidden: tuple[int, ...] = setting((), "The MLP's hidden widths.", low=1, high=1024)
    gamma: float | None = setting(None, "Worlds: the discount. Default: the world's own.", high=1)
    lambda_: float = setting(0.0, "How far a TD error reaches back.", high=1)
    alpha: float | None = setting(None, "The learning rate.", low=1e-12, high=1)
    alpha_decay: float | None = setting(
        None, "Worlds: P in α / n^P, at a pair's nth update. 0 if --alpha is given.", high=1
    )
    epsilon: float | None = setting(None, "The share of random actions.", high=1)
    final_epsilon: float | None = setting(
        None, "Worlds: ε moves to this over the run. It stays put if --epsilon is given.", high=1
    )
    replay: Literal["none", "uniform", "reversed", "prioritised"] | None = setting(
        None, "Worlds: none, uniform, reversed or prioritised."
    )
    replays: int = setting(1, "Worlds: replayed updates for each step.", low=1, high=1000)
    capacity: int = setting(50_000, "Worlds: steps kept for replay.", low=1, high=10**7)
    target_interval: int | None = setting(
        None, "Worlds: updates for which the target's weights are held fixed.", high=10**9
    )
    max_steps: int | None = setting(
        None, "Worlds: cut an episode off here. Default: the world's own.", low=1, high=10**9
    )

    def completed(self, game: Any) -> Self:
        """With every default found, from the world and from what was given."""
        indexed = game.spec.feature_set == "index"
        model = self.model or ("mlp" if self.hidden else "table" if indexed else "linear")
        if model == "table" and not indexed:
            raise InputError(
                f"a table takes the state's index: use {option('model', 'linear')} or mlp"
            )
        if self.hidden and model != "mlp":
            raise InputError(f"{option('hidden')} is for {option('model', 'mlp')}, not {model}")
        if len(self.hidden) > 8:
            raise InputError(f"{option('hidden')} takes at most 8 layers")
        deep, max_steps = model == "mlp", self.max_steps or game.legend.max_steps
        episodes = _MOST_EPISODES[model] * _EPISODE_STEPS // max(max_steps, _EPISODE_STEPS)
        decay = 0.3 if deep else 0.7 if self.learner == "q" else 0.5
        defaults = {
            "games": None if self.minutes else max(100, episodes),
            "model": model,
            "gamma": game.dynamics.gamma,
            "alpha": max(0.1, 1 - self.lambda_) * (0.5 if deep else 1),
            "alpha_decay": 0 if self.alpha else decay,
            # Only Q-learning learns the greedy policy's values from random behaviour.
            "epsilon": 1.0 if self.learner == "q" else 0.1,
            "final_epsilon": 0.1 if self.epsilon is None else self.epsilon,
            "replay": "prioritised" if deep and self.learner == "q" else "none",
            "target_interval": max(1000, game.inputs.size) if deep else 0,
            "max_steps": max_steps,
        }
        missing = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **missing, hidden=self.hidden or (64,) * deep)
