"""Presets: named values of the training settings. A game's first preset is its default."""

from importlib import import_module

from tdplay.games.protocol import Game
from tdplay.td_lambda.settings import BatchedSettings, OnlineSettings, TrainingSettings


def _td_gammon(features: str, hidden: int, games: int, plies: int) -> OnlineSettings:
    return OnlineSettings(games=games, features=features, hidden=(hidden,), plies=plies, alpha=0.04)


BACKGAMMON: dict[str, TrainingSettings] = {
    "quick": BatchedSettings(
        minutes=1.6,
        hidden=(384, 128),
        pruner=(128,),
        alpha=8e-3,
        lambda_=0.6,
        batch=2048,
        parallel_games=1024,
        average_from=0.3,
    ),
    "strong": BatchedSettings(
        minutes=60,
        hidden=(512, 256, 256, 128),
        pruner=(128,),
        alpha=3e-3,
        lambda_=0.6,
        batch=4096,
        parallel_games=1024,
        average_from=0.12,
        unusual=0.08,
    ),
    "td-gammon-0.0": _td_gammon("tesauro", 40, 300_000, plies=1),
    "td-gammon-1.0": _td_gammon("expert", 80, 300_000, plies=1),
    "td-gammon-2.0": _td_gammon("expert", 40, 800_000, plies=2),
    "td-gammon-2.1": _td_gammon("expert", 80, 1_500_000, plies=2),
    "td-gammon-3.0": _td_gammon("expert", 160, 1_500_000, plies=3),
    "td-gammon-3.1": _td_gammon("expert", 160, 6_000_000, plies=3),
}

ANY_GAME: dict[str, TrainingSettings] = {
    "td": OnlineSettings(games=500_000, hidden=(128,), alpha=0.1, epsilon=0.3),
    "strong": BatchedSettings(minutes=10, hidden=(256, 256, 128), alpha=4e-3, epsilon=0.1),
}

_FAMILIES = {"go": "go_presets", "gridworld": "world_presets"}


def presets_for(game: Game) -> dict[str, TrainingSettings]:
    for family, module in _FAMILIES.items():
        if type(game).__module__.startswith(f"tdplay.games.{family}."):
            return import_module(f"tdplay.selfplay.{module}").presets(game)
    return BACKGAMMON if game.spec.name == "backgammon" else ANY_GAME
