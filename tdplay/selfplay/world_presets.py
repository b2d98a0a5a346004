"""The presets for worlds. What they leave open, `ControlSettings.completed` fills in."""

from tdplay.games.protocol import Game
from tdplay.td_lambda.control_settings import ControlSettings
from tdplay.td_lambda.settings import TrainingSettings


def presets(game: Game) -> dict[str, TrainingSettings]:
    return {
        "q-learning": ControlSettings(),
        "q-lambda": ControlSettings(lambda_=0.8),
        "sarsa": ControlSettings(learner="sarsa"),
        "sarsa-lambda": ControlSettings(learner="sarsa", lambda_=0.8),
        "td-lambda": ControlSettings(learner="td", lambda_=0.8),
        "dqn": ControlSettings(model="mlp"),
    }
