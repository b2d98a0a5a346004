"""A game of Go as people, files and controllers play it: with setup stones, undo and scoring rules.

It runs the same rules as the kernels, as plain Python, so nothing has to be compiled for it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from tdplay.core.errors import InputError
from tdplay.games.go import rules
from tdplay.games.go.bitboard import Points, adjacent, first, whole_board
from tdplay.games.go.game import Go
from tdplay.games.go.notation import COLOURS, WHITE, move_name
from tdplay.games.go.tactics import liberties_after

_TERRITORY_RULES = ("japan", "jp", "korea", "kr", "territory")


class Scoring(NamedTuple):
    """The default is the area scoring by which tdplay itself plays."""

    rules: str = ""  # as the record names them
    by_territory: bool = False  # surrounded points and prisoners count, and not stones
    compensation: int = 0  # points that White gets for Black's handicap stones

    def __str__(self) -> str:
        if self.by_territory:
            return f"{self.rules} rules, by territory and prisoners"
        return f"{self.rules} rules, with {self.compensation} more for White for the handicap"


def is_chinese(rules: str) -> bool:
    return rules.lower().startswith(("chin", "cn"))


def scoring_of(rules: str, handicap: int) -> Scoring:
    """From an SGF file's RU and HA. Rules that are not known here are taken to count by area."""
    name = rules.lower()
    # KataGo spells its rules out, as in "koSIMPLEscoreAREAtaxNONEsui0whbN-1".
    if name.startswith(_TERRITORY_RULES) or "scoreterritory" in name:
        return Scoring(rules, by_territory=True)
    if handicap > 1 and (name.startswith(("aga", "bga", "french")) or "whbn-1" in name):
        return Scoring(rules, compensation=handicap - 1)
    if handicap > 1 and (is_chinese(name) or "whbn" in name):
        return Scoring(rules, compensation=handicap)
    return Scoring()


class IllegalMove(InputError):
    """A move that can be read but that the rules forbid."""


class Frame(NamedTuple):
    """A position, and the move that made it. Setting stones up is no move."""

    position: np.ndarray
    move: int | None = None

    @property
    def to_move(self) -> int:
        return int(self.position[rules.WHITE])

    @property
    def stones(self) -> tuple[Points, Points]:
        """Black's and White's."""
        own, other = rules.stones_of(self.position)
        return (other, own) if self.to_move == WHITE else (own, other)


def moves_in(size: int, points: Points) -> list[int]:
    moves = []
    while points:
        moves.append(rules.move_of(size, points))
        points ^= first(points)
    return moves


def points_of(size: int, moves: Iterable[int]) -> Points:
    return sum(rules.point_of(size, move) for move in set(moves))


def position_of(black: Points, white: Points, to_move: int) -> np.ndarray:
    position = np.zeros(rules.WIDTH, np.int64)
    rules.set_stones(position, *((white, black) if to_move == WHITE else (black, white)))
    position[rules.KO], position[rules.WHITE] = rules.NO_KO, to_move
    return position


