import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import tdplay
from tdplay import gpu_dqn_atari as atari
from tdplay.gpu_dqn_atari import tiles
from tdplay.gpu_dqn_atari.environments import Environments


class Signal(gymnasium.Env):
    """One step: the action that matches the lit half of a picture earns 5."""

    observation_space, action_space = (
        spaces.Box(0, 255, (20, 30, 3), np.uint8),
        spaces.Discrete(2, start=3),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.half, picture = int(self.np_random.integers(2)), np.zeros((20, 30, 3), np.uint8)
        picture[10 * self.half : 10 * self.half + 10] = 255
        return picture, {}

    def step(self, action):
        return np.zeros((20, 30, 3), np.uint8), 5.0 * (action == 3 + self.half), True, False, {}


gymnasium.register("Signal-v0", Signal)


def tiles_of(vectors, bounds):
    listed = np.zeros((len(vectors), tiles.TILINGS + 1), np.int32)
    features = tiles.Features(np.array(bounds, np.float32), False, len(vectors))
    features.write(np.array(vectors, np.float32), np.ones(len(vectors), bool), listed)
    return listed[:, :-1]


def test_points_share_tiles_in_proportion_to_how_near_they_are():
    eighth = 1 / 64  # of a tile, where the bounds are 1 apart
    listed = tiles_of([[0.3 + steps * eighth, 0.5] for steps in range(10)], [[0, 0], [1, 1]])
    assert (listed == listed[0]).sum(1).tolist() == [8, 7, 6, 5, 4, 3, 2, 1, 0, 0]


@pytest.mark.parametrize("inputs", [1, 4, 5, 40])
def test_tiles_stay_in_range_whatever_the_vector(inputs):
    bounds = np.float32([[-1] * inputs, [1] * inputs])
    listed = tiles_of(np.random.default_rng(0).normal(0, 3, (500, inputs)), bounds)
    assert listed.min() >= 0 and listed.max() < tiles.Features(bounds, False, 1).count


def test_linear_sarsa_gets_the_mountain_car_up_its_hill(tmp_path):
    run = atari.train("gym:MountainCar-v0", "linear", frames=50_000, seed=1, out=tmp_path)
    assert atari.evaluate(run.folder, games=10, seed=1).mean > -140  # random play gets -200


def test_an_abandoned_episode_begins_again_with_all_of_its_time():
    pool = Environments("gym:MountainCar-v0", 2, limit=10)
    pool.start(np.random.default_rng(0))
    push = np.zeros(2, np.int64)
    for _ in range(4):
        arrival = pool.step(push)
    speeds = pool.abandon(arrival, np.array([False, True])).screens[:, 1]
    assert speeds.tolist() == [arrival.screens[0, 1], 0]
    later = [pool.step(push) for _ in range(10)]
    assert np.argwhere([step.fresh for step in later]).tolist() == [[5, 0], [9, 1]]
    assert later[-1].scores[1] == -10


def test_dqn_learns_from_pictures_with_whole_rewards(tmp_path):
    small = {
        "channels": (4, 4),
        "hidden": 16,
        "warmup": 64,
        "replay": 2000,
        "batch": 16,
        "reuse": 2,
    }
    run = atari.train(
        "gym:Signal-v0",
        frames=2000,
        alpha=3e-3,
        epsilon_steps=1000,
        seed=1,
        threads=1,
        device="cpu",
        out=tmp_path,
        **small,
    )
    assert atari.evaluate(run.folder, games=20, seed=1).mean == 5


def test_cart_pole_is_trained_resumed_evaluated_plotted_and_watched(tdplay_command, tmp_path):
    tdplay_command("train", "gym:CartPole-v1", "--frames", 3000, "--seed", 1, "--out", "run")
    resumed = tdplay_command("train", "--resume", "run", "--frames", 30_000, "--json")
    assert json.loads(resumed.stdout)["frames"] >= 30_000
    assert atari.evaluate(tmp_path / "run", games=10, seed=1).mean > 100  # random play gets 22
    assert tdplay.plot([tmp_path / "run"], tmp_path / "curves.png").exists()
    pytest.importorskip("pygame")
    assert atari.watch(tmp_path / "run", tmp_path / "a.gif", minutes=0.005).score == 18


def test_an_observation_of_several_parts_is_flattened(tmp_path):
    run = atari.train("gym:Blackjack-v1", frames=1500, seed=1, out=tmp_path)
    assert tdplay.load_model(run.model).networks["main"].spec.inputs == (32 + 11 + 2,)


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("gym:Pendulum-v1", {}, "discrete ones"),
        ("gym:CartPole-v9", {}, "cannot be made"),
        ("gym:CartPole-v1:x=module:Env", {}, "names a module"),
        ("gym:CartPole-v1", {"protocol": 2013}, "not played under the protocol 2013"),
    ],
)
def test_what_cannot_be_learnt_is_refused(game, options, message, tmp_path):
    with pytest.raises(tdplay.InputError, match=message):
        atari.train(game, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
