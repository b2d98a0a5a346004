"""What a match has shown so far."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from tdplay.selfplay.matches.seats import Fault

Interval = tuple[float, float]


class PlayerReport(NamedTuple):
    name: str
    identity: dict[str, Any]
    wins: int
    forfeits: int
    decisions: int
    seconds_per_decision: float
    cpu_seconds_per_decision: float


@dataclass(frozen=True)
class MatchResult:
    """Scores are the first player's, with 95% intervals, less its luck if there is a `judge`."""

    games: int
    score: float
    interval: Interval
    unit: str  # "points a game" or "share of wins"
    raw_score: float
    raw_interval: Interval
    judge: str | None
    share: float  # of the wins; a draw counts half
    share_interval: Interval
    elo: float  # the lead that `share` stands for
    elo_interval: Interval
    players: tuple[PlayerReport, PlayerReport]
    draws: int
    cut_off: int  # draws because the game reached its limit of turns
    faults: list[Fault]
    sprt: dict[str, Any] | None
    finished: bool  # false if it was stopped before its games or its SPRT were done
    meaning: str  # what one result is
    seed: int
    seconds: float

    @property
    def margin(self) -> float:
        return (self.interval[1] - self.interval[0]) / 2

    def record(self) -> dict[str, Any]:
        """For JSON, which has no infinity: the Elo of a clean sweep is None."""
        elo, *bounds = (x if math.isfinite(x) else None for x in (self.elo, *self.elo_interval))
        return vars(self) | {
            "elo": elo,
            "elo_interval": bounds,
            "players": [player._asdict() for player in self.players],
            "faults": [
                {"game": game + 1, "player": self.players[player].name, "cause": cause}
                for game, player, cause in self.faults
            ],
        }
