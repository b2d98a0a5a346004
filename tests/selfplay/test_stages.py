"""Runs that start from a model, and repeating a model's stages."""

import dataclasses
import shutil

import numpy as np
import pytest
import torch

import tdplay
from tdplay.core.nets.models import NetworkSpec, shipped_path
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.games import steps
from tdplay.selfplay.agent import load_agent
from tdplay.td_lambda import initial
from tdplay.td_lambda.control.learner import learnt_solution
from tdplay.td_lambda.policy import trainer

STILL = {"alpha": 1e-12, "games": 1, "threads": 1, "seed": 1}  # the run itself learns nothing
DEEP = {"hidden": (32, 16), "pruner": 16, "batch": 64}
GO = {"parallel_games": 4, "batch": 16}


def equities(model):
    game, generator = tdplay.load_game("backgammon"), np.random.default_rng(0)
    agent, position, found = load_agent(game, f"{model}:ply=1"), steps.start(game), []
    player = load_agent(game, "default:ply=1")
    while len(found) < 300:
        found.append(agent.estimate(position).equity)
        position = player.best(position, generator.integers(15)).after
        position = position if steps.result(game, position) < 0 else steps.start(game)
    return np.array(found)


@pytest.mark.parametrize(
    ("game", "preset", "shape"),
    [
        ("backgammon", "strong", DEEP),
        ("backgammon", "td-gammon-0.0", {}),
        ("go5", "strong", {"channels": 4, "blocks": 1, **GO}),
        ("grid:cliff", "q-learning", {}),
        ("grid:cliff", "dqn", {}),
    ],
)
def test_a_model_of_the_same_shape_is_taken_over(tmp_path, game, preset, shape):
    first = tdplay.train(game, preset, out=tmp_path / "first", games=20, threads=1, seed=2, **shape)
    second = tdplay.train(
        game, preset, out=tmp_path / "second", initial=first.folder, **STILL | shape
    )
    before, after = (tdplay.load_model(run.model).tensors() for run in (first, second))
    for name, weight in before.items():
        assert after[name] == pytest.approx(weight, abs=2e-5)  # the evaluator's grid is 2 ** -15
    shutil.rmtree(first.folder)
    assert tdplay.resume(second.folder, games=2).games == 2


@pytest.mark.parametrize(("preset", "shape"), [("strong", DEEP), ("td-gammon-0.0", {})])
def test_a_value_net_of_another_shape_is_distilled(tmp_path, monkeypatch, preset, shape):
    monkeypatch.setattr(initial, "FEWEST_UPDATES", 500)
    monkeypatch.setattr(initial, "GAMES", 256)
    monkeypatch.setattr(initial, "MOST_POSITIONS", 0)
    trained = tdplay.train("backgammon", preset, out=tmp_path, initial="default", **STILL | shape)
    assert np.corrcoef(equities(trained.model), equities("default"))[0, 1] > 0.95


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "squared"])
def test_a_widened_net_has_the_same_outputs_and_no_two_units_alike(activation):
    torch.manual_seed(1)
    narrow = TorchNetwork(NetworkSpec((9,), (8, 6, 5), 3, activation))
    spec = dataclasses.replace(narrow.spec, hidden=(19, 6, 7))
    wide = TorchNetwork.from_network(initial.widened(narrow.to_network(), spec, seed=1))
    inputs = torch.randn(50, 9)
    torch.testing.assert_close(wide(inputs), narrow(inputs))
    assert len(wide.dense[1].weight.T.unique(dim=0)) == 19


def test_a_run_with_wider_layers_begins_with_its_initial_models_values(tmp_path):
    hidden = [width + 64 for width in tdplay.load_model("default").networks["main"].spec.hidden]
    wider = STILL | DEEP | {"hidden": hidden}
    trained = tdplay.train("backgammon", "strong", out=tmp_path, initial="default", **wider)
    assert equities(trained.model) == pytest.approx(equities("default"), abs=0.003)


@pytest.mark.parametrize("model", ["table", "mlp"])
def test_a_worlds_model_of_another_shape_is_distilled(tmp_path, model):
    world, other = "grid:russell-4x3", {"table": "mlp", "mlp": "table"}[model]
    first = tdplay.train(world, out=tmp_path / "first", games=500, seed=1, model=other)
    second = tdplay.train(world, out=tmp_path / "second", initial=first.model, model=model, **STILL)
    taught, learnt = (learnt_solution(world, tdplay.load_model(t.model)) for t in (first, second))
    assert learnt.values == pytest.approx(taught.values, abs=0.01)
    assert np.abs(taught.values).max() > 0.5


