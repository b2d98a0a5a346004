"""Solving slippery grids, against QuantEcon's DiscreteDP at the same tolerance.

    python -m benchmarks.world_solve --side 300
    python -m benchmarks.world_solve --side 1000 --repeats 1 --peer vi

Each side is timed in CPU seconds, from its own arrays in memory to values and a policy.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse

import tdplay

GAMMA, TOLERANCE = 0.999, 1e-4


def slippery_map(side, walls=0.0, holes=0.0, slip=0.2):
    """The text of a square map with the start and the goal in opposite corners."""
    generator = np.random.default_rng(0)
    cells = generator.choice(list(".#H"), (side, side), p=[1 - walls - holes, walls, holes])
    cells[:3, :3] = cells[-3:, -3:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    hole = "H = { end = true, reward = -1000 }"
    return "\n".join([f"gamma = {GAMMA}", f"slip = {slip}", hole, *map("".join, cells)])


def load_map(text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "map.txt").write_text(text)
        return tdplay.load_game(f"grid:{path}")


def peer_problem(world):
    """The same world for QuantEcon, where an end is a state that loops and pays nothing."""
    from quantecon.markov import DiscreteDP

    dynamics = world.dynamics
    states, pairs = dynamics.states, np.arange(dynamics.states * dynamics.actions)
    rows = (dynamics.probabilities.copy(), dynamics.targets % states, dynamics.first.copy())
    idle = pairs[~dynamics.offered().ravel()]
    loops = (np.ones(len(idle)), (idle, idle // dynamics.actions))
    moves = sparse.csr_matrix(rows, (len(pairs), states))
    moves.sum_duplicates()
    moves += sparse.csr_matrix(loops, moves.shape)
    rewards = np.nan_to_num(dynamics.action_values(np.zeros(states)).ravel(), neginf=0)
    return DiscreteDP(rewards, moves, dynamics.gamma, *np.divmod(pairs, dynamics.actions))


def peer_values(problem, method):
    name, _, k = method.partition(":")
    return problem.solve(name, epsilon=TOLERANCE, max_iter=10**6, k=int(k or 20)).v


def timed(work, repeats):
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        result = work()
        seconds.append(time.process_time() - began)
    middle = statistics.median(seconds)
    return result, middle, f"{middle:.4f} s ({min(seconds):.4f} to {max(seconds):.4f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=300)
    parser.add_argument("--walls", type=float, default=0.0, help="the share of cells")
    parser.add_argument("--holes", type=float, default=0.0, help="the share of cells")
    parser.add_argument("--slip", type=float, default=0.2)
    parser.add_argument("--repeats", type=int, default=3, help="for the peer")
    parser.add_argument("--peer", nargs="*", default=["vi", "mpi:20"], help="or pi")
    options = parser.parse_args()

    small = load_map(slippery_map(5))
    tdplay.solve(small)  # both sides compile off the clock
    for method in options.peer:
        peer_values(peer_problem(small), method)
    world = load_map(slippery_map(options.side, options.walls, options.holes, options.slip))
    ours, our_seconds, shown = timed(lambda: tdplay.solve(world, tolerance=TOLERANCE), 5)
    print(f"tdplay, {world.dynamics.states:,} states: {shown}, start value {ours.start_value:.4f}")
    problem = peer_problem(world) if options.peer else None
    for method in options.peer:
        values, seconds, shown = timed(lambda m=method: peer_values(problem, m), options.repeats)
        gap = abs(values - ours.values).max()
        assert gap <= TOLERANCE, gap
        print(
            f"QuantEcon {method}: {shown}, {seconds / our_seconds:.1f} times as long; gap {gap:.1e}"
        )


if __name__ == "__main__":
    main()
