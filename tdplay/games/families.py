"""Which built-in family a game belongs to, told without importing any of them."""

from typing import TYPE_CHECKING, TypeGuard

from tdplay.games.protocol import Game

if TYPE_CHECKING:
    from tdplay.games.go.game import Go
    from tdplay.games.gridworld.game import World


def is_backgammon(game: Game) -> bool:
    return _is_of(game, "backgammon")


def is_go(game: Game) -> TypeGuard["Go"]:
    return _is_of(game, "go")


def is_world(game: Game) -> TypeGuard["World"]:
    return _is_of(game, "gridworld")


def _is_of(game: Game, family: str) -> bool:
    return any(kind.__module__ == f"tdplay.games.{family}.game" for kind in type(game).__mro__)
