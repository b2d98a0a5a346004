"""The named ways of playing Atari. Scores compare only within one way."""

from dataclasses import dataclass

import numpy as np

from tdplay.core import gym
from tdplay.core.errors import InputError, unknown

FRAMES_A_MINUTE = 3600


@dataclass(frozen=True)
class Protocol:
    name: str
    frame_skip: int = 4  # frames for which an action is held
    no_ops: int = 0  # a game starts with a random wait of fewer frames than this
    sticky: float = 0.0  # the chance that a frame repeats the previous frame's action
    all_actions: bool = False  # all 18, or only those that the game uses
    life_signal: bool = False  # whether a learner may treat a lost life as an end
    epsilon: float = 0.05  # the share of random actions in an evaluation
    training_limit: int = 30 * FRAMES_A_MINUTE  # frames in one game
    evaluation_limit: int = 30 * FRAMES_A_MINUTE
    clips_rewards: bool = True  # to their signs, for the learner

    def learnt(self, rewards: np.ndarray) -> np.ndarray:
        return (np.sign(rewards) if self.clips_rewards else rewards).astype(np.float32)


GYM = Protocol("gym", frame_skip=1, epsilon=0.0, clips_rewards=False)


def protocol_for(game: str, name: str) -> Protocol:
    if game.startswith(gym.PREFIX) != (name == GYM.name):
        raise InputError(f"{game} is not played under the protocol {name}")
    if name == GYM.name:
        return GYM
    five_minutes = 5 * FRAMES_A_MINUTE
    protocols = [
        # At a skip of 4 the lasers of Space Invaders blink out of every frame that is seen.
        Protocol("2013", frame_skip=3 if game == "space_invaders" else 4),
        Protocol("2015", no_ops=30, life_signal=True, evaluation_limit=five_minutes),
        Protocol(
            "machado",
            frame_skip=5,
            sticky=0.25,
            all_actions=True,
            epsilon=0.01,
            training_limit=five_minutes,
            evaluation_limit=five_minutes,
        ),
    ]
    for protocol in protocols:
        if protocol.name == name.lower():
            return protocol
    raise unknown("protocol", name, [protocol.name for protocol in protocols])
