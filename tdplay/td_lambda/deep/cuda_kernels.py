"""Self-play's CUDA kernels. They only spread the CPU's own functions over threads."""

from typing import NamedTuple

from numba import cuda

from tdplay.core.jit.compiler import compile_for_cuda_too, copy_row, inline
from tdplay.games.batches import Array, Encoded, encode_row
from tdplay.games.protocol import Game, final_value, mover_equity
from tdplay.search import filters
from tdplay.search.greedy import back_up_best
from tdplay.td_lambda.deep.turns import (
    CHANCE,
    END,
    FIRST,
    Experience,
    Mode,
    ParallelGames,
    finish_turn,
    plan_turn,
)

compile_for_cuda_too()


class Private(NamedTuple):
    """A row for each thread. The protocol lists into a buffer before the count is known."""

    positions: Array  # (threads, max_successors, width)
    moves: Array  # (threads, max_successors)
    scores: Array  # (threads, max_successors)
    indices: Array  # (threads, 2 * feature_count)
    values: Array


class Listing(NamedTuple):
    """Every game's candidates, packed together."""

    positions: Array  # (capacity, width)
    used: Array  # (1,): it may pass the capacity, and then nothing past that is written
    spans: Array  # (games, max_chances, 2): first and end row


@cuda.jit
def plan(game: Game, games: ParallelGames, mode: Mode) -> None:
    for index in range(cuda.grid(1), len(games.turns), cuda.gridsize(1)):
        plan_turn(game, games, index, mode)


@inline
def _planned(games: ParallelGames, job: int) -> tuple[int, int, bool]:
    """A job's game and chance outcome, and whether that outcome is in the game's plan.

    Neighbouring threads run in step, so they get the same outcome: a double takes far longer.
    """
    index = job % len(games.turns)
    chance = games.plans[index, FIRST] + job // len(games.turns)
    return index, chance, chance < games.plans[index, END]


@inline
def _settle_ends(game: Game, rows: Array, values: Array, first: int, end: int) -> None:
    for row in range(first, end):
        result = game.result(rows[row])
        if result >= 0:
            final_value(game, result, values[row])


@cuda.jit
def expand(game: Game, games: ParallelGames, fan: int, private: Private, listing: Listing) -> None:
    """List the candidates of up to `fan` planned chance outcomes for each game."""
    thread = cuda.grid(1)
    found = private.positions[thread]
    for job in range(thread, len(games.turns) * fan, cuda.gridsize(1)):
        index, chance, is_planned = _planned(games, job)
        if is_planned:
            count = game.successors(games.positions[index], chance, found, private.moves[thread])
            first = cuda.atomic.add(listing.used, 0, count)
            listing.spans[index, chance, 0], listing.spans[index, chance, 1] = first, first + count
            for row in range(min(count, len(listing.positions) - first)):
                copy_row(listing.positions[first + row], found[row])


@cuda.jit
def prune(
    game: Game,
    games: ParallelGames,
    fan: int,
    private: Private,
    listing: Listing,
    values: Array,
    keep: filters.Filter,
    kept: Listing,
) -> None:
    """Copy the candidates whose `values`, which are the pruner's, pass the filter."""
    thread, rows = cuda.grid(1), listing.positions
    scores, picked = private.scores[thread], private.moves[thread]
    for job in range(thread, len(games.turns) * fan, cuda.gridsize(1)):
        index, chance, is_planned = _planned(games, job)
        if is_planned:
            first, end = listing.spans[index, chance, 0], listing.spans[index, chance, 1]
            _settle_ends(game, rows, values, first, end)
            for row in range(first, end):
                scores[row - first] = mover_equity(game, rows[row], values[row])
            count = filters.pick(scores[: end - first], keep, 1.0, picked)
            to = cuda.atomic.add(kept.used, 0, count)
            kept.spans[index, chance, 0], kept.spans[index, chance, 1] = to, to + count
            for place in range(count):
                copy_row(kept.positions[to + place], rows[first + picked[place]])


@cuda.jit
def encode(game: Game, positions: Array, private: Private, out: Encoded) -> None:
    thread = cuda.grid(1)
    for row in range(thread, len(positions), cuda.gridsize(1)):
        encode_row(game, positions[row], private.indices[thread], private.values[thread], out, row)


@cuda.jit
def pick(
    game: Game, games: ParallelGames, fan: int, listing: Listing, values: Array, best: Array
) -> None:
    """Write the best candidate of each planned chance outcome, with its value for the mover."""
    afters, best_values = best
    rows = listing.positions
    for job in range(cuda.grid(1), len(games.turns) * fan, cuda.gridsize(1)):
        index, chance, is_planned = _planned(games, job)
        if is_planned:
            first, end = listing.spans[index, chance, 0], listing.spans[index, chance, 1]
            _settle_ends(game, rows, values, first, end)
            row = back_up_best(game, rows, values, first, end, best_values[index, chance])
            copy_row(afters[index, chance], rows[row])


@cuda.jit
def finish(
    game: Game,
    games: ParallelGames,
    mode: Mode,
    record: Experience,
    turn: int,
    listing: Listing,
    best: Array,
) -> None:
    afters, values = best
    for index in range(cuda.grid(1), len(games.turns), cuda.gridsize(1)):
        span = listing.spans[index, games.plans[index, CHANCE]]
        found = (listing.positions[span[0] : span[1]], afters[index], values[index])
        finish_turn(game, games, index, mode, record, turn, found)
