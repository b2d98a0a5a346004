"""A player's part in a game of backgammon that a referee keeps."""

from collections.abc import Callable

from tdplay.games.backgammon.board import Board, chance_of
from tdplay.games.backgammon.notation import Play
from tdplay.games.backgammon.referee import Referee
from tdplay.games.backgammon.rules import ROLLS
from tdplay.games.backgammon.situation import Situation
from tdplay.games.registry import load_game
from tdplay.selfplay.players.protocol import Player, Turn

_GAME = load_game("backgammon")


def act(referee: Referee, player: Player, roll: Callable[[], None] | None = None) -> None:
    """One step by the player `to_act`: an answer to a double, a double, a roll or a play.

    The player is shown the situation alone, so it cannot know the dice to come.
    """
    situation = referee.situation
    if situation.doubled:
        (referee.take if player.takes(situation.changed(doubled=False)) else referee.drop)()
    elif situation.dice:
        referee.play(chosen_play(player, situation))
    elif situation.may_double and player.doubles(situation):
        referee.double()
    else:
        (roll or referee.roll)()


def chosen_play(player: Player, situation: Situation) -> Play:
    assert situation.dice
    turn = Turn.at(_GAME, situation.position(), chance_of(situation.dice), situation)
    index = player.choose(turn) if len(turn.moves) > 1 else 0
    return Play(int(turn.moves[index]), Board.of(turn.successors[index]))


def situation_at(turn: Turn) -> Situation:
    """A turn that no referee keeps is cubeless."""
    return turn.situation or Situation(Board.of(turn.position), ROLLS[turn.chance], cubeless=True)
