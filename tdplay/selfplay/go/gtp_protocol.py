"""The framing of the Go Text Protocol, version 2: a line in, and an answer or a failure out."""

import inspect
import math
import re
from collections.abc import Callable, Iterator

from tdplay.core.errors import InputError
from tdplay.games.go.record import IllegalMove

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]")
Answer = str | Iterator[str] | None


def number_of(text: str, kind: Callable[[str], float] = int) -> float:
    try:
        if math.isfinite(number := kind(text)):
            return number
    except (ValueError, OverflowError):
        pass
    raise InputError(f"syntax error: {text[:40]!r} is not a valid number")


class Responder:
    """A method `do_x` is the command x, with its words as arguments; lz_ stands for lz-."""

    def __init__(self) -> None:
        self.has_quit = False
        self.commands = {
            name[3:].replace("lz_", "lz-"): getattr(self, name)
            for name in dir(self)
            if name.startswith("do_")
        }

    def reply(self, line: str) -> Iterator[str]:
        """The answer to a line, in pieces that should each be sent at once."""
        words = _CONTROL_CHARACTERS.sub("", line).partition("#")[0].split()
        if not words:
            return
        number = words.pop(0) if words[0].isdecimal() else ""
        try:
            answer = self._run(*words or [""])
            first = f" {answer or ''}\n" if isinstance(answer, str | None) else next(answer)
        except (InputError, OSError) as error:
            cause = f"illegal move: {error}" if isinstance(error, IllegalMove) else str(error)
            yield f"?{number} {' '.join(cause.split())}\n\n"
            return
        if isinstance(answer, str | None):
            yield f"={number}{first}\n"
        else:
            yield f"={number}{first}"
            yield from answer
            yield "\n"

    def _run(self, name: str, *words: str) -> Answer:
        if not (command := self.commands.get(name.lower())):
            raise InputError("unknown command")
        try:
            inspect.signature(command).bind(*words)
        except TypeError:
            raise InputError(f"syntax error: {name} does not take {len(words)} arguments") from None
        return command(*words)

    def do_protocol_version(self) -> Answer:
        return "2"

    def do_known_command(self, name: str) -> Answer:
        return str(name in self.commands).lower()

    def do_list_commands(self) -> Answer:
        return "\n".join(self.commands)

    def do_quit(self) -> None:
        self.has_quit = True
