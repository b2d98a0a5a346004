"""Results to rate, from a script or from a CSV file as a spreadsheet saves it."""

import csv
import io
import itertools
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tdplay.core.errors import InputError
from tdplay.core.files import MEGABYTE, read_text

MAX_BYTES = 256 * MEGABYTE
MAX_PLAYERS = 5000
_TITLE_ROWS = 20
_ALIASES = {"home": "first", "away": "second", "result": "score"}
_ALIASES |= {"home_wins": "first_wins", "away_wins": "second_wins"}
_SCORES = {"1-0": 1.0, "0-1": 0.0, "½": 0.5, "1/2": 0.5, "½-½": 0.5, "1/2-1/2": 0.5}
_COUNTED = {"first_wins": 1.0, "draws": 0.5, "second_wins": 0.0}


@dataclass(frozen=True, eq=False)
class Results:
    """One entry for each game, or for each `count` games with the same players and score."""

    names: list[str]
    first: np.ndarray  # the index of the player who moved first
    second: np.ndarray
    score: np.ndarray  # 1, 0.5 or 0, for `first`
    count: np.ndarray
    meaning: str = "One result is one game: a win counts 1 and a draw half."
    # (pairs, 2) entries that shared their dice or opening, with the seats swapped
    pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    # a checkpoint's run, and its seconds of training
    training: dict[str, tuple[str, float]] = field(default_factory=dict)
    forfeits: dict[str, int] = field(default_factory=dict)


class _Converted(dict[Any, Any]):
    """Converts each distinct cell once: a million rows hold few."""

    def __init__(self, convert: Callable[[str], Any]) -> None:
        self.convert = convert

    def __missing__(self, cell: Any) -> Any:
        self[cell] = self.convert(str(cell))
        return self[cell]


class _Names(dict[str, tuple[int, str]]):
    def number(self, cell: str) -> int:
        name = unicodedata.normalize("NFC", " ".join(cell.split()))
        look = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", name))).casefold()
        number, spelling = self.setdefault(look, (len(self), name))
        if not name:
            raise ValueError("a player's name is missing")
        if spelling != name:
            raise ValueError(
                f"{name!r} and {spelling!r} differ only in case or form: spell them alike"
            )
        if number >= MAX_PLAYERS:
            raise ValueError(f"there are more players than the limit of {MAX_PLAYERS}")
        return number


def _score(cell: str) -> float:
    text = "".join(cell.split()).replace(",", ".")
    score = (
        float(text)
        if re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text)
        else _SCORES.get(text)
    )
    if score is None or score not in (0, 0.5, 1):
        raise ValueError(f"the score is {cell[:40]!r}, and must be 1, 0.5 or 0")
    return score


def _count(cell: str) -> int:
    if not re.fullmatch(r"\d{0,12}([.,]00?)?", cell.strip()):
        raise ValueError(f"{cell[:40]!r} is not a count of games: write plain digits")
    return int(re.split("[.,]", cell.strip())[0] or 0)


def results_of(games: Iterable[Sequence[Any]]) -> Results:
    """From (first, second, score) rows."""
    return _gather(
        games, {"first": 0, "second": 1, "score": 2}, 3, lambda row: f"the result {row!r}"
    )


def read_results(path: Path) -> Results:
    """A CSV file with the columns first,second,score, or first,second,first_wins,second_wins."""
    text = io.StringIO(read_text(path, MAX_BYTES), newline="")

    def place(_: object) -> str:
        return f"{path}, line {rows.line_num}"

    try:
        for delimiter in ",;\t|":
            text.seek(0)
            rows = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
            for row in itertools.islice(rows, _TITLE_ROWS):
                if columns := _columns(row):
                    return _gather(rows, columns, len(row), place)
    except csv.Error as error:
        raise InputError(f"{place(error)}: {error}") from error
    raise InputError(f"{path} has no header row with the columns first, second and score")


def _columns(row: Sequence[Any]) -> dict[str, int]:
    """Where each column is, if this is a header."""
    titles = [re.sub(r"[\s-]+", "_", str(cell).strip(" \t\xa0\ufeff").lower()) for cell in row]
    titles = [
        title if _ALIASES.get(title) in titles else _ALIASES.get(title, title) for title in titles
    ]
    counted = {"first_wins", "second_wins"} <= set(titles)
    if not {"first", "second"} <= set(titles) or not (counted or "score" in titles):
        return {}
    wanted = ("first", "second", *(_COUNTED if counted else ["score"]))
    if twice := [title for title in wanted if titles.count(title) > 1]:
        raise InputError(f"the results have two columns named {twice[0]}")
    return {title: titles.index(title) for title in wanted if title in titles}


def _gather(
    rows: Iterable[Sequence[Any]], columns: dict[str, int], width: int, place: Callable[[Any], str]
) -> Results:
    names = _Names()
    players, scores, counts = _Converted(names.number), _Converted(_score), _Converted(_count)
    one, other, *scored = columns.values()
    counted = "score" not in columns
    score_at = scored[0]
    table = array("d")
    for row in rows:
        try:
            values = [counts[row[at]] for at in scored] if counted else [scores[row[score_at]]]
            first, second = players[row[one]], players[row[other]]
            if len(row) > width and "".join(map(str, row[width:])).strip():
                raise ValueError(
                    "it has more cells than the header: is a comma in a name or score?"
                )
            if first == second:
                raise ValueError(f"{row[one]!r} plays itself")
        except (IndexError, ValueError) as error:
            if not "".join(map(str, row)).strip() or _columns(row) == columns:
                continue  # an empty row, or the header again where files were joined
            cause = "a column is missing" if isinstance(error, IndexError) else error
            raise InputError(f"{place(row)}: {cause}") from None
        table.fromlist([first, second, *values])
    return _results([name for _, name in names.values()], np.frombuffer(table), list(columns))


def _results(names: list[str], cells: np.ndarray, titles: list[str]) -> Results:
    table = cells.reshape(-1, len(titles))
    first, second = table[:, :2].T.astype(np.int64)
    if "score" in titles:
        return Results(names, first, second, table[:, 2], np.ones(len(table)))
    scores = [_COUNTED[title] for title in titles[2:]]
    first, second = first.repeat(len(scores)), second.repeat(len(scores))
    return Results(names, first, second, np.tile(scores, len(table)), table[:, 2:].ravel())
