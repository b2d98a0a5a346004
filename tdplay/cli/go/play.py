"""Go at the terminal, and the SGF file that it is saved in."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np

from tdplay.cli.go.board import draw_board, show_hint
from tdplay.cli.output import make_console, say
from tdplay.cli.prompt import until_quit
from tdplay.cli.table import PlayOptions, Table
from tdplay.core.errors import InputError
from tdplay.core.files import write_atomically
from tdplay.families.go.analysis import MISTAKE, review_last_move
from tdplay.families.go.hints import GoHint, ranked_moves, read_position
from tdplay.families.go.player import GoPlayer, judge_for, move_by
from tdplay.games.go.game import Go
from tdplay.games.go.notation import COLOURS, move_name, parse_move, score_name
from tdplay.games.go.record import Record, moves_in, points_of, scoring_of
from tdplay.games.go.sgf import format_sgf, read_sgf
from tdplay.selfplay.agent import load_player
from tdplay.selfplay.players.protocol import Player
from tdplay.selfplay.players.specs import DEFAULT_LEVEL, LEVEL_NAMES
from tdplay.selfplay.saved_games import check_unused, held, remember, sgf_file

HINTED_MOVES, HINT_SIMULATIONS = 5, 2000


def play(game: Go, options: PlayOptions) -> None:
    if options.resume:
        record = read_sgf(options.resume)[0]
    else:
        record = read_position(game, options.position or "start")
        record.names, record.result = COLOURS, ""
        record.scoring = scoring_of("Japanese", 0) if options.japanese else record.scoring
    if record.result and not options.save:
        draw_board(make_console(), record, plain=options.ascii)
        say("Black: {}. White: {}. Result: {}.".format(*record.names, record.result))
        say("This game is over. To play on from its move N, give --position FILE:N.")
        return
    with contextlib.ExitStack() as stack:
        path = stack.enter_context(saved_sgf(game, record, options))
        if options.resume and path != options.resume:
            say(f"{options.resume} is left as it is. The game goes on in {path}")
        side, person = side_of(record, options)
        spec = options.against or options.level or level_in(record) or DEFAULT_LEVEL
        players = {
            side: stack.enter_context(contextlib.closing(load_player(record.game, player)))
            for side, player in ((1 - side, spec), (side, options.watch))
            if player
        }
        if not record.result:
            black, white = (players[side].name if side in players else person for side in (0, 1))
            record.names = black, white
        with until_quit(game.spec.name, path):
            _GoTable(record, players, options, path).run()


class _GoTable(Table):
    commands: ClassVar = {
        "pass": "Two passes in a row end the game. A move is a point, such as B2.",
        "owner": "Show whose each point is likely to be, and the score.",
        **Table.commands,
    }

    def __init__(
        self, record: Record, players: dict[int, Player], options: PlayOptions, path: Path
    ) -> None:
        super().__init__(players, options, options.seed)
        self.record, self.path, self.size = record, path, record.game.size
        self.console, self.judge = make_console(), judge_for(record.game)
        self.judge.settings = self.judge.settings.changed({"simulations": HINT_SIMULATIONS})
        self.set_cleanup(self.watching and not record.scoring.by_territory)
        self.disputed: Record | None = None  # by territory, the end whose dead stones are in doubt
        black, white = record.names
        say(f"Black: {black}. White: {white}. Komi {record.game.komi:g}. Type help for help.")
        if record.scoring.by_territory:
            say(f"This game is scored by {record.scoring}. Hints are by area.")
        elif record.scoring.rules:
            say(f"This game is scored by plain area, not by {record.scoring.rules} rules.")

    def draw(self, ownership: np.ndarray | None = None, dead: int = 0) -> None:
        draw_board(
            self.console, self.record, plain=self.options.ascii, ownership=ownership, dead=dead
        )

    def set_cleanup(self, cleanup: bool) -> None:
        """Whether dead stones must be captured, and not agreed on."""
        self.plays_out = cleanup
        for player in self.players.values():
            if isinstance(player, GoPlayer):
                player.settings = player.settings.changed({"cleanup": cleanup})

    def save(self) -> None:
        # Play after a dispute is left out: resumed as part of the game, it would cost points.
        kept = self.disputed if self.disputed and not self.record.result else self.record
        write_atomically(self.path, format_sgf(kept))

    def is_over(self) -> bool:
        return bool(self.record.result)

    def conclude(self) -> None:
        say(f"Result: {self.record.result}. The game is in {self.path}")

    def move_unasked(self) -> bool:
        if self.record.both_passed:
            self.count()
        elif self.record.last.to_move in self.players:
            self.let_engine_move()
        else:
            return False
        return True

    def let_engine_move(self) -> None:
        colour = self.record.last.to_move
        move = move_by(self.players[colour], self.record)
        if move is None:
            self.resign()
        else:
            self.record.play(move)
            deed = "passes" if move == self.size**2 else f"plays {move_name(self.size, move)}"
            say(f"{COLOURS[colour]} {deed}.")

    def resign(self) -> None:
        say(f"{COLOURS[self.record.last.to_move]} resigns.")
        self.record.result = "WB"[self.record.last.to_move] + "+R"

    def count(self) -> None:
        """Agree on the dead stones, or play on. After that, stones that were left on are alive."""
        record = self.record
        dead = 0 if self.plays_out else self.judge.verdict(record.last.position).dead
        if self.disputed:  # capturing costs territory, so the play since then only shows who died
            owners, record.frames = record.owners(), self.disputed.frames
            for sign, stones in zip((1, -1), record.last.stones, strict=True):
                dead |= stones & points_of(self.size, np.flatnonzero(owners == -sign).tolist())
        self.draw(record.owners(dead), dead)
        score = score_name(
            (record.score if record.scoring.by_territory else record.area_score)(dead)
        )
        names = " ".join(move_name(self.size, move) for move in moves_in(self.size, dead))
        question = f"Dead stones (#): {names}." if dead else "No stone is dead."
        question += f" That makes {score}. Do you agree?"
        if self.plays_out or self.watching or self.prompt.confirm(question):
            record.result = score
            return
        say("Play goes on. Capture what you think is dead: what stays on the board will live.")
        self.set_cleanup(True)
        if record.scoring.by_territory:
            self.disputed = dataclasses.replace(record, frames=list(record.frames))
        record.undo()  # the two passes
        record.undo()

    def hint(self) -> None:
        moves = ranked_moves(self.judge, self.record)
        show_hint(GoHint(self.record, moves), HINTED_MOVES, self.options.ascii)

    def answer(self, line: str) -> bool:
        if line.lower() in ("owner", "ownership", "score"):
            verdict = self.judge.verdict(self.record.last.position)
            self.draw(ownership=verdict.ownership, dead=verdict.dead)
            lead = float(verdict.ownership.sum()) - self.record.game.komi
            say(f"Expected score: {score_name(round(lead, 1))}. Stones marked # look dead.")
            return False
        self.record.play(parse_move(self.size, line.lower()))
        if self.options.tutor:
            review = review_last_move(self.judge, self.record)
            warning = f"That gives up {review.loss:.0f} points beside {review.best}. Take it back?"
            if review.loss >= MISTAKE and self.prompt.confirm(warning):
                self.record.undo()
        return True

    def undo(self) -> None:
        record, side = self.record, self.record.last.to_move
        if not any(frame.move is not None and frame.to_move != side for frame in record.frames):
            raise InputError("You have made no move yet.")
        record.undo()
        while record.last.to_move != side and record.moves:
            record.undo()
        if self.disputed and len(record.frames) < len(self.disputed.frames) - 2:
            self.disputed = None
            self.set_cleanup(False)


def level_in(record: Record) -> str | None:
    """A file's names may choose a level, but never a program to run."""
    return next((name for name in record.names if name in LEVEL_NAMES), None)


