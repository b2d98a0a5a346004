import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import tdplay
from tdplay.core.compiler import kernel
from tdplay.core.models import Model, NetworkSpec
from tdplay.core.torch_networks import TorchNetwork
from tdplay.games import steps
from tdplay.games.backgammon.board import Board
from tdplay.search.evaluator import net_evaluator
from tdplay.search.greedy import choose, greedy_for
from tests.reference import dense_features

GAME = tdplay.load_game("backgammon")


@kernel
def evaluate(game, evaluator, positions, values):
    evaluator.evaluate(game, positions, values)


@kernel
def choose_for_every_roll(game, greedy, position):
    choose(game, greedy, position, 0, 21)


def values_of(network, positions):
    values = np.empty((len(positions), 6), np.float32)
    evaluate(GAME, net_evaluator(GAME, network), positions, values)
    return values


def random_net(hidden, activation="relu"):
    torch.manual_seed(len(hidden))
    net = TorchNetwork(NetworkSpec((GAME.spec.feature_count,), hidden, 6, activation))
    with torch.no_grad():
        for weight in net.parameters():
            weight.copy_((3 * weight).bfloat16())  # what the inner layers can hold
    return net


def random_game():
    """Every candidate of every turn."""
    generator, position, seen = np.random.default_rng(0), steps.start(GAME), []
    while steps.result(GAME, position) < 0:
        chance = generator.integers(len(steps.chances(GAME, position)))
        seen.append(steps.successors(GAME, position, chance)[0])
        position = generator.choice(seen[-1])
    return np.concatenate(seen)


@pytest.mark.parametrize(
    ("hidden", "activation"),
    [((40,), "sigmoid"), ((300,), "relu"), ((200, 130, 7), "relu"), ((16, 16), "sigmoid")],
)
def test_the_compiled_net_equals_torch(hidden, activation):
    net, positions = random_net(hidden, activation), random_game()
    logits = net(torch.tensor(dense_features(GAME, positions))).detach()
    for row, (own, other) in enumerate(map(Board.of, positions)):
        logits[row, :2] -= 1e4 * (other[0] > 0)
        logits[row, 4:] -= 1e4 * (own[0] > 0)
    expected = logits.softmax(1).numpy()
    for row, position in enumerate(positions):
        if (result := steps.result(GAME, position)) >= 0:
            expected[row] = np.eye(6)[result]
    assert values_of(net.to_network(), positions) == pytest.approx(expected, abs=2e-4)


def test_a_value_does_not_depend_on_its_neighbours():
    network, positions = random_net((128, 64)).to_network(), random_game()
    assert np.array_equal(
        values_of(network, positions), values_of(network, positions[::-1].copy())[::-1]
    )


@pytest.mark.parametrize(("keep", "margin"), [(0, 0.0), (3, 9.0), (4000, 0.01)])
def test_greedy_takes_the_best_of_what_the_pruner_passes(keep, margin):
    nets = {"main": random_net((64, 32)).to_network(), "pruner": random_net((32,)).to_network()}
    greedy = greedy_for(GAME, Model("backgammon", "wide", nets), keep, margin)
    for position in random_game()[:1500:300]:
        choose_for_every_roll(GAME, greedy, position)
        for chance in range(21):
            afters, moves = steps.successors(GAME, position, chance)
            rough, exact = (
                -values_of(nets[role], afters) @ GAME.worth for role in ("pruner", "main")
            )
            passed = [i for i in np.argsort(-rough)[:keep] if rough[i] >= rough.max() - margin]
            best = max(passed or range(len(moves)), key=lambda i: exact[i])
            assert greedy.best.moves[chance] == moves[best]
            assert greedy.best.values[chance] @ GAME.worth == pytest.approx(exact[best], abs=1e-6)


def test_the_compiled_net_is_right_on_a_generic_cpu():
    test = f"{__file__}::test_the_compiled_net_equals_torch"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=environment)
    assert done.returncode == 0
