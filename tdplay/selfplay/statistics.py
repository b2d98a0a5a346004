"""Intervals for a match, and the Elo scale. Games 2i and 2i + 1 are one sample."""

import math
from typing import NamedTuple

import numpy as np

Z_95 = 1.959963984540054
ELO_PER_LOG_ODDS = 400 / math.log(10)
MANY_SAMPLES = 100  # from here on the normal interval is within 2% of Student's


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


def estimate(
    results: np.ndarray,
    limits: tuple[float, float],
    plausible: tuple[float, float] | None = None,
    games_per_sample: int = 2,
) -> Estimate:
    """The mean of one result a game, which is known to lie within `limits`.

    What has not happened in n samples may still happen in 3/n of them, so the interval leaves
    that much room for each `plausible` result. Without it a clean sweep would look certain.
    """
    mean = float(results.mean())
    deviations = np.add.reduceat(results - mean, np.arange(0, len(results), games_per_sample))
    samples = len(deviations)
    error = math.sqrt(deviations @ deviations) / len(results)
    margin = _reach(samples) * error if samples > 1 else math.inf
    low, high = mean - margin, mean + margin
    for unseen in plausible or ():
        possible = mean + (unseen - mean) * min(3 / samples, 1)
        low, high = min(low, possible), max(high, possible)
    return Estimate(*np.clip([mean, low, high], *limits).tolist())


def _reach(samples: int) -> float:
    """How many standard errors reach 95%, when they come from the uncorrected variance."""
    if samples >= MANY_SAMPLES:
        return Z_95
    from scipy.special import stdtrit

    return stdtrit(samples - 1, 0.975) * math.sqrt(samples / (samples - 1))


def elo_of(share: float) -> float:
    """The Elo gap at which a player takes this share of the wins. Infinite at 0 and 1."""
    if not 0 < share < 1:
        return math.copysign(math.inf, share - 0.5)
    return ELO_PER_LOG_ODDS * math.log(share / (1 - share))


def share_of(elo: float) -> float:
    return (1 + math.tanh(elo / ELO_PER_LOG_ODDS / 2)) / 2
