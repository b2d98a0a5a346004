"""Results go to standard output; notes and progress go to standard error."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object per result.")]
SeedOption = Annotated[int | None, typer.Option(min=0, help="Makes the result repeatable.")]
ThreadsOption = Annotated[int | None, typer.Option(min=1, help="Default: every allowed CPU.")]
RayOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Ray cluster, or on `auto`.")
]


def print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record), flush=True)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """A user's text with its control characters spelled out, so that it cannot drive a terminal."""
    return "".join(
        letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text
    )


def typed(*arguments: object) -> str:
    """A command to suggest, begun as the user began this one: run.py sets TDPLAY_COMMAND."""
    return f"{os.environ.get('TDPLAY_COMMAND', 'tdplay')} {shlex.join(map(str, arguments))}"
