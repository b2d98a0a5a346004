"""A finished game as a file: .mat for backgammon, SGF for Go, and JSON for any other."""

import json
from typing import Any

from tdplay.core.files import Format
from tdplay.games.families import is_backgammon, is_go
from tdplay.games.protocol import Game
from tdplay.games.text import game_text
from tdplay.selfplay.matches.plain_games import Trail

GAME_FORMAT = Format("played-game", 1)


def record_of(game: Game, trail: Trail, names: list[str]) -> tuple[str, bytes]:
    """The file's suffix and content. The player who began is named first in it."""
    if trail.number % 2:
        names, trail = names[::-1], trail._replace(points=-trail.points)
    if is_backgammon(game):
        return ".mat", _mat(trail, names)
    if is_go(game):
        return ".sgf", _sgf(game, trail, names)
    return ".json", _json(game, trail, names)


def _mat(trail: Trail, names: list[str]) -> bytes:
    from tdplay.games.backgammon.board import Board
    from tdplay.games.backgammon.mat_writer import format_mat
    from tdplay.games.backgammon.notation import Play
    from tdplay.games.backgammon.record import MatchRecord
    from tdplay.games.backgammon.referee import Referee
    from tdplay.games.backgammon.rules import ROLLS

    referee = Referee(MatchRecord((names[0], names[1]), cubeless=True))
    referee.new_game()
    for chance, move, after in zip(trail.chances, trail.moves, trail.positions[1:], strict=True):
        referee.roll(ROLLS[chance])  # the higher die is first, so the opening roll is player 0's
        referee.play(Play(int(move), Board.of(after)))
    if trail.forfeit:
        referee.resign(int(trail.points > 0), level=1)
    return format_mat(referee.record).encode()


def _sgf(game: Any, trail: Trail, names: list[str]) -> bytes:
    from tdplay.games.go.notation import score_name
    from tdplay.games.go.record import Record
    from tdplay.games.go.sgf import format_sgf

    record = Record.of_moves(game, trail.moves)
    began = record.frames[0].to_move
    record.names = names[began], names[1 - began]
    record.result = "0" if trail.cut_off else score_name(record.area_score())
    if trail.forfeit:
        record.result = f"{'BW'[began ^ (trail.points < 0)]}+{'F' if trail.forfeit.cause else 'R'}"
    return format_sgf(record)


def _json(game: Game, trail: Trail, names: list[str]) -> bytes:
    text = game_text(game)
    columns = trail.seats.tolist(), trail.chances.tolist(), trail.moves.tolist()
    turns = [
        {"player": seat, "chance": chance, "id": move, "move": text.move_name(position, move)}
        for position, seat, chance, move in zip(trail.positions, *columns, strict=False)
    ]
    ending = "cut off" if trail.cut_off else "played out"
    if trail.forfeit:
        ending = trail.forfeit.cause or "resignation"
    record = {"game": game.spec.name, "players": names, "points": trail.points + 0.0}
    return (
        json.dumps(GAME_FORMAT.stamp(record | {"ending": ending, "turns": turns})) + "\n"
    ).encode()
