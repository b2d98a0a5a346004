"""`tdplay hint`: the ranked moves in a position, or the cube analysis."""

import contextlib
import io
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tdplay.cli.output import JsonFlag, ThreadsOption, note, print_json, printable
from tdplay.core.errors import InputError
from tdplay.core.stopping import stop_requests
from tdplay.search.watch import Watch

if TYPE_CHECKING:
    from tdplay.selfplay.hints import Hinter

MAX_LINE = 100_000
_QUICK_PLIES = 3  # too quick to need a progress bar

DiceOption = Annotated[str | None, typer.Option(help="The roll, as in 31. Default: the ID's own.")]
CubelessFlag = Annotated[bool, typer.Option("--cubeless", help="Backgammon: play with no cube.")]
JacobyFlag = Annotated[bool, typer.Option("--jacoby", help="Money play: the Jacoby rule.")]


def command(
    game: Annotated[str, typer.Argument(help="Any game.")],
    position: Annotated[
        str,
        typer.Argument(
            help="For backgammon a Position ID, Position ID:Match ID or XGID; for Go, "
            "moves or FILE.sgf:MOVES; for any game, `start`. "
            "With `-`, each line of standard input is a POSITION [DICE]."
        ),
    ],
    dice: DiceOption = None,
    player: Annotated[
        str | None,
        typer.Option(
            help="default, a model or a run folder, with options as in default:ply=4 or "
            "default:time=2. Backgammon's default is default:ply=3."
        ),
    ] = None,
    cubeless: CubelessFlag = False,
    jacoby: JacobyFlag = False,
    top: Annotated[int, typer.Option(min=1, help="How many moves the table shows.")] = 8,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Rank the moves in a position or, before the roll, analyse the cube.

    1-ply is the raw net, which GNU Backgammon calls 0-ply.
    """
    from tdplay.selfplay.hints import load_hinter

    hinter = load_hinter(game, player, cubeless, jacoby, threads)
    if position != "-":
        _answer(hinter, position, dice, top, as_json)
        return
    failed = False
    for number, line in _input_lines():
        try:
            _answer(hinter, line, dice, top, as_json)
        except InputError as error:
            failed = True
            note(printable(f"tdplay: line {number}: {error}"))
            if as_json:  # a program that waits for each answer must get one
                print_json({"line": number, "error": str(error)})
    if failed:
        raise typer.Exit(2)


def _input_lines() -> Iterator[tuple[int, str]]:
    text = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", errors="replace")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
        if len(line) == MAX_LINE:
            raise InputError(f"line {number} is longer than {MAX_LINE:,} characters")
        if line.strip().strip(",;"):
            yield number, line.strip()


def _answer(hinter: "Hinter", position: str, dice: str | None, top: int, as_json: bool) -> None:
    is_quick = hinter.plies <= _QUICK_PLIES
    with contextlib.nullcontext(Watch()) if is_quick else watching("searching") as watch:
        hint = hinter.hint(position, dice, watch)
    if as_json:
        print_json(hint.record())
    else:
        from tdplay.cli.backgammon.hint_tables import show_hint

        show_hint(hint, top)
    leave_if_stopped(watch)


@contextlib.contextmanager
def watching(label: str) -> Iterator[Watch]:
    """Shows the work's progress, and turns Ctrl-C into a request to stop."""
    from tdplay.cli.progress import progress_bar

    with stop_requests() as stop, progress_bar(label) as show:
        yield Watch(stop, show)


def leave_if_stopped(watch: Watch) -> None:
    if watch.is_over():
        note("Stopped early: that is the result so far.")
        raise typer.Exit(130)
