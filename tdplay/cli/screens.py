"""Each family of games has a folder here, with a `play` and a `hint` module."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType

from tdplay.games.families import is_backgammon, is_go, is_world
from tdplay.games.protocol import Game

_FOLDERS: dict[str, Callable[[Game], bool]] = {
    "backgammon": is_backgammon,
    "go": is_go,
    "worlds": is_world,
}


def screen_for(game: Game, module: str) -> ModuleType:
    folder = next((name for name, holds in _FOLDERS.items() if holds(game)), "plug_ins")
    return import_module(f"tdplay.cli.{folder}.{module}")
