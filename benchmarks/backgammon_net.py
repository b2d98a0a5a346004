"""A backgammon net at 1-ply: `python -m benchmarks.backgammon_net FIGURE... [--model PATH]`.

`python -m benchmarks.backgammon_net self-play parity --device cuda` gives the GPU's figures.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import tdplay
from benchmarks.labelled import GAME, decision_losses, equity_errors, labelled
from benchmarks.measuring import race, with_interval
from tdplay.core.jit.compiler import kernel
from tdplay.core.nets.models import SHIPPED_MODELS, Network
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.workers import Workers
from tdplay.engines.boards import gnu_boards
from tdplay.engines.process import EngineProcess
from tdplay.engines.programs import gnubg_nn_python
from tdplay.games import steps
from tdplay.games.backgammon.board import Board
from tdplay.games.backgammon.rules import ROLLS
from tdplay.games.protocol import Game
from tdplay.search.greedy import Greedy, choose_for_each_chance
from tdplay.search.torch_values import values_of
from tdplay.selfplay.agent import load_agent
from tdplay.td_lambda.deep.actors import CpuActor

GPU_SETTINGS = {"device": "cuda", "alpha": 0.004}
PEER_DECISIONS = """
import json, sys, gnubg_nn
asked = json.loads(input())
print(flush=True)
for _ in sys.stdin:
    print(len([gnubg_nn.best_move(*question) for question in asked]), flush=True)
"""


@kernel
def choose_all(
    game: Game, greedy: Greedy, positions: np.ndarray, chances: np.ndarray, afters: np.ndarray
) -> int:
    for row in range(len(positions)):
        choose_for_each_chance(greedy, positions[row], chances[row], chances[row] + 1)
        for word in range(afters.shape[1]):
            afters[row, word] = greedy.best.positions[chances[row], word]
    return len(positions)


def greedy_of(model: str) -> Greedy:
    return load_agent(GAME, f"{model}:bearoff=false").greedy


def fresh_decisions(greedy: Greedy, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and rolls from new self-play games."""
    generator = np.random.default_rng()
    positions, chances = np.empty((count + 1, 4), np.int64), np.empty(count, np.int64)
    positions[0] = steps.start(GAME)
    for row in range(count):
        odds = steps.chances(GAME, positions[row])
        chances[row] = generator.choice(len(odds), p=odds)
        choose_all(GAME, greedy, positions[row : row + 1], chances[row:], positions[row + 1 :])
        if steps.result(GAME, positions[row + 1]) >= 0:
            positions[row + 1] = steps.start(GAME)
    return positions[:-1], chances


def decisions(options: argparse.Namespace) -> None:
    """Decisions a second on one thread, by CPU time, beside gnubg-nn's `best_move`."""
    greedy = greedy_of(options.model)
    positions, chances = fresh_decisions(greedy, 20_000)
    afters, pairs = np.empty_like(positions), list(zip(positions, chances.tolist(), strict=True))
    asked = [(gnu_boards(position), *ROLLS[chance]) for position, chance in pairs]
    agent = load_agent(GAME, f"{options.model}:ply=1")
    for pair in pairs:  # loads its kernels and the bear-off table
        agent.best(*pair)
    peer = EngineProcess([gnubg_nn_python(), "-c", PEER_DECISIONS], "gnubg-nn")
    peer.send(json.dumps(asked))
    peer.read_line()

    def peers_turn() -> int:
        peer.send("")
        return int(peer.read_line())

    contenders = {
        "tdplay, as in a match": lambda: choose_all(GAME, greedy, positions, chances, afters),
        "tdplay, a Python call each": lambda: len([agent.best(*pair) for pair in pairs]),
        "gnubg-nn": peers_turn,
    }
    race(contenders, "decisions", 4, 0.3, lambda: time.process_time() + peer.cpu_seconds())


