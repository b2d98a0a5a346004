import functools

import numpy as np
import pytest
import torch

import tdplay
from tdplay.core.nets.models import Model, NetworkSpec
from tdplay.core.nets.optimisers import Soap, orthogonalised
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.workers import Workers
from tdplay.games import steps
from tdplay.games.backgammon import money
from tdplay.games.backgammon.board import Board
from tdplay.games.backgammon.ids import Owner
from tdplay.games.backgammon.rules import is_race
from tdplay.games.backgammon.situation import Situation
from tdplay.games.batches import Encoded
from tdplay.search.torch_values import values_of
from tdplay.td_lambda.deep.actors import CpuActor, new_games
from tdplay.td_lambda.deep.losses import Losses
from tdplay.td_lambda.deep.trainer import lambda_rule, targets
from tdplay.td_lambda.deep.turns import Mode
from tests.reference import dense_features, model_player

GAME = tdplay.load_game("backgammon")
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def net():
    torch.manual_seed(0)
    return TorchNetwork(NetworkSpec((208,), (32,), 6))


@pytest.fixture(scope="module")
def player():
    """A net that plays well enough for its games to end."""
    return TorchNetwork.from_network(tdplay.load_model("default").networks["pruner"])


def played(net, averaged, turns, games=2, threads=1, restarts=0.0, skips=0.0):
    with Workers(threads) as workers:
        actor = CpuActor(GAME, workers)
        actor.load({"main": net})
        tables = new_games(GAME, games, 5, CPU)
        return actor.play(tables, Mode(averaged, 0.0, 0.0, restarts, skips, 4000), turns)


def test_at_lambda_one_a_sampled_target_is_the_games_result():
    indifferent = TorchNetwork(NetworkSpec((208,), (32,), 6))  # it runs, so its games are short
    torch.nn.init.zeros_(indifferent.dense[-1].weight)
    record = played(indifferent, averaged=False, turns=500)
    end = int(record.ended[:, 0].nonzero()[0])
    returns = targets(record, lambda_rule(1.0))[: end + 1, 0]
    assert returns[end, :3].max() == 1  # the last to move won
    for turn in range(end + 1):
        expected = returns[end].flip(0) if (end - turn) % 2 else returns[end]
        assert returns[turn] == pytest.approx(expected, abs=1e-5)


def test_an_averaged_target_is_the_mean_of_each_rolls_best_play(net):
    record = played(net, averaged=True, turns=4)
    for position, target in zip(
        record.positions[:, 0], targets(record, lambda_rule(0.0))[:, 0], strict=True
    ):
        expected = torch.zeros(6)
        for chance, odds in enumerate(steps.chances(GAME, position.numpy())):
            afters = steps.successors(GAME, position.numpy(), chance)[0]
            values = net(torch.tensor(dense_features(GAME, afters))).detach().softmax(1).flip(1)
            expected += odds * values[(values @ torch.tensor(GAME.worth)).argmax()]
        assert target == pytest.approx(expected, abs=1e-3)


def test_taking_out_the_luck_keeps_the_mean(net):
    """The same dice give the same games, and the two returns differ by luck, whose mean is 0."""
    records = [played(net, averaged, turns=6, games=400) for averaged in (False, True)]
    assert torch.equal(records[0].positions, records[1].positions)
    sampled, averaged = (
        targets(record, lambda_rule(1.0))[0] @ torch.tensor(GAME.worth) for record in records
    )
    luck = sampled - averaged
    assert 0 < luck.mean().abs() < 3 * luck.std() / 20


def test_the_number_of_workers_changes_nothing(net):
    one, three = (played(net, averaged=False, turns=20, games=5, threads=n) for n in (1, 3))
    assert all(map(torch.equal, one, three))


def test_a_game_restarts_where_the_look_ahead_disagreed_most(player):
    record = played(player, averaged=True, turns=400, games=1, restarts=1.0)
    end = int(record.ended[:, 0].nonzero()[0])
    positions, worth = record.positions[1 : end + 1, 0], torch.tensor(GAME.worth)
    inputs, possible, _ = CpuActor(GAME, None).encode(positions)
    own = values_of(player(inputs), possible).detach() @ worth
    surprises = (targets(record, lambda_rule(0.0))[1 : end + 1, 0] @ worth - own).abs()
    assert torch.equal(record.positions[end + 1, 0], positions[surprises.argmax()])


def test_a_skipped_race_is_never_played_and_its_start_still_counts(player):
    whole, cut = (played(player, False, turns=400, games=1, skips=skips) for skips in (0.0, 1.0))
    races = [[is_race(position.numpy()) for position in r.positions[:, 0]] for r in (whole, cut)]
    last = races[0].index(True) - 1
    assert not any(races[1]) and cut.ended[last, 0]
    assert torch.equal(targets(cut, lambda_rule(1.0))[last], targets(whole, lambda_rule(0.0))[last])


