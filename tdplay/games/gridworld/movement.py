"""From a map to its transitions: moves, slips, wind, walls, teleports and what each pays."""

import itertools
from typing import NamedTuple

import numpy as np

from tdplay.games.gridworld.dynamics import Dynamics, offsets, ranges
from tdplay.games.gridworld.fields import MAX_OUTCOMES, Lottery, check_size
from tdplay.games.gridworld.legend import DIRECTIONS, START, WALL

_STEP, _BUMP = 0, 1  # the first two lotteries; those of symbols follow


class Cell(NamedTuple):
    """What a symbol means."""

    reward: Lottery | None = None  # paid in place of a step's: on entering, or on a jump
    end: bool = False
    teleport: str = ""  # entering it leads at once to this symbol
    jump: str = ""  # every move from it leads to this symbol


class Physics(NamedTuple):
    moves: tuple[str, ...]
    step: Lottery
    bump: Lottery
    slip: float  # the chance of moving at a right angle, half of it to each side
    wind: np.ndarray  # (columns,) cells upward, for a move that leaves the column
    gusts: float  # the chance that a wind is one stronger or one weaker


class _Terrain:
    """The map with a wall around it, as flat arrays by cell."""

    def __init__(self, symbols: np.ndarray, cells: dict[str, Cell], physics: Physics) -> None:
        self.width = symbols.shape[1] + 2
        flat = np.pad(symbols, 1, constant_values=WALL).ravel()
        self.walls = flat == WALL
        self.lotteries = [physics.step, physics.bump]
        self.pays = np.full(flat.size, _STEP, np.uint8)
        self.leads_to = np.arange(flat.size, dtype=np.int32)
        self.ends, self.teleports, self.jumps = np.zeros((3, flat.size), bool)
        for symbol, cell in cells.items():
            here = flat == symbol
            self.ends[here], self.teleports[here] = cell.end, bool(cell.teleport)
            self.jumps[here] = bool(cell.jump)
            if cell.teleport or cell.jump:
                self.leads_to[here] = np.argmax(flat == (cell.teleport or cell.jump))
            if cell.reward:
                self.pays[here] = len(self.lotteries)
                self.lotteries.append(cell.reward)
        self.starts = flat == START

    def move(self, origins: np.ndarray, down: np.ndarray, right: int) -> tuple[np.ndarray, ...]:
        """Where each move comes to rest, and its lottery: across first, then cell by cell."""
        cells, blocked = origins, np.zeros(len(origins), bool)
        vertical = (
            np.sign(down) * (abs(down) > gone) * self.width for gone in range(abs(down).max())
        )
        for shift in itertools.chain([right], vertical):
            hits = self.walls[cells + shift]
            cells, blocked = np.where(hits, cells, cells + shift), blocked | hits
        moved = cells != origins
        pays = np.where(moved & ~self.jumps[cells], self.pays[cells], _STEP)
        pays[blocked & ~moved] = _BUMP
        cells = np.where(self.teleports[cells], self.leads_to[cells], cells)
        jumps = self.jumps[origins]
        cells[jumps], pays[jumps] = self.leads_to[origins[jumps]], self.pays[origins[jumps]]
        return cells, pays


def map_dynamics(
    symbols: np.ndarray, cells: dict[str, Cell], physics: Physics, gamma: float
) -> tuple[Dynamics, np.ndarray]:
    """A map's transitions, and the (states, 2) places of its states, which are in reading order."""
    terrain = _Terrain(symbols, cells, physics)
    homes = np.flatnonzero(~terrain.walls & ~terrain.teleports).astype(np.int32)
    states, actions = len(homes), len(physics.moves)
    target_of = np.zeros(len(terrain.walls), np.uint32)
    target_of[homes] = np.arange(states) + states * terrain.ends[homes]
    origins = homes[~terrain.ends[homes]]
    wind = physics.wind[origins % terrain.width - 1]

    branches = list(itertools.product(_either_way(physics.slip), _either_way(physics.gusts)))
    shape = (len(origins), actions, len(branches))
    check_size(int(np.prod(shape)), MAX_OUTCOMES, "transitions")
    targets, pays = np.empty(shape, np.uint32), np.empty(shape, np.uint8)
    for action, move in enumerate(physics.moves):
        for branch, ((turn, _), (gust, _)) in enumerate(branches):
            down, right = DIRECTIONS[move]
            down, right = (turn * right, -turn * down) if turn else (down, right)
            landed, paid = terrain.move(origins, down - wind - gust * np.sign(wind), right)
            targets[:, action, branch], pays[:, action, branch] = target_of[landed], paid

    shares = np.broadcast_to([slip * gust for (_, slip), (_, gust) in branches], shape)
    sizes, *outcomes = _with_rewards(targets, shares.flatten(), pays, terrain.lotteries)
    counts = np.zeros((states, actions), np.uint32)
    counts[~terrain.ends[homes]] = sizes
    starts = target_of[terrain.starts]
    evenly = np.full(len(starts), 1 / len(starts))
    places = np.stack(np.divmod(homes, terrain.width), axis=1) - 1
    return Dynamics._make(
        [states, actions, gamma, offsets(counts), *outcomes, starts, evenly]
    ), places


def _either_way(chance: float) -> list[tuple[int, float]]:
    deviations = [(0, 1 - chance), (-1, chance / 2), (1, chance / 2)]
    return [(deviation, share) for deviation, share in deviations if share]


def _with_rewards(
    targets: np.ndarray, shares: np.ndarray, pays: np.ndarray, lotteries: list[Lottery]
) -> tuple[np.ndarray, ...]:
    """Outcomes for each pair, then targets, probabilities and rewards: one for each prize."""
    rewards, odds = np.array([prize for lottery in lotteries for prize in lottery]).T
    if len(rewards) == len(lotteries):  # nothing is random, which spares much memory
        return np.array(pays.shape[2]), targets.ravel(), shares, rewards[pays.ravel()]
    lengths = np.array([len(lottery) for lottery in lotteries], np.uint32)
    sizes = lengths[pays.ravel()]
    check_size(int(sizes.sum()), MAX_OUTCOMES, "transitions")
    prizes = ranges(offsets(lengths)[pays.ravel()], sizes)
    return (
        sizes.reshape(pays.shape).sum(axis=2),
        np.repeat(targets, sizes),
        np.repeat(shares, sizes) * odds[prizes],
        rewards[prizes],
    )
