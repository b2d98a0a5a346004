"""What a world's learner can be told. Importing this loads neither numba nor torch."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, Self

from tdplay.core.errors import InputError
from tdplay.core.settings import setting
from tdplay.td_lambda.settings import TrainingSettings

_MOST_EPISODES = {"table": 200_000, "linear": 200_000, "mlp": 3_000}
_EPISODE_STEPS = 1000  # in a world whose episodes may be longer, there are fewer of them


@dataclass(frozen=True)
class ControlSettings(TrainingSettings):
    """Q-learning, Sarsa or TD on a world. `games` counts episodes. None is yet to be found."""

    trainer = "tdplay.td_lambda.control.trainer:ControlTrainer"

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
            raise InputError("a table takes the state's index: use --model linear or mlp")
        if self.hidden and model != "mlp":
            raise InputError(f"--hidden is for --model mlp, not {model}")
        if len(self.hidden) > 8:
            raise InputError("--hidden takes at most 8 layers")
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
