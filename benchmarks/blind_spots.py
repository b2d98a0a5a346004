"""Hunt for kinds of position that a backgammon net misjudges: `python -m benchmarks.blind_spots`.

Positions come from games that begin at random starts. The net's 1-ply equity is held against its
own 3-ply, and against Open Sage's and gnubg-nn's 2-ply where those two agree with each other.
"""

import argparse

import numpy as np
import torch
from bgsage import BgBotAnalyzer

import tdplay
from benchmarks.labelled import GAME, equities
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.workers import Workers
from tdplay.engines.programs import GnubgNets
from tdplay.engines.sage_script import sage_board
from tdplay.games.backgammon.board import Board
from tdplay.games.backgammon.rules import BAR, OFF, is_race
from tdplay.selfplay.agent import load_agent
from tdplay.td_lambda.deep.actors import CpuActor, new_games
from tdplay.td_lambda.deep.turns import Mode

AGREEMENT = 0.08  # between the peers
TURNS = 30


def family_of(board: Board) -> str:
    def some_side(test) -> bool:
        return test(*board) or test(*board[::-1])

    def has_prime(side: tuple[int, ...], fronts: range) -> bool:
        return any(min(side[front : front + 5]) > 1 for front in fronts)

    families = {
        "race": lambda *_: is_race(board.position()),
        "outside prime": lambda own, _: has_prime(own, range(7, 20)),
        "hit with checkers off": lambda own, _: own[OFF] and any(own[13:]),
        "backgame": lambda own, _: sum(count > 1 for count in own[19:BAR]) > 1,
        "crashed board": lambda own, _: sum(own[1:3]) > 5 and any(own[19:]),
        "prime against prime": lambda *sides: all(has_prime(side, range(1, 7)) for side in sides),
    }
    return next((name for name, test in families.items() if some_side(test)), "other")


def sampled(model: str, count: int, seed: int) -> np.ndarray:
    """One position from each of `count` games, within its first turns."""
    networks, actor = tdplay.load_model(model).networks, CpuActor(GAME, Workers(1))
    actor.load({role: TorchNetwork.from_network(net) for role, net in networks.items()})
    mode = Mode(False, epsilon=0.05, unusual=1.0, restarts=0.0, skips=0.0, max_turns=TURNS)
    record = actor.play(new_games(GAME, count, seed, torch.device("cpu")), mode, TURNS)
    turns = np.random.default_rng(seed).integers(TURNS, size=count)
    return record.positions.numpy()[turns, np.arange(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--positions", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    positions = sampled(options.model, options.positions, options.seed)
    boards, own = (
        list(map(Board.of, positions)),
        equities(tdplay.load_model(options.model), positions),
    )
    agent = load_agent(GAME, f"{options.model}:ply=3")
    searched = np.array([agent.estimate(position).equity for position in positions])
    sage = BgBotAnalyzer(eval_level="2ply", cubeful=False, parallel_threads=1)
    # Open Sage values a position for the side that has just moved.
    sages = [-sage.post_move_analytics(sage_board(*b.flipped())).cubeless_equity for b in boards]
    peers = np.array([sages, GnubgNets(GAME, {"timeout": "3600"}).equities(positions, ply=2)])
    agreed = np.ptp(peers, axis=0) < AGREEMENT
    gaps, families = np.abs(own - peers.mean(0)), np.array(list(map(family_of, boards)))
    print(
        "Family: positions, mean gap to 3-ply; where the peers agree: positions, mean gap to them"
    )
    for family in sorted(set(families)):
        every, judged = families == family, agreed & (families == family)
        to_search = np.abs(own - searched)[every].mean()
        print(
            f"  {family}: {every.sum()}, {to_search:.3f}; {judged.sum()}, {gaps[judged].mean():.3f}"
        )
    print("The widest gaps: 1-ply, 3-ply, Open Sage, gnubg-nn")
    for row in np.argsort(-gaps * agreed)[:10]:
        values = " ".join(f"{value:+.3f}" for value in (own[row], searched[row], *peers[:, row]))
        print(f"  {boards[row].id()} {values} {families[row]}")


if __name__ == "__main__":
    main()
