"""What `tdplay play` is told, and the terminal loop that Go and plug-in games share."""

import abc
import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from tdplay.cli.output import listed_commands, say
from tdplay.cli.prompt import Prompt
from tdplay.core.errors import InputError
from tdplay.selfplay.players.protocol import Player
from tdplay.selfplay.saved_games import SavedGame, fresh_name


@dataclass(frozen=True)
class PlayOptions:
    seed: int
    game: str = ""  # as it was typed
    against: str | None = None  # a player's spec
    level: str | None = None
    position: str | None = None
    second: bool = False  # the person moves second
    watch: str | None = None  # the spec of a player that takes the person's seat
    save: Path | None = None
    resume: Path | None = None
    tutor: bool = False
    ascii: bool = False
    delay: float = 0.0  # seconds between the moves of a game that is watched
    japanese: bool = False  # in Go
    # Backgammon's own:
    to: int | None = None  # the length of the match
    games: int | None = None  # in a money session
    jacoby: bool = False
    beavers: bool = False
    cubeless: bool = False
    own_dice: bool = False
    name: str = "You"

    def new_file(self, game: str) -> Path:
        """Where a game that has no file of its own yet is saved; it may lack its suffix."""
        return self.save or fresh_name(game, bool(self.position), bool(self.watch))

    def saved_game(self, game: str) -> SavedGame:
        in_place = self.resume and not self.save
        return SavedGame(game, None if in_place else self.new_file(game), self.resume)


class Table(abc.ABC):
    """A person against a player, or two players that are watched. A subclass keeps the game."""

    commands: ClassVar[dict[str, str]] = {
        "hint": "Show the best move.",
        "undo": "Go back to your last choice.",
        "board": "Draw the board again.",
        "resign": "Give up this game.",
        "help": "Show this.",
        "quit": "Leave. The game is saved after every move.",
    }

    def __init__(self, players: dict[int, Player], options: PlayOptions, seed: int) -> None:
        """`players` has the sides that no person plays."""
        self.players, self.options, self.prompt = players, options, Prompt()
        self.watching = len(players) == 2
        for side, player in players.items():
            player.new_game(seed + side)

    def run(self) -> None:
        while True:
            self.save()
            if self.is_over():
                return self.conclude()
            if self.watching:
                self.draw()
                time.sleep(self.options.delay)
            if not self.move_unasked():
                self.draw()
                choices = [*self.move_names(), *self.commands]
                while not self._obey(self.prompt.ask("Your move:", choices)):
                    pass

    def _obey(self, line: str) -> bool:
        """Carry out what the person typed; tell whether the game has changed."""
        try:
            match line.lower():
                case "quit" | "exit":
                    raise EOFError
                case "hint":
                    self.hint()
                case "board":
                    self.draw()
                case "help" | "?" | "":
                    say("Type a move, or:", listed_commands(self.commands))
                case "resign":
                    self.resign()
                    return True
                case "undo":
                    self.undo()
                    return True
                case _:
                    return self.answer(line)
        except InputError as error:
            say(str(error))
        return False

    def move_names(self) -> list[str]:
        """What Tab completes."""
        return []

    @abc.abstractmethod
    def answer(self, line: str) -> bool:
        """Make the move that was typed, or obey a command of this game's own, as `_obey` does."""

    @abc.abstractmethod
    def move_unasked(self) -> bool:
        """Move the game on, and tell whether that was possible without asking for a move."""

    @abc.abstractmethod
    def is_over(self) -> bool: ...

    @abc.abstractmethod
    def draw(self) -> None: ...

    @abc.abstractmethod
    def hint(self) -> None: ...

    @abc.abstractmethod
    def undo(self) -> None: ...

    @abc.abstractmethod
    def resign(self) -> None: ...

    @abc.abstractmethod
    def save(self) -> None: ...

    @abc.abstractmethod
    def conclude(self) -> None: ...
