"""The presets that serve any game. Their sizes follow from what the game says of itself."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tdplay.core.nets.models import Model
from tdplay.core.settings import setting
from tdplay.games.batches import Environment
from tdplay.games.protocol import Game
from tdplay.games.python_rules import PythonGame
from tdplay.td_lambda.settings import (
    MAX_WIDTH,
    ControlSettings,
    DeepSettings,
    OnlineSettings,
    PolicySettings,
    TrainingSettings,
)

SIMULATIONS = 400
SHORT_MINUTES, GAMES_A_MINUTE = 4, 300_000
RANDOM_MOVES, LEAST_EPSILON, MOST_EPSILON = 6, 0.05, 0.3
MOST_SOAP_INPUTS = 1000  # SOAP keeps a matrix of inputs by inputs
MOST_WORDS = 1 << 17  # in the positions of the games that are in play at once
POLICY = PolicySettings(
    minutes=15,
    pooling=True,
    blocks=3,
    optimiser="soap",
    lambda_=0.85,
    alpha=8e-3,
    epsilon=0.02,
    batch=256,
    parallel_games=64,
    candidates=3,
    reuse=1,
)
# Without ownership, a game's whole result is one point.
_POLICY_BY_RESULTS = PolicySettings(
    minutes=10,
    pooling=True,
    reuse=1.25,
    hidden=(128, 128),
    temperature=0.2,
    alpha=0.012,
    lambda_=0.7,
    epsilon=0.2,
    batch=512,
    parallel_games=256,
    simulations=SIMULATIONS,
)


@dataclass(frozen=True)
class SizedSettings(DeepSettings):
    """The deep learner, with what is not given chosen to suit the game and the run."""

    hidden: tuple[int, ...] | None = setting(None, "Hidden widths.", low=1, high=MAX_WIDTH)  # type: ignore[assignment]
    epsilon: float | None = setting(None, "The share of moves at random.", high=1)  # type: ignore[assignment]

    def sized_like(self, model: Model) -> Self:
        spec = model.networks["main"].spec
        return (
            self.changed({"hidden": spec.hidden})
            if spec.activation == self.activation and spec.hidden
            else self
        )

    def completed(self, game: Game) -> Self:
        minutes = self.minutes or (self.games or 0) / GAMES_A_MINUTE
        # A small net learns more in a short run, unless the rules take most of the time anyway.
        width = 256 if minutes > SHORT_MINUTES or isinstance(game, PythonGame) else 128
        chosen = {"hidden": (width, width // 2), "epsilon": _epsilon_for(game)}
        return self.changed(
            {name: value for name, value in chosen.items() if getattr(self, name) is None}
        )


def _epsilon_for(game: Game) -> float:
    """Enough for a few random moves in a game. Each cuts the λ-return short; dice explore too."""
    if game.spec.max_chances > 1:
        return LEAST_EPSILON
    games, generator = Environment(game, 8, seed=0), np.random.default_rng(0)
    turns, ended = int(2 * RANDOM_MOVES / LEAST_EPSILON), 0
    for _ in range(turns):
        moves = games.moves()
        ended += games.step(moves.best(generator.random(len(moves.ids)))).sum()
    return round(float(np.clip(RANDOM_MOVES * ended / (8 * turns), LEAST_EPSILON, MOST_EPSILON)), 2)


def general_presets(game: Game) -> dict[str, TrainingSettings]:
    """The first is the default."""
    quick = _quick(game)
    strong = replace(quick, minutes=10)
    return {
        "quick": quick,
        "strong": strong,
        "deep": strong,
        "td": OnlineSettings(games=500_000, hidden=(128,), alpha=0.1, lambda_=0.7, epsilon=0.3),
        "policy": POLICY if hasattr(game, "ownership") else _POLICY_BY_RESULTS,
        "q-learning": ControlSettings(),
    }


def _quick(game: Game) -> SizedSettings:
    spec, has_dice, is_slow = game.spec, game.spec.max_chances > 1, isinstance(game, PythonGame)
    # Slow rules give few positions, so each is learnt from sooner and more often.
    games = max(16, min(64 if is_slow else 512, MOST_WORDS // spec.width))
    return SizedSettings(
        minutes=1.6,
        activation="squared",
        optimiser="soap" if spec.feature_count <= MOST_SOAP_INPUTS else "muon",
        alpha=0.01,
        lambda_=0.85,
        batch=256 if is_slow else 1024,
        average_from=0 if is_slow and not has_dice else 1,
        parallel_games=games,
        smoothing=100,
        simulations=0 if has_dice or game.players == 1 else SIMULATIONS,
    )
