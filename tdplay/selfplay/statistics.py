"""Intervals for a match, and the Elo scale. Games 2i and 2i + 1 are one sample."""

import math

import numpy as np

from tdplay.core.intervals import Z_95, Estimate

ELO_PER_LOG_ODDS = 400 / math.log(10)
MANY_SAMPLES = 100  # from here on the normal interval is within 2% of Student's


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
    low, high = mean - Z_95 * error, mean + Z_95 * error
    if samples < MANY_SAMPLES:
        corrected = error * math.sqrt(samples / max(samples - 1, 1))
        _, low, high = Estimate.by_student(mean, corrected, samples - 1)
    for unseen in plausible or ():
        possible = mean + (unseen - mean) * min(3 / samples, 1)
        low, high = min(low, possible), max(high, possible)
    return Estimate(*np.clip([mean, low, high], *limits).tolist())


def elo_of(share: float) -> float:
    """The Elo gap at which a player takes this share of the wins. Infinite at 0 and 1."""
    if not 0 < share < 1:
        return math.copysign(math.inf, share - 0.5)
    return ELO_PER_LOG_ODDS * math.log(share / (1 - share))


def share_of(elo: float) -> float:
    return (1 + math.tanh(elo / ELO_PER_LOG_ODDS / 2)) / 2
