"""Gymnasium's environments in the place of emulators. A frame is then one step of theirs.

An image becomes a grey screen like Atari's, and any other observation a flat vector.
"""

import itertools
from typing import Any

import numpy as np

from tdplay.core import gym
from tdplay.core.errors import InputError, require
from tdplay.gpu_dqn_atari.emulators import SIDE, Arrival, Emulators, atari_game, usual_screen
from tdplay.gpu_dqn_atari.protocols import Protocol

MAX_ACTIONS, MAX_INPUTS = 256, 1 << 16
PICTURE_SIDE = 320  # at most, in a recording
SAMPLED_STEPS, DEVIATIONS = 1000, 4  # how far from its mean in random play an open input may go
_UNBOUNDED = 1e6


def game_named(name: str) -> str:
    """An Atari game's ROM, or `gym:NAME` as it is."""
    if not name.startswith(gym.PREFIX):
        return atari_game(name)
    if name.count(":") > 2:  # Gymnasium would import `module:Env`, and a model file names its game
        raise InputError(f"{name} names a module: register the environment in a script instead")
    return name


class Environments(Emulators):
    """They step in `receive`, one after the other."""

    def __init__(self, game: str, count: int, limit: int, in_colour: bool = False) -> None:
        from gymnasium import spaces

        extra = {"render_mode": "rgb_array"} if in_colour else {}
        self._environments = [gym.make_environment(game, **extra) for _ in range(count)]
        self.count, self._limit, self._in_colour = count, limit, in_colour
        seen, acts = self._environments[0].observation_space, self._environments[0].action_space
        if not isinstance(acts, spaces.Discrete) or acts.n > MAX_ACTIONS:
            raise InputError(
                f"{game} has the actions {acts}; up to {MAX_ACTIONS} discrete ones will do"
            )
        self.actions, self._first_action, self._space = int(acts.n), int(acts.start), seen
        is_box = isinstance(seen, spaces.Box)
        has_colours = is_box and (len(seen.shape) == 2 or seen.shape[2:] in [(1,), (3,), (4,)])
        self.shows_screens = bool(has_colours and seen.dtype == np.uint8)
        if not (
            self.shows_screens or (seen.is_np_flattenable and spaces.flatdim(seen) <= MAX_INPUTS)
        ):
            raise InputError(
                f"the observations of {game} are no image, nor up to {MAX_INPUTS:,} numbers"
            )
        self._flattened = (
            np.ravel if is_box else lambda observation: spaces.flatten(seen, observation)
        )

    def start(self, random: np.random.Generator) -> Arrival:
        seeds = random.integers(2**31 - 1, size=self.count).tolist()
        pairs = zip(self._environments, seeds, strict=True)
        screens = np.stack([self._seen(each, each.reset(seed=seed)[0]) for each, seed in pairs])
        self._scores, self._steps = np.zeros(self.count), np.zeros(self.count, np.int64)
        everywhere = np.ones(self.count, bool)
        return Arrival(screens, self._scores, everywhere, everywhere, self._scores)

    def send(self, actions: np.ndarray) -> None:
        self._sent = (actions + self._first_action).tolist()

    def receive(self) -> Arrival:
        self._steps += 1
        rows = []
        for each, action, steps in zip(self._environments, self._sent, self._steps, strict=True):
            observation, reward, ended, cut, _ = each.step(action)
            fresh = bool(ended or cut or steps >= self._limit)
            screen = self._seen(each, each.reset()[0] if fresh else observation)
            rows.append((screen, float(reward), fresh, bool(ended)))
        screens, rewards, restarted, over = map(np.array, zip(*rows, strict=True))
        scores = self._scores + rewards
        self._scores, self._steps[restarted] = np.where(restarted, 0, scores), 0
        return Arrival(screens, rewards, restarted, over, scores)

    def _restart(self, chosen: np.ndarray) -> np.ndarray:
        self._steps[chosen] = 0
        restarted = itertools.compress(self._environments, chosen)
        return np.stack([self._seen(each, each.reset()[0]) for each in restarted])

    def bounds(self, random: np.random.Generator) -> np.ndarray:
        """(2, inputs): the least and the most of each, as declared or else as random play shows."""
        from gymnasium import spaces

        box: Any = spaces.flatten_space(self._space)
        self.start(random)
        actions = random.integers(self.actions, size=(1 + SAMPLED_STEPS // self.count, self.count))
        seen = np.concatenate([self.step(row).screens for row in actions])
        reach = DEVIATIONS * np.where(seen.std(0) > 0, seen.std(0), 1)
        declared = np.stack([box.low, box.high]).astype(float)
        is_open = (np.abs(declared) > _UNBOUNDED).any(0) | (declared[0] == declared[1])
        return np.where(is_open, seen.mean(0) + np.stack([-reach, reach]), declared).astype(
            np.float32
        )

    def _seen(self, environment: Any, observation: Any) -> np.ndarray:
        if not (self._in_colour or self.shows_screens):
            return np.array(self._flattened(observation), np.float32)
        from PIL import Image

        if not self._in_colour:
            return np.asarray(
                Image.fromarray(observation.squeeze()).convert("L").resize((SIDE, SIDE))
            )
        if "rgb_array" not in environment.metadata.get("render_modes", ()):
            raise InputError(f"{environment.spec.id} draws no pictures")
        if environment.unwrapped.__module__.startswith("gymnasium."):
            require("pygame", "atari")
        picture = Image.fromarray(environment.render())
        picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
        return np.asarray(picture)


def baseline_of(game: str, protocol: Protocol, random: np.random.Generator) -> np.ndarray:
    """What a net's inputs are measured from: the usual screen in bytes, or a vector's bounds."""
    pool = open_pool(game, protocol, 1)
    if isinstance(pool, Environments) and not pool.shows_screens:
        return pool.bounds(random)
    return usual_screen(pool, random)


def open_pool(
    game: str,
    protocol: Protocol,
    count: int,
    threads: int | None = None,
    limit: int | None = None,
    in_colour: bool = False,
) -> Emulators:
    if game.startswith(gym.PREFIX):
        return Environments(game, count, limit or protocol.training_limit, in_colour)
    return Emulators(game, protocol, count, threads, limit, in_colour)
