"""Tree search with one random playout a simulation, against OpenSpiel's C++, on one thread.

    python -m benchmarks.go_playouts

Both search the same positions, in turn, and are timed in CPU seconds. Our playouts leave their own
eyes unfilled and end when no move is left; OpenSpiel's pick among all legal moves, passes included.
"""

import argparse
import statistics
import time

import numpy as np
import pyspiel

import tdplay
from tdplay.games import steps
from tdplay.games.go.record import Record
from tdplay.search.mcts import TreeSearch


def rate(simulations, search):
    began = time.process_time()
    search()
    return simulations / (time.process_time() - began)


def compare(game, moves, simulations, seed):
    peer = pyspiel.load_game("go", {"board_size": game.size, "komi": game.komi})
    record, state, generator = Record(game), peer.new_initial_state(), np.random.default_rng(seed)
    for _ in range(moves):
        move = int(generator.choice(steps.successors(game, record.last.position)[1][:-1]))
        record.play(move)
        state.apply_action(move)
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    bot = pyspiel.MCTSBot(peer, evaluator, 2.0, simulations, 10_000, False, seed, False)
    search = TreeSearch(game)

    def ours():
        search.look_at(record.positions())
        search.run(simulations)
        search.lines()

    return rate(simulations, ours), rate(simulations, lambda: bot.step(state))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="go9")
    parser.add_argument("--moves", type=int, nargs="+", default=[0, 30], help="Played beforehand.")
    parser.add_argument("--simulations", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    game = tdplay.load_game(options.game)
    compare(game, 0, 10, 0)  # compiles
    for moves in options.moves:
        pairs = [compare(game, moves, options.simulations, seed) for seed in range(options.repeats)]
        ours, theirs = (statistics.median(rates) for rates in zip(*pairs, strict=True))
        ratios = sorted(a / b for a, b in pairs)
        print(
            f"after {moves} moves: tdplay {ours:,.0f}/s, OpenSpiel {theirs:,.0f}/s, "
            f"{statistics.median(ratios):.1f} times ({ratios[0]:.1f} to {ratios[-1]:.1f})"
        )


if __name__ == "__main__":
    main()