def test_a_premiums_target_is_what_search_backs_up(player):
    """The learner's money cube and that of search are written apart, and must agree."""
    torch.manual_seed(1)
    net = TorchNetwork(NetworkSpec((208,), player.spec.hidden, 10))
    for weight, known in zip(net.parameters(), player.parameters(), strict=True):
        weight.data[: len(known)] = known  # the premiums stay random
    record = played(net, averaged=True, turns=160, games=1)
    model = Model("backgammon", "wide", {"main": net.to_network()})
    agent = model_player(GAME, model, {"ply": 2, "filters": False, "bearoff": False})
    cubeless = targets(record, lambda_rule(0.0))[:, 0] @ torch.tensor(GAME.worth)
    cubes = {
        money.OWNED: {"cube": 2, "owner": Owner.OWN},
        money.AGAINST: {"cube": 4, "owner": Owner.OTHER},
        money.CENTRED: {},
        money.JACOBY: {"jacoby": True},
    }
    ends = record.ended[:, 0].nonzero()[:1, 0].tolist()
    for turn in [*range(1, ends[0], 9), ends[0] - 1, ends[0]]:
        board = Board.of(record.positions[turn, 0].numpy())
        for state, cube in cubes.items():
            target = float(cubeless[turn] + record.premiums[turn, 0, state])
            assert agent.cube(Situation(board, **cube)).no_double == pytest.approx(target, abs=1e-4)


@pytest.mark.parametrize(("rolls", "taken"), [(3, 1.151), (4, 0.917)])
def test_the_cubes_targets_lead_to_the_exact_equities(rolls, taken):
    """With all checkers on the ace points, the equity of a double and take is well known."""

    @functools.cache
    def value_of(position):
        value = np.zeros(10)
        if (result := steps.result(GAME, np.array(position))) >= 0:
            value[result] = 1
            return value
        for chance, odds in enumerate(steps.chances(GAME, np.array(position))):
            (after,) = steps.successors(GAME, np.array(position), chance)[0]
            ahead = value_of(tuple(after))
            equities = [GAME.variant_equity(after, ahead, state) for state in range(4)]
            value += odds * np.array([*ahead[5::-1], *equities])
        value[6:] -= value[:6] @ GAME.worth
        return value

    side = (15 - 2 * rolls, 2 * rolls, *[0] * 24)
    value = value_of(tuple(Board(side, side).position()))
    assert 2 * (value[:6] @ GAME.worth + value[6 + money.AGAINST]) == pytest.approx(taken, abs=1e-3)


def test_a_lone_players_robust_loss_has_the_gradient_of_torchs_huber_loss():
    outputs, wanted = torch.linspace(-2, 2, 9)[:, None].requires_grad_(), torch.zeros(9, 1)
    loss = Losses(tdplay.load_game("grid:cliff"), 0, CPU).value(outputs, None, wanted, 0.7)
    huber = 2 * torch.nn.functional.huber_loss(outputs, wanted, delta=0.7)
    assert torch.allclose(*(torch.autograd.grad(each, outputs)[0] for each in (loss, huber)))
    assert loss == torch.nn.functional.mse_loss(outputs, wanted)


def test_a_position_pulls_no_harder_once_its_error_is_past_the_huber_limit():
    outputs = torch.zeros(3, 6, requires_grad=True)
    errors = torch.tensor([0.01, 0.02, 0.5])
    wanted = 1 / 6 + errors[:, None] * torch.tensor(GAME.worth) / np.square(GAME.worth).sum()
    encoded = Encoded(None, torch.ones(3, 6, dtype=torch.bool), None)
    Losses(GAME, 2, CPU).value(outputs, encoded, wanted, 0.02).backward()
    pulls = outputs.grad.norm(dim=1)
    assert (pulls / pulls[1]).tolist() == pytest.approx([0.5, 1, 1], abs=1e-3)


def test_soap_fits_correlated_inputs_sooner_than_adam():
    generator = torch.Generator().manual_seed(0)
    turn = torch.linalg.qr(torch.randn(24, 24, generator=generator)).Q
    inputs = torch.randn(256, 24, generator=generator) * torch.logspace(0, -1.5, 24) @ turn
    truth = torch.randn(8, 24, generator=generator)

    def distance(make):
        weight, rate = torch.zeros(8, 24, requires_grad=True), torch.tensor(0.0)
        optimiser = make([weight], rate)
        for step in range(300):
            rate.fill_(0.1 * (1 - step / 300))
            (inputs @ (weight - truth).T).square().mean().backward()
            optimiser.step()
            optimiser.zero_grad()
            if step % 5 == 0 and isinstance(optimiser, Soap):
                optimiser.refresh()
        return (weight - truth).norm() / truth.norm()

    assert distance(functools.partial(Soap, decay=0)) < 0.5 * distance(torch.optim.Adam)


def test_muon_keeps_the_singular_vectors_and_levels_the_values():
    matrix = torch.randn(40, 24, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 25)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    middle = left.T @ orthogonalised(matrix).float() @ right.T
    assert np.allclose(middle, np.diag(middle.diag().clamp(0.6, 1.25)), atol=0.05)
