import runpy
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest
import torch

import tdplay
from tdplay import GameSpec
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.randomness import new_stream, uniform
from tdplay.games import steps
from tdplay.games.backgammon.board import Board
from tdplay.selfplay.family import family_of
from tdplay.td_lambda import nets, rule
from tdplay.td_lambda.control.learner import learnt_solution
from tdplay.td_lambda.exact.solve import Assessor
from tdplay.td_lambda.rule import Rates
from tdplay.td_lambda.settings import OnlineSettings
from tests.reference import dense_features

GAME = tdplay.load_game("backgammon", "tesauro")


class ExtraTurnNim(NamedTuple):
    """Take one or two stones; taking two earns another turn. Whoever takes the last one loses."""

    players = 2
    worth = (1.0, -1.0)
    spec = GameSpec("extra-turn-nim", width=2, max_successors=2, feature_count=8)

    def start(self, position):
        position[0], position[1] = 7, 0

    def successors(self, position, chance, out, moves):
        for i in range(2):
            out[i, 0], out[i, 1], moves[i] = position[0] - i - 1, i, i
        return min(position[0], 2)

    def keeps_turn(self, after):
        return after[1] == 1

    def result(self, position):
        return -1 if position[0] else position[1]

    def features(self, position, indices, values):
        indices[0], values[0] = position[0], 1.0
        return 1


def one_game(game, rates, online, hidden=(40,)):
    """A net before and after one game, and that game's positions."""
    before = nets.untrained(game, hidden, seed=1)
    net = nets.value_net(before)
    episode = rule.new_episode(game, net)
    episode.stream[:] = new_stream(3)
    if online:
        turns, _ = rule.learn_online(
            game, net, episode, rates, 1, nets.traces_for(net, len(game.worth))
        )
    else:
        turns, _ = rule.learn_at_game_end(game, net, episode, rates, 1)
    after = nets.to_network(before.spec, net.weights)
    return before, after, episode.positions[: turns + 1]


def flat(network):
    return np.concatenate([weight.ravel() for weight in network.weights.values()])


def output_and_value(net, position):
    logits = net(torch.tensor(dense_features(GAME, position[None])))[0]
    if (result := steps.result(GAME, position)) >= 0:
        return logits, torch.eye(6)[result]
    own, other = Board.of(position)
    barred = torch.tensor([other[0] > 0] * 2 + [False] * 2 + [own[0] > 0] * 2)
    return logits, logits.detach().masked_fill(barred, -1e4).softmax(0)


@pytest.mark.parametrize("lambda_", [0.0, 0.7])
def test_trace_updates_equal_torch_autograd(lambda_):
    alpha = 0.05
    before, learnt, positions = one_game(GAME, Rates(alpha, lambda_, 0.0), online=True)
    net = TorchNetwork.from_network(before)
    weights = list(net.parameters())
    traces = [torch.zeros(6, *weight.shape) for weight in weights]
    for position, after in pairwise(positions):
        logits, value = output_and_value(net, position)
        error = output_and_value(net, after)[1].flip(0) - value
        gradients = torch.autograd.grad(logits, weights, torch.eye(6), is_grads_batched=True)
        # Each turn is seen from the other side, whose outcomes are in reverse order.
        traces = [lambda_ * z.flip(0) + g for z, g in zip(traces, gradients, strict=True)]
        with torch.no_grad():
            for weight, trace in zip(weights, traces, strict=True):
                weight += alpha * torch.tensordot(error, trace, 1)
    assert np.abs(flat(learnt) - flat(before)).max() > 0.01
    assert flat(learnt) == pytest.approx(flat(net.to_network()), abs=2e-5)


@pytest.mark.filterwarnings("ignore:overflow")
def test_the_numpy_example_equals_the_kernel(repository):
    before, learnt, _ = one_game(GAME, Rates(0.05, 0.7, 0.0), online=True)
    example = runpy.run_path(repository / "examples" / "td_lambda.py")
    weights, dice = [w.astype(float) for w in before.weights.values()], new_stream(3)
    example["learn_from_one_game"](weights, 0.05, 0.7, lambda: uniform(dice))
    assert np.concatenate([w.ravel() for w in weights]) == pytest.approx(flat(learnt), abs=2e-5)


