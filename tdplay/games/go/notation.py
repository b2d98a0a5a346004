"""Moves, colours and scores as the Go Text Protocol writes them: A1 is bottom left, with no I."""

import re

from tdplay.core.errors import InputError

COLUMNS = "ABCDEFGHJ"
BLACK, WHITE = 0, 1
COLOURS = ("Black", "White")
_VERTEX = re.compile(r"([A-Z])\s*([0-9]{1,2})")


def move_name(size: int, move: int) -> str:
    return "pass" if move == size * size else f"{COLUMNS[move % size]}{move // size + 1}"


def parse_move(size: int, text: str) -> int:
    word = text.strip().upper()
    if word == "PASS":
        return size * size
    if not (vertex := _VERTEX.fullmatch(word)):
        raise InputError(f"cannot read the move {text[:40]!r}: give a point such as B2, or pass")
    if vertex[1] == "I":
        raise InputError("there is no column I: J follows H")
    column, row = COLUMNS[:size].find(vertex[1]), int(vertex[2]) - 1
    if column < 0 or not 0 <= row < size:
        raise InputError(f"{word} is off the {size}x{size} board")
    return row * size + column


def parse_colour(text: str) -> int:
    for colour, name in enumerate(COLOURS):
        if text.lower() in (name.lower(), name[0].lower()):
            return colour
    raise InputError(f"cannot read the colour {text[:40]!r}: give black or white")


def score_name(black_lead: float) -> str:
    return f"{'B' if black_lead > 0 else 'W'}+{abs(black_lead):g}" if black_lead else "0"
