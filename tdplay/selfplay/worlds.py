"""A world's players, which are its optimal values or a model's, and their hints."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tdplay.core.errors import InputError, unknown
from tdplay.core.models import load_model
from tdplay.games.fitting import game_for
from tdplay.games.protocol import Game
from tdplay.search.watch import Watch
from tdplay.td_lambda.control.learner import learnt_solution
from tdplay.td_lambda.exact.solve import Solution, solve


def solution_of(world: Game, player: str | Path | None) -> Solution:
    if player is None or player in ("default", "optimal"):
        return solve(world)
    if not Path(player).exists():
        raise unknown("player", str(player), ["optimal", "a model's path", "a run folder"])
    model = load_model(player)
    return learnt_solution(game_for(model, world, player), model)


class HintedAction(NamedTuple):
    play: str
    equity: float  # the expected return


class WorldHint(NamedTuple):
    position: str
    plays: list[HintedAction]  # best first

    def record(self) -> dict[str, Any]:
        plays = [play._asdict() for play in self.plays]
        return {"position": self.position, "equity": self.plays[0].equity, "plays": plays}


class WorldHinter(NamedTuple):
    solution: Solution
    plies: int = 1

    def fork(self) -> "WorldHinter":
        return self

    def hint(self, position: Any, dice: Any, watch: Watch) -> WorldHint:
        """`position` is a state's name, or "start" for the first of the starting states."""
        if dice is not None:
            raise InputError("a world has no dice")
        world, name = self.solution.world, str(position).strip()
        starting = name.lower() == "start" and name not in world.legend.names
        state = int(world.dynamics.starts[0]) if starting else world.legend.find_state(name)
        q = self.solution.q[state]
        plays = [
            HintedAction(world.legend.actions[action], float(q[action]))
            for action in np.argsort(-q, kind="stable")
            if np.isfinite(q[action])
        ]
        if not plays:
            raise InputError(f"the episode is already finished in {name}")
        return WorldHint(world.legend.state_name(state), plays)
