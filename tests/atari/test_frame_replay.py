import numpy as np
import pytest
import torch

from tdplay.core.errors import InputError
from tdplay.core.returns import discounted_sums
from tdplay.gpu_dqn_atari.dqn import DqnTrainer
from tdplay.gpu_dqn_atari.frame_replay import FrameReplay, step_bytes
from tdplay.gpu_dqn_atari.q_network import FRAME_BYTES
from tdplay.gpu_dqn_atari.settings import DqnSettings

CPU = torch.device("cpu")
GAMMA = 0.5


def add_steps(replay, labels, depths, rewards=(0, 0), ended=(False, False), cut=(False, False)):
    """One step of two emulators, a pool at a time. A label is its frame and its value."""
    for i in range(2):
        columns = {"depth": depths, "action": labels, "reward": rewards, "ended": ended, "cut": cut}
        replay.add(
            frame=torch.full((1, FRAME_BYTES), labels[i], dtype=torch.uint8),
            value=torch.tensor([labels[i]]),
            **{name: torch.tensor([column[i]]) for name, column in columns.items()},
        )


@pytest.mark.parametrize("priority", [0, 0.5])
@pytest.mark.parametrize("capacity", [14, 21])
def test_stacks_never_cross_an_episode_or_the_write_pointer(priority, capacity):
    settings = DqnSettings(emulators=2, replay=capacity, return_steps=3, priority=priority)
    replay, random = FrameReplay(settings, CPU), np.random.default_rng(0)
    generator, games, stacks = torch.Generator().manual_seed(0), [[], []], {}
    for step in range(60):
        labels, ended = (2 * step, 2 * step + 1), random.random(2) < 0.2
        for game, label in zip(games, labels, strict=True):
            game.append(label)
            stacks[label] = ([game[0]] * 3 + game)[-4:]
        add_steps(replay, labels, [min(len(game) - 1, 3) for game in games], ended=ended.tolist())
        games = [[] if over else game for game, over in zip(games, ended, strict=True)]
        if replay.ring.written >= settings.least_replay:
            batch = replay.draw(generator)
            replay.reprioritise(batch, batch.actions.float())
            drawn = batch.actions.tolist()
            assert batch.stacks[..., 0].tolist() == [stacks[label] for label in drawn]
            assert batch.later_stacks[..., -1].tolist() == [stacks[label + 6] for label in drawn]


def test_a_time_limit_bootstraps_and_a_real_end_does_not():
    settings = DqnSettings(emulators=2, replay=100, return_steps=3, gamma=GAMMA, batch=256)
    replay = FrameReplay(settings, CPU)
    for step in range(10):  # every reward is 1, and both games stop at step 6
        stop, depth = step == 6, min(step % 7, 3)
        add_steps(replay, (step, 100 + step), (depth, depth), (1, 1), (stop, False), (False, stop))
    batch = replay.draw(torch.Generator().manual_seed(0))
    later_values = batch.later_stacks[:, -1, 0].float()  # a state is worth its label
    returns = discounted_sums(batch.rewards, batch.discounts, later_values)[0]
    counted = batch.weights > 0
    found = dict(zip(batch.actions[counted].tolist(), returns[counted].tolist(), strict=True))
    ending = {3: 1.75 + 6 / 8, 4: 1.75, 5: 1.5, 6: 1}
    timed_out = {103: 1.75 + 106 / 8, 104: 1.5 + 106 / 4, 105: 1 + 106 / 2}
    assert found == ending | timed_out


@pytest.mark.parametrize("target_steps", [0, 100])
def test_a_lambda_return_is_the_weighted_mean_of_the_n_step_returns(target_steps):
    def returns(steps, lambda_):
        changes = {"return_steps": steps, "lambda_": lambda_, "target_steps": target_steps}
        settings = DqnSettings(emulators=2, replay=100, gamma=GAMMA, batch=999, **changes)
        replay, random = FrameReplay(settings, CPU), np.random.default_rng(0)
        for step in range(40):
            ended, cut = random.permutation([[1, 0]] * 2 + [[0, 1]] * 2 + [[0, 0]] * 8)[:2].T > 0
            add_steps(replay, (step, 100 + step), (0, 0), random.random(2), ended, cut)
        batch = replay.draw(torch.Generator().manual_seed(0))
        later_values = batch.later_stacks[:, -1:, 0].sum(1)
        found = discounted_sums(batch.rewards, batch.discounts, later_values)[0]
        counted = batch.weights > 0
        return dict(zip(batch.actions[counted].tolist(), found[counted].tolist(), strict=True))

    one, two, three, mixed = returns(1, 1), returns(2, 1), returns(3, 1), returns(3, 0.75)
    assert len(mixed) > 50
    for label, found in mixed.items():
        assert found == pytest.approx(one[label] / 4 + two[label] * 3 / 16 + three[label] * 9 / 16)


def test_replayed_steps_are_weighted_against_their_priorities():
    settings = DqnSettings(emulators=2, replay=20, priority=0.5, correction=0.5, batch=600)
    replay, generator = FrameReplay(settings, CPU), torch.Generator().manual_seed(0)
    add_steps(replay, (1, 9), (0, 0))
    add_steps(replay, (0, 0), (1, 1))
    batch = replay.draw(generator)
    replay.reprioritise(batch, -batch.actions.float())
    batch = replay.draw(generator)  # errors of 1 and 9 give priorities of 1 and 3
    assert (batch.actions == 9).float().mean() == pytest.approx(0.75, abs=0.06)
    expected = torch.where(batch.actions == 9, 3**-0.5, 1.0)
    torch.testing.assert_close(batch.weights, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("protocol", "timed", "ended", "cut"),
    [
        ("2013", False, [0, 0, 0, 0, 1], [0, 0, 0, 0, 0]),
        ("2015", False, [0, 0, 1, 0, 1], [0, 0, 0, 0, 0]),
        ("machado", True, [0, 0, 0, 0, 0], [0, 0, 0, 0, 1]),
    ],
)
def test_the_trainer_stores_clipped_rewards_and_the_protocols_ends(
    lamps, protocol, timed, ended, cut
):
    lamps.timed = timed
    settings = DqnSettings(
        protocol=protocol, seed=0, threads=1, emulators=2, replay=100, channels=(2, 2)
    )
    trainer = DqnTrainer("lamps", settings)
    trainer.step(0, 1000)
    rows = {name: column[:30:2] for name, column in trainer.replay.ring.columns.items()}
    assert rows["ended"].tolist() == ended * 3
    assert rows["cut"].tolist() == cut * 3
    assert rows["depth"].tolist() == [0, 1, 2, 3, 3] * 3
    lit = rows["frame"].view(15, 21, 21, 16)[:, 10, [4, 10, 16], 0].argmax(1)
    assert rows["reward"].tolist() == (rows["action"] == lit).tolist()


def test_a_million_steps_fit_in_seven_and_a_half_gigabytes():
    assert FRAME_BYTES < step_bytes() < 7500


def test_a_replay_that_will_not_fit_is_refused_with_a_size_that_would(tmp_path, monkeypatch):
    import psutil

    limit = tmp_path / "memory.max"
    limit.write_text(f"{psutil.Process().memory_info().rss + 100_000_000}\n")
    monkeypatch.setattr("tdplay.core.nets.devices.CONTAINER_LIMIT", limit)
    with pytest.raises(InputError, match=r"needs 7\.1 GB.*`replay=11000` would fit"):
        FrameReplay(DqnSettings(), CPU)
    assert FrameReplay(DqnSettings(replay=11_000), CPU).ring.capacity == 11_000
