import numpy as np
import pytest
import torch

import tdplay
from tdplay.core.workers import Workers
from tdplay.families.go.family import FAMILY
from tdplay.games.go.record import Record
from tdplay.search.policy_net import CompiledPolicyNet
from tdplay.selfplay.training.runs import trainer_for
from tdplay.td_lambda.policy.self_play import SelfPlay

SMALL = {"channels": 16, "blocks": 1, "parallel_games": 16, "batch": 128, "seed": 1, "threads": 1}


def trainer(game, **changes):
    game = tdplay.load_game(game)
    return trainer_for(game, FAMILY.presets["strong"].changed(SMALL | changes), Workers(1))


def test_3x3_is_learnt_from_zero(tmp_path):
    run = tdplay.train("go3", out=tmp_path / "run", games=2500, alpha=0.03, reuse=1, **SMALL)
    agent = tdplay.load_player("go3", f"{run.model}:simulations=30")
    best = agent.lines(Record(agent.game).positions())[0]
    assert best.move == 4
    assert best.lead + agent.game.komi > 6  # the centre takes all nine points


def test_a_policy_gradient_learns_to_beat_random_play(tmp_path):
    options = SMALL | {"policy_step": "gradient", "candidates": 17, "alpha": 0.01, "eval_every": 0}
    run = tdplay.train("go4:komi=0.5", out=tmp_path / "run", games=1200, **options)
    result = tdplay.match("go4:komi=0.5", f"{run.model}:simulations=1", "random", 100, seed=1)
    assert result.score > 0.75  # an untrained net scores 0.02


def test_a_restored_trainer_goes_on_as_if_never_stopped():
    first, second = trainer("go3"), trainer("go3")
    first.step(0, 99)
    second.restore(first.state())
    assert first.step(0.5, 99) == second.step(0.5, 99)
    assert first.model().digest() == second.model().digest()


def test_games_on_2x2_end_and_repeat_no_board():
    made, generator, ended = trainer("go2", epsilon=1), np.random.default_rng(0), 0
    self_play = SelfPlay(made.net, made.settings, made.games)
    for _ in range(40):
        ended += self_play.play(generator, turns=1)[1]
        for history, turns in zip(self_play.games.history, self_play.games.turns, strict=True):
            keys = [key for key in history[:turns] if key]
            assert len(set(keys)) == len(keys)
    assert ended >= 16


def test_outputs_are_turned_back_from_every_symmetry():
    net = trainer("go5").net
    moves, order = np.array([1, 7, 13]), net.symmetries[5]
    plain, turned = (Record.of_moves(net.game, m).positions()[-1:] for m in (moves, order[moves]))
    seen, direct = net.predict(plain, order[None]), net.predict(turned, net.symmetries[:1])
    assert np.allclose(seen.logits[0], direct.logits[0, order])
    assert np.allclose(seen.ownership[0], direct.ownership[0, order[:-1]])


@pytest.mark.parametrize(
    ("game", "channels", "blocks", "pooling", "threads"),
    [("go9", 64, 2, True, 1), ("go5", 20, 1, False, 3), ("go2", 1, 0, True, 2)],
)
def test_the_compiled_net_predicts_what_torch_does(game, channels, blocks, pooling, threads):
    made = trainer(game, channels=channels, blocks=blocks, pooling=pooling)
    made.step(0, 99)
    exact, random = made.net, np.random.default_rng(0)
    exact._halved = False
    compiled = CompiledPolicyNet(made.game, exact.module.to_network(), threads)
    positions = made.replay["position"][:100].numpy()
    orders = exact.random_orders(len(positions), random)
    for found, expected in zip(
        *(n.predict(positions, orders) for n in (compiled, exact)), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=0.005)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_learns_3x3_and_plays_it(tmp_path):
    options = SMALL | {"device": "cuda", "threads": 2, "parallel_games": 1024, "batch": 1024}
    run = tdplay.train("go3", out=tmp_path / "run", games=50_000, alpha=0.02, **options)
    assert tdplay.hint("go3", "start", player=f"{run.model}:device=cuda").plays[0].play == "B2"