def side_of(record: Record, options: PlayOptions) -> tuple[int, str]:
    """The person's colour and name. A resumed game keeps both, if its names tell who sat where."""
    if options.resume and options.name in record.names:
        return record.names.index(options.name), options.name
    if options.resume and (level := level_in(record)):
        side = 1 - record.names.index(level)
        return side, record.names[side] if options.name == PlayOptions.name else options.name
    return record.last.to_move ^ options.second, options.name


@contextlib.contextmanager
def saved_sgf(game: Go, record: Record, options: PlayOptions) -> Iterator[Path]:
    """The file to save in, held for this terminal: the resumed one if it is ours, or a new one."""
    own = None if options.save else _own_file(record, options)
    path = own or sgf_file(options.new_file(game.spec.name))
    with held(path):
        if not own:
            check_unused(path)
        elif own.read_bytes() != format_sgf(record):
            raise InputError(f"{own} has just been played in another terminal: resume it again")
        remember(game.spec.name, path)
        yield path


def _own_file(record: Record, options: PlayOptions) -> Path | None:
    """The resumed file, unless saving in it would lose a comment, a variation or a name."""
    names_opponent = options.against or options.level
    has_players = level_in(record) or (options.name in record.names and names_opponent)
    if options.resume and has_players and options.resume.read_bytes() == format_sgf(record):
        return options.resume
    return None
