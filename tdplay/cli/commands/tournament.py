"""`tdplay tournament`: many players, and their ratings."""

from pathlib import Path
from typing import Annotated

import typer

from tdplay.cli.commands.match import PLAYER_HELP, OpeningOption, ToOption
from tdplay.cli.commands.rate import AnchorOption, FirstMoveFlag, show_ratings
from tdplay.cli.output import JsonFlag, RayOption, SeedOption, ThreadsOption, note
from tdplay.cli.progress import progress_bar


def command(
    game: Annotated[
        str | None, typer.Argument(help="Any game for two, or a .toml file. Not needed to resume.")
    ] = None,
    players: Annotated[
        list[str] | None, typer.Argument(help=f"{PLAYER_HELP} A run enters all its checkpoints.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Its folder. One that exists is carried on.")
    ] = None,
    games: Annotated[int | None, typer.Option(help="For each pairing. Default: 100.")] = None,
    gauntlet: Annotated[
        bool | None, typer.Option(help="Only the first player meets the others.")
    ] = None,
    cubeless: Annotated[
        bool, typer.Option("--cubeless", help="Backgammon: single games, as by default.")
    ] = False,
    to: ToOption = None,
    opening: OpeningOption = None,
    anchor: AnchorOption = None,
    first_move: FirstMoveFlag = False,
    seed: SeedOption = None,
    threads: ThreadsOption = None,
    ray: RayOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Play a round robin or a gauntlet, and rate the players.

    Run it again to resume it, with more players or more games if you like. The folder gets every
    game, and the ratings as CSV, Markdown, JSON and PNG.
    """
    from tdplay.selfplay.tournaments.tournament import tournament

    try:
        with progress_bar("tournament") as show:
            ratings = tournament(
                game,
                players or (),
                out=out,
                progress=lambda done, due: show(done / due, f"{done:,} of {due:,} games"),
                games=games,
                gauntlet=gauntlet,
                cubeless=cubeless or None,
                to=to,
                opening=opening,
                anchor=anchor,
                first_move=first_move or None,
                seed=seed,
                threads=threads,
                ray=ray,
            )
    except KeyboardInterrupt:
        note("Stopped. The finished games are kept: run the same command to carry on.")
        raise
    show_ratings(ratings, as_json)
