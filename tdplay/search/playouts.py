"""One trial of a rollout: a two-player game of chance played on, with its luck taken out.

A roll's luck is the 1-ply row of the best move after it, less the mean of those rows over all
rolls. It averages to nothing whatever the net, so subtracting it only removes noise.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core.compiler import copy_row, fill_row, inline, kernel
from tdplay.core.randomness import outcome_at, uniform
from tdplay.games.protocol import Game, turn_passes
from tdplay.search.expectiminimax import BEGIN, EVERY_CHANCE, NO_PAUSE, Question, Searcher, search
from tdplay.search.nodes import best_child
from tdplay.search.stakes import Stakes
from tdplay.search.tree import Filter, Sieve, Stack


class Start(NamedTuple):
    position: np.ndarray
    side: int  # who is to move; results are for side 0
    stakes: Stakes
    may_act: bool  # whether the stakes may be raised before the first roll


class Policy(NamedTuple):
    """How both sides play. They decide about the stakes at 2-ply or more."""

    plies: int
    keep: Filter  # which moves are searched beyond 1-ply
    turns: int  # after this many, the position's 2-ply row stands for the result
    adjusts_luck: bool


class Trials(NamedTuple):
    first_rolls: np.ndarray  # (n, stratified turns): each a fraction for `outcome_at`
    streams: np.ndarray  # (n,): for the later rolls
    results: np.ndarray  # (n, outcomes + 1): a value, and the equity


@kernel
def play_out(
    game: Game,
    searcher: Searcher,
    start: Start,
    policy: Policy,
    trials: Trials,
    position: np.ndarray,
) -> None:
    """Fill `trials.results`. `position` is room for one."""
    stack, no_history = searcher.tree.stack, position[:0]
    total, choosing = stack.totals[0], Sieve(searcher.interior.evaluated, policy.keep)

    def look(stakes: Stakes, side: int, plies: int, sieve: Sieve, first: int, end: int) -> None:
        question = Question(position, plies, no_history, sieve, side, first, end, np.inf, -np.inf)
        # Given literal constants, numba would compile the whole search a second time.
        search(game, stakes, searcher, question, np.int64(BEGIN), np.int64(NO_PAUSE))  # type: ignore[arg-type]

    for trial in range(len(trials.results)):
        result, side, stakes = trials.results[trial], start.side, start.stakes
        fill_row(result, 0)
        copy_row(position, start.position)
        for turn in range(policy.turns + 1):
            look(stakes, side, 2, searcher.frontier, 0, EVERY_CHANCE)
            over = turn == policy.turns or game.result(position) >= 0
            if not over and (turn > 0 or start.may_act) and stakes.can_act(side):
                if policy.plies > 2:
                    look(stakes, side, policy.plies, searcher.interior, 0, EVERY_CHANCE)
                before = stakes.fingerprint()
                stakes, over = stakes.acted_on(side, total)
                if not over and (policy.plies > 2 or stakes.fingerprint() != before):
                    look(stakes, side, 2, searcher.frontier, 0, EVERY_CHANCE)
            if over:
                stakes.back_up(side, total)
                _add(result, total, side, 1.0)
                break
            stratified = turn < trials.first_rolls.shape[1]
            fraction = (
                trials.first_rolls[trial, turn] if stratified else uniform(trials.streams[trial:])
            )
            chance = outcome_at(fraction, stack.probabilities[0], stack.frames[0].end_chance)
            if policy.adjusts_luck:
                _add(result, total, side, 1.0)
                _add(result, stack.rows[0, _best(game, stack, chance)], side, -1.0)
            look(stakes, side, 2, choosing, chance, chance + 1)
            if policy.plies > 1 and _is_close(game, stack, chance, policy.keep, stakes):
                look(stakes, side, policy.plies + 1, choosing, chance, chance + 1)
            copy_row(position, stack.children[0, _best(game, stack, chance)])
            side ^= turn_passes(game, position)


@inline
def _best(game: Game, stack: Stack, chance: int) -> int:
    return best_child(game, stack.rows[0], stack.starts[0], chance)


@inline
def _is_close(game: Game, stack: Stack, chance: int, keep: Filter, stakes: Stakes) -> bool:
    """Whether more than one move passes the filter."""
    rows, equity, close = stack.rows[0], len(game.worth), 0
    floor = rows[_best(game, stack, chance), equity] - keep.margin * stakes.point_value()
    for i in range(stack.starts[0, chance + 1]):
        close += rows[i, equity] >= floor
    return min(close, keep.width) > 1


@inline
def _add(result: np.ndarray, row: np.ndarray, side: int, weight: float) -> None:
    """Add a row of `side` to a result of side 0."""
    outcomes = len(result) - 1
    for outcome in range(outcomes):
        result[outcome] += weight * row[outcomes - 1 - outcome if side else outcome]
    result[outcomes] += weight * (-row[outcomes] if side else row[outcomes])
