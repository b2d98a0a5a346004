"""How strong a newly trained model is, against the yardsticks that are at hand."""

import importlib.util
from pathlib import Path

from tdplay.games.protocol import Game
from tdplay.selfplay.match_result import MatchResult
from tdplay.selfplay.matches import match
from tdplay.selfplay.players import shipped_model

BACKGAMMON_GAMES, OTHER_GAMES = 400, 100


def yardsticks(game: Game) -> list[str]:
    found = ["default"] if shipped_model(game).is_file() else []
    if game.spec.name != "backgammon":
        return ["random", *found]
    return [*found, "pubeval" if importlib.util.find_spec("gnubg_nn") else "random"]


def measure_strength(game: Game, model: Path, threads: int | None) -> dict[str, MatchResult]:
    """A short match of the raw net against each yardstick, without the cube."""
    backgammon = game.spec.name == "backgammon"
    return {
        name: match(
            game,
            f"{model.resolve()}:ply=1",
            f"{name}:ply=1" if name == "default" else name,
            BACKGAMMON_GAMES if backgammon else OTHER_GAMES,
            cubeless=backgammon,
            seed=0,
            threads=threads,
        )
        for name in yardsticks(game)
    }
