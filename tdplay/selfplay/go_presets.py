"""The training recipes for Go."""

from tdplay.games.protocol import Game
from tdplay.td_lambda.policy_settings import PolicySettings
from tdplay.td_lambda.settings import OnlineSettings, TrainingSettings


def presets(game: Game) -> dict[str, TrainingSettings]:
    return {
        "strong": PolicySettings(
            minutes=15,
            lambda_=0.85,
            alpha=0.004,
            epsilon=0.02,
            batch=256,
            parallel_games=64,
            reuse=1.25,
        ),
        "td": OnlineSettings(minutes=5, hidden=(128,), epsilon=0.1, plies=3),
    }
