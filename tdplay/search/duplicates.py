"""Different rolls often lead to one position, and a net need see it only once."""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit.compiler import copy_row, inline
from tdplay.core.randomness import scramble

RECENT_SLOTS = 1 << 10


class Duplicates(NamedTuple):
    """Working memory for listing the distinct ones among n positions."""

    places: np.ndarray  # (n,): where each position is in that list
    keys: np.ndarray  # (n,) uint64: of those in the list
    recent: np.ndarray  # (RECENT_SLOTS,): by a key's low bits, where in the list it may be


def new_duplicates(count: int) -> Duplicates:
    return Duplicates(
        np.empty(count, np.int64), np.empty(count, np.uint64), np.zeros(RECENT_SLOTS, np.int64)
    )


@inline
def mixed(key: np.uint64, number: int) -> np.uint64:
    return scramble(key + np.uint64(number) + np.uint64(0x9E3779B97F4A7C15))


@inline
def position_key(position: np.ndarray) -> np.uint64:
    key = np.uint64(0)
    for i in range(len(position)):
        key = mixed(key, position[i])
    return key


@inline
def list_once(
    duplicates: Duplicates,
    positions: np.ndarray,
    row: int,
    key: np.uint64,
    distinct: np.ndarray,
    count: int,
) -> int:
    """Give `positions[row]` a place in `distinct`, which holds `count`; return the new count."""
    places, keys, recent = duplicates
    slot = key & np.uint64(RECENT_SLOTS - 1)
    if recent[slot] >= count or keys[recent[slot]] != key:
        recent[slot], keys[count] = count, key
        copy_row(distinct[count], positions[row])
        count += 1
    places[row] = recent[slot]
    return count
