import numpy as np
import pytest
import torch

import tdplay
from tdplay.core.models import NetworkSpec
from tdplay.core.muon import orthogonalised
from tdplay.core.torch_networks import TorchNetwork
from tdplay.core.workers import Workers
from tdplay.games import steps
from tdplay.td_lambda.batched.actors import CpuActor, new_tables
from tdplay.td_lambda.batched.deep import targets
from tdplay.td_lambda.batched.turns import Mode
from tests.reference import dense_features

GAME = tdplay.load_game("backgammon")
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def net():
    torch.manual_seed(0)
    return TorchNetwork(NetworkSpec((208,), (32,), 6))


def played(net, averaged, turns, games=2, threads=1):
    with Workers(threads) as workers:
        mode, tables = Mode(averaged, 0.0, 0.0, 4000), new_tables(GAME, games, 5, CPU)
        return CpuActor(GAME, workers).play({"main": net}, tables, mode, turns)


def test_at_lambda_one_a_sampled_target_is_the_games_result():
    indifferent = TorchNetwork(NetworkSpec((208,), (32,), 6))  # it runs, so its games are short
    torch.nn.init.zeros_(indifferent.dense[-1].weight)
    record = played(indifferent, averaged=False, turns=500)
    end = int(record.ended[:, 0].nonzero()[0])
    returns = targets(record, 1.0)[: end + 1, 0]
    assert returns[end, :3].max() == 1  # the last to move won
    for turn in range(end + 1):
        expected = returns[end].flip(0) if (end - turn) % 2 else returns[end]
        assert returns[turn] == pytest.approx(expected, abs=1e-5)


def test_an_averaged_target_is_the_mean_of_each_rolls_best_play(net):
    record = played(net, averaged=True, turns=4)
    for position, target in zip(record.positions[:, 0], targets(record, 0.0)[:, 0], strict=True):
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
    sampled, averaged = (targets(record, 1.0)[0] @ torch.tensor(GAME.worth) for record in records)
    luck = sampled - averaged
    assert 0 < luck.mean().abs() < 3 * luck.std() / 20


def test_the_number_of_workers_changes_nothing(net):
    one, three = (played(net, averaged=False, turns=20, games=5, threads=n) for n in (1, 3))
    assert all(map(torch.equal, one, three))


def test_muon_keeps_the_singular_vectors_and_levels_the_values():
    matrix = torch.randn(40, 24, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 25)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    middle = left.T @ orthogonalised(matrix).float() @ right.T
    assert np.allclose(middle, np.diag(middle.diag().clamp(0.6, 1.25)), atol=0.05)
