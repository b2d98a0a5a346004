"""Wald's sequential probability ratio test, which ends a match when the answer is known."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tdplay.core.errors import InputError
from tdplay.selfplay.statistics import share_of

MIN_PAIRS = 10  # fewer tell too little of the variance
_PRIOR_SPREAD = 0.25  # the squared deviation of one sweep, so that the variance is never 0


class Sprt:
    """Tests "the first player leads by `high`" against "by only `low`", on pairs of games.

    The leads are in Elo, or in points a game where that is the result. The test wrongly accepts
    `high` with probability `alpha`, and `low` with probability `beta`.
    """

    def __init__(
        self,
        low: float,
        high: float,
        alpha: float = 0.05,
        beta: float = 0.05,
        *,
        in_elo: bool = True,
    ) -> None:
        self.unit, limit = ("Elo", 1000) if in_elo else ("points a game", 1)
        if not -limit <= low < high <= limit:
            example = "0,10" if in_elo else "0,0.02"
            raise InputError(
                f"this match's SPRT takes two leads in {self.unit}, within ±{limit} and the lower "
                f"first, as in {example}"
            )
        if not (0 < alpha < 0.5 and 0 < beta < 0.5):
            raise InputError("an SPRT's error rates must lie between 0 and 0.5")
        self.low, self.high = low, high
        self.bounds = math.log(beta / (1 - alpha)), math.log((1 - beta) / alpha)
        self.accepted: float | None = None  # `low` or `high`, once it is known
        self._means = (share_of(low), share_of(high)) if in_elo else (low, high)
        self._pairs, self._total, self._squares = 0, 0.0, 0.0
        self._unpaired: float | None = None

    @classmethod
    def of(cls, given: str | Sequence[float], in_elo: bool) -> "Sprt":
        parts = given.replace(",", " ").split() if isinstance(given, str) else given
        try:
            numbers = [float(part) for part in parts]
        except (TypeError, ValueError):
            numbers = []
        if len(numbers) not in (2, 4):
            raise InputError(f"--sprt takes LOW,HIGH or LOW,HIGH,ALPHA,BETA, not {given!r}")
        return cls(*numbers, in_elo=in_elo)

    def add_pair(self, mean: float) -> None:
        self._pairs += 1
        self._total += mean
        self._squares += mean * mean

    @property
    def log_likelihood_ratio(self) -> float:
        """Taking the mean of the pairs as normal, with the variance that they have shown."""
        low, high = self._means
        spread = self._squares - self._total**2 / max(self._pairs, 1) + _PRIOR_SPREAD
        return (high - low) * (self._total - self._pairs * (low + high) / 2) * self._pairs / spread

    def add(self, results: np.ndarray) -> int:
        """Take the next games' results, up to the pair that decides; return how many it took."""
        for taken, result in enumerate(results.tolist(), 1):
            if self._unpaired is None:
                self._unpaired = result
                continue
            self.add_pair((self._unpaired + result) / 2)
            self._unpaired, ratio = None, self.log_likelihood_ratio
            if self._pairs >= MIN_PAIRS and not self.bounds[0] < ratio < self.bounds[1]:
                self.accepted = self.high if ratio > 0 else self.low
                return taken
        return len(results)

    def record(self) -> dict[str, Any]:
        names = ("low", "high", "unit", "bounds", "log_likelihood_ratio", "accepted")
        return {name: getattr(self, name) for name in names}