@pytest.mark.parametrize("game", ["backgammon", "go5", "grid:cliff", ExtraTurnNim()], ids=str)
def test_every_game_reaches_the_textbook_rule_as_td(game):
    presets = family_of(rules := tdplay.load_game(game)).all_presets(rules)
    for name in (name for name in presets if name == "td" or name.startswith("td-gammon")):
        assert isinstance(presets[name], OnlineSettings)
        assert presets[name].updates == "online" and presets[name].lambda_ > 0
    assert "td" in presets


@pytest.mark.parametrize("world", ["grid:cliff", "grid:windy"])
def test_on_a_world_td_finds_the_optimal_policy(tmp_path, world):
    model = tdplay.load_model(tdplay.train(world, "td", out=tmp_path, seed=1, threads=1).model)
    learnt = learnt_solution(world, model)
    assert Assessor(learnt.world).assess(learnt).optimal


@pytest.mark.parametrize(
    ("game", "preset", "missing"),
    [("backgammon", "q-learning", "dynamics"), ("go5", "q-learning", "dynamics")],
)
def test_a_refusal_names_the_missing_operation(game, preset, missing):
    with pytest.raises(tdplay.InputError, match=f"needs {missing}.*which {game} lacks"):
        tdplay.train(game, preset)


@pytest.mark.parametrize("hidden", [(40,), ()])
def test_forward_view_equals_backward_view(hidden):
    (before, backward, game), (_, forward, same_game) = (
        one_game(ExtraTurnNim(), Rates(2e-4, 0.8, 0.0), online, hidden) for online in (True, False)
    )
    assert np.array_equal(game, same_game) and len(game) > 4
    change = np.linalg.norm(flat(forward) - flat(before))
    assert np.linalg.norm(flat(backward) - flat(forward)) < 0.02 * change


def test_the_plug_in_learns_never_to_lose(repository, tmp_path):
    game = tdplay.load_game(repository / "examples" / "tic_tac_toe.py")
    trained = tdplay.train(game, out=tmp_path, games=150_000, seed=1, threads=1)
    net = TorchNetwork.from_network(tdplay.load_model(trained.model).networks["main"])

    def equity(position):
        if (result := steps.result(game, position)) >= 0:
            return game.worth[result]
        logits = net(torch.tensor(dense_features(game, position[None])))[0]
        return float(logits.detach().softmax(0) @ torch.tensor(game.worth))

    def worst_result(position, our_turn):
        """Against every possible opponent, and so against a random one."""
        if steps.result(game, position) >= 0:
            return equity(position) * (1 if our_turn else -1)
        afters = steps.successors(game, position)[0]
        replies = [min(afters, key=equity)] if our_turn else afters
        return min(worst_result(after, not our_turn) for after in replies)

    assert [worst_result(steps.start(game), first) for first in (True, False)] == [0, 0]


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "td", "updates": "game-end", "games": 20_000},
        {"preset": "td", "updates": "online", "games": 20_000},
        {"preset": "strong", "games": 20_000, "batch": 256, "alpha": 0.05},
    ],
)
def test_extra_turns_get_the_right_signs(tmp_path, settings):
    exact = {0: None, 1: -1}
    for stones in range(2, 8):
        exact[stones] = max(-exact[stones - 1], exact[stones - 2] or -1)
    game = ExtraTurnNim()
    trained = tdplay.train(
        game, out=tmp_path, hidden=16, epsilon=0.3, seed=1, threads=1, **settings
    )
    net = TorchNetwork.from_network(tdplay.load_model(trained.model).networks["main"])
    learnt = net(torch.eye(8)).detach().softmax(1) @ torch.tensor(game.worth)
    assert learnt[1:].tolist() == pytest.approx([exact[n] for n in range(1, 8)], abs=0.2)
