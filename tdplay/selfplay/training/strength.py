"""How strong a newly trained model is, against the yardsticks that are at hand."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path

from tdplay.core.models import load_model
from tdplay.games.families import is_backgammon
from tdplay.games.protocol import Game
from tdplay.selfplay.matches.match import match
from tdplay.selfplay.matches.result import MatchResult
from tdplay.selfplay.players.models import shipped_model

BACKGAMMON_GAMES, OTHER_GAMES = 300, 60


def measure_strength(
    game: Game, model: Path, threads: int | None
) -> Iterator[tuple[str, MatchResult]]:
    """A short match against each yardstick. Nets play without search, and without the cube."""
    backgammon = is_backgammon(game)
    baseline = "pubeval" if backgammon and importlib.util.find_spec("gnubg_nn") else "random"
    opponents = {baseline: baseline}
    if shipped_model(game).is_file():
        opponents["default"] = _without_search(shipped_model(game))
    games = BACKGAMMON_GAMES if backgammon else OTHER_GAMES
    for name, opponent in opponents.items():
        ours, luck = _without_search(model), backgammon or None
        yield (
            name,
            match(
                game, ours, opponent, games, cubeless=backgammon, luck=luck, seed=0, threads=threads
            ),
        )


def _without_search(model: Path) -> str:
    has_policy = load_model(model).networks["main"].spec.point_outputs
    return f"{model.resolve()}:{'simulations' if has_policy else 'ply'}=1"
