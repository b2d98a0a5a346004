"""The compiled loop of a two-player game. It comes back to Python only for a player that is there.

Games are numbered. In even ones player 0 begins, and in odd ones player 1, with the same dice and
opening as in the game before. A game depends only on the seed, its number and the players.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core.compiler import copy_row, inline, kernel, routine
from tdplay.core.randomness import below, draw, scramble
from tdplay.games.optional import has_occurred
from tdplay.games.protocol import Game, turn_passes
from tdplay.games.steps import MoveBuffer, move_buffer
from tdplay.search.greedy import Greedy, choose

ASK, RANDOM, NET = range(3)  # how a player's moves are made
GAME, TURN, MOVES_OF = range(3)  # in `Table.state`; MOVES_OF + player counts its compiled moves
NOT_BEGUN = NO_CHOICE = CUT_OFF = -1
MAX_OPENING = 62


class Table(NamedTuple):
    """One thread's game in progress."""

    positions: np.ndarray  # (max_turns + 1, width)
    seats: np.ndarray  # who is to move in each: 0 began the game
    keys: np.ndarray  # their history keys
    rolls: np.ndarray  # the chance outcomes
    moves: np.ndarray
    options: MoveBuffer
    streams: np.ndarray  # one for the dice and the opening, one for random players
    state: np.ndarray


class Chooser(NamedTuple):
    game: Game  # with the inputs that this net was trained on
    greedy: Greedy


class Deal(NamedTuple):
    """Some consecutive games."""

    seed: np.uint64
    first: int
    outcomes: np.ndarray  # (games,): filled with each one's outcome for player 0, or CUT_OFF
    controls: tuple[int, int]
    random_turns: int  # a bit for each turn that is played at random, whoever is to move


def new_table(game: Game) -> Table:
    rows = game.spec.max_turns + 1
    positions = np.zeros((rows, game.spec.width), np.int64)
    seats, keys, rolls, moves = np.zeros((4, rows), np.int64)
    streams, state = np.zeros(2, np.uint64), np.zeros(4, np.int64)
    return Table(positions, seats, keys, rolls, moves, move_buffer(game), streams, state)


@inline
def _begin(game: Game, table: Table, deal: Deal) -> None:
    number = table.state[GAME]
    table.streams[0] = scramble(deal.seed + np.uint64(number >> 1))
    table.streams[1] = scramble(~deal.seed - np.uint64(number))
    game.start(table.positions[0])
    table.state[TURN], table.seats[0], table.keys[0] = 0, 0, game.history_key(table.positions[0])


@inline
def _move(game: Game, table: Table, after: np.ndarray, move: int) -> None:
    turn = table.state[TURN]
    copy_row(table.positions[turn + 1], after)
    table.moves[turn], table.keys[turn + 1] = move, game.history_key(after)
    table.seats[turn + 1] = table.seats[turn] ^ turn_passes(game, after)
    table.state[TURN] = turn + 1


@inline
def _repeats(game: Game, table: Table, after: np.ndarray) -> bool:
    key = game.history_key(after)
    return key != 0 and has_occurred(key, table.keys[: table.state[TURN] + 1])


@routine
def _list_options(game: Game, table: Table, position: np.ndarray, chance: int) -> int:
    _, positions, moves = table.options
    count = 0
    for row in range(game.successors(position, chance, positions, moves)):
        copy_row(positions[count], positions[row])
        moves[count] = moves[row]
        count += not _repeats(game, table, positions[count])
    return count


@inline
def _finish(game: Game, table: Table, deal: Deal, result: int, player: int) -> None:
    """`result` is as `player` sees it."""
    turned = result != CUT_OFF and player == 1
    deal.outcomes[table.state[GAME] - deal.first] = (
        len(game.worth) - 1 - result if turned else result
    )
    table.state[GAME] += 1
    if table.state[GAME] < deal.first + len(deal.outcomes):  # the last game stays on the table
        table.state[TURN] = NOT_BEGUN


@kernel
def play_on(
    game: Game, table: Table, choosers: tuple[Chooser, Chooser] | None, deal: Deal, choice: int
) -> int:
    """Play until the deal is over and return 0, or until a player must be asked.

    Then return how many options are on the table, and expect the next call to bring its `choice`.
    """
    state, options = table.state, table.options
    while state[GAME] < deal.first + len(deal.outcomes):
        if state[TURN] == NOT_BEGUN:
            _begin(game, table, deal)
        elif choice != NO_CHOICE:
            _move(game, table, options.positions[choice], options.moves[choice])
        turn, choice = state[TURN], NO_CHOICE
        position, player = table.positions[turn], table.seats[turn] ^ state[GAME] & 1
        result = game.result(position)
        if result >= 0 or turn + 1 == len(table.positions):
            _finish(game, table, deal, result, player)
            continue
        count = game.chances(position, options.probabilities)
        chance = table.rolls[turn] = draw(table.streams, options.probabilities, count)
        in_opening = deal.random_turns >> min(turn, MAX_OPENING) & 1
        control = RANDOM if in_opening else deal.controls[player]
        state[MOVES_OF + player] += not in_opening and control != ASK
        if choosers is not None:  # noqa: SIM102 - alone, the test is settled when compiling
            if control == NET:
                rules, greedy = choosers[player]
                choose(rules, greedy, position, chance, chance + 1)
                if not _repeats(game, table, greedy.best.positions[chance]):
                    _move(game, table, greedy.best.positions[chance], greedy.best.moves[chance])
                    continue
        count = _list_options(game, table, position, chance)
        if count == 0:
            _finish(game, table, deal, CUT_OFF, player)
        elif control == RANDOM or count == 1:
            choice = below(table.streams[1 - in_opening :], count)
        else:
            return count
    return 0


@kernel
def best_move(chooser: Chooser, position: np.ndarray, chance: int) -> int:
    choose(chooser.game, chooser.greedy, position, chance, chance + 1)
    return chooser.greedy.best.moves[chance]
