"""A search's running analysis, in the form that Leela Zero added to the Go Text Protocol."""

import time
from collections.abc import Callable, Iterator, Sequence

from tdplay.games.go.notation import move_name, parse_colour
from tdplay.search.mcts import TreeSearch
from tdplay.selfplay.go.gtp_protocol import number_of

_SLICE = 0.05  # seconds between looks for the next command
_REPORTED_MOVES = 20


def read_options(words: Sequence[str], colour: int) -> tuple[int, float]:
    """Whose moves to analyse, and the seconds between reports: given in hundredths."""
    interval = 1.0
    for word in words:
        if word[0].isdigit():
            interval = number_of(word) / 100
        elif word.lower() != "interval":
            colour = parse_colour(word)
    return colour, interval


def reports(search: TreeSearch, interval: float, interrupted: Callable[[], bool]) -> Iterator[str]:
    reported = time.perf_counter()
    while True:
        if not search.run(seconds=_SLICE):
            time.sleep(_SLICE)  # the tree is full
        stop = interrupted()
        if stop or time.perf_counter() >= reported + interval:
            reported = time.perf_counter()
            yield report(search)
        if stop:
            return


def report(search: TreeSearch) -> str:
    """Rates are in hundredths of a percent."""
    entries = []
    for order, line in enumerate(search.lines()[:_REPORTED_MOVES]):
        names = [move_name(search.game.size, move) for move in line.moves]
        entries.append(
            f"info move {names[0]} visits {line.visits} winrate {round(5000 * (1 + line.equity))} "
            f"prior {round(10000 * line.prior)} order {order} pv {' '.join(names)}"
        )
    return " ".join(entries) + "\n"
