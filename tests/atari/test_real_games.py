import dataclasses
import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from tdplay.cli.commands.atari import command
from tdplay.core.errors import InputError
from tdplay.core.nets.models import load_model
from tdplay.gpu_dqn_atari.emulators import Emulators
from tdplay.gpu_dqn_atari.environments import game_named, open_pool
from tdplay.gpu_dqn_atari.evaluation import AtariModel, play_games
from tdplay.gpu_dqn_atari.protocols import FRAMES_A_MINUTE, protocol_for
from tdplay.gpu_dqn_atari.published import TABLES

ale_py = pytest.importorskip("ale_py")


def run(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_short_run_on_pong_trains_resumes_and_evaluates(tmp_path):
    folder = tmp_path / "a run"
    small = ["--emulators", 2, "--replay", 500, "--warmup", 50, "--batch", 8, "--threads", 1]
    first = json.loads(run("train", "Pong", "--frames", 400, "--out", folder, *small, "--json"))
    before = load_model(first["model"])
    second = json.loads(run("train", "--resume", folder, "--frames", 800, "--json"))
    assert (first["frames"], second["frames"]) == (400, 800)
    assert second["seconds"] > first["seconds"]
    assert load_model(folder).digest() != before.digest()
    score = json.loads(run("eval", folder, "--games", 2, "--protocol", "2013", "--json"))
    assert (score["protocol"], score["frames"], score["games"]) == ("2013", 800, 2)
    assert -21 <= score["score"] < -15
    assert score["interval"][0] <= score["score"] <= score["interval"][1]
    assert "NOT like for like: played under 2013" in run("report", folder, "--games", 1)


def test_a_reset_step_is_never_stored_and_scores_are_raw():
    """The pool against one bare emulator: every action is played, across the end of a game."""
    protocol = protocol_for("asterix", "2013")
    pool, random = Emulators("asterix", protocol, 1, limit=600), np.random.default_rng(0)
    bare = ale_py.ALEInterface()
    bare.setFloat("repeat_action_probability", 0)
    bare.loadROM(ale_py.roms.get_rom_path("asterix"))
    pool.start(random)
    for _ in range(2):
        bare.reset_game()
        score = 0
        for step, action in enumerate(random.integers(pool.actions, size=(150, 1)), 1):
            arrival = pool.step(action)
            reward = sum(bare.act(bare.getMinimalActionSet()[action[0]]) for _ in range(4))
            score += reward
            assert (arrival.rewards[0], arrival.scores[0]) == (reward, score)
            assert arrival.fresh[0] == arrival.cut[0] == (step == 150)
        assert score >= 50


@pytest.mark.parametrize(("name", "actions", "ends"), [("2015", 4, 5), ("machado", 18, 1)])
def test_protocols_set_the_actions_and_the_life_signal(name, actions, ends):
    pool = Emulators("breakout", protocol_for("breakout", name), 1)
    pool.start(np.random.default_rng(0))
    fire = np.ones(1, np.int64)
    arrivals = [pool.step(fire)]
    while not arrivals[-1].fresh[0]:
        arrivals.append(pool.step(fire))
    assert (pool.actions, sum(arrival.ended[0] for arrival in arrivals)) == (actions, ends)
    with pytest.raises(ValueError, match="actions must be"):
        pool.send(np.array([actions]))


def test_the_colour_twin_plays_the_same_game():
    protocol = dataclasses.replace(protocol_for("pong", "machado"), no_ops=30)
    pools = [Emulators("pong", protocol, 1, in_colour=colour) for colour in (False, True)]
    for pool in pools:
        pool.start(np.random.default_rng(3))
    for action in np.random.default_rng(0).integers(18, size=(200, 1)):
        grey, colour = (pool.step(action) for pool in pools)
        assert grey.scores == colour.scores
    assert grey.scores != 0


def test_an_abandoned_game_begins_again_and_the_others_go_on():
    protocol, fire = protocol_for("asterix", "2015"), np.ones(2, np.int64)
    pool, untouched = (
        Emulators("asterix", dataclasses.replace(protocol, no_ops=0), 2) for _ in range(2)
    )
    first = pool.start(np.random.default_rng(0))
    untouched.start(np.random.default_rng(0))
    for _ in range(120):
        arrival, expected = pool.step(fire), untouched.step(fire)
    arrival = pool.abandon(arrival, np.array([True, False]))
    np.testing.assert_equal(arrival.screens, [first.screens[0], expected.screens[1]])
    assert arrival.cut.tolist() == [True, False]
    arrival, expected = pool.step(fire), untouched.step(fire)
    np.testing.assert_equal(arrival.screens[1], expected.screens[1])
    assert arrival.scores.tolist() == [0, expected.scores[1]]
    assert not arrival.ended.any()


def test_the_shipped_model_can_be_watched_and_plays_well(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pong-1.gif").write_text("mine")
    recording = json.loads(run("watch", "--minutes", 0.35, "--seed", 0, "--json"))
    assert recording["score"] > -3  # random play loses a point every few seconds
    assert (tmp_path / "pong-1.gif").read_text() == "mine"
    with Image.open("pong-2.gif") as gif:
        assert gif.size == (160, 210)
        assert gif.n_frames > 200


@pytest.mark.parametrize(
    ("name", "sarsa"),
    [
        ("Breakout", 5.2),
        ("ALE/Seaquest-v5", 665),
        ("Q*bert", 614),
        ("space_invaders", 271),
        ("Beam Rider", 996),
    ],
)
def test_shipped_models_pass_the_published_linear_learner(name, sarsa):
    assert json.loads(run("eval", name, "--games", 2, "--seed", 2, "--json"))["score"] > sarsa


def test_the_shipped_enduro_model_passes_cars_where_random_play_cannot():
    stored = AtariModel.load("enduro")

    def first_minute(epsilon):  # a whole race is too long for a test
        random = np.random.default_rng(2)
        emulators = open_pool(stored.game, stored.protocol(None), 1, 1, FRAMES_A_MINUTE)
        return play_games(stored.player(emulators, random, "cpu"), emulators, 1, epsilon, random)[0]

    assert first_minute(0.05) > first_minute(1.0) + 20


def test_a_missing_path_is_not_taken_for_a_shipped_model():
    with pytest.raises(InputError, match="is no run folder"):
        run("eval", "../pong")


def test_a_recording_replaces_only_a_recording_unless_forced(tmp_path):
    gif = tmp_path / "clip.gif"
    Image.new("P", (160, 210)).save(gif)
    mine, watch = gif.read_bytes(), ["watch", "default", "--out", gif, "--seed", 0, "--minutes"]
    with pytest.raises(InputError, match=r"clip\.gif exists and is not an earlier recording"):
        run(*watch, 0.001)
    assert gif.read_bytes() == mine
    run(*watch, 0.001, "--force")
    forced = gif.read_bytes()
    run(*watch, 0.02)
    assert len({mine, forced, gif.read_bytes()}) == 3


@pytest.mark.parametrize("name", ["default", "pong"])
def test_a_folder_with_no_model_does_not_hide_the_shipped_one(lamps, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    options = ["--games", 1, "--json"]
    monkeypatch.setattr(Emulators, "send", lambda self, actions: self._env.send(actions))
    for action in ("eval", "report"):
        assert json.loads(run(action, name, *options))["game"] == "pong"
    assert not any((tmp_path / name).iterdir())


def test_games_are_named_as_people_type_them(tdplay_command):
    names = [
        "space_invaders",
        "Space Invaders",
        "ALE/SpaceInvaders-v5",
        "SpaceInvadersNoFrameskip-v4",
    ]
    assert {game_named(name) for name in names} == {"space_invaders"}
    assert game_named("Q*bert") == "qbert"
    assert all(game_named(game) == game for table in TABLES for game in table.rows)
    with pytest.raises(InputError, match="two players"):
        game_named("joust")
    assert "did you mean breakout" in tdplay_command("atari", "train", "brekout", status=2).stderr