@dataclass
class Record:
    game: Go
    frames: list[Frame] = field(default_factory=list)
    names: tuple[str, str] = COLOURS
    result: str = ""  # as SGF writes it
    scoring: Scoring = field(default_factory=Scoring)

    def __post_init__(self) -> None:
        if not self.frames:
            self.frames = [Frame(np.zeros(rules.WIDTH, np.int64))]
            self.game.start(self.frames[0].position)

    @classmethod
    def of_moves(cls, game: Go, moves: Iterable[int]) -> Self:
        record = cls(game)
        for move in moves:
            record.play(int(move))
        return record

    @property
    def last(self) -> Frame:
        return self.frames[-1]

    @property
    def moves(self) -> list[int]:
        return [frame.move for frame in self.frames if frame.move is not None]

    @property
    def both_passed(self) -> bool:
        return bool(self.last.position[rules.PASSES] >= 2)

    def play(self, move: int, colour: int | None = None, *, any_rules: bool = False) -> None:
        """Either colour may move at any time. `any_rules` allows suicide and repetition."""
        size, name = self.game.size, move_name(self.game.size, move)
        position = self.position_for(colour)
        is_stone = move < size * size
        if is_stone and rules.point_of(size, move) & sum(self.last.stones):
            raise IllegalMove(f"{name} is occupied")
        rules.play(size, position, move, position)
        if is_stone:
            other, own = rules.stones_of(position)
            empty = whole_board(size) & ~(own | other)
            lost = rules.breathless(rules.point_of(size, move), own, empty)
            rules.set_stones(position, other, own ^ lost)
            if lost and not any_rules:
                raise IllegalMove(f"{name} is suicide: the stone would have no liberty")
            if not any_rules:
                self._refuse_repetition(name, Frame(position).stones)
        self.frames.append(Frame(position, move))

    def _refuse_repetition(self, name: str, stones: tuple[Points, Points]) -> None:
        for age, frame in enumerate(reversed(self.frames)):
            if frame.stones == stones:
                why = "retakes the ko at once" if age == 1 else "repeats an earlier board (superko)"
                raise IllegalMove(f"{name} {why}: play elsewhere first")

    def set_up(self, black: Points, white: Points, to_move: int) -> None:
        """Replace the whole board. Before the first move this is the starting position."""
        if self.last.move is None:
            self.frames.pop()
        self.frames.append(Frame(position_of(black, white, to_move)))

    def undo(self) -> None:
        if not self.moves:
            raise InputError("cannot undo: no move has been played")
        while self.frames.pop().move is None:
            pass

    def position_for(self, colour: int | None = None) -> np.ndarray:
        """A copy of the last position with `colour` to move, and not over even after two passes."""
        if colour not in (None, self.last.to_move):
            return position_of(*self.last.stones, 1 - self.last.to_move)
        position = self.last.position.copy()
        position[rules.PASSES] = min(position[rules.PASSES], 1)
        return position

    def positions(self, colour: int | None = None) -> np.ndarray:
        """The (t, width) game so far, for a search by `colour`."""
        return np.stack(
            [*(frame.position for frame in self.frames[:-1]), self.position_for(colour)]
        )

    def owners(self, dead: Points = 0) -> np.ndarray:
        """For each point 1 if it is Black's, -1 or 0, once the `dead` stones are lifted."""
        size, (black, white) = self.game.size, self.last.stones
        owners = np.zeros(size * size)
        areas = rules.areas(whole_board(size), black & ~dead, white & ~dead)
        for sign, area in zip((1, -1), areas, strict=True):
            owners[moves_in(size, area)] = sign
        return owners

    def area_score(self, dead: Points = 0) -> float:
        """Black's lead after komi."""
        return float(self.owners(dead).sum()) - self.game.komi

    def score(self, dead: Points = 0) -> float:
        """Black's lead after komi, under the record's own rules.

        Each stone that a side put down ends as a point of its area or as a prisoner. So the lead
        by territory and prisoners is the lead by area, less the lead in stones put down.
        """
        lead = self.area_score(dead) - self.scoring.compensation
        if not self.scoring.by_territory:
            return lead
        lead -= self.owners(dead)[moves_in(self.game.size, self.seki_eyes(dead))].sum().item()
        on_board = 0  # Black's lead in stones, before each frame
        for frame in self.frames:
            black, white = (stones.bit_count() for stones in frame.stones)
            if frame.move is None:
                lead -= black - white - on_board
            elif frame.move < self.game.size**2:
                lead -= 1 if frame.to_move == WHITE else -1
            on_board = black - white
        return lead

    def seki_eyes(self, dead: Points = 0) -> Points:
        """The last liberties of chains in seki, which are no territory.

        A seki is known by a shared liberty that would leave either side in atari if it filled it.
        """
        size, board = self.game.size, whole_board(self.game.size)
        black, white = (stones & ~dead for stones in self.last.stones)
        shared, eyes = adjacent(black) & adjacent(white) & board & ~(black | white), 0
        for point in (rules.point_of(size, move) for move in moves_in(size, shared)):
            left = [
                liberties_after(board, *sides, point) for sides in ((black, white), (white, black))
            ]
            if all(liberties.bit_count() == 1 for liberties in left):
                eyes |= left[0] | left[1]
        return eyes
