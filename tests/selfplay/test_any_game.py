"""What every two-player game gets: the policy learner, tree search, rollouts and levels."""

import json
import logging

import numpy as np
import pytest

import tdplay
from tdplay.games import steps


@pytest.fixture(scope="module")
def tic_tac_toe(repository):
    return tdplay.load_game(repository / "examples" / "tic_tac_toe.py")


@pytest.fixture(scope="module")
def pig(repository):
    return tdplay.load_game(repository / "examples" / "pig.py")


@pytest.fixture(scope="module")
def untrained(tic_tac_toe, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return tdplay.train(tic_tac_toe, "td", games=1, seed=1, threads=1, out=out).model


def test_a_policy_net_learns_a_game_without_planes(tic_tac_toe, tmp_path):
    small = {"hidden": 64, "parallel_games": 64, "batch": 128, "seed": 1, "threads": 1}
    run = tdplay.train(tic_tac_toe, "policy", games=6000, out=tmp_path, **small)
    assert (
        tdplay.match(tic_tac_toe, f"{run.model}:simulations=1", "random", 100, seed=1).score > 0.8
    )
    searchers = f"{run.model}:simulations=3000", "mcts:simulations=3000"
    assert tdplay.match(tic_tac_toe, *searchers, 6, opening=0, seed=1).draws == 6


def test_a_policy_net_learns_a_game_with_dice_and_extra_turns(pig, tmp_path):
    small = {"hidden": 64, "parallel_games": 64, "batch": 128, "seed": 1, "threads": 1}
    run = tdplay.train(pig, "policy", games=2000, out=tmp_path, **small)
    for how in ("simulations=1", "simulations=20"):
        assert tdplay.match(pig, f"{run.model}:{how}", "random", 200, seed=1).interval[0] > 0.6


def test_a_policy_net_plays_backgammon(tmp_path):
    run = tdplay.train("backgammon", "policy", games=20, hidden=16, seed=1, threads=1, out=tmp_path)
    player = f"{run.model}:simulations=2"
    for cubeless in (True, False):
        assert tdplay.match("backgammon", player, "expert", 6, cubeless=cubeless, seed=1).score < 0


def test_a_value_net_alone_guides_a_tree_search_to_the_truth(tic_tac_toe, untrained):
    player = tdplay.load_player(tic_tac_toe, f"{untrained}:simulations=4000")
    best = player.best(np.array([0b000_000_001, 0b000_000_010]))  # a corner, answered by an edge
    assert best.move in (3, 4, 6) and best.equity > 0.9
    assert player.identity()["simulations"] == "4000" and "ply" not in player.identity()
    assert player.fork(ply=1).is_greedy


def test_a_tree_search_with_dice_agrees_with_expectiminimax(pig, tmp_path):
    model = tdplay.train(pig, "td", games=20_000, seed=1, threads=1, out=tmp_path).model
    tree, plies = (
        tdplay.load_player(pig, f"{model}:{how}") for how in ("simulations=3000", "ply=4")
    )
    for position in ([10, 20, 6, 1], [25, 3, 0, 0]):
        assert tree.estimate(np.array(position)).equity == pytest.approx(
            plies.estimate(np.array(position)).equity, abs=0.08
        )


def test_a_model_plays_as_its_run_says(tic_tac_toe, tmp_path):
    for number, (options, wanted) in enumerate([({}, 30), ({"plies": 2}, 0)]):
        out = tmp_path / str(number)
        tdplay.train(tic_tac_toe, "td", games=1, simulations=30, out=out, **options)
        assert tdplay.load_player(tic_tac_toe, out).simulations == wanted
        assert tdplay.load_player(tic_tac_toe, f"{out}:ply=1").simulations == 0


def test_a_rollout_by_random_players_gives_their_exact_odds(tic_tac_toe):
    def exact(position):
        if (result := steps.result(tic_tac_toe, position)) >= 0:
            return tic_tac_toe.worth[result]
        return -np.mean([exact(after) for after in steps.successors(tic_tac_toe, position)[0]])

    position = np.array([0b000_010_000, 0b000_000_011])
    options = {"player": "random", "plays": 9, "trials": 2000, "drop": False, "seed": 1}
    result = tdplay.rollout(tic_tac_toe, position, threads=2, **options)
    assert result == tdplay.rollout(tic_tac_toe, position, threads=1, **options)
    lines = {line.play: line for line in result.plays}
    for after, move in zip(*steps.successors(tic_tac_toe, position), strict=True):
        line = lines[str(move + 1)]
        assert abs(line.equity + exact(after)) <= 4 * line.standard_error


def test_taking_out_luck_keeps_a_rollouts_mean_and_cuts_its_error(pig, tmp_path):
    model = tdplay.train(pig, "td", games=20_000, seed=1, threads=1, out=tmp_path).model
    plain, adjusted = (
        tdplay.rollout(pig, "start", player=model, luck=luck, seed=1).lines[0]
        for luck in (False, True)
    )
    assert adjusted.standard_error < plain.standard_error / 3
    assert abs(adjusted.equity - plain.equity) < 4 * plain.standard_error


def test_the_rollout_command_takes_any_game(tdplay_command):
    asked = "rollout", "connect-four", "112233", "--trials", 36, "--seed", 1
    assert json.loads(tdplay_command(*asked, "--json").stdout)["plays"][0]["play"] == "4"
    assert "36 trials with 5% of moves at random" in tdplay_command(*asked).stdout


def test_a_plug_in_has_levels_that_rise(tic_tac_toe):
    assert tdplay.match(tic_tac_toe, "advanced", "beginner", 60, seed=1).interval[0] > 0.5


def test_rules_that_cannot_be_compiled_learn_the_same_weights(repository, pig, tmp_path, caplog):
    source = (repository / "examples" / "pig.py").read_text()
    (tmp_path / "plain.py").write_text(source.replace("@inline\n", ""))
    with caplog.at_level(logging.WARNING):
        plain = tdplay.load_game(tmp_path / "plain.py")
    assert "runs as plain Python" in caplog.text and "Untyped global name 'write'" in caplog.text
    runs = [
        tdplay.train(game, "td", games=200, seed=1, threads=2, out=tmp_path / name)
        for name, game in (("a", pig), ("b", plain))
    ]
    weights = [tdplay.load_model(run.model).tensors() for run in runs]
    assert all(np.allclose(weights[0][name], weights[1][name], atol=1e-5) for name in weights[0])


@pytest.mark.parametrize(
    ("slip", "error"), [("1 / 0", ZeroDivisionError), ("7", tdplay.InputError)]
)
def test_a_rare_fault_in_plain_rules_stops_the_work(repository, tmp_path, slip, error):
    source = (repository / "examples" / "pig.py").read_text()
    source = source.replace("    players = 2", "    players, compiled = 2, False")
    source = source.replace(
        "        die =", f"        if BROKEN:\n            return {slip}\n        die ="
    )
    (tmp_path / "plain.py").write_text(f"{source}\nBROKEN = []\n")
    game = tdplay.load_game(tmp_path / "plain.py")
    type(game.rules).successors.__globals__["BROKEN"].append(True)
    with pytest.raises(error):
        tdplay.match(game, "random", "random", 2)
