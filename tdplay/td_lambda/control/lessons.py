"""A learner's updates one by one, with their numbers: from play, or from given experiences."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tdplay.core.errors import DivergedError
from tdplay.td_lambda.control import kernels
from tdplay.td_lambda.control.behaviour import NONE
from tdplay.td_lambda.control.experiences import read_experiences
from tdplay.td_lambda.control.kernels import Experience
from tdplay.td_lambda.control.learner import Learner
from tdplay.td_lambda.exact.solve import Solution

LOGGED_UPDATES = 100_000  # for one experience and the replay that it sets off


class Update(NamedTuple):
    """after = before + alpha * (reward + γ * ahead - before), exactly so for a table at λ = 0."""

    state: int
    action: int
    reward: float
    next_state: int
    before: float
    ahead: float
    alpha: float
    after: float
    replayed: bool


class Lesson(NamedTuple):
    updates: list[Update]  # for one experience, then for those replayed after it
    solution: Solution  # after them all


def lessons(
    world: Any, experiences: Path | str | None = None, **changes: Any
) -> tuple[Learner, Iterator[Lesson]]:
    """A learner, and what it makes of each step: of a file's, or of `games` episodes of play."""
    learner = Learner(world, log=LOGGED_UPDATES, **{"games": 1} | changes)
    if experiences is None:
        return learner, _from_play(learner)
    return learner, _from_list(learner, read_experiences(Path(experiences), learner.world))


def _from_play(learner: Learner) -> Iterator[Lesson]:
    done, games = 0, learner.settings.games
    while done < games:
        done += kernels.play(learner.agent, *learner.rule(done / games), 1, 1).episodes
        yield _lesson(learner)


def _from_list(learner: Learner, steps: Sequence[Experience]) -> Iterator[Lesson]:
    """An episode ends where the next row does not go on from this one's next state."""
    for step, following in itertools.zip_longest(steps, steps[1:]):
        goes_on = following is not None and following.state == step.target
        learner.agent.progress.place[1] = following.action if goes_on else NONE
        kernels.observe(learner.agent, *learner.rule(0.0), step, not goes_on)
        yield _lesson(learner)


def _lesson(learner: Learner) -> Lesson:
    states = learner.world.dynamics.states
    updates = [
        Update._make([int(state), int(action), reward, int(target) % states, *sums, bool(again)])
        for state, action, reward, target, *sums, again in kernels.take_log(
            learner.agent.memory
        ).tolist()
    ]
    solution = learner.solution()
    if not np.isfinite(solution.values).all():
        raise DivergedError("the values are no longer finite: use a lower --alpha or --lambda")
    return Lesson(updates, solution)
