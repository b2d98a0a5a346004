"""Hints for Go: the ranked moves after a list of moves, or at any move of an SGF file."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from tdplay.core.errors import InputError
from tdplay.games import steps
from tdplay.games.go import notation
from tdplay.games.go.game import Go
from tdplay.games.go.record import Record
from tdplay.games.go.sgf import read_sgf
from tdplay.search.watch import Watch
from tdplay.selfplay.go.agent import GoAgent
from tdplay.selfplay.players.loading import PlayerSpec, load_player
from tdplay.selfplay.players.net_player import NetPlayer
from tdplay.selfplay.players.protocol import Player


class HintedMove(NamedTuple):
    """For the player who makes it. A value net gives no lead, visits or line."""

    play: str
    equity: float  # from -1, a sure loss, to 1
    lead: float | None = None  # points, after komi
    visits: int | None = None
    line: tuple[str, ...] = ()


class GoHint(NamedTuple):
    game: Record
    plays: list[HintedMove]  # best first

    def record(self) -> dict[str, Any]:
        return {
            "game": self.game.game.spec.name,
            "to_move": notation.COLOURS[self.game.last.to_move].lower(),
            "equity": self.plays[0].equity,
            "plays": [play._asdict() for play in self.plays],
        }


def read_position(game: Go, text: str | Path) -> Record:
    """`start`, moves such as `E5 C4 pass`, `game.sgf`, or `game.sgf:20` for its first 20 moves.

    A file brings its own size and komi.
    """
    text = str(text).strip()
    if file := re.fullmatch(r"(.*\.sgf)(?::([0-9]{1,9}))?", text, re.IGNORECASE):
        record = read_sgf(file[1])[0]
        wanted = len(record.moves) if file[2] is None else int(file[2])
        if wanted > len(record.moves):
            raise InputError(f"{file[1]} has only {len(record.moves)} moves")
        for _ in record.moves[wanted:]:
            record.undo()
        return record
    words = [word for word in re.split(r"[\s,;]+", text) if word and word.lower() != "start"]
    return Record.of_moves(game, (notation.parse_move(game.size, word) for word in words))


def ranked_moves(
    player: Player, record: Record, simulations: int | None = None
) -> list[HintedMove]:
    size, positions = record.game.size, record.positions()
    if isinstance(player, GoAgent):
        lines = player.lines(positions, simulations)
        names = [tuple(notation.move_name(size, move) for move in line.moves) for line in lines]
        return [
            HintedMove(moves[0], line.equity, line.lead, line.visits, moves)
            for line, moves in zip(lines, names, strict=True)
        ]
    if not isinstance(player, NetPlayer):
        raise InputError(f"{player.name} gives no values: use default, a model or a run folder")
    history = [steps.history_key(player.game, position) for position in positions[:-1]]
    choices = player.agent.rank(positions[-1], 0, history)
    return [HintedMove(notation.move_name(size, each.move), each.equity) for each in choices]


class GoHinter:
    plies = 1  # it has no n-ply search to watch

    def __init__(self, game: Go, player: PlayerSpec) -> None:
        self.game, self.spec = game, player
        self._players = {game: load_player(game, self.spec)}

    def fork(self) -> "GoHinter":
        return GoHinter(self.game, self.spec)

    def hint(self, position: str | Path | Record, dice: Any, watch: Watch) -> GoHint:
        if dice is not None:
            raise InputError("Go has no dice")
        record = position if isinstance(position, Record) else read_position(self.game, position)
        if record.game not in self._players:
            self._players = {record.game: load_player(record.game, self.spec)}
        player = self._players[record.game]
        player.new_game(0)  # so that a hint does not depend on those before it
        return GoHint(record, ranked_moves(player, record))
