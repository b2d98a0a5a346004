"""Selective expectiminimax, which is alpha-beta wherever a position has one chance outcome.

A position's 1-ply value is the net's. Its n-ply value is the mean, over chance, of the best
(n - 1)-ply value that a move can reach. The stack is explicit, so that a search can pause for the
clock and for Ctrl-C, and carry on.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit.compiler import copy_row, inline, kernel
from tdplay.games.protocol import Game, turn_passes
from tdplay.search.duplicates import mixed, position_key
from tdplay.search.expectiminimax import nodes
from tdplay.search.expectiminimax.memory import (
    NodeFilters,
    SearchMemory,
    Stack,
    TranspositionTable,
    slot_of,
)
from tdplay.search.expectiminimax.nodes import Nets
from tdplay.search.filters import EXCLUDED
from tdplay.search.stakes import Stakes, hand_back

BEGIN = DONE = -1  # in place of the level at which a search has paused
NO_PAUSE = 1 << 62
EVERY_CHANCE = 1 << 30


class Searcher(NamedTuple):
    """One thread's nets and memory, and how selective it is."""

    nets: Nets
    memory: SearchMemory
    frontier: NodeFilters  # for nodes whose children are leaves
    interior: NodeFilters


class Query(NamedTuple):
    """What is a position worth to `side`, who is to move there and leaves the stakes alone?"""

    position: np.ndarray
    plies: int
    history: np.ndarray  # the history keys of the positions before it
    filters: NodeFilters  # for the root alone
    side: int = 0
    first_chance: int = 0  # only the outcomes in this range are summed
    end_chance: int = EVERY_CHANCE
    high: float = np.inf  # a lower bound will do, once it reaches this
    low: float = -np.inf  # and an upper bound, once it is down to this


@kernel
def search(
    game: Game, stakes: Stakes, searcher: Searcher, query: Query, level: int, work: int
) -> int:
    """Start at BEGIN, or go on from `level`. Return DONE, or after `work` leaves the new level.

    The answer is `stack.totals[0]`, and the root's children stay on the stack.
    """
    nets, (stack, scratch, evaluations, results) = searcher.nets, searcher.memory
    fresh = level == BEGIN
    if fresh:
        level = _place_root(game, stakes, stack, query)
    while fresh or work > 0:
        frame = stack.frames[level]
        if fresh:
            filters = searcher.frontier if frame.plies == 2 else searcher.interior
            filters = filters if level else query.filters
            positions, rows = stack.positions[level : level + 1], stack.totals[level : level + 1]
            if frame.end_chance:
                count = nodes.list_children(
                    game,
                    stakes,
                    nets.pruner,
                    stack,
                    scratch,
                    level,
                    query.history,
                    filters.evaluated,
                )
                positions, rows = stack.children[level, :count], stack.rows[level, :count]
            nodes.evaluate_cached(game, nets.main, evaluations, scratch, positions, rows)
            if not frame.end_chance:  # the root itself is the leaf
                stakes.appraise(game, positions[0], frame.side, rows[0])
                return DONE
            nodes.appraise_children(game, stakes, frame.side, positions, rows)
            if frame.plies > 2:
                scores, point = scratch.shortlist.scores, stakes.point_value()
                frame.queued = nodes.queue_children(
                    game, stack, scores, level, filters.deepened, point
                )
            stack.nodes[0] += len(positions)
            work, fresh = work - len(positions), False
            continue
        if frame.searched == frame.queued:
            nodes.close_node(game, stack, level)
            if level == 0:
                return DONE
            _remember(results, frame, stack.totals[level])
            level -= 1
        else:
            _place_child(game, stack, level)
            child = stack.frames[level + 1]
            if not child.end_chance:  # the game is over there, so its row is exact already
                _count_as_searched(game, stack, level)
                continue
            if not _recall(game, results, child, stack.totals[level + 1]):
                level, fresh = level + 1, True
                continue
        frame = stack.frames[level]
        row = stack.rows[level, stack.queue[level, frame.searched]]
        copy_row(row, stack.totals[level + 1])
        hand_back(game, stakes, stack.positions[level + 1], frame.side, row)
        _count_as_searched(game, stack, level)
    return level


