"""The best move at 1-ply, for learners and players alike. A small net may first prune the moves."""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit.compiler import copy_row, inline, kernel, routine
from tdplay.games.protocol import Game, drop_repetitions, equity, mover_equity, mover_value
from tdplay.games.steps import MoveBuffer, move_buffer
from tdplay.search.duplicates import Duplicates, list_once, new_duplicates, position_key
from tdplay.search.evaluator import Evaluator
from tdplay.search.filters import KEEP_ALL, Filter, Shortlist, may_drop, new_shortlist, prune
from tdplay.search.stakes import Points

PLAYING_FILTER = Filter(10, 0.16)


class Candidates(NamedTuple):
    positions: np.ndarray  # (rows, width) int64
    values: np.ndarray  # (rows, outcomes) float32, and perhaps a column for each variant


class Greedy(NamedTuple):
    """One thread's nets and working memory."""

    game: Game  # with the inputs that these nets take
    evaluator: Evaluator
    pruner: Evaluator
    keep: Filter  # which moves the pruning net passes on
    stakes: Points
    listed: MoveBuffer  # room for the caller's successors too
    shortlist: Shortlist
    candidates: Candidates  # on their way to the evaluator
    duplicates: Duplicates
    ends: np.ndarray  # (max_chances,): where each chance outcome's candidates end
    best: Candidates  # a row for each chance outcome, valued for the player who moved


def new_greedy(
    game: Game,
    evaluator: Evaluator,
    pruner: Evaluator | None = None,
    keep: Filter = PLAYING_FILTER,
    variants: int = 0,
) -> Greedy:
    spec = game.spec

    def room(rows: int) -> Candidates:
        values = np.zeros((rows, len(game.worth) + variants), np.float32)
        return Candidates(np.zeros((rows, spec.width), np.int64), values)

    return Greedy(
        game,
        evaluator.fork(),
        (pruner or evaluator).fork(),
        keep if pruner else KEEP_ALL,
        Points(),
        move_buffer(game),
        new_shortlist(game, spec.max_successors),
        room(2 * spec.max_successors),
        new_duplicates(2 * spec.max_successors),
        np.zeros(spec.max_chances, np.int64),
        room(spec.max_chances),
    )


@inline
def choose(greedy: Greedy, positions: np.ndarray, needs_value: bool) -> int:
    """The row of the best successor. If `needs_value`, the mover's goes to `best.values[0]`."""
    game, (shortlisted, values) = greedy.game, greedy.candidates
    pruning = may_drop(greedy.keep, len(positions))
    rows = shortlisted[: _shortlist(greedy, positions, shortlisted)] if pruning else positions
    best = 0
    if needs_value or len(rows) > 1:
        greedy.evaluator.evaluate(game, rows, values)
        best = back_up_best(game, rows, values, 0, len(rows), greedy.best.values[0])
    return greedy.shortlist.picked[best] if pruning else best


@routine
def choose_for_each_chance(greedy: Greedy, position: np.ndarray, first: int, end: int) -> int:
    """Fill `greedy.best` for the chance outcomes from `first` to before `end`.

    Their candidates are evaluated in one batch, since they differ little from each other. The last
    outcome's successors stay in `greedy.listed`, and their count is returned.
    """
    game, (positions, values), listed = greedy.game, greedy.candidates, greedy.listed
    used, waiting, count = 0, first, 0
    for chance in range(first, end):
        count = game.successors(position, chance, listed.positions, listed.moves)
        used += _shortlist(greedy, listed.positions[:count], positions[used:])
        greedy.ends[chance] = used
        if chance == end - 1 or used > len(listed.moves):
            _evaluate_candidates(greedy, used, chance > waiting)
            for done in range(waiting, chance + 1):
                begin = greedy.ends[done - 1] if done > waiting else 0
                value = greedy.best.values[done]
                best = back_up_best(game, positions, values, begin, greedy.ends[done], value)
                copy_row(greedy.best.positions[done], positions[best])
            used, waiting = 0, chance + 1
    return count


@inline
def _evaluate_candidates(greedy: Greedy, count: int, may_repeat: bool) -> None:
    """The distinct ones are moved to the front for the net, and then all are put back."""
    (positions, values), distinct = greedy.candidates, 0 if may_repeat else count
    for row in range(distinct, count):
        key = position_key(positions[row])
        distinct = list_once(greedy.duplicates, positions, row, key, positions, distinct)
    greedy.evaluator.evaluate(greedy.game, positions[:distinct], values)
    if distinct < count:
        for row in range(count - 1, -1, -1):
            copy_row(positions[row], positions[greedy.duplicates.places[row]])
            copy_row(values[row], values[greedy.duplicates.places[row]])


@inline
def back_up_best(
    game: Game, positions: np.ndarray, values: np.ndarray, first: int, end: int, out: np.ndarray
) -> int:
    """Of the rows from `first` to before `end`, return the best one to move to.

    Its value for the mover goes to `out`, followed by the best equity for each variant.
    """
    best, highest = first, np.float32(-np.inf)
    for row in range(first, end):
        points = mover_equity(game, positions[row], values[row])
        best, highest = (row, points) if points > highest else (best, highest)  # type: ignore[assignment]
    mover_value(game, positions[best], values[best], out)
    for variant in range(len(out) - len(game.worth)):
        most = -np.inf
        for row in range(first, end):
            most = max(most, game.variant_equity(positions[row], values[row], variant))
        out[len(game.worth) + variant] = most
    return best


@inline
def _shortlist(greedy: Greedy, positions: np.ndarray, out: np.ndarray) -> int:
    """Copy the positions that the pruning net passes to `out`; return how many."""
    game, keep, shortlist = greedy.game, greedy.keep, greedy.shortlist
    count, pruning = len(positions), may_drop(keep, len(positions))
    if pruning:
        count = prune(game, greedy.stakes, 0, greedy.pruner, positions, keep, shortlist)
    for place in range(count):
        copy_row(out[place], positions[shortlist.picked[place] if pruning else place])
    return count


@kernel
def choose_move(
    greedy: Greedy, position: np.ndarray, chance: int, history: np.ndarray
) -> tuple[int, float]:
    """For Python: the best legal move's row in `greedy.listed`, and its equity for the mover."""
    game, (_, positions, moves) = greedy.game, greedy.listed
    count = game.successors(position, chance, positions, moves)
    count = max(drop_repetitions(game, positions[:count], moves, history), 1)
    return choose(greedy, positions[:count], True), equity(game, greedy.best.values[0])
