import itertools

import numpy as np
import pytest
import torch

from tdplay import gpu_dqn_atari as atari
from tdplay.core import traces as eligibility
from tdplay.core.errors import InputError
from tdplay.core.nets.models import load_model
from tdplay.core.nets.sparse import SparseNet
from tdplay.core.runs.folder import RunFolder
from tdplay.gpu_dqn_atari import frame_replay, training
from tdplay.gpu_dqn_atari.linear import RARE, learn
from tdplay.gpu_dqn_atari.settings import PRESETS
from tdplay.gpu_dqn_atari.tiles import END, SCREEN_FEATURES, Features
from tdplay.gpu_dqn_atari.training import preset_for, trainer_for

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, NO_GPU])]
SHORT = {"seed": 0, "threads": 1, "emulators": 16, "epsilon_steps": 300, "gamma": 0.3}
SMALL_NET = {"hidden": 32, "replay": 600, "warmup": 160, "batch": 16, "alpha": 1e-3}
SCALED_DOWN = {
    "fast": SHORT | SMALL_NET | {"channels": (8, 8, 8), "alpha": 2e-3},
    "dqn-2013": SHORT | SMALL_NET | {"channels": (8, 8), "reuse": 4},
    "dqn-2015": SHORT | SMALL_NET | {"channels": (8, 8, 8), "target_steps": 64, "reuse": 4},
    "linear": SHORT,
}
# A CPU's and a GPU's, so that each is tested on both.
FAST_TARGETS = [
    ("fast", {"lambda_": 0.8, "return_steps": 12, "double": False, "target_steps": 0}),
    (
        "fast",
        {"lambda_": 1, "return_steps": 5, "double": True, "target_steps": 64, "priority": 0.5},
    ),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("preset", "targets"), [*((name, {}) for name in PRESETS if name != "fast"), *FAST_TARGETS]
)
def test_every_preset_learns_a_tiny_pixel_task(lamps, tmp_path, preset, targets, device):
    changes = SCALED_DOWN[preset] | targets | ({} if preset == "linear" else {"device": device})
    atari.train("lamps", preset, out=tmp_path, frames=4000, **changes)
    score = atari.evaluate(tmp_path, epsilon=0, seed=0, device=device)
    assert score.mean > 13  # random play scores 5, and perfect play 15


def test_staggered_games_are_cut_once_each_and_get_no_score(lamps):
    lamps.PRESSES = 1000
    changes = SCALED_DOWN["fast"] | {"emulators": 4, "stagger": 20, "protocol": "2013"}
    trainer = trainer_for("lamps", preset_for("fast", "cpu").changed(changes))
    for _ in range(3):
        assert "score" not in trainer.step(0, 1 << 30).metrics
    cut = trainer.replay.ring["cut"][: trainer.replay.ring.written].view(-1, 4)
    assert cut.sum(0).tolist() == [1, 1, 1, 1]
    assert cut.nonzero()[:, 0].tolist() == [0, 5, 10, 15]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("preset", ["fast", "dqn-2015", "linear"])
def test_a_restored_trainer_has_the_whole_state_and_goes_on(lamps, preset, device):
    settings = preset_for(preset, device).changed(SCALED_DOWN[preset])
    first, second = (trainer_for("lamps", settings.changed({"seed": seed})) for seed in (1, 2))
    for _ in range(4):  # past the warm-up
        first.step(0, 500)
    second.restore(first.state())
    np.testing.assert_equal(second.state(), first.state())
    for _ in range(4):
        second.step(0, 500)
    assert second.model().is_finite()
    assert second.model().digest() != first.model().digest()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("preset", ["fast", "dqn-2015", "linear"])
def test_a_seed_repeats_a_run(lamps, tmp_path, preset, threads):
    changes = SCALED_DOWN[preset] | {"device": "cpu", "frames": 1000, "threads": threads}
    changes |= {} if preset == "linear" else {"batch": 50}
    runs = [atari.train("lamps", preset, out=tmp_path / name, **changes) for name in "ab"]
    assert load_model(runs[0].model).digest() == load_model(runs[1].model).digest()


def test_threads_share_an_update_without_changing_it(lamps):
    changes = SCALED_DOWN["fast"] | {"batch": 50, "bfloat16": False, "priority": 0.5}
    states = []
    for threads in (1, 3):
        trainer = trainer_for(
            "lamps", preset_for("fast", "cpu").changed(changes | {"threads": threads})
        )
        while not trainer.learner.mean_loss:
            trainer.step(0, 1)
        trainer.learner.update()  # drawn by the priorities that the first one set
        states.append(trainer.state())
    for name, expected in states[0].items():
        np.testing.assert_allclose(states[1][name], expected, rtol=1e-3, atol=1e-5, err_msg=name)


def test_nets_run_single_threaded_and_the_host_keeps_its_settings(
    lamps, tmp_path, torch_thread_counts
):
    changes = SCALED_DOWN["fast"] | {"threads": 2, "batch": 32, "device": "cpu"}
    atari.train("lamps", out=tmp_path, frames=800, **changes)
    atari.evaluate(tmp_path, games=1)
    assert torch_thread_counts == {1}
    assert (torch.get_num_threads(), torch.backends.cudnn.benchmark) == (3, False)