@inline
def search_whole(game: Game, stakes: Stakes, searcher: Searcher, query: Query) -> None:
    """`search` from start to end, without a pause."""
    # Given literal constants, numba would compile the whole search a second time.
    search(game, stakes, searcher, query, np.int64(BEGIN), np.int64(NO_PAUSE))  # type: ignore[arg-type]


@inline
def _place_root(game: Game, stakes: Stakes, stack: Stack, query: Query) -> int:
    root = stack.frames[0]
    root.plies, root.side, root.low, root.high = (query.plies, query.side, query.low, query.high)
    root.context = mixed(position_key(query.history), stakes.fingerprint())
    _place(game, stack, 0, query.position)
    root.first_chance = query.first_chance
    root.end_chance = min(root.end_chance, query.end_chance)
    return 0


@inline
def _place_child(game: Game, stack: Stack, level: int) -> None:
    """Put the next queued child on the level above."""
    parent, child = stack.frames[level], stack.frames[level + 1]
    position = stack.children[level, stack.queue[level, parent.searched]]
    passes = turn_passes(game, position)
    low, high = max(parent.low, parent.best), parent.high
    child.low, child.high = (-high, -low) if passes else (low, high)
    child.plies, child.side, child.context = parent.plies - 1, parent.side ^ passes, parent.context
    _place(game, stack, level + 1, position)


@inline
def _place(game: Game, stack: Stack, level: int, position: np.ndarray) -> None:
    """Complete a frame. A leaf gets no chance outcomes, and a chance node no window."""
    frame = stack.frames[level]
    copy_row(stack.positions[level], position)
    frame.first_chance = frame.end_chance = frame.queued = frame.searched = 0
    if frame.plies > 1 and game.result(position) < 0:
        frame.end_chance = game.chances(position, stack.probabilities[level])
    frame.by_chance = frame.end_chance > 1 or game.players == 1
    if frame.by_chance:
        frame.low, frame.high = -np.inf, np.inf
    frame.best, frame.history_key = -np.inf, game.history_key(position)
    frame.context += mixed(np.uint64(0), frame.history_key)  # a sum, as order does not matter
    frame.cache_key = mixed(position_key(position) ^ frame.context, 2 * frame.plies + frame.side)


@inline
def _count_as_searched(game: Game, stack: Stack, level: int) -> None:
    """Go on to the next child, or cut the rest off if the opponent would never come here."""
    frame, rows, queue = stack.frames[level], stack.rows[level], stack.queue[level]
    if not frame.by_chance:
        frame.best = max(frame.best, rows[queue[frame.searched], len(game.worth)])
    frame.searched += 1
    while frame.best >= frame.high and frame.searched < frame.queued:
        rows[queue[frame.searched], len(game.worth)] = EXCLUDED
        frame.searched += 1


@inline
def _remember(results: TranspositionTable, frame: np.record, row: np.ndarray) -> None:
    results.keys[slot_of(frame.cache_key)] = frame.cache_key
    stored = results.rows[slot_of(frame.cache_key)]
    copy_row(stored, row)
    stored[len(row)], stored[len(row) + 1] = frame.low, frame.high


@inline
def _recall(game: Game, results: TranspositionTable, frame: np.record, row: np.ndarray) -> bool:
    """Whether a stored row is exact, or is a bound that falls outside this frame's window too."""
    if results.keys[slot_of(frame.cache_key)] != frame.cache_key:
        return False
    stored = results.rows[slot_of(frame.cache_key)]
    copy_row(row, stored[: len(row)])
    equity, low, high = row[len(game.worth)], stored[len(row)], stored[len(row) + 1]
    return (equity > low or equity <= frame.low) and (equity < high or equity >= frame.high)


@kernel
def hand_back_row(
    game: Game, stakes: Stakes, after: np.ndarray, mover: int, row: np.ndarray
) -> None:
    hand_back(game, stakes, after, mover, row)
