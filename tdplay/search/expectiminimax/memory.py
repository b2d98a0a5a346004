"""One thread's memory for a search: a stack of open nodes, and two transposition tables."""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit.compiler import inline
from tdplay.games.protocol import Game, variant_count
from tdplay.search.duplicates import Duplicates, new_duplicates
from tdplay.search.filters import KEEP_ALL, Filter, Shortlist, new_shortlist

TABLE_SLOTS = 1 << 16


class NodeFilters(NamedTuple):
    """The filters of one node, applied to each chance outcome's moves."""

    evaluated: Filter = KEEP_ALL  # by the pruning net: which moves the main net sees
    deepened: Filter = KEEP_ALL  # by the main net: which of those are searched further


FRAME = np.dtype(
    [
        ("plies", np.int64),
        ("side", np.int64),
        ("first_chance", np.int64),
        ("end_chance", np.int64),
        ("by_chance", np.bool_),  # whether its equity is more than one child's
        ("queued", np.int64),  # how many children are to be searched
        ("searched", np.int64),  # how many of them have been
        ("low", np.float32),  # outside (low, high), a bound on the equity will do
        ("high", np.float32),
        ("best", np.float32),  # the most that a searched child has given
        ("history_key", np.int64),
        ("context", np.uint64),  # a hash of the stakes and of the history that leads here
        ("cache_key", np.uint64),
    ],
    align=True,
)


class Stack(NamedTuple):
    """The open nodes, the root first. A node's children are grouped by chance outcome."""

    frames: np.ndarray  # (levels,) FRAME
    positions: np.ndarray  # (levels, width)
    totals: np.ndarray  # (levels, columns): a node's row once it is closed
    probabilities: np.ndarray  # (levels, max_chances)
    starts: np.ndarray  # (levels, max_chances + 1): each chance outcome's first child
    children: np.ndarray  # (levels, capacity, width)
    moves: np.ndarray  # (levels, capacity)
    rows: np.ndarray  # (levels, capacity, columns), for the node's mover
    queue: np.ndarray  # (levels, capacity): the children to search, in order
    nodes: np.ndarray  # (1,) int64: how many positions every search so far has reached


class Batch(NamedTuple):
    """Room for the positions on their way to a net."""

    positions: np.ndarray  # (capacity, width)
    values: np.ndarray  # (capacity, outcomes and premiums)
    shortlist: Shortlist
    moves: np.ndarray  # (capacity,)
    duplicates: Duplicates


class TranspositionTable(NamedTuple):
    """A hash table in which a new entry replaces the old."""

    keys: np.ndarray  # (TABLE_SLOTS,) uint64
    rows: np.ndarray  # (TABLE_SLOTS, columns) float32


class SearchMemory(NamedTuple):
    stack: Stack
    scratch: Batch
    evaluations: TranspositionTable  # a position's value by the main net
    results: TranspositionTable  # a searched node's row, then the low and high of its window


def new_memory(game: Game, equity_count: int, plies: int) -> SearchMemory:
    """Memory for searches of up to `plies`. Little of it is ever touched."""
    spec, outcomes = game.spec, len(game.worth)
    levels, columns = plies, outcomes + equity_count
    # Premiums travel in a row's equity columns until the stakes appraise it.
    evaluated = outcomes + min(variant_count(game), equity_count)
    capacity = spec.max_chances * spec.max_successors
    stack = Stack(
        frames=np.zeros(levels, FRAME),
        positions=np.empty((levels, spec.width), np.int64),
        totals=np.empty((levels, columns), np.float32),
        probabilities=np.empty((levels, spec.max_chances)),
        starts=np.empty((levels, spec.max_chances + 1), np.int64),
        children=np.empty((levels, capacity, spec.width), np.int64),
        moves=np.empty((levels, capacity), np.int64),
        rows=np.empty((levels, capacity, columns), np.float32),
        queue=np.empty((levels, capacity), np.int64),
        nodes=np.zeros(1, np.int64),
    )
    scratch = Batch(
        positions=np.empty((capacity, spec.width), np.int64),
        values=np.empty((capacity, evaluated), np.float32),
        shortlist=new_shortlist(game, capacity),
        moves=np.empty(capacity, np.int64),
        duplicates=new_duplicates(capacity),
    )
    return SearchMemory(stack, scratch, _new_table(evaluated), _new_table(columns + 2))


def forget(memory: SearchMemory) -> None:
    """Empty the tables, whose entries can differ from fresh values in the last digit."""
    memory.evaluations.keys.fill(0)
    memory.results.keys.fill(0)


def _new_table(columns: int) -> TranspositionTable:
    return TranspositionTable(
        np.zeros(TABLE_SLOTS, np.uint64), np.empty((TABLE_SLOTS, columns), np.float32)
    )


@inline
def slot_of(key: np.uint64) -> np.uint64:
    return key & np.uint64(TABLE_SLOTS - 1)
