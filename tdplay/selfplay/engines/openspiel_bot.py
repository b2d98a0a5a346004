"""Any of our players as a `pyspiel.Bot`."""

from pathlib import Path
from typing import Any

from tdplay.core.errors import require
from tdplay.games.protocol import Game
from tdplay.games.registry import load_game
from tdplay.selfplay.engines.openspiel_states import State, translation_for
from tdplay.selfplay.players.loading import PlayerSpec, load_player
from tdplay.selfplay.players.protocol import RESIGN


def openspiel_bot(game: "str | Path | Game", player: PlayerSpec = "default", seed: int = 0) -> Any:
    """A `pyspiel.Bot` for either seat of OpenSpiel's version of `game`. It needs no informing."""
    pyspiel, rules = require("pyspiel", "peers"), load_game(game)
    ours, translation = load_player(rules, player), translation_for(rules)
    ours.new_game(seed)

    class Bot(pyspiel.Bot):  # type: ignore[name-defined]
        def restart(self) -> None:
            pass

        def restart_at(self, state: State) -> None:
            pass

        def step(self, state: State) -> int:
            turn = translation.turn_of(state)
            ways = dict(translation.ways(state, turn))
            rows = sorted(ways)
            turn = turn._replace(successors=turn.successors[rows], moves=turn.moves[rows])
            choice = ours.choose(turn) if len(rows) > 1 else 0
            # OpenSpiel has no resigning, so it becomes the last action: in Go, the pass.
            return state.legal_actions()[-1] if choice == RESIGN else ways[rows[choice]][0]

    return Bot()
