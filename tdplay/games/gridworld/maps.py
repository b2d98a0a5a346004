"""Reading a text map: rows of symbols, and `name = value` lines in TOML's syntax."""

import re
from collections import Counter
from typing import Any

import numpy as np

from tdplay.core.errors import InputError, unknown
from tdplay.games.gridworld import fields as checked
from tdplay.games.gridworld.dynamics import Dynamics
from tdplay.games.gridworld.legend import DIRECTIONS, FLOOR, START, WALL, Legend
from tdplay.games.gridworld.movement import Cell, Physics, map_dynamics

MAX_WIND = 100
MAX_SYMBOLS = 200
_KEYS = (*checked.COMMON_KEYS, "moves", "step", "bump", "slip", "wind", "gusts")
_MOVE_SETS = {"four": list(DIRECTIONS)[:4], "king": list(DIRECTIONS)[:8]}
_USUAL_CELLS: dict[str, dict[str, Any]] = {
    FLOOR: {},
    WALL: {},
    START: {},
    "G": {"end": True},
    "H": {"end": True, "reward": -100},
    "C": {"teleport": START, "reward": -100},
}
_COMMENT = re.compile(r"#++\s.*\w\w")  # a row with blanks in it has no words
_SEPARATED = re.compile(r"[^\s,;](?:[\s,;]++[^\s,;])*+[\s,;]*+")
_SEPARATORS = re.compile(r"[\s,;]+")


def read_map(text: str, name: str) -> tuple[Dynamics, Legend]:
    lines = [line.strip() for line in text.splitlines()]
    lines = ["" if _COMMENT.match(line) or not line.strip(",;") else line for line in lines]
    given = checked.parse_toml("\n".join(line if "=" in line else "" for line in lines))
    defined = {key: given.pop(key) for key in list(given) if len(key) == 1}
    fields = checked.table(given, "the settings", _KEYS)
    checked.check_size(len(defined), MAX_SYMBOLS, "symbols")
    if WALL in defined:
        raise InputError(f"{WALL} is always a wall: set what hitting one pays with bump")
    cells = {symbol: _cell(entry, symbol) for symbol, entry in (_USUAL_CELLS | defined).items()}

    rows = {number: line for number, line in enumerate(lines, 1) if line and "=" not in line}
    symbols = _symbols(rows, "".join(cells))
    cells = {symbol: cell for symbol, cell in cells.items() if (symbols == symbol).any()}
    _check_destinations(symbols, cells)
    physics = _physics(fields, columns=symbols.shape[1])
    dynamics, places = map_dynamics(symbols, cells, physics, checked.discount(fields))
    limit = checked.step_limit(fields, dynamics.states)
    return dynamics, Legend(name, physics.moves, limit, (), symbols, places)


def _symbols(rows: dict[int, str], known: str) -> np.ndarray:
    """The (rows, columns) characters of a map, from its rows by line number."""
    if not rows:
        raise InputError(f"there is no map in it: draw rows of {' '.join(known)}")
    if all(map(_SEPARATED.fullmatch, rows.values())):
        rows = {number: _SEPARATORS.sub("", row) for number, row in rows.items()}
    checked.check_size(sum(map(len, rows.values())), checked.MAX_CELLS, "cells")
    other_case = {ord(s.swapcase()[0]): s for s in known if s.swapcase()[0] not in known}
    rows = {number: row.translate(other_case) for number, row in rows.items()}
    stranger = re.compile(f"[^{re.escape(known)}]")
    for number, row in rows.items():
        if found := stranger.search(row):
            raise InputError(
                f"line {number}, column {found.start() + 1}: unknown symbol {found[0]!r}. "
                f"Use {' '.join(known)} ({FLOOR} is floor), or define it; "
                "a comment begins with '# '"
            )
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    for number, row in rows.items():
        if len(row) != width:
            raise InputError(
                f"line {number}: the map is ragged: this row has {len(row)} cells, not {width}"
            )
    return np.array(list(rows.values())).view("U1").reshape(len(rows), width)


def _cell(entry: Any, symbol: str) -> Cell:
    what = f"the symbol {symbol!r}"
    if not symbol.isprintable() or symbol in " ,;":
        raise InputError(f"{what} cannot be drawn on a map")
    fields = checked.table(entry, what, Cell._fields)
    if not isinstance(fields.get("end", False), bool):
        raise checked.wrong(f"end of {what}", "true or false", fields["end"])
    if sum(bool(fields.get(key)) for key in ("end", "teleport", "jump")) > 1:
        raise InputError(f"{what} may have only one of end, teleport and jump")
    if "reward" in fields:
        fields["reward"] = checked.lottery(fields["reward"], f"the reward of {what}")
    teleport, jump = (str(fields.get(key, "")) for key in ("teleport", "jump"))
    return Cell(fields.get("reward"), fields.get("end", False), teleport, jump)


def _check_destinations(symbols: np.ndarray, cells: dict[str, Cell]) -> None:
    if START not in cells:
        raise InputError(f"the map has no start: mark one or more cells with {START}")
    if cells[START].end or cells[START].teleport:
        raise InputError(f"the start {START} cannot be an end or a teleport")
    for symbol, cell in cells.items():
        if goal := cell.teleport or cell.jump:
            if (count := int((symbols == goal).sum())) != 1:
                raise InputError(
                    f"{symbol!r} leads to {goal!r}, which is on the map {count} times, not once"
                )
            if goal == WALL or cells[goal].teleport:
                raise InputError(f"{symbol!r} leads to {goal!r}, where no one can stand")


def _physics(fields: dict[str, Any], columns: int) -> Physics:
    named = [str(move).lower() for move in checked.listing(fields.get("moves", "four"))]
    moves = tuple(dict.fromkeys(move for name in named for move in _MOVE_SETS.get(name, [name])))
    for move in moves or ("",):
        if move not in DIRECTIONS:
            raise unknown("move", move, [*_MOVE_SETS, *DIRECTIONS])
    wind = [
        checked.whole_number(strength, "the wind", -MAX_WIND, MAX_WIND)
        for strength in checked.listing(fields.get("wind", [0] * columns))
    ]
    if len(wind) != columns:
        raise InputError(f"wind has {len(wind)} numbers, and the map has {columns} columns")
    step = fields.get("step", -1)
    return Physics(
        moves,
        checked.lottery(step, "step"),
        checked.lottery(fields.get("bump", step), "bump"),
        checked.probability(fields.get("slip", 0), "slip"),
        np.array(wind, np.int32),
        checked.probability(fields.get("gusts", 0), "gusts"),
    )
