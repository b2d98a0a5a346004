"""The training recipes for Go."""

from tdplay.games.protocol import Game
from tdplay.td_lambda.policy_settings import PolicySettings
from tdplay.td_lambda.settings import OnlineSettings, TrainingSettings


def presets(game: Game) -> dict[str, TrainingSettings]:
    return {
        "strong": PolicySettings(minutes=15),
        "td": OnlineSettings(minutes=5, hidden=(128,), epsilon=0.1, plies=3),
    }