def loss(options: argparse.Namespace) -> None:
    """Thousandths of a point given up per model-labelled decision, with each saving in turn."""
    rows = labelled("decisions")
    model = tdplay.load_model(options.model)
    net, actor = TorchNetwork.from_network(model.networks["main"]), CpuActor(GAME, Workers(1))

    def in_float32(row: dict) -> str:
        boards = list(map(Board.from_id, row["loss"]))
        positions = torch.tensor(np.array([board.position() for board in boards]))
        inputs, possible, _ = actor.encode(positions)
        values = values_of(net(inputs), possible)
        over = torch.tensor([board.is_finished() for board in boards])
        return list(row["loss"])[(values @ torch.tensor(GAME.worth) - 9 * over).argmin()]

    positions = np.array([Board.from_id(row["position"]).position() for row in rows])
    chances = np.array([ROLLS.index(tuple(sorted(map(int, row["dice"]))[::-1])) for row in rows])
    chosen = {"float32, every play": list(map(in_float32, rows))}
    choose_all(
        GAME, greedy_of(options.model), positions, chances, afters := np.empty_like(positions)
    )
    chosen["16-bit and pruned"] = [Board.of(after).id() for after in afters]
    losses = {
        name: [row["loss"][play] for row, play in zip(rows, plays, strict=True)]
        for name, plays in chosen.items()
    }
    for name, lost in (losses | {"16-bit, every play": decision_losses(model)}).items():
        print(f"  {name}: {with_interval(1000 * np.array(lost), 2)}")


def equities(options: argparse.Namespace) -> None:
    """The mean error of the net's cubeless equity, on model-labelled positions."""
    for kind, errors in equity_errors(tdplay.load_model(options.model)).items():
        print(f"  {kind}: {with_interval(errors, 4)}")


def against(model: Path, opponent: str, games: int) -> None:
    result = tdplay.match(
        "backgammon",
        f"{model}:ply=1,bearoff=false",
        opponent,
        games,
        cubeless=True,
        luck=True,
        seed=1,
    )
    print(f"  against {opponent}: {result.score:+.4f} ± {result.margin:.4f} ({games:,} games)")


def strength(options: argparse.Namespace) -> None:
    """Cubeless points a game, luck-adjusted, with every player at 1-ply and ours the net alone."""
    for opponent in ("gnubg-nn", "sage:ply=1"):
        against(options.model, opponent, options.games)


def cube(options: argparse.Namespace) -> None:
    """Money games at 1-ply: the learnt cube against Janowski's formula with the same net."""
    model = tdplay.load_model(options.model)
    main, outcomes = model.networks["main"], len(GAME.worth)
    spec = replace(main.spec, outputs=outcomes)
    weights = {name: main.weights[name][: shape[0]] for name, shape in spec.shapes().items()}
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "plain.safetensors")
        replace(model, networks=model.networks | {"main": Network(spec, weights)}).save(plain)
        players = f"{options.model}:ply=1", f"{plain}:ply=1"
        result = tdplay.match("backgammon", *players, options.games, luck=True, seed=1)
    print(f"  {result.score:+.4f} ± {result.margin:.4f} ({options.games:,} games)")


def train(options: argparse.Namespace, folder: str, **changes: object) -> Path:
    on_device = GPU_SETTINGS if options.device == "cuda" else {}
    trained = tdplay.train(
        "backgammon", "strong" if on_device else "quick", out=folder, **on_device, **changes
    )
    cpu_seconds, speed = (
        tdplay.load_model(folder).training["cpu_seconds"],
        trained.games / trained.seconds,
    )
    print(f"  {speed:,.0f} games/s for {trained.seconds:.0f} s, and {cpu_seconds:.0f} s of CPU")
    return trained.model


def self_play(options: argparse.Namespace) -> None:
    """Sampled self-play and learning, with 540,000 parameters."""
    with tempfile.TemporaryDirectory() as folder:
        train(options, folder, hidden=(512, 512, 256, 128), average_from=1, minutes=0.5)


def parity(options: argparse.Namespace) -> None:
    """A short run from random weights, and then its result against gnubg-nn."""
    minutes = options.minutes or (0.5 if options.device == "cuda" else 5)
    with tempfile.TemporaryDirectory() as folder:
        against(train(options, folder, minutes=minutes), "gnubg-nn", options.games)


def main() -> None:
    figures = {
        f.__name__.replace("_", "-"): f
        for f in (decisions, loss, equities, strength, cube, self_play, parity)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="+", choices=figures)
    parser.add_argument("--model", type=Path, default=SHIPPED_MODELS / "backgammon.safetensors")
    parser.add_argument("--games", type=int, default=8000)
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    for name in options.figures:
        print(figures[name].__doc__, flush=True)
        figures[name](options)


if __name__ == "__main__":
    main()
