"""A Go Text Protocol clock: main time, then Canadian periods of some stones."""

from dataclasses import dataclass

LAG = 0.1  # seconds a move that the controller and the network may take
LONGEST_THOUGHT = 10.0
FEWEST_MOVES_LEFT = 20


@dataclass
class Clock:
    period: float
    period_stones: int
    left: float
    stones: int = 0  # to play in `left`; 0 in main time

    def allowance(self, empty_points: int) -> float:
        """Seconds to think about the next move."""
        if self.stones:
            share = self.left / self.stones
        else:
            overtime = self.period / self.period_stones if self.period_stones else 0
            share = self.left / max(empty_points * 0.6, FEWEST_MOVES_LEFT) + overtime
        return min(max(0.85 * share - LAG, share / 4, 0.001), LONGEST_THOUGHT)

    def charge(self, seconds: float) -> None:
        """Keeps count for a controller that never sends `time_left`."""
        self.left -= seconds
        if self.stones == 0 and self.left <= 0 and self.period_stones:
            self.left, self.stones = self.left + self.period, self.period_stones
        if self.stones:
            self.stones -= 1
            if self.stones == 0:
                self.left, self.stones = self.period, self.period_stones
