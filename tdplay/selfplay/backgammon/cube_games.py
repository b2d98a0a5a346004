"""Backgammon with the cube: one money game, or one match to some points."""

from collections.abc import Sequence
from typing import NamedTuple

from tdplay.games.backgammon.match_equity import match_chance
from tdplay.games.backgammon.record import MatchRecord
from tdplay.games.backgammon.referee import Referee
from tdplay.games.backgammon.situation import Situation
from tdplay.selfplay.backgammon.agent import BackgammonAgent
from tdplay.selfplay.backgammon.refereed import act
from tdplay.selfplay.matches.conditions import Conditions
from tdplay.selfplay.matches.seats import Forfeit, Seat, seed_of_player


class Session(NamedTuple):
    record: MatchRecord
    first_side: int  # where the match's first player sat in it
    forfeit: Forfeit | None

    def points(self) -> int:
        """The first player's: what a money game paid, or 1 or -1 for a match."""
        last = self.record.games[-1]
        won = 1 if self.record.length else last.points
        return won if last.winner == self.first_side else -won

    def luck(self, judge: BackgammonAgent) -> float:
        """The first player's: in points for money, and in winning chance for a match."""
        judge.forget()
        return sum(
            _luck(judge, action.situation) * (1 if action.on_roll == self.first_side else -1)
            for game in self.record.games
            for action in game.actions
            if action.situation.dice
        )


def _luck(judge: BackgammonAgent, situation: Situation) -> float:
    luck = judge.luck(situation, judge.plies)
    if situation.length:
        return match_chance(situation, luck) - match_chance(situation, 0)
    return luck * situation.cube


def play_session(conditions: Conditions, seats: Sequence[Seat], seed: int, number: int) -> Session:
    """Sessions 2i and 2i + 1 have the same dice, with the sides swapped. A forfeit ends one."""
    sides = [seats[number % 2], seats[1 - number % 2]]
    record = MatchRecord(
        (sides[0].player.name, sides[1].player.name), conditions.to, conditions.jacoby
    )
    referee = Referee(record, seed + number // 2)
    try:
        while not record.games or (record.length and record.winner is None):
            referee.new_game()
            for player, seat in enumerate(seats):
                seat.new_game(seed_of_player(seed + len(record.games), number, player))
            while not referee.game_over:
                act(referee, sides[referee.to_act])
    except Forfeit as forfeit:
        referee.resign(sides.index(forfeit.seat), level=1)
        return Session(record, number % 2, forfeit)
    return Session(record, number % 2, None)
