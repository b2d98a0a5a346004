"""How a caller follows long work, and ends it early."""

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple


class Watch(NamedTuple):
    """Once `stop` is set or the deadline has passed, the work returns what it has."""

    stop: threading.Event | None = None
    progress: Callable[[float, str], None] | None = None  # the fraction done, and a detail
    deadline: float = math.inf  # on the clock of `time.perf_counter`

    def within(self, seconds: float | None) -> "Watch":
        if seconds is None:
            return self
        return self._replace(deadline=min(self.deadline, time.perf_counter() + seconds))

    def is_over(self) -> bool:
        return bool(self.stop and self.stop.is_set()) or time.perf_counter() >= self.deadline


UNWATCHED = Watch()
