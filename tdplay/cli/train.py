"""`tdplay train`: teach an agent a game by self-play."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tdplay
from tdplay.cli.flags import with_flags
from tdplay.cli.output import JsonFlag, print_json
from tdplay.td_lambda.settings import BatchedSettings, OnlineSettings


@with_flags(OnlineSettings, BatchedSettings)
def command(
    game: Annotated[str | None, typer.Argument(help="See `tdplay list`.")] = None,
    preset: Annotated[str | None, typer.Option(help="See `tdplay list`.")] = None,
    out: Annotated[Path | None, typer.Option(help="Default: a new folder in runs/.")] = None,
    as_json: JsonFlag = False,
    **settings: Any,
) -> None:
    """Train an agent by self-play."""
    trained = tdplay.train(game, preset, out=out, **settings)
    print_json({"model": str(trained.model), "games": trained.games, "seconds": trained.seconds})