def test_a_score_replaces_only_a_score(lamps, tmp_path, caplog):
    atari.train("lamps", "linear", out=tmp_path, frames=1, **SHORT)
    for _ in range(2):
        atari.evaluate(tmp_path, games=1, seed=0)
    assert not caplog.text
    (kept,) = (tmp_path / "scores").iterdir()
    kept.write_text("mine")
    atari.evaluate(tmp_path, games=1, seed=0)
    assert kept.read_text() == "mine"
    assert "not an earlier score" in caplog.text


@pytest.mark.parametrize("steps", [0, 1000])
def test_sarsa_with_traces_matches_the_dense_rule(steps):
    random, net = np.random.default_rng(0), SparseNet.zeros(SCREEN_FEATURES, SCREEN_FEATURES, (), 3)
    weights, traces = net.weights, eligibility.new_traces(SCREEN_FEATURES, 3)
    expected, trace = np.zeros((2, SCREEN_FEATURES, 3))
    seen = np.append(random.integers(steps + 1, size=SCREEN_FEATURES - 1), steps)
    rarity = 1 / (1 + RARE * steps + seen)
    for _ in range(100):
        features, action = random.random(SCREEN_FEATURES) < 0.02, int(random.integers(3))
        target, fade = random.normal(), 0.6 * (random.random() > 0.03)
        listed = np.append(np.flatnonzero(features), END).astype(np.int32)
        learn(net, traces, seen, listed, action, target, 0.3, fade)
        trace[features, action] = rarity[features] / rarity[features].sum()
        expected += 0.3 * (target - expected[features, action].sum()) * trace
        trace *= fade
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_b_prost_has_a_feature_for_each_offset_in_space_and_in_time():
    random, features = np.random.default_rng(0), Features(np.zeros((84, 84), np.uint8), True, 1)
    out, before = np.zeros((1, features.most_active + 1), np.int32), []
    for fresh in (True, False, False, True):
        screen = (random.integers(1, 256, (84, 84)) * (random.random((84, 84)) < 0.004)).astype(
            "u1"
        )
        features.write(screen[None], np.array([fresh]), out)
        now = {(int(screen[y, x]) // 32, y // 6, x // 6) for y, x in np.argwhere(screen).tolist()}
        expected = {(y * 14 + x) * 8 + shade for shade, y, x in now} | {features.count}
        for age, origins in enumerate([now, [] if fresh else before]):
            for (one, y, x), (other, down, across) in itertools.product(origins, now):
                if age or (one, y) <= (other, down):
                    place = age, one, other, 13 + down - y, 13 + across - x
                    expected.add(SCREEN_FEATURES + np.ravel_multi_index(place, (2, 8, 8, 27, 27)))
        assert sorted(out[0, : out[0].argmin()]) == sorted(expected)
        out[:], before = 0, now


@pytest.mark.parametrize("capacity", [600, 300, 2000])
def test_a_stopped_run_keeps_its_replay(lamps, tmp_path, monkeypatch, capacity):
    made, make = [], training.trainer_for
    monkeypatch.setattr(training, "trainer_for", lambda *a: made.append(make(*a)) or made[-1])

    def stop_late(progress):
        if progress.work > 3000:
            progress.stop()

    changes = SCALED_DOWN["fast"] | {"device": "cpu", "frames": 6000, "priority": 0.5}
    atari.train("lamps", out=tmp_path, progress=stop_late, **changes)
    first, second = made[0].replay, make("lamps", made[0]._settings.changed({"replay": capacity}))
    second.restore_replay(RunFolder(tmp_path).stored_replay())
    count, rings = min(capacity, 600), (first.ring, second.replay.ring)
    old, new = ((ring.written - torch.arange(count, 0, -1)) % ring.capacity for ring in rings)
    for name in ("frame", "depth", "action", "reward", "ended", "value"):
        assert torch.equal(rings[0][name][old], rings[1][name][new])
    assert (rings[1]["cut"] | rings[1]["ended"])[new[-16:]].all()  # new games follow
    assert torch.equal(first._priorities[old[48:]], second.replay._priorities[new[48:]])
    assert (
        atari.resume(tmp_path).finished and made[1].replay.ring.written > (6000 - 3000) // 4 + 400
    )
    assert not (tmp_path / "replay.safetensors").exists()


def test_only_fast_shrinks_its_replay_to_the_memory_at_hand(monkeypatch):
    monkeypatch.setattr(frame_replay, "steps_that_fit", lambda device: 30_000)
    assert preset_for("fast", "cpu").replay == 30_000
    assert preset_for("dqn-2015", "cpu").replay == 1_000_000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"preset": "dqn2015"}, "did you mean dqn-2015"),
        ({"protocol": "nature"}, "2013, 2015, machado"),
        ({"replay": 10**12}, "would fit"),
        ({"replay": 10}, "or more for 64 emulators"),
        ({"emulators": 3}, "must be even"),
        ({"frames": 10, "minutes": 1}, "not both"),
        ({"preset": "linear", "batch": 8}, "unknown option"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(lamps, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        atari.train("lamps", out=tmp_path / "run", device="cpu", **changes)
    assert not (tmp_path / "run").exists()
