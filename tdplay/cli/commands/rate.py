"""`tdplay rate`: Elo ratings from results."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tdplay.cli.output import JsonFlag, print_json, printable
from tdplay.core.errors import InputError

if TYPE_CHECKING:
    from tdplay.selfplay.ratings.elo import Ratings

AnchorOption = Annotated[str | None, typer.Option(metavar="NAME", help="The player to put at 0.")]
FirstMoveFlag = Annotated[
    bool, typer.Option("--first-move", help="Fit the first move's worth too.")
]
CROSS_TABLE_PLAYERS = 16


def command(
    results: Annotated[
        Path, typer.Argument(help="A tournament folder, or a CSV file of first,second,score.")
    ],
    anchor: AnchorOption = None,
    first_move: FirstMoveFlag = False,
    save: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Write a .csv, .md, .json or .png; may be repeated."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Rate players on the Elo scale, with 95% intervals."""
    from tdplay.selfplay.ratings.elo import rate

    ratings = rate(results, anchor, first_move)
    for path in save or ():
        if path.exists() and path.samefile(results):
            raise InputError(f"{path} holds the results: save the ratings under another name")
        ratings.save(path)
    show_ratings(ratings, as_json)


def show_ratings(ratings: "Ratings", as_json: bool) -> None:
    from tdplay.selfplay.ratings.tables import cross_table, summary_table

    if as_json:
        print_json(ratings.record())
        return
    _print_table(summary_table(ratings))
    if len(ratings.players) <= CROSS_TABLE_PLAYERS:
        _print_table(cross_table(ratings))
    print(textwrap.fill(printable(" ".join(ratings.notes())), 80))


def _print_table(rows: list[list[str]]) -> None:
    """Names to the left and figures to the right. Nothing is cut to fit the terminal."""
    from rich.cells import cell_len

    rows = [[printable(cell).replace("\n", r"\n") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            cell + gap if title in ("Player", "Flag") else gap + cell
            for title, cell, gap in zip(rows[0], row, gaps, strict=True)
        ]
        print("  ".join(cells).rstrip())
    print()
