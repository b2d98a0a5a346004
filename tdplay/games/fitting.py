"""Which game a stored model plays."""

from pathlib import Path

from tdplay.core.errors import InputError
from tdplay.core.models import Model, without_folders
from tdplay.games.protocol import Game
from tdplay.games.registry import load_game


def game_for(model: Model, game: Game, source: Path | str = "this model") -> Game:
    """`game` with the inputs that `model` was trained on, or an error if it plays another game."""
    if without_folders(model.game) != without_folders(game.spec.name):
        raise InputError(f"{source} plays {model.game}, not {game.spec.name}")
    return load_game(game, model.features)
