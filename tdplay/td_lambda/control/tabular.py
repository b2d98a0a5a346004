"""Plain Q-learning on a table in one tight loop."""

import numpy as np

from tdplay.core.compiler import kernel
from tdplay.games.gridworld.dynamics import Dynamics, draw_outcome, draw_start
from tdplay.td_lambda.control.behaviour import (
    NONE,
    Played,
    Progress,
    Schedule,
    choose,
    largest,
    next_rate,
)


@kernel
def play_q_learning(
    world: Dynamics,
    q: np.ndarray,
    schedule: Schedule,
    progress: Progress,
    episodes: int,
    steps: int,
) -> Played:
    """Q(s, a) += α (r + γ max Q(s', ·) - Q(s, a)), until either count is reached.

    `q` is (states, actions) float32, and -inf where the action is not offered.
    """
    stream, gamma = progress.stream, np.float32(world.gamma)
    state, length, earned = progress.place[0], progress.place[2], progress.earned[0]
    completed, taken, total = 0, 0, 0.0
    while completed < episodes and taken < steps:
        if state == NONE:
            state = draw_start(world, stream)
        row = q[np.uint64(state)]
        action = np.uint64(choose(world, state, row, schedule.epsilon, stream))
        pair = np.uint64(state * world.actions) + action
        outcome = np.uint64(draw_outcome(world, pair, stream))
        state, target = np.int64(world.targets[outcome]), np.float32(world.rewards[outcome])
        if state < world.states:
            target += gamma * largest(q[np.uint64(state)])
        row[action] += next_rate(schedule, progress, pair) * (target - row[action])
        taken, length, earned = taken + 1, length + 1, earned + world.rewards[outcome]
        if state >= world.states or length >= schedule.max_steps:
            completed, total = completed + 1, total + earned
            state, length, earned = NONE, 0, 0.0
    progress.place[0], progress.place[2], progress.earned[0] = state, length, earned
    return Played(completed, taken, total)
