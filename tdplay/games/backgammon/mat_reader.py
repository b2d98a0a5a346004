"""Match files, replayed before the referee. A fault ends its own game, and nothing else."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tdplay.core.errors import InputError
from tdplay.core.files import MEGABYTE, read_bytes
from tdplay.games.backgammon.board import MalformedError, parse_dice
from tdplay.games.backgammon.mat_syntax import Entry, GameLines, MatchLines, split_matches
from tdplay.games.backgammon.notation import IllegalError, legal_plays
from tdplay.games.backgammon.record import LEVELS, MatchRecord
from tdplay.games.backgammon.referee import Referee
from tdplay.games.backgammon.situation import MAX_MATCH_LENGTH, Situation

MAX_FILE_SIZE = 4 * MEGABYTE  # a 25-point match takes about 30 kB
_XG_SIGNATURE = b"RGMH"
_USUAL_CUBE_LIMIT = 64
_RESULT_WORDS = ("win", "los", "resign")
_KEPT_TAGS = ("Site", "Event", "Round", "EventDate", "EventTime")


class Problem(NamedTuple):
    line: int
    game: int  # as the file numbers it
    reason: str

    def __str__(self) -> str:
        return f"line {self.line}, game {self.game}: {self.reason}"


@dataclass
class ReadMatch:
    """As much of a match as could be followed, and what was wrong with the rest."""

    record: MatchRecord
    numbers: list[int] = field(default_factory=list)  # the file's, for each game of the record
    problems: list[Problem] = field(default_factory=list)
    truncated: bool = False


def read_mat(path: Path, money: bool = False) -> list[ReadMatch]:
    """Each match in a file. With `money`, as a money session whatever its header says."""
    content = read_bytes(path, MAX_FILE_SIZE)
    if content.startswith(_XG_SIGNATURE):
        raise InputError(f"{path} is a binary eXtreme Gammon file: export it as Jellyfish .mat")
    if b"\0" in content:
        raise InputError(f"{path} is binary or UTF-16: save the match as plain UTF-8 text")
    matches = parse_mat(content.decode(errors="replace"), money)  # only names are not ASCII
    if not matches:
        raise InputError(f"{path} has no line like 'Game 1', so it is not a Jellyfish match file")
    return matches


def parse_mat(text: str, money: bool = False) -> list[ReadMatch]:
    return [_read_match(match, money) for match in split_matches(text)]


def _read_match(match: MatchLines, money: bool) -> ReadMatch:
    names = next((game.names for game in match.games if game.names), MatchRecord.names)
    record = MatchRecord(names, 0 if money else match.length or 0)
    record.jacoby = match.tags.get("jacoby", "").lower() == "on"
    record.cubeless = match.tags.get("cubelimit") == "1"
    record.tags = {tag: match.tags[tag.lower()] for tag in _KEPT_TAGS if tag.lower() in match.tags}
    read, referee = ReadMatch(record), Referee(record)
    if reason := _unsupported(match, record, money):
        read.problems.append(Problem(match.games[0].line, match.games[0].number, reason))
        return read
    for game in match.games:
        _GameReader(game, referee, read).replay(is_last=game is match.games[-1])
    if record.games and record.winner is None and (record.length or not referee.game_over):
        last = match.games[-1]
        if not any(entry.text.startswith("win") for entry in last.entries) or referee.game_over:
            reason = f"the file ends before the {'match' if referee.game_over else 'game'} does"
            if referee.game_over and len(match.games) == 1:
                reason += " (if this was money play, use --money)"
            line = last.entries[-1].line if last.entries else last.line
            read.problems.append(Problem(line, last.number, f"truncated: {reason}"))
            read.truncated = True
    return read


def _unsupported(match: MatchLines, record: MatchRecord, money: bool) -> str | None:
    variation, limit = match.tags.get("variation"), match.tags.get("cubelimit", "")
    if variation and variation.lower() != "backgammon":
        return f"the variant {variation} is not supported"
    if match.length is None and not money:
        return "no line like '7 point match' gives the length (for money play, use --money)"
    if record.length > MAX_MATCH_LENGTH:
        return f"matches past {MAX_MATCH_LENGTH} points are not supported"
    if record.length > 2 and match.tags.get("crawford", "").lower() == "off":
        return "match play without the Crawford rule is not supported"
    if limit in map(str, range(2, record.length or _USUAL_CUBE_LIMIT)):
        return f"a cube limit of {limit} is not supported"
    return None


class _GameReader:
    def __init__(self, game: GameLines, referee: Referee, read: ReadMatch) -> None:
        self.game, self.referee, self.read = game, referee, read
        self.line = game.line
        self.has_result = False
        actions = [entry for entry in game.entries if not entry.text.startswith(_RESULT_WORDS)]
        self.last_action = actions[-1] if actions else None

    def replay(self, is_last: bool) -> None:
        try:
            self._begin()
            for entry in self.game.entries:
                self.line = entry.line
                self._follow(entry)
            if not (self.referee.game_over or is_last):
                self._report("the game stops here without a result")
        except InputError as error:
            self._report(f"{error}; the rest of this game is left out")

    def _report(self, reason: str) -> None:
        self.read.problems.append(Problem(self.line, self.game.number, reason))

    def _begin(self) -> None:
        record, score = self.referee.record, self.game.score
        if score is None:
            raise MalformedError("the line with the names and the score is missing")
        if record.games and self.referee.game_over and record.length and score != record.score:
            self._report("the score should be {}-{}, not {}-{}".format(*record.score, *score))
        self.referee.new_game(score)
        self.read.numbers.append(self.game.number)
        if len(record.games) == 1 and any(e.text.startswith("double") for e in self.game.entries):
            self._restart(self.referee.situation.changed(crawford=False), 0)  # an excerpt

    def _restart(self, start: Situation, on_roll: int) -> None:
        start.checked()
        self.referee.record.games.pop()
        self.referee.new_game_from(start, on_roll)

    def _follow(self, entry: Entry) -> None:
        text, referee = entry.text, self.referee
        number = re.search(r"\b\d{1,9}\b", text)
        if text.startswith("set pos="):
            self._set_position(text.partition("=")[2])
        elif text.startswith(("win", "los")) and number:
            self._result(entry.column if text[0] == "w" else 1 - entry.column, int(number[0]))
        elif text.startswith(("beaver", "raccoon")):
            raise InputError("beavers and raccoons are not supported")
        elif text.startswith("double"):
            self._check_turn(entry)
            if number and int(number[0]) != 2 * referee.situation.cube:
                raise InputError(
                    f"a {referee.situation.cube}-cube cannot be turned to {number[0]} "
                    "(automatic doubles and beavers are not supported)"
                )
            referee.double()
        elif text.startswith(("take", "accept")):
            self._check_turn(entry)
            referee.take()
        elif text.startswith(("drop", "pass", "reject")):
            self._check_turn(entry)
            referee.drop()
        elif text[2:3] == ":":
            self._check_turn(entry)
            self._play(entry)
        elif not text.startswith("resign"):  # the points follow in an entry of their own
            raise MalformedError(f"cannot read {text[:40]!r}")

    def _check_turn(self, entry: Entry) -> None:
        referee = self.referee
        if referee.game_over:
            raise IllegalError("the game is already over")
        if referee.situation.dice:
            raise IllegalError(
                "the play for the roll {}{} is missing".format(*referee.situation.dice)
            )
        if not referee.game.actions:
            # Had the left player begun, the right one's answer would share the line.
            begins_right = entry.column or (entry.alone and entry != self.last_action)
            if begins_right:
                start = referee.situation
                flipped = start.after(start.board.flipped()).changed(opening=start.opening)
                self._restart(flipped, 1)
        elif not entry.alone and entry.column != referee.to_act:
            raise IllegalError(f"it is not the turn of {referee.record.names[entry.column]}")

    def _play(self, entry: Entry) -> None:
        referee, written = self.referee, entry.text[3:].strip()
        dice = parse_dice(entry.text[:2])
        referee.roll(dice[::-1] if referee.on_roll else dice)
        if "?" in written or (not written and entry == self.last_action):
            plays = legal_plays(referee.situation.board, dice)
            if plays[0].move:
                return  # rolled and then resigned, or the file was cut here
            written = ""
        try:
            referee.play(referee.read_play(written))
        except InputError as error:
            name = referee.record.names[referee.on_roll]
            raise InputError(f"{name} cannot play {entry.text[:40]!r}: {error}") from error

    def _set_position(self, text: str) -> None:
        found = re.fullmatch(r"(\S{26})/(-?)(\d\d?)", text)
        if not found or self.referee.game.actions:
            raise InputError("a position can be set only at the start of a game, as in an XGID")
        owner = 0 if found[3] == "0" else 1 if found[2] else -1
        given = Situation.parse(f"XGID={found[1]}:{found[3]}:{owner}:1:00:0:0:0:0")
        start = self.referee.situation.changed(board=given.board, opening=False)
        if given.cube > 1:
            start = start.changed(cube=given.cube, owner=given.owner, crawford=False)
        self._restart(start, 0)

    def _result(self, winner: int, points: int) -> None:
        """Some sites cap a match's last points at its length, or at what the winner needed."""
        if self.has_result:  # "Losses 1 point" and "Wins 1 point" tell of one resignation
            return
        self.has_result = True
        referee, game, length = self.referee, self.referee.game, self.referee.record.length
        cube = referee.situation.cube
        winner = winner if game.winner is None else game.winner
        worths = [game.points] if referee.game_over else [level * cube for level in LEVELS]
        wins_match = 0 < length <= game.score[winner] + points
        fitting = [worth for worth in worths if points == worth or (wins_match and points < worth)]
        if not referee.game_over:
            referee.resign(1 - winner, (fitting or worths)[0] // cube)
        if not fitting:
            self._report(
                f"impossible score: {points} points in this game on a {cube}-cube; "
                f"counted as {game.points}"
            )
