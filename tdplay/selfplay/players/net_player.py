"""Our own models as players."""

import functools
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tdplay.core.models import Model
from tdplay.games import steps
from tdplay.games.families import is_backgammon
from tdplay.games.protocol import Game
from tdplay.search.greedy import greedy_for
from tdplay.search.watch import Watch
from tdplay.selfplay.matches.game_loop import Chooser, best_move
from tdplay.selfplay.players.protocol import Player, Turn

if TYPE_CHECKING:
    from tdplay.games.backgammon.situation import Situation


class NetPlayer(Player):
    """A model and its search. With no option but `ply=1` and no cube, it is the net alone."""

    def __init__(self, game: Game, model: Model, options: Mapping[str, str]) -> None:
        self.game, self.model, self.options = game, model, dict(options)
        self.uses_cube = is_backgammon(game)
        self.is_raw_net = {"ply": str(model.plies), **options} == {"ply": "1"}
        if not self.is_raw_net:
            self.agent  # noqa: B018 - a wrong option is reported now, and not in mid-match

    @functools.cached_property
    def agent(self) -> Any:
        """An `Agent`; for backgammon, a `BackgammonAgent`."""
        from tdplay.selfplay.agent import make_agent

        return make_agent(self.game, self.model, self.options)

    @functools.cached_property
    def chooser(self) -> Chooser:
        return Chooser(self.game, greedy_for(self.game, self.model))

    @functools.cached_property
    def _watch(self) -> Watch:
        return Watch(threading.Event())

    def close(self) -> None:
        if watch := vars(self).pop("_watch", None):
            watch.stop.set()

    def choose(self, turn: Turn) -> int:
        moves = turn.moves.tolist()
        if turn.situation and not turn.situation.cubeless:
            move = self.agent.best_play(turn.situation, self._watch).move
        elif self.is_raw_net:
            move = best_move(self.chooser, turn.successors.copy(), turn.moves.copy())
        else:
            move = self.agent.best(
                turn.position, turn.chance, self._history(turn), self._watch
            ).move
        if move not in moves:  # OpenSpiel may ask when half of a double is played
            ranked = self.agent.rank(turn.position, turn.chance, self._history(turn))
            move = next(choice.move for choice in ranked if choice.move in moves)
        return moves.index(move)

    def _history(self, turn: Turn) -> list[int]:
        if not hasattr(self.game, "history_key"):
            return []
        return [steps.history_key(self.game, position) for position in turn.positions]

    def new_game(self, seed: int) -> None:
        if "agent" in vars(self):
            self.agent.forget()

    def doubles(self, situation: "Situation") -> bool:
        return self.agent.cube(situation, self._watch).should_double

    def takes(self, situation: "Situation") -> bool:
        return self.agent.cube(situation, self._watch).should_take

    def identity(self) -> dict[str, Any]:
        options = {"ply": str(self.model.plies), **self.options}
        return {"engine": "tdplay", "sha256": self.model.digest(), **options}
