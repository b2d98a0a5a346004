"""Pools of emulators that give raw scores. Clipping and lives are left to the learner."""

import re
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from tdplay.core.errors import InputError, require, unknown
from tdplay.core.files import Tensors
from tdplay.core.workers import allowed_cpus
from tdplay.gpu_dqn_atari.protocols import Protocol

SIDE = 84  # of a screen, in pixels
TELEVISION = {"grayscale": False, "img_height": 210, "img_width": 160}
BACKGROUND_STEPS = 301
# These ROMs come with the emulator, which ends the process if one is loaded for a single player.
TWO_PLAYER_GAMES = ("combat", "joust", "maze_craze", "warlords")
RECENT_GAMES = 100


def plain_name(name: str) -> str:
    """The same for space_invaders, SpaceInvaders and ALE/SpaceInvaders-v5. A path stays a path."""
    return re.sub(r"^ale/|(noframeskip)?-v\d$|[^\w/\\]|_", "", name.strip().lower())


def atari_game(name: str) -> str:
    """The ROM that `name` means."""
    games = require("ale_py.roms", "atari").get_all_rom_ids()
    wanted = plain_name(name)
    for game in games:
        if plain_name(game) == wanted:
            if game in TWO_PLAYER_GAMES:
                raise InputError(f"the emulator has {game} for two players only")
            return str(game)
    raise unknown("Atari game", name, (game for game in games if game not in TWO_PLAYER_GAMES))


def open_vector_env(game: str, protocol: Protocol, count: int, **options: Any) -> Any:
    return require("ale_py.vector_env", "atari").AtariVectorEnv(
        game,
        count,
        repeat_action_probability=protocol.sticky,
        full_action_space=protocol.all_actions,
        frameskip=protocol.frame_skip,
        noop_max=protocol.no_ops,
        autoreset_mode="SameStep",  # else the step after an end would ignore its action
        stack_num=1,
        reward_clipping=False,
        use_fire_reset=False,
        **options,
    )


class Arrival(NamedTuple):
    """What one step brought, a row for each emulator."""

    screens: np.ndarray  # (SIDE, SIDE) bytes, or a vector; where `fresh`, the next game's first
    rewards: np.ndarray  # raw
    fresh: np.ndarray  # the game is over, or ran into its time limit
    ended: np.ndarray  # the game is over, or a life was lost and the protocol tells of that
    scores: np.ndarray  # the raw score of the game that the step belonged to, or NaN if abandoned

    @property
    def cut(self) -> np.ndarray:
        """Where a time limit stopped play that would have gone on."""
        return self.fresh & ~self.ended


class Emulators:
    """Games that step on their own threads between `send` and `receive`."""

    shows_screens = True  # and not vectors

    def __init__(
        self,
        game: str,
        protocol: Protocol,
        count: int,
        threads: int | None = None,
        limit: int | None = None,
        in_colour: bool = False,
    ) -> None:
        """A game is cut at `limit` frames, by default the protocol's limit for training."""
        self._env = open_vector_env(
            game,
            protocol,
            count,
            num_threads=min(count, threads or allowed_cpus()),
            max_num_frames_per_episode=limit or protocol.training_limit,
            **(TELEVISION if in_colour else {}),
        )
        self._life_signal = protocol.life_signal
        self.count, self.actions = count, int(self._env.single_action_space.n)

    def start(self, random: np.random.Generator) -> Arrival:
        """Begin a new game on every emulator."""
        screens, info = self._env.reset(seed=random.integers(2**31 - 1, size=self.count))
        self._lives, self._scores = info["lives"], np.zeros(self.count)
        everywhere = np.ones(self.count, bool)
        return Arrival(screens[:, 0], self._scores, everywhere, everywhere, self._scores)

    def send(self, actions: np.ndarray) -> None:
        if actions.min() < 0 or actions.max() >= self.actions:  # the emulator would hang
            raise ValueError(f"actions must be from 0 to {self.actions - 1}, not {actions}")
        self._env.send(actions)

    def receive(self) -> Arrival:
        screens, rewards, over, timed_out, info = self._env.recv()
        fresh, scores = over | timed_out, self._scores + rewards
        life_lost = (info["lives"] < self._lives) & ~fresh & self._life_signal
        self._lives, self._scores = info["lives"], np.where(fresh, 0, scores)
        return Arrival(screens[:, 0], rewards, fresh, over | life_lost, scores)

    def abandon(self, arrival: Arrival, chosen: np.ndarray) -> Arrival:
        """The latest arrival, had a time limit cut the `chosen` games. They get no score."""
        chosen = chosen & ~arrival.fresh
        if not chosen.any():
            return arrival
        screens, scores = arrival.screens.copy(), np.where(chosen, np.nan, arrival.scores)
        screens[chosen], self._scores = self._restart(chosen), np.where(chosen, 0, self._scores)
        return arrival._replace(screens=screens, fresh=arrival.fresh | chosen, scores=scores)

    def _restart(self, chosen: np.ndarray) -> np.ndarray:
        """Begin new games on some emulators; return their first screens."""
        screens, info = self._env.reset(options={"reset_mask": chosen})
        self._lives = info["lives"]
        return screens[chosen, 0]

    def step(self, actions: np.ndarray) -> Arrival:
        self.send(actions)
        return self.receive()


def usual_screen(emulator: Emulators, random: np.random.Generator) -> np.ndarray:
    """The background: each pixel's median over a short spell of random play by a pool of one."""
    emulator.start(random)
    actions = random.integers(emulator.actions, size=(BACKGROUND_STEPS, 1))
    screens = [emulator.step(action).screens[0] for action in actions]
    return np.median(screens, axis=0).astype(np.uint8)


class ScoreLog:
    """A training run's count of steps, and the raw scores of its latest whole games."""

    def __init__(self) -> None:
        self.steps = 0
        self.scores: deque[float] = deque(maxlen=RECENT_GAMES)

    def note(self, arrival: Arrival) -> None:
        self.steps += len(arrival.fresh)
        self.scores.extend(arrival.scores[arrival.fresh & ~np.isnan(arrival.scores)].tolist())

    def metrics(self) -> dict[str, float]:
        return {"score": float(np.mean(self.scores))} if self.scores else {}

    def state(self) -> Tensors:
        return {"steps": np.array(self.steps), "scores": np.array(self.scores)}

    def restore(self, state: Tensors) -> None:
        self.steps = int(state["steps"])
        self.scores.extend(state["scores"].tolist())

    def new_random(self, seed: int | None) -> np.random.Generator:
        """A stream for the games from here on, so that a resumed run does not repeat its first."""
        return np.random.default_rng([seed or 0, self.steps, 1])
