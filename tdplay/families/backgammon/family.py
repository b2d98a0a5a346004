"""Backgammon's family: its presets, levels, opponents and notation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tdplay.core.nets.models import Model, shipped_path
from tdplay.families.backgammon import sessions
from tdplay.families.backgammon.hints import backgammon_hint
from tdplay.families.backgammon.player import BackgammonPlayer
from tdplay.families.backgammon.presets import PRESETS
from tdplay.games.backgammon.board import Board
from tdplay.games.backgammon.notation import format_play, parse_play
from tdplay.games.backgammon.rules import ROLLS
from tdplay.games.backgammon.situation import MAX_MATCH_LENGTH, Situation
from tdplay.games.protocol import Game
from tdplay.games.registry import game_for
from tdplay.games.text import GameText
from tdplay.selfplay.family import Family
from tdplay.selfplay.hints import Hint, HintRequest
from tdplay.selfplay.matches.plain_games import PlayedGame
from tdplay.selfplay.players.protocol import Player


class Level(NamedTuple):
    spec: str
    elo: int  # by benchmarks/levels.py, with the expert set at 2000


LEVELS = {
    "beginner": Level("default:ply=1,naive=1", 1530),
    "casual": Level("default:ply=1,naive=0.89", 1640),
    "intermediate": Level("default:ply=1,naive=0.78", 1740),
    "advanced": Level("default:ply=1,naive=0.53", 1885),
    "expert": Level("default:ply=1", 2000),
    "champion": Level("default:ply=3", 2015),
}


class _Backgammon(Family):
    def model_player(
        self, game: Game, model: Model, options: Mapping[str, Any], threads: int | None = 1
    ) -> Player:
        if model.has_policy:
            return super().model_player(game, model, options, threads)
        return BackgammonPlayer(game_for(model, game), model, options, threads)

    def shipped_model(self, game: Game) -> Path:
        return shipped_path("backgammon")

    def text(self, game: Game) -> GameText:
        return BackgammonText(game)

    def hint(self, game: Game, player: Player, request: HintRequest) -> Hint:
        return backgammon_hint(game, player, request)

    def game_file(self, game: Game, played: PlayedGame, names: list[str]) -> tuple[str, bytes]:
        return ".mat", sessions.cubeless_mat(game, played, names)

    def meaning(
        self, game: Game, to: int, cube: bool, jacoby: bool, in_points: bool
    ) -> tuple[str, str]:
        name = game.spec.name
        if to:
            result = f"a {name} match to {to} with the cube and the Crawford rule"
            return result, "a win counts 1 and a draw half"
        counting = (
            "gammons count double and backgammons treble"
            if in_points
            else "a gammon counts as one win"
        )
        money = f"a money game of {name} with the cube{' and Jacoby' * jacoby}"
        return money if cube else f"a cubeless game of {name}", counting

    play_with_cube = staticmethod(sessions.play_session)  # type: ignore[assignment]


FAMILY = _Backgammon(
    name="backgammon",
    presets=PRESETS,
    levels={name: level.spec for name, level in LEVELS.items()},
    engines={
        "pubeval": "tdplay.engines.pubeval:Pubeval",
        "gnubg-nn": "tdplay.engines.programs:GnubgNets",
        "gnubg": "tdplay.engines.programs:Gnubg",
        "sage": "tdplay.engines.programs:Sage",
    },
    hint_player="default:ply=3",
    baseline="pubeval",
    longest_match=MAX_MATCH_LENGTH,
    openspiel_name="backgammon(scoring_type=full_scoring)",
)
NACKGAMMON = replace(FAMILY, openspiel_name=None)


class BackgammonText(GameText):
    def position_name(self, position: np.ndarray) -> str:
        return Board.of(position).id()

    def parse_position(self, text: str) -> np.ndarray:
        return Situation.parse(text).position()

    def chance_name(self, position: np.ndarray, chance: int) -> str:
        return "{}{}".format(*ROLLS[chance])

    def move_name(self, position: np.ndarray, move: int) -> str:
        return format_play(Board.of(position), move)

    def parse_move(self, position: np.ndarray, chance: int, moves: Sequence[int], text: str) -> int:
        return parse_play(Board.of(position), ROLLS[chance], text).move
