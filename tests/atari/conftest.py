import types

import numpy as np
import pytest

from tdplay.gpu_dqn_atari import emulators, evaluation, training


class Lamps:
    """A tiny pixel task in the emulator's dress: press the button under the lamp that is lit.

    A right press scores 3 and a wrong one 0. A game has five presses, and takes a life at the
    third. With `timed`, the fifth runs into the time limit instead of ending the game.
    """

    PRESSES = 5
    timed = False

    def __init__(self, game, protocol, count, **options):
        self.count = count
        self.single_action_space = types.SimpleNamespace(n=3)

    def reset(self, seed=None, options=None):
        if options:
            self.presses[options["reset_mask"]] = 0
        else:
            self.random = np.random.default_rng(seed)
            self.presses = np.zeros(self.count, int)
            self.light()
        return self.show()

    def send(self, actions):
        self.rewards = 3 * (actions == self.lit)

    def recv(self):
        self.presses = (self.presses + 1) % self.PRESSES
        self.light()
        done, (screens, info) = self.presses == 0, self.show()
        return screens, self.rewards, done & (not self.timed), done & self.timed, info

    def light(self):
        self.lit = self.random.integers(3, size=self.count)

    def show(self):
        screens = np.zeros((self.count, 1, 84, 84), np.uint8)
        for screen, lamp in zip(screens, self.lit, strict=True):
            screen[0, 12:72, 6 + 24 * lamp : 30 + 24 * lamp] = 255
        return screens, {"lives": 2 - self.presses // 3}


@pytest.fixture
def lamps(monkeypatch):
    """Makes every game the lamp task."""
    task = type("Lamps", (Lamps,), {})
    monkeypatch.setattr(emulators, "open_vector_env", task)
    for module in (evaluation, training):
        monkeypatch.setattr(module, "game_named", str)
    return task
