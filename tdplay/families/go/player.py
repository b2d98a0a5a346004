"""Our own Go player: tree search guided by a policy net, and the sense to end a game."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tdplay.core.nets.models import SHIPPED_MODELS, load_model
from tdplay.games import steps
from tdplay.games.go import rules
from tdplay.games.go.bitboard import Points, adjacent, connected, first, whole_board
from tdplay.games.go.game import WIN, Go
from tdplay.games.go.record import Frame, Record, moves_in, position_of
from tdplay.selfplay.players.protocol import RESIGN, Player, Turn
from tdplay.selfplay.players.tree import PolicyPlayer

SHIPPED_SIZES = (5, 7, 9)
SETTLED_SIMULATIONS = 200  # enough to check a move on a settled board
SLICE = 128  # simulations between looks at whether the choice can still change
SURE = 0.8  # ownership from which a point counts as settled
CLOSE_ENOUGH = 0.02  # of utility: what a tidier move may seem to lose
PASS_HANDICAP = 2.0  # logits; after a pass, the pass that ends the game is at most this unlikely


class BoardReading(NamedTuple):
    """The net's reading of a board."""

    ownership: np.ndarray  # (points,): from 1, Black's, to -1, White's
    dead: Points
    settled: bool  # whoever moves, every point stays as it is once the dead are lifted


class GoPlayer(PolicyPlayer):
    game: Go

    def choose(self, turn: Turn) -> int:
        return turn.moves.tolist().index(self.best_move(turn.positions))

    def best_move(self, positions: np.ndarray, seconds: float | None = None) -> int:
        """Like the first of `lines`, but quicker, and it brings a decided game to its end."""
        began, position, pass_move = time.perf_counter(), positions[-1], self.game.size**2
        if self.settings.cleanup and position[rules.PASSES] and self._wins_by_passing(position):
            return pass_move
        simulations, seconds = (
            (self.settings.simulations, seconds) if seconds else self.settings.budget()
        )
        # One look shows most boards to be open, where a verdict takes sixteen.
        glance = self.net.predict(positions[-1:], self.net.symmetries[:1]).ownership
        verdict = self.verdict(position) if np.abs(glance).min() > SURE / 2 else None
        settled = verdict is not None and verdict.settled
        targets = verdict.dead & rules.stones_of(position)[1] if verdict else 0
        if settled and not (targets and self.settings.cleanup):
            return pass_move
        self.search.look_at(positions)
        self.search.run(1)
        tidy = moves_in(self.game.size, adjacent(targets) & whole_board(self.game.size))
        if settled:
            self.search.favour(tidy)
            simulations = min(simulations or SETTLED_SIMULATIONS, SETTLED_SIMULATIONS)
        self._think(simulations, began + seconds if seconds else None)
        lines = self.search.lines()
        good = [line.move for line in lines if line.utility > lines[0].utility - CLOSE_ENOUGH]
        return next((move for move in good if settled and move in tidy), lines[0].move)

    def verdict(self, position: np.ndarray) -> BoardReading:
        size, frame, orders = self.game.size, Frame(position), self.net.symmetries
        boards = np.stack([position_of(*frame.stones, colour) for colour in range(2)])
        seen = self.net.predict(boards.repeat(len(orders), 0), np.tile(orders, (2, 1)))
        by_mover = seen.ownership.reshape(2, len(orders), -1).mean(1) * [[1], [-1]]
        ownership, dead = by_mover[frame.to_move], 0
        for sign, stones in zip((1, -1), frame.stones, strict=True):
            while stones:
                chain = connected(first(stones), stones)
                stones ^= chain
                dead |= chain if sign * by_mover[:, moves_in(size, chain)].mean() < -0.3 else 0
        owners = Record(self.game, [frame]).owners(dead)
        return BoardReading(ownership, dead, bool((by_mover * owners > SURE).all()))

    def _think(self, simulations: int | None, deadline: float | None) -> None:
        """Search until the budget is spent, or what is left of it could not change the choice."""
        began, done = time.perf_counter(), 1
        while True:
            left, now = (simulations or np.inf) - done, time.perf_counter()
            if deadline and done > SLICE:
                left = min(left, (deadline - now) * done / (now - began))
            if left < 1 or (deadline and now >= deadline) or self.search.margin() > left:
                return
            ran = self.search.run(
                int(min(left, max(SLICE, done // 8))), deadline and deadline - now
            )
            if not ran:
                return
            done += ran

    def _wins_by_passing(self, position: np.ndarray) -> bool:
        ended = position.copy()
        ended[rules.PASSES] = 2
        return steps.result(self.game, ended) == WIN

    def _adjust(self, positions: np.ndarray, logits: np.ndarray) -> None:
        passed = positions[:, rules.PASSES] > 0
        logits[passed, -1] = np.maximum(logits[passed, -1], logits[passed].max(1) - PASS_HANDICAP)


def shipped_model(size: int) -> Path:
    """A policy net fits any board, so a size with no net of its own takes the next larger one."""
    return SHIPPED_MODELS / f"go{min(s for s in SHIPPED_SIZES if s >= size)}.safetensors"


def judge_for(game: Go, player: Player | None = None) -> GoPlayer:
    """Who gives hints and says which stones are dead: the player if it can, or the shipped net."""
    if isinstance(player, GoPlayer):
        return player
    return GoPlayer(game, load_model(shipped_model(game.size)), {})


def move_by(player: Player, record: Record, colour: int | None = None) -> int | None:
    """Any player's move in a record; None if it resigns."""
    positions = record.positions(colour)
    if isinstance(player, GoPlayer):
        return player.best_move(positions)
    turn = Turn.after(record.game, positions, (), ())  # any earlier board counts as a repetition
    setup = max(i for i, frame in enumerate(record.frames) if frame.move is None)
    positions, played = positions[setup:], [frame.move for frame in record.frames[setup + 1 :]]
    for i, frame in enumerate(record.frames[setup + 1 :]):
        if positions[i, rules.WHITE] == frame.to_move:  # this colour moved twice in a row
            positions[i] = position_of(*Frame(positions[i]).stones, 1 - frame.to_move)
    sides = positions[:, rules.WHITE] ^ positions[0, rules.WHITE]
    turn = turn._replace(positions=positions, sides=sides, played=np.array(played, np.int64))
    choice = player.choose(turn) if len(turn.moves) > 1 else 0
    return None if choice == RESIGN else int(turn.moves[choice])
