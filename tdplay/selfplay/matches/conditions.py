"""The conditions of play, and what one result is under them."""

from collections.abc import Sequence
from dataclasses import dataclass

from tdplay.core.errors import InputError
from tdplay.games import steps
from tdplay.games.families import is_backgammon
from tdplay.games.protocol import Game
from tdplay.selfplay.matches.game_loop import MAX_OPENING
from tdplay.selfplay.players.protocol import Player

ENOUGH_OPENINGS = 1000


@dataclass(frozen=True)
class Conditions:
    cube: bool = False
    to: int = 0  # the length of a backgammon match; 0 is single games
    jacoby: bool = False
    opening: int = 0  # moves played at random, alike in both games of a pair

    @classmethod
    def settle(
        cls,
        game: Game,
        players: Sequence[Player],
        cubeless: bool = False,
        to: int | None = None,
        jacoby: bool = False,
        opening: int | None = None,
    ) -> "Conditions":
        """Check what was asked for. Single games have a cube only if every player can use it."""
        name = game.spec.name
        if game.players != 2:
            raise InputError(f"{name} is a game for one player, so it has no matches")
        if not is_backgammon(game) and (to is not None or jacoby):
            raise InputError(f"--to and --jacoby are for backgammon, not {name}")
        if to is not None:
            _check_length(to, cubeless)
        cube = bool(to) or (not cubeless and all(player.uses_cube for player in players))
        if jacoby and (to or not cube):
            raise InputError("--jacoby is for money play between players that use the cube")
        if opening is not None and not 0 <= opening <= MAX_OPENING:
            raise InputError(f"--opening must be from 0 to {MAX_OPENING}, not {opening}")
        if opening and cube:
            raise InputError("--opening is not for play with the cube: add --cubeless")
        return cls(cube, to or 0, jacoby, varied_opening(game) if opening is None else opening)

    def counts_points(self, game: Game) -> bool:
        """Whether a result is a number of points, and not just a win, a draw or a loss."""
        return not self.to and not set(game.worth) <= {1, 0, -1}

    def meaning(self, game: Game, in_points: bool) -> str:
        """What one result is, for whoever reads the figures."""
        counting = "a win counts 1 and a draw half"
        if is_backgammon(game) and not self.to:
            counting = "gammons count double and backgammons treble"
            counting = counting if in_points else "a gammon counts as one win"
        elif in_points:
            counting = "it counts the game's own points"
        forfeit = "is a single loss" if in_points else "counts as a loss"
        return (
            f"One result is {self._one_result(game)}; {counting}. A forfeit (a crash, a time-out "
            f"or an illegal move) {forfeit}."
        )

    def _one_result(self, game: Game) -> str:
        if self.to:
            return f"a backgammon match to {self.to} with the cube and the Crawford rule"
        if self.cube:
            return f"a money game of backgammon with the cube{' and Jacoby' * self.jacoby}"
        opening = f" from {self.opening} random opening moves" if self.opening else ""
        cubeless = "cubeless " * is_backgammon(game)
        return f"a {cubeless}game of {game.spec.name}{opening}"


def _check_length(to: int, cubeless: bool) -> None:
    from tdplay.games.backgammon.situation import MAX_MATCH_LENGTH

    if cubeless:
        raise InputError("give --cubeless or --to, not both")
    if not 1 <= to <= MAX_MATCH_LENGTH:
        raise InputError(f"--to must be from 1 to {MAX_MATCH_LENGTH}, not {to}")


def varied_opening(game: Game) -> int:
    """How many random moves give about `ENOUGH_OPENINGS` different games. Dice need none."""
    if game.spec.max_chances > 1:
        return 0
    choices = max(len(steps.successors(game, steps.start(game))[1]), 2)
    moves = next(moves for moves in range(1, MAX_OPENING) if choices**moves >= ENOUGH_OPENINGS)
    return max(1, min(moves, game.spec.max_turns // 4))  # leave a short game to its players
