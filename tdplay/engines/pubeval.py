"""Tesauro's benchmark player: one linear score of a play's result in contact, and one in a race."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tdplay.core.settings import Settings
from tdplay.engines.boards import gnu_boards
from tdplay.games.backgammon.rules import CHECKERS, is_race
from tdplay.games.protocol import Game
from tdplay.selfplay.players.protocol import Player, Turn, read_options


class Pubeval(Player):
    def __init__(self, game: Game, options: Mapping[str, str]) -> None:
        read_options(Settings(), options, "pubeval")
        self._weights = json.loads(Path(__file__).with_suffix(".json").read_text("utf-8"))

    def choose(self, turn: Turn) -> int:
        weights = self._weights["race" if is_race(turn.position) else "contact"]
        own, other = np.array(gnu_boards(turn.successors)).swapaxes(0, 1)
        points, off = own[:, 23::-1], CHECKERS - own.sum(1)  # from the 24 point down
        units = other[:, :24] == 1, points == 1, points >= 2, points == 3, (points - 3).clip(0) / 2
        inputs = np.stack(units, 2).reshape(len(own), -1), other[:, 24] / 2, off / CHECKERS
        return int(np.where(off == CHECKERS, np.inf, np.column_stack(inputs) @ weights).argmax())

    def identity(self) -> dict[str, Any]:
        return {"engine": "pubeval"}

    def restated(self, identity: dict[str, Any]) -> dict[str, Any]:
        """A stored version is that of a package with the same weights."""
        return {key: value for key, value in identity.items() if key != "version"}
