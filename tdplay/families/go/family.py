"""Go's family: its presets, levels, opponents and notation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tdplay.core.errors import InputError
from tdplay.core.nets.models import Model
from tdplay.families.go.hints import go_hint, read_position
from tdplay.families.go.player import GoPlayer, shipped_model
from tdplay.games.go import notation, rules
from tdplay.games.go.game import Go
from tdplay.games.go.notation import score_name
from tdplay.games.go.record import Frame, IllegalMove, Record
from tdplay.games.go.sgf import format_sgf
from tdplay.games.protocol import Game
from tdplay.games.text import GameText
from tdplay.selfplay.family import Family
from tdplay.selfplay.hints import Hint, HintRequest
from tdplay.selfplay.matches.plain_games import PlayedGame
from tdplay.selfplay.players.protocol import Player
from tdplay.selfplay.players.specs import GTP_PREFIX, is_command
from tdplay.selfplay.presets import POLICY
from tdplay.td_lambda.settings import OnlineSettings

LEVELS = {
    "beginner": "default:simulations=1,noise=4",
    "casual": "default:simulations=1,noise=1.5",
    "intermediate": "default:simulations=1",
    "advanced": "default:simulations=32",
    "expert": "default:simulations=400",
    "champion": "default:time=1",
}


class _Go(Family):
    def shipped_model(self, game: Game) -> Path:
        return shipped_model(game.size)

    def named_player(self, game: Any, name: str, options: Mapping[str, str]) -> Player | None:
        if is_command(name):
            from tdplay.engines.gtp import GtpEngine

            return GtpEngine.from_command(game, name.removeprefix(GTP_PREFIX), options)
        return super().named_player(game, name, options)

    def model_player(
        self, game: Game, model: Model, options: Mapping[str, Any], threads: int | None = 1
    ) -> Player:
        if model.has_policy:
            return GoPlayer(game, model, options)
        return super().model_player(game, model, options, threads)

    def text(self, game: Game) -> GameText:
        return GoText(game)

    def hint(self, game: Any, player: Player, request: HintRequest) -> Hint:
        return go_hint(game, player, request)

    def game_file(self, game: Any, played: PlayedGame, names: list[str]) -> tuple[str, bytes]:
        record = Record.of_moves(game, played.moves)
        began = record.frames[0].to_move
        record.names = names[began], names[1 - began]
        record.result = "0" if played.cut_off else score_name(record.area_score())
        if played.forfeit:
            record.result = (
                f"{'BW'[began ^ (played.points < 0)]}+{'F' if played.forfeit.cause else 'R'}"
            )
        return ".sgf", format_sgf(record)


FAMILY = _Go(
    name="go",
    presets={
        "strong": POLICY,
        "td": OnlineSettings(minutes=5, hidden=(128,), epsilon=0.1, plies=3),
    },
    levels=LEVELS,
    engines={"gnugo": "tdplay.engines.gtp:GnuGo", "katago": "tdplay.engines.gtp:KataGo"},
    openspiel_name="go",
)


class GoText(GameText):
    game: Go

    def draw(self, position: np.ndarray, player: int) -> str:
        size, (black, white) = self.game.size, Frame(position).stones
        lines = ["  " + " ".join(notation.COLUMNS[:size])]
        for row in reversed(range(size)):
            points = (rules.point_of(size, row * size + column) for column in range(size))
            marks = ("X" if point & black else "O" if point & white else "." for point in points)
            lines.append(f"{row + 1} {' '.join(marks)}")
        return "\n".join(lines)

    def parse_position(self, text: str) -> np.ndarray:
        if text[:1].isdigit() and not text.lower().count(".sgf"):
            return super().parse_position(text)
        if (record := read_position(self.game, text)).game != self.game:
            raise InputError(f"that record is of {record.game.spec.name}")
        return record.positions()[-1]

    def move_name(self, position: np.ndarray, move: int) -> str:
        return notation.move_name(self.game.size, move)

    def parse_move(self, position: np.ndarray, chance: int, moves: Sequence[int], text: str) -> int:
        move = notation.parse_move(self.game.size, text)
        if move not in moves:
            Record(self.game, [Frame(position)]).play(move)  # says why, if the board alone shows it
            raise IllegalMove(f"{self.move_name(position, move)} repeats an earlier board (ko)")
        return move
