"""Go as the game protocol sees it: area scoring, positional superko, no suicide."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tdplay.core.errors import InputError, unknown
from tdplay.core.jit.compiler import fill_row, inline
from tdplay.games import optional  # noqa: F401  (declares the last methods of `Go` to kernels)
from tdplay.games.go import rules
from tdplay.games.go.bitboard import MAX_SIZE, STRIDE, Points, count, nowhere, single, whole_board
from tdplay.games.go.features import PLANES, POINT_INPUTS, side_inputs, write_planes
from tdplay.games.go.rules import KO, NO_KO, PASSES, WHITE
from tdplay.games.go.shapes import SHAPE_INPUTS, list_shapes
from tdplay.games.go.tactics import sensible_points
from tdplay.games.protocol import GameSpec
from tdplay.games.steps import MoveBuffer

# Black's best known margin. On 3x3 and 5x5 that is the whole board, so half a point is left to win.
USUAL_KOMI = {2: 1.0, 3: 8.5, 4: 2.0, 5: 24.5, 6: 4.0, 7: 9.0, 8: 10.0, 9: 7.0}
HANDICAP_KOMI = 0.5
FEATURE_SETS = ("default", "shapes")
WIN, DRAW, LOSS = range(3)
STATE_INPUTS = 12  # colour x whether a pass would end the game x the result if it did


@inline
def outcome_of(lead: float) -> int:
    return WIN if lead > 0 else LOSS if lead < 0 else DRAW


@inline
def handicap_stones(size: int, stones: int) -> Points:
    """The fixed handicap of the Go Text Protocol: corners, then sides, and the centre if odd."""
    low = 2  # the third line
    middle, high = size // 2, size - 1 - low
    rows = (low, high, high, low, middle, middle, low, high)
    columns = (low, high, low, high, low, high, middle, middle)
    centre = stones >= 5 and stones % 2 == 1
    points = single(middle * STRIDE + middle) if centre else nowhere()
    for i in range(stones - centre):
        points |= single(rows[i] * STRIDE + columns[i])
    return points


def max_handicap(size: int) -> int:
    return 9 if size == 9 else 4 if size >= 7 else 0


class _Options(NamedTuple):
    size: int = 9
    komi: float = 7.0
    handicap: int = 0
    shapes: bool = False  # whether an MLP's inputs include local shapes


class Go(_Options):
    players = 2
    worth = (1.0, 0.0, -1.0)
    family = "tdplay.families.go.family:FAMILY"

    if TYPE_CHECKING:  # kernels see the protocol's optional rules too

        def __getattr__(self, name: str) -> Any: ...

    @property
    def spec(self) -> GameSpec:
        name = f"go:size={self.size},komi={self.komi:.15g}"
        if self.handicap:
            name += f",handicap={self.handicap}"
        elif self.komi == USUAL_KOMI[self.size]:
            name = f"go{self.size}"
        points = self.size**2
        return GameSpec(
            name,
            width=rules.WIDTH,
            max_successors=points + 1,
            feature_count=POINT_INPUTS * points + STATE_INPUTS + SHAPE_INPUTS * self.shapes,
            feature_set=FEATURE_SETS[self.shapes],
            max_turns=rules.TURNS_PER_POINT * points,
        )

    @property
    def plane_shape(self) -> tuple[int, int, int]:
        return PLANES, self.size, self.size

    @property
    def board_shape(self) -> tuple[int, int, int]:
        return 2, self.size, self.size

    @property
    def symmetries(self) -> np.ndarray:
        grid = np.arange(self.size**2).reshape(self.size, self.size)
        images = [np.rot90(side, turns).ravel() for side in (grid, grid.T) for turns in range(4)]
        return np.column_stack([images, [grid.size] * len(images)])

    def start(self, position: np.ndarray) -> None:
        rules.set_stones(position, nowhere(), handicap_stones(self.size, self.handicap))
        position[KO], position[PASSES], position[WHITE] = NO_KO, 0, self.handicap > 0

    def successors(
        self, position: np.ndarray, chance: int, out: np.ndarray, moves: np.ndarray
    ) -> int:
        listed = rules.list_moves(self.size, rules.legal_points(self.size, position), moves)
        for i in range(listed):
            rules.play(self.size, position, moves[i], out[i])
        return listed

    def result(self, position: np.ndarray) -> int:
        if position[PASSES] < 2:
            return -1
        own, other = rules.stones_of(position)
        return outcome_of(rules.area_lead(self.size, own, other) + self.head_start(position))

    def history_key(self, position: np.ndarray) -> int:
        return 0 if position[PASSES] else rules.board_key(position)  # a pass may repeat the board

    def features(self, position: np.ndarray, indices: np.ndarray, values: np.ndarray) -> int:
        own, other = rules.stones_of(position)
        board = whole_board(self.size)
        ours, theirs = rules.areas(board, own, other)
        empty, listed = board & ~(own | other), 0
        for side, (stones, area) in enumerate(((own, ours), (other, theirs))):
            listed = side_inputs(self.size, stones, area, empty, side, indices, listed)
        if_ended = outcome_of(count(ours) - count(theirs) + self.head_start(position))
        state = 6 * position[WHITE] + 3 * min(position[PASSES], 1) + if_ended
        offset = POINT_INPUTS * self.size * self.size
        indices[listed], listed = offset + state, listed + 1
        fill_row(values[:listed], 1)
        if self.shapes:
            offset += STATE_INPUTS
            listed += list_shapes(self.size, own, other, offset, indices[listed:], values[listed:])
        return listed

    def promising_moves(self, position: np.ndarray, chance: int, buffer: MoveBuffer) -> int:
        return rules.list_moves(self.size, sensible_points(self.size, position), buffer.moves)

    def apply_move(
        self, position: np.ndarray, chance: int, move: int, buffer: MoveBuffer, after: np.ndarray
    ) -> None:
        rules.play(self.size, position, move, after)

    def play_out(self, position: np.ndarray, stream: np.ndarray, buffer: MoveBuffer) -> float:
        return np.sign(rules.random_game(self.size, position, stream) + self.head_start(position))

    def planes(self, position: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
        write_planes(self.size, position, order, out)

    def write_board(self, position: np.ndarray, board: np.ndarray) -> None:
        """The mover's stones and then the other's, by row and column from A1."""
        for side, stones in enumerate(rules.stones_of(position)):
            for move in range(self.size * self.size):
                if stones & rules.point_of(self.size, move):
                    board[side, move // self.size, move % self.size] = 1

    def ownership(self, position: np.ndarray, out: np.ndarray) -> None:
        own, other = rules.stones_of(position)
        ours, theirs = rules.areas(whole_board(self.size), own, other)
        for move in range(self.size * self.size):
            point = rules.point_of(self.size, move)
            out[move] = 1 if ours & point else -1 if theirs & point else 0

    def head_start(self, position: np.ndarray) -> float:
        return self.komi if position[WHITE] else -self.komi


def new_game(size: int, komi: float | None = None, handicap: int = 0) -> Go:
    """Checked rules; without `komi`, the usual one for this size and handicap."""
    if size not in USUAL_KOMI:
        raise InputError(f"Go is played here on 2x2 to {MAX_SIZE}x{MAX_SIZE}, not {size}x{size}")
    if handicap and not 2 <= handicap <= max_handicap(size):
        limits = f"2 to {max_handicap(size)} stones" if max_handicap(size) else "no fixed stones"
        raise InputError(f"a handicap on {size}x{size} is {limits}, not {handicap}")
    if komi is None:
        komi = HANDICAP_KOMI if handicap else USUAL_KOMI[size]
    if not math.isfinite(komi):
        raise InputError(f"komi must be a finite number, not {komi}")
    return Go(size, float(komi), handicap)


def load(name: str, features: str | None) -> Go:
    """From `go`, `go7`, `go7:komi=8.5` or `go:size=6,komi=4,handicap=2`."""
    if features not in (None, *FEATURE_SETS):
        raise unknown("features for Go:", str(features), FEATURE_SETS)
    head, _, options = name.partition(":")
    kinds = {"size": int, "komi": float, "handicap": int}
    given: dict = {}
    for option in [f"size={head[2:] or MAX_SIZE}", *filter(str.strip, options.split(","))]:
        key, _, value = (part.strip().lower() for part in option.partition("="))
        if key not in kinds:
            raise unknown("option for Go:", key, kinds)
        try:
            given[key] = kinds[key](value)
        except ValueError:
            wanted = "a number" if key == "komi" else "a whole number"
            raise InputError(f"Go's {key} takes {wanted}, not {value!r}") from None
    return new_game(**given)._replace(shapes=features == "shapes")
