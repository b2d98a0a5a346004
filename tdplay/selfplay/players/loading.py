"""From a player's spec, such as `default:ply=3`, `runs/mine` or `gnubg`, to the player."""

import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from tdplay.core.errors import InputError, unknown
from tdplay.core.models import SHIPPED_MODELS, Model, load_model
from tdplay.core.settings import Settings
from tdplay.games.fitting import game_for
from tdplay.games.protocol import Game
from tdplay.games.registry import load_game
from tdplay.selfplay.players.protocol import Player, Turn, read_options

# A name's module and class in `engines`, built as `Class(game, options)`.
_BACKGAMMON_ENGINES = {
    "pubeval": "gnubg_library.Pubeval",
    "gnubg-nn": "gnubg_library.GnubgNets",
    "gnubg": "programs.Gnubg",
    "sage": "programs.Sage",
}
_ENGINES = {
    **_BACKGAMMON_ENGINES,
    "mcts": "playouts.Playouts",
    "openspiel-mcts": "openspiel.TreeSearch",
}
_LEVELS = ("beginner", "casual", "intermediate", "advanced", "expert", "champion")
NAMES = ("default", "random", *_ENGINES, "gnugo", *_LEVELS)
_OPTION = re.compile(r"\s*([A-Za-z][\w-]*)\s*=([^/\\]*)")

PlayerSpec = str | Path | Player


class RandomPlayer(Player):
    """Picks evenly among the legal successors."""

    def __init__(self) -> None:
        self._generator = np.random.default_rng()

    def new_game(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def choose(self, turn: Turn) -> int:
        return int(self._generator.integers(len(turn.moves)))

    def identity(self) -> dict[str, Any]:
        return {"engine": "random"}


def load_player(game: "str | Path | Game", spec: PlayerSpec = "default") -> Player:
    """A model file, a run folder or one of `NAMES`, with any `:option=value,...` after it.

    Every player takes the option `name`, its label in results. Close the player when done.
    """
    if isinstance(spec, Player):
        return spec
    name, options = parse_spec(str(spec))
    label = options.pop("name", str(spec).strip())
    player = _build(load_game(game), name, options)
    player.name = label
    return player


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """A spec's name or path, and its options. A path may hold colons too."""
    name, options = spec.strip(), dict[str, str]()
    while ":" in name and not exists(name):
        head, _, tail = name.rpartition(":")
        found = [_OPTION.fullmatch(part) for part in tail.split(",") if part.strip()]
        if not all(found):
            break
        for option in filter(None, found):
            key = option[1].lower().replace("-", "_")
            if key in options:
                raise InputError(f"the player {spec!r} has the option {key} twice")
            options[key] = option[2].strip()
        name = head
    return name.lower() if name.lower() in NAMES else name, options


def spec_of(name: str, options: Mapping[str, str]) -> str:
    listed = ",".join(f"{key}={value}" for key, value in options.items())
    return f"{name}:{listed}" if listed else name


def exists(name: str | Path) -> bool:
    try:
        return bool(name) and Path(name).exists()
    except (OSError, ValueError):  # too long for a path, as an engine's command may be
        return False


def _build(game: Game, name: str, options: Mapping[str, str]) -> Player:
    game_name = game.spec.name
    if name == "random":
        read_options(Settings(), options, name)
        return RandomPlayer()
    if name in (*_BACKGAMMON_ENGINES, *_LEVELS) and game_name != "backgammon":
        raise InputError(f"{name} plays backgammon, not {game_name}")
    if name in _LEVELS:
        from tdplay.selfplay.backgammon.levels import load_level

        read_options(Settings(), options, name)
        return load_level(name)
    if name in _ENGINES:
        module, _, kind = _ENGINES[name].partition(".")
        return getattr(import_module(f"tdplay.selfplay.engines.{module}"), kind)(game, options)
    outside_go_engine = name == "gnugo" or name.startswith("gtp:")
    if not (name == "default" or outside_go_engine or exists(name)):
        raise _not_found(name)
    if type(game).__module__.startswith("tdplay.games.go."):
        from tdplay.selfplay.go import players as go_players

        if player := go_players.load(game, name, options):  # type: ignore[arg-type]
            return player
    if outside_go_engine:
        raise InputError(f"{name} plays Go, not {game_name}")
    from tdplay.selfplay.players.net_player import NetPlayer

    return NetPlayer(*find_model(game, name), options)


def find_model(game: Game, name: str) -> tuple[Game, Model]:
    """`game` with the inputs that the model takes, and the model: "default", or a path."""
    if name != "default" and not exists(name):
        raise InputError(f"{name} is not a tdplay model") if name in NAMES else _not_found(name)
    if name == "default" and not shipped_model(game).is_file():
        raise InputError(
            f"no model is shipped for {game.spec.name}: train one, and give its run folder"
        )
    model = load_model(shipped_model(game) if name == "default" else name)
    return game_for(model, game, name), model


def shipped_model(game: Game) -> Path:
    """Where it would be."""
    return SHIPPED_MODELS / f"{game.spec.name}.safetensors"


def _not_found(name: str) -> InputError:
    head, _, tail = name.partition(":")
    if head.lower() in NAMES or exists(head):
        return InputError(f"cannot read the options {tail!r}: write them as in {head}:ply=2,name=x")
    if re.search(r"[/\\.]", name):
        return InputError(f"there is no model file or run folder at {name}")
    return unknown("player", name, [*NAMES, "gtp:COMMAND", "a model's path"])
