"""What points are worth at a match score."""

import functools
from pathlib import Path
from typing import NamedTuple

from tdplay.core.files import Format, read_json
from tdplay.games.backgammon.situation import Situation

TABLE_FORMAT = Format("match-equities", 1)
SHIPPED_TABLE = Path(__file__).with_name("match_equities.json")


class MatchEquities(NamedTuple):
    """Chances of winning a match before a game begins, by the points needed less one."""

    table: list[list[float]]  # [own][other]; where either needs 1, the game is the Crawford game
    post_crawford: list[float]  # the trailer's, after the Crawford game

    def chance(self, own_away: int, other_away: int, post_crawford: bool = False) -> float:
        if min(own_away, other_away) < 1:
            return float(own_away < 1)
        if post_crawford and other_away == 1:
            return self.post_crawford[own_away - 1]
        if post_crawford and own_away == 1:
            return 1 - self.post_crawford[other_away - 1]
        return self.table[own_away - 1][other_away - 1]

    def chance_after(self, situation: Situation, points: int) -> float:
        """Once the side on roll has won this game for `points`, or lost it if they are below 0."""
        own, other = situation.away
        return self.chance(own - max(points, 0), other + min(points, 0), 1 in (own, other))


@functools.cache
def shipped_equities() -> MatchEquities:
    record = read_json(SHIPPED_TABLE, TABLE_FORMAT)
    return MatchEquities(record["table"], record["post_crawford"])


def match_chance(
    situation: Situation, equity: float, equities: MatchEquities | None = None
) -> float:
    """A normalised equity as a chance of winning the match: ±1 is the present cube won or lost."""
    chance_after = (equities or shipped_equities()).chance_after
    won, lost = chance_after(situation, situation.cube), chance_after(situation, -situation.cube)
    return lost + (won - lost) * (equity + 1) / 2
