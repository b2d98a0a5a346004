"""What a player is: something that chooses moves and, if it has values, ranks and values them."""

import copy
import dataclasses
import functools
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from tdplay.core.errors import InputError, unknown
from tdplay.core.progress import Listener
from tdplay.core.settings import Settings
from tdplay.games import steps
from tdplay.games.protocol import Game

if TYPE_CHECKING:
    from tdplay.games.backgammon.situation import Situation
    from tdplay.search.mcts import Variation

RESIGN = -1
History = Sequence[int] | np.ndarray  # the `history_key` of each earlier position


class PlayerFault(InputError):
    """A player crashed, hung or chose an illegal move. In a match it forfeits the game."""


class Turn(NamedTuple):
    """A decision, and the `t` moves that led to it. The arrays are reused: copy what you keep."""

    positions: np.ndarray  # (t + 1, width): the game so far; the last is the one to move in
    sides: np.ndarray  # (t + 1,): who is to move in each, 0 being the player who began
    played: np.ndarray  # (t,): the move ids so far
    chance: int
    successors: np.ndarray  # (n, width): the legal ones, repetitions left out
    moves: np.ndarray  # (n,): their move ids
    situation: "Situation | None" = None  # in backgammon with a cube: the cube, score and dice
    rolls: np.ndarray | None = None  # (t,): the chance outcomes so far, where they are known

    @property
    def position(self) -> np.ndarray:
        return self.positions[-1]

    def history(self, game: Game) -> list[int]:
        """The history keys of the earlier positions, where the game has such keys."""
        earlier = self.positions[:-1] if hasattr(game, "history_key") else ()
        return [steps.history_key(game, position) for position in earlier]

    @classmethod
    def at(
        cls, game: Game, position: np.ndarray, chance: int = 0, situation: "Situation | None" = None
    ) -> "Turn":
        """The decision in a position that has no history."""
        successors, moves = steps.successors(game, position, chance)
        sides, played = np.zeros(1, np.int64), np.zeros(0, np.int64)
        return cls(position[None], sides, played, chance, successors, moves, situation)

    @classmethod
    def after(
        cls, game: Game, positions: ArrayLike, sides: ArrayLike, played: ArrayLike, chance: int = 0
    ) -> "Turn":
        """The decision at the end of a game so far."""
        positions, sides, played = (np.array(rows, np.int64) for rows in (positions, sides, played))
        successors, moves = steps.successors(game, positions[-1], chance)
        seen = {steps.history_key(game, position) for position in positions} - {0}
        legal = [steps.history_key(game, after) not in seen for after in successors]
        return cls(positions, sides, played, chance, successors[legal], moves[legal])


class Choice(NamedTuple):
    """A move, and what it is worth to the player who makes it."""

    after: np.ndarray
    move: int
    value: np.ndarray  # each outcome's probability, or a lone player's return
    equity: float
    plies: int  # how deep this move was searched; 0 in a tree search
    variation: "Variation | None" = None  # from a tree search: its visits, lead and expected line


class PositionValue(NamedTuple):
    """What a position is worth to the side to move, before chance acts."""

    value: np.ndarray
    equity: float
    plies: int


class Player:
    """The base of all players. Only `choose` must be written; hints need `rank` too.

    Each thread or machine of a match plays with a deep copy. Keep processes, scratch buffers and
    whatever else cannot be copied in a `functools.cached_property`: copies make their own.
    """

    name = "player"
    spec: str | None = None  # what `load_player` made it from
    uses_cube = False

    def choose(self, turn: Turn) -> int:
        """An index into `turn.successors`, or RESIGN. Forced moves are made without asking."""
        raise NotImplementedError

    def rank(
        self,
        position: np.ndarray,
        chance: int = 0,
        history: History = (),
        progress: Listener | None = None,
    ) -> list[Choice]:
        """The legal moves in an unfinished position, best first."""
        raise InputError(f"{self.name} gives no values: use default, a model or a run folder")

    def best(
        self,
        position: np.ndarray,
        chance: int = 0,
        history: History = (),
        progress: Listener | None = None,
    ) -> Choice:
        """The first of `rank`, which a player may find with less work."""
        return self.rank(position, chance, history, progress)[0]

    def estimate(
        self, position: np.ndarray, history: History = (), progress: Listener | None = None
    ) -> PositionValue:
        """What a position is worth before chance acts. By default, what its best move is worth."""
        best = self.best(position, 0, history, progress)
        return PositionValue(best.value, best.equity, best.plies)

    def fork(self) -> Self:
        """The same player with memory of its own, for another thread."""
        return copy.deepcopy(self)

    def doubles(self, situation: "Situation") -> bool:
        """Whether to double, before rolling."""
        return False

    def takes(self, situation: "Situation") -> bool:
        """Whether to take. `situation` is the doubler's view, before the cube is turned."""
        return True

    def answer(self, situation: "Situation") -> str:
        """To a pending double or beaver: "take", "drop" or, where that is allowed, "beaver"."""
        takes = situation.redoubles or self.takes(situation.changed(doubled=False))
        return "take" if takes else "drop"

    def new_game(self, seed: int) -> None:
        """Forget earlier games, and draw any random choices in this one from `seed`."""

    def identity(self) -> dict[str, Any]:
        """All that decides how it plays, as JSON: engine, version, hash of weights, options.

        An outside engine makes a trial move here, so that one that cannot play loses no game.
        """
        return {"engine": type(self).__name__}

    def restated(self, identity: dict[str, Any]) -> dict[str, Any]:
        """A stored identity, with its options spelled as `identity` would spell them."""
        return identity

    def engine_cpu_seconds(self) -> float:
        """CPU time spent so far in processes of its own."""
        return 0.0

    def close(self) -> None:
        """End its processes. Another thread may call this to interrupt `choose`."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), functools.cached_property)
        }


def cannot_start(cause: object) -> InputError:
    return InputError(f"a player cannot start: {cause}")


def identity_of(player: Player) -> dict[str, Any]:
    """As it will be read back from JSON. Asking starts any engine, so the player is closed."""
    try:
        return json.loads(json.dumps(player.identity()))
    except PlayerFault as fault:
        raise cannot_start(fault) from None
    finally:
        player.close()


def read_options[Options: Settings](
    defaults: Options, options: Mapping[str, str], player: str
) -> Options:
    """`defaults` with the options that were typed after a player's name."""
    names = [field.name for field in dataclasses.fields(defaults)]
    for name in options:
        if name not in names:
            raise unknown(f"option for {player}:", name, [*names, "name"])
    try:
        return defaults.changed(options)
    except InputError as error:
        raise InputError(f"{player}: {str(error).removeprefix('--').replace('`', '')}") from None


class RandomPlayer(Player):
    """Picks evenly among the legal successors."""

    def __init__(self) -> None:
        self._generator = np.random.default_rng()

    def new_game(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def choose(self, turn: Turn) -> int:
        return int(self._generator.integers(len(turn.moves)))

    def identity(self) -> dict[str, Any]:
        return {"engine": "random"}
