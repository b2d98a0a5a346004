"""Checking a game against the protocol. Its rules run as plain Python, so each index is checked."""

import contextlib
import traceback
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tdplay.core.errors import InputError
from tdplay.games import steps
from tdplay.games.declaration import compiler_fault, faults_of
from tdplay.games.protocol import FROM_SCRATCH, Game, interpreted
from tdplay.games.registry import load_game

_VETTED_TURNS = 50
_UNWRITTEN = 0x5A5A5A5A5A5A5A5A


class BrokenGameError(InputError):
    """A game does not keep to the protocol."""


class CheckedGame(NamedTuple):
    games: int
    turns: int
    longest_game: int
    most_successors: int


def check_game(game: "str | Path | Game", games: int = 20, seed: int = 0) -> CheckedGame:
    """Play random games, and raise BrokenGameError at the first breach of the protocol.

    It finds overflowing buffers, bad probabilities, endless games, features that disagree with
    their changes, and rules that behave differently once compiled.
    """
    game = load_game(game)
    checker = _Checker(game, np.random.default_rng(seed))
    lengths = [checker.play(game.spec.max_turns) for _ in range(games)]
    return CheckedGame(games, sum(lengths), max(lengths), checker.most_successors)


def vet(game: Game) -> None:
    """The quick check that each plug-in gets before any kernel meets it."""
    for fault in faults_of(game):
        raise BrokenGameError(f"{type(game).__qualname__}: {fault}")
    checker = _Checker(game, np.random.default_rng(0), compares=False)
    with contextlib.suppress(OverflowError):  # a hash may count on wrapping, as compiled code does
        checker.play(min(_VETTED_TURNS, game.spec.max_turns - 1))
    if refusal := compiler_fault(game):
        raise BrokenGameError(f"{game.spec.name}: {refusal}")


class _Checker:
    def __init__(self, game: Game, generator: np.random.Generator, compares: bool = True) -> None:
        self.compiled, self.game, self.spec = game, interpreted(game), game.spec
        self.generator, self.compares, self.most_successors = generator, compares, 0
        self.position = np.full(self.spec.width, _UNWRITTEN)

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            begun = _UNWRITTEN not in self.position
            place = f", in position {self.position.tolist()}" if begun else ""
            raise BrokenGameError(f"{self.spec.name}: {fault}{place}")

    def call(self, operation: str, *arguments: object) -> int:
        try:
            with np.errstate(over="ignore"):  # compiled integers wrap silently
                answer = getattr(self.game, operation)(*arguments)
        except IndexError as error:
            self.require(False, f"buffer overflow in {operation} ({error}): check the game's spec")
        except (AttributeError, NameError, TypeError, ValueError, ZeroDivisionError) as error:
            line = traceback.extract_tb(error.__traceback__)[-1].lineno
            self.require(False, f"{operation} fails at line {line}: {error}")
        self.require(answer is not None or operation == "start", f"{operation} returns nothing")
        return answer

    def play(self, turns: int) -> int:
        """One game, or its first `turns`; gives its length."""
        self.position = np.full(self.spec.width, _UNWRITTEN)
        self.call("start", self.position)
        self.require(_UNWRITTEN not in self.position, "start leaves part of the position unwritten")
        self.require(self.call("result", self.position) < 0, "the game is over at its start")
        possible = -1
        for turn in range(1, turns + 1):
            after = self.generator.choice(self.successors(self.chance()))
            self.check_changes(after)
            self.position, possible = after, self.call("possible_outcomes", after)
            result = self.call("result", after)
            self.require(-1 <= result < len(self.game.worth), f"result {result} is no outcome")
            if result >= 0:
                self.require(possible >> result & 1, "possible_outcomes leaves out the result")
                return turn
        # Random moves may take a lone player any time to reach an end, and a discount needs none.
        may_go_on = self.game.players == 1 or turns < self.spec.max_turns
        self.require(may_go_on, f"endless game: not over after max_turns ({turns}) random turns")
        return turns

    def chance(self) -> int:
        buffer = np.full(self.spec.max_chances, np.nan)
        count = self.call("chances", self.position, buffer)
        self.require(1 <= count <= len(buffer), f"{count} chances, not 1 to max_chances")
        odds = buffer[:count]
        valid = (odds >= 0).all() and abs(odds.sum() - 1) < 1e-6
        self.require(
            valid, f"bad probabilities {odds.tolist()}: they must be 0 or more and sum to 1"
        )
        return int(self.generator.choice(count, p=odds / odds.sum()))

    def successors(self, chance: int) -> np.ndarray:
        _, out, moves = steps.move_buffer(self.compiled)
        out[:] = _UNWRITTEN
        before = self.position.copy()
        count = self.call("successors", self.position, chance, out, moves)
        self.require(np.array_equal(before, self.position), "successors changes its position")
        self.require(count >= 1, "no successor, though the game is not over")
        self.require(count <= len(out), f"buffer overflow: {count} successors, past max_successors")
        self.require(_UNWRITTEN not in out[:count], "successors leaves part of a row unwritten")
        self.require(len(set(moves[:count].tolist())) == count, "two successors share a move id")
        if self.compares:
            compiled = steps.successors(self.compiled, self.position, chance)[0]
            self.require(np.array_equal(compiled, out[:count]), "successors differs once compiled")
        self.most_successors = max(self.most_successors, int(count))
        return out[:count]

    def inputs(self, operation: str, *positions: np.ndarray) -> np.ndarray | None:
        size = self.spec.feature_count
        indices, values = np.full(2 * size, -1, np.int32), np.full(2 * size, np.nan, np.float32)
        count = self.call(operation, *positions, indices, values)
        if count == FROM_SCRATCH and operation != "features":
            return None
        self.require(0 <= count <= len(indices), f"buffer overflow: {operation} counts {count}")
        indices, values = indices[:count], values[:count]
        inside = ((indices >= 0) & (indices < size)).all()
        self.require(inside, f"buffer overflow: {operation} gives an index past feature_count")
        self.require(np.isfinite(values).all(), f"{operation} gives a value that is not finite")
        unique = operation != "features" or len(set(indices.tolist())) == count
        self.require(unique, "features gives an index twice")
        return np.bincount(indices, values, size)

    def check_changes(self, after: np.ndarray) -> None:
        old, new = self.inputs("features", self.position), self.inputs("features", after)
        change = self.inputs("changed_features", self.position, after)
        agrees = change is None or np.allclose(old + change, new, atol=1e-5)  # type: ignore[arg-type]
        self.require(agrees, "changed_features disagrees with features")
