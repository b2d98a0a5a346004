"""95% intervals."""

import math
from typing import NamedTuple

Z_95 = 1.959963984540054


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def by_student(cls, mean: float, standard_error: float, freedom: int) -> "Estimate":
        """Without a degree of freedom, nothing is bounded."""
        from scipy.special import stdtrit

        margin = float(stdtrit(freedom, 0.975)) * standard_error if freedom > 0 else math.inf
        return cls(mean, mean - margin, mean + margin)

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2