def test_a_policy_net_keeps_its_size_unless_told_and_then_is_distilled(tmp_path, monkeypatch):
    shipped = tdplay.load_model("default", "go7")
    same = tdplay.train("go6", out=tmp_path / "same", initial="default", **STILL | GO)
    assert (
        tdplay.load_model(same.model).networks["main"].spec.shapes()
        == shipped.networks["main"].spec.shapes()
    )
    monkeypatch.setattr(trainer, "DISTILLING_ROUNDS", 40)
    small = {"games": 1, "threads": 1, "seed": 1, "channels": 16, "blocks": 1, **GO}
    taught = tdplay.train("go5", out=tmp_path / "small", initial="default", **small)
    assert tdplay.match("go5", f"{taught.model}:simulations=1", "random", 20, seed=1).score > 0.8


def test_a_larger_policy_net_begins_by_predicting_what_the_smaller_did(tmp_path):
    size = {"channels": 48, "blocks": 5, "pooling": True}
    grown = tdplay.train("go7", out=tmp_path, initial="default", **size | STILL | GO)
    game = tdplay.load_game("go7")
    planes = torch.rand(5, *game.plane_shape, generator=torch.manual_seed(1))
    small, large = (
        TorchNetwork.from_network(model.networks["main"]).point_and_board_outputs(planes)
        for model in (tdplay.load_model("default", "go7"), tdplay.load_model(grown.model))
    )
    assert tdplay.load_model(grown.model).networks["main"].spec.convolutions[10].channels == 48
    torch.testing.assert_close(large, small, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("game", "preset", "initial", "message"),
    [
        ("go5", "td", "default", "is a policy net"),
        ("go5", "strong", "tests/stored/run-1-deep", "not a policy net"),
        ("grid:cliff", None, "tests/stored/run-1-deep", "plays backgammon"),
        ("grid:cliff", None, "default", "no model is shipped"),
        ("backgammon", None, "tdplay/models/go5.safetensors", "plays go5"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(tmp_path, repository, game, preset, initial, message):
    initial = initial if initial == "default" else repository / initial
    with pytest.raises(tdplay.InputError, match=message):
        tdplay.train(game, preset, out=tmp_path / "run", initial=initial)
    assert not (tmp_path / "run").exists()


def test_the_recorded_stages_give_the_same_model_again(tmp_path, tdplay_command):
    model = None
    for games in (30, 20, 10):
        options = {"games": games, "threads": 2, "initial": model, **DEEP}
        model = tdplay.train("backgammon", out=tmp_path / str(games), **options).model
    original = tdplay.load_model(model)
    assert [stage["games"] for stage in original.stages()] == [30, 20, 10]
    assert str(tmp_path) not in str(original.training)
    assert not tdplay.repeat("backgammon", model, out=tmp_path / "again", pause_after=1e-6).finished
    tdplay_command("train", "backgammon", "--repeat", model, "--out", "again", "--no-evaluate")
    assert tdplay.load_model(tmp_path / "again" / "stage-3").digest() == original.digest()


def test_a_record_with_a_stage_missing_is_not_repeated(tmp_path):
    shipped, path = tdplay.load_model(shipped_path("go5")), tmp_path / "last.safetensors"
    dataclasses.replace(shipped, training=shipped.training | {"earlier": []}).save(path)
    with pytest.raises(tdplay.InputError, match="whose stages its record does not have"):
        tdplay.repeat("go5", path, out=tmp_path / "again", pause_after=1e-6)


def test_a_stage_that_needs_a_missing_gpu_is_refused_before_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(tdplay.InputError, match="stage 4 ran on a GPU"):
        tdplay.repeat("backgammon", "default", out=tmp_path / "again", pause_after=1e-6)
    assert not (tmp_path / "again").exists()


@pytest.mark.parametrize("game", ["go5", "go7", "go9"])
def test_a_shipped_go_net_has_every_stage_in_its_record(game):
    first, *_, last = tdplay.load_model(shipped_path(game)).stages()
    assert first["settings"]["initial"] is None
    assert last["game"] == game
