"""One node of the search: list its children, judge them by the nets, and back the best ones up."""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit.compiler import copy_row, fill_row, inline
from tdplay.games.protocol import Game, drop_repetitions, turn_passes
from tdplay.search.duplicates import list_once, position_key
from tdplay.search.evaluator import Evaluator
from tdplay.search.expectiminimax.memory import Batch, Stack, TranspositionTable, slot_of
from tdplay.search.filters import EXCLUDED, Filter, may_drop, pick, prune
from tdplay.search.stakes import Stakes, hand_back

_ANSWERED = -1


class Nets(NamedTuple):
    main: Evaluator
    pruner: Evaluator


@inline
def list_children(
    game: Game,
    stakes: Stakes,
    pruner: Evaluator,
    stack: Stack,
    scratch: Batch,
    level: int,
    history: np.ndarray,
    keep: Filter,
) -> int:
    """Write the legal children that pass the pruning net; return how many there are."""
    frame, children, moves = stack.frames[level], stack.children[level], stack.moves[level]
    positions, shortlist, path = scratch.positions, scratch.shortlist, stack.frames[: level + 1]
    listed = 0
    for chance in range(frame.first_chance, frame.end_chance):
        stack.starts[level, chance] = listed
        count = game.successors(stack.positions[level], chance, positions, scratch.moves)
        count = drop_repetitions(game, positions[:count], scratch.moves, history)
        count = drop_repetitions(game, positions[:count], scratch.moves, path["history_key"])
        count = max(count, 1)  # where every move repeats, one must still be made
        pruning = may_drop(keep, count)
        if pruning:
            count = prune(game, stakes, frame.side, pruner, positions[:count], keep, shortlist)
        for place in range(count):
            i = shortlist.picked[place] if pruning else place
            copy_row(children[listed], positions[i])
            moves[listed] = scratch.moves[i]
            listed += 1
    stack.starts[level, frame.end_chance] = listed
    return listed


@inline
def evaluate_cached(
    game: Game,
    evaluator: Evaluator,
    cache: TranspositionTable,
    scratch: Batch,
    positions: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Write each position's value to its row. The net sees only those that are new, once each."""
    new, places = 0, scratch.duplicates.places
    for i in range(len(positions)):
        key = position_key(positions[i])
        if cache.keys[slot_of(key)] == key:
            places[i] = _ANSWERED
            copy_row(rows[i], cache.rows[slot_of(key)])
        else:
            new = list_once(scratch.duplicates, positions, i, key, scratch.positions, new)
    evaluator.evaluate(game, scratch.positions[:new], scratch.values)
    for i in range(len(positions)):
        if places[i] != _ANSWERED:
            key, value = scratch.duplicates.keys[places[i]], scratch.values[places[i]]
            copy_row(rows[i], value)
            copy_row(cache.rows[slot_of(key)], value)
            cache.keys[slot_of(key)] = key


@inline
def appraise_children(
    game: Game, stakes: Stakes, mover: int, children: np.ndarray, rows: np.ndarray
) -> None:
    """Complete the children's values into rows for the side that moves to them."""
    for i in range(len(children)):
        stakes.appraise(game, children[i], mover ^ turn_passes(game, children[i]), rows[i])
        hand_back(game, stakes, children[i], mover, rows[i])


@inline
def queue_children(
    game: Game, stack: Stack, scores: np.ndarray, level: int, keep: Filter, point_value: float
) -> int:
    """Queue the children that pass the filter, each outcome's best first; exclude the others."""
    frame, rows, queue = stack.frames[level], stack.rows[level], stack.queue[level]
    queued, equity = 0, len(game.worth)
    for chance in range(frame.first_chance, frame.end_chance):
        start, end = stack.starts[level, chance], stack.starts[level, chance + 1]
        for i in range(start, end):
            scores[i] = rows[i, equity]
        count = pick(scores[start:end], keep, point_value, queue[queued:])
        for place in range(queued, queued + count):
            queue[place] += start
        for i in range(start, end):
            rows[i, equity] = rows[i, equity] if scores[i] == EXCLUDED else EXCLUDED
        queued += count
    return queued


@inline
def best_child(game: Game, rows: np.ndarray, starts: np.ndarray, chance: int) -> int:
    best = starts[chance]
    for i in range(best + 1, starts[chance + 1]):
        best = i if rows[i, len(game.worth)] > rows[best, len(game.worth)] else best
    return best


@inline
def close_node(game: Game, stack: Stack, level: int) -> None:
    """Average the best children over chance. Each equity takes the child that is best for it."""
    frame, rows, total = stack.frames[level], stack.rows[level], stack.totals[level]
    starts, outcomes = stack.starts[level], len(game.worth)
    fill_row(total, 0)
    for chance in range(frame.first_chance, frame.end_chance):
        best = best_child(game, rows, starts, chance)
        for column in range(len(total)):
            amount = rows[best, column]
            for i in range(starts[chance], starts[chance + 1] if column > outcomes else 0):
                amount = max(amount, rows[i, column] if rows[i, outcomes] != EXCLUDED else amount)
            if game.players == 1:
                amount = game.reward(stack.positions[level], chance) + game.discount() * amount
            total[column] += stack.probabilities[level, chance] * amount
