"""The layout of a Jellyfish .mat or .txt file: its matches, games and entries, not yet judged."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tdplay.games.backgammon.record import Score

MAX_LINE = 1000
_RIGHT_COLUMN = 20  # the left player's entries begin well before it, the right player's after
_TAG = re.compile(r'\[([^"\]]+?) "(.*)"\]')
_LENGTH = re.compile(r"(\d{1,5}) points? match|(?:money|unlimited) (?:game|session|match)", re.I)
_GAME = re.compile(r"game (\d{1,6})", re.I)
_SCORES = re.compile(r"(.{,100}?) ?: ?(\d{1,9}) (.{,100}?) ?: ?(\d{1,9})")
_ROW_NUMBER = re.compile(r"\s*\d+\)")
_ENTRY_START = re.compile(
    r"(?<!\S)(?:\d\d:|(?:double|take|accept|drop|pass|reject|beaver|raccoon|win|los[es]|resign))",
    re.I,
)


class Entry(NamedTuple):
    """What one player did, in small letters: "31: 8/5 6/5", "doubles => 2", "wins 1 point"."""

    line: int
    column: int  # 0 is the left player's
    alone: bool  # on its line, so that only its indent gives the column
    text: str


@dataclass
class GameLines:
    line: int
    number: int
    names: tuple[str, str] | None = None
    score: Score | None = None
    entries: list[Entry] = field(default_factory=list)


@dataclass
class MatchLines:
    length: int | None = None
    tags: dict[str, str] = field(default_factory=dict)  # by their names in small letters
    games: list[GameLines] = field(default_factory=list)


def split_matches(text: str) -> list[MatchLines]:
    """A length line after a game, or a game numbered 1, begins another match."""
    matches = [MatchLines()]
    tags: dict[str, str] = {}  # since the last game began
    for number, raw in enumerate(re.split(r"\r\n?|\n", text.replace("\ufeff", "")), 1):
        match, line = matches[-1], raw[:MAX_LINE].expandtabs()
        game = match.games[-1] if match.games else None
        words = " ".join(line.split())
        if game and not game.score and (found := _SCORES.fullmatch(words)):
            game.names, game.score = (found[1], found[3]), (int(found[2]), int(found[4]))
            continue
        line, comment = [*re.split("[;#]", line, maxsplit=1), ""][:2]
        words, comment = " ".join(line.split()), " ".join(comment.split())
        if found := _LENGTH.fullmatch(words):
            matches.append(MatchLines(int(found[1] or 0)))
        elif found := _GAME.fullmatch(words):
            if game and int(found[1]) == 1:
                match = MatchLines(match.length)
                matches.append(match)
            match.tags.update(tags)
            tags = {}
            match.games.append(GameLines(number, int(found[1])))
        elif game:
            game.entries += _entries(number, line)
        if found := _TAG.fullmatch(comment):
            tags[found[1].lower()] = found[2]
        elif game and comment.lower().startswith("set pos="):
            game.entries.append(Entry(number, 0, True, "set pos=" + comment.partition("=")[2]))
    return [match for match in matches if match.games]


def _entries(number: int, line: str) -> Iterator[Entry]:
    """Columns may be one space apart, so an entry runs to where the next one's first word is."""
    row = _ROW_NUMBER.match(line)
    begin = row.end() if row else 0
    line = " " * begin + line[begin:]
    starts = [found.start() for found in _ENTRY_START.finditer(line)][:2]
    indent = len(line) - len(line.lstrip())
    if starts[:1] != [indent]:
        if not (row and line.strip()):
            return  # a title, a signature or a row of dashes
        starts = [indent, *starts[:1]]
    for column, (start, end) in enumerate(zip(starts, [*starts[1:], len(line)], strict=True)):
        alone = len(starts) == 1
        text = " ".join(line[start:end].split()).lower()
        yield Entry(number, int(start >= _RIGHT_COLUMN) if alone else column, alone, text)
