"""What the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence

from scipy import stats

Work = Callable[[], int]  # does a little, and returns how much


def with_interval(values: Sequence[float], digits: int) -> str:
    """The mean, and half the width of its 95% interval."""
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{statistics.fmean(values):,.{digits}f} ± {margin:,.{digits}f}"


def race(
    contenders: Mapping[str, Work],
    unit: str,
    rounds: int,
    seconds: float,
    clock: Callable[[], float] = time.perf_counter,
) -> None:
    """Time each in turn, round after round, and give each one's speed over the last one's."""
    speeds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            done, began = 0, clock()
            while (spent := clock() - began) < seconds:
                done += work()
            speeds[name].append(done / spent)
    *ours, peer = speeds
    for name in ours:
        ratios = [a / b for a, b in zip(speeds[name], speeds[peer], strict=True)]
        speed = with_interval(speeds[name], 0)
        print(f"  {name}: {speed} {unit}/s, {with_interval(ratios, 2)} times")
    print(f"  {peer}: {with_interval(speeds[peer], 0)} {unit}/s", flush=True)
