"""`tdplay play`: play a game in the terminal."""

import dataclasses
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from tdplay.cli.options import AsciiFlag, SeedOption
from tdplay.core.errors import InputError, flag_of, unknown
from tdplay.core.settings import given_or_fresh
from tdplay.selfplay.players.specs import LEVEL_NAMES

WATCHING_PACE = 1.0  # seconds a move
_TABLES = {name: f"tdplay.cli.{name}.play" for name in ("backgammon", "go", "worlds")}
_BACKGAMMON_ONLY = ("to", "games", "jacoby", "beavers", "cubeless", "own_dice")


def command(
    context: typer.Context,
    game: Annotated[str, typer.Argument(help="Any game: see `tdplay list`.")],
    against: Annotated[str | None, typer.Option(help="A player, as default:ply=2.")] = None,
    level: Annotated[str | None, typer.Option(help=f"{', '.join(LEVEL_NAMES)}.")] = None,
    to: Annotated[int | None, typer.Option(min=1, help="A match to this many points.")] = None,
    games: Annotated[int | None, typer.Option(min=1, help="End a money session then.")] = None,
    jacoby: Annotated[bool, typer.Option("--jacoby", help="Gammons need a turned cube.")] = False,
    beavers: Annotated[bool, typer.Option("--beavers", help="And raccoons, for money.")] = False,
    cubeless: Annotated[bool, typer.Option("--cubeless", help="Play without a cube.")] = False,
    japanese: Annotated[bool, typer.Option("--japanese", help="Go: score by territory.")] = False,
    tutor: Annotated[bool, typer.Option("--tutor", help="Warn me of errors.")] = False,
    position: Annotated[str | None, typer.Option(help="Start here: a GNU ID or an XGID.")] = None,
    second: Annotated[bool, typer.Option("--second", help="Take the side not to move.")] = False,
    own_dice: Annotated[bool, typer.Option("--own-dice", help="Type in every roll.")] = False,
    watch: Annotated[str | None, typer.Option(help="Give my seat to this player.")] = None,
    delay: Annotated[float | None, typer.Option(min=0, help="Seconds a watched move.")] = None,
    name: Annotated[str, typer.Option(help="My name in the saved match.")] = "You",
    save: Annotated[Path | None, typer.Option(help="Keep the game in this file.")] = None,
    resume: Annotated[
        Path | None, typer.Option(help="A saved game: its file, or its name.")
    ] = None,
    latest: Annotated[bool, typer.Option("--continue", help="Resume the latest game.")] = False,
    ascii: AsciiFlag = False,
    seed: SeedOption = None,
) -> None:
    """Play against an agent, or watch two. Type help at the prompt for the commands."""
    from tdplay.cli.table import PlayOptions
    from tdplay.games.registry import load_game
    from tdplay.selfplay.family import family_of
    from tdplay.selfplay.saved_games import find_saved, latest_saved, sgf_file, state_file

    rules = load_game(game)
    family = family_of(rules)
    if against and level:
        raise InputError("give --against or --level, not both")
    if level and level.lower() not in LEVEL_NAMES:
        raise unknown("level", level, LEVEL_NAMES)
    sets_up = (
        seed is not None or position or to or jacoby or beavers or cubeless or own_dice or second
    )
    if (resume or latest) and (sets_up or japanese):
        raise InputError("a resumed game keeps its own seed, dice, position, seats and rules")
    if resume and family.name == "go":  # anybody's record, which may have any suffix
        resume = find_saved(
            rules.spec.name, resume, resume if resume.is_file() else sgf_file(resume)
        )
    elif resume and family.name != "worlds":
        resume = find_saved(rules.spec.name, resume, state_file(resume))
    elif latest:
        resume = latest_saved(rules.spec.name)
    given = {each.name: context.params[each.name] for each in dataclasses.fields(PlayOptions)}
    given |= {
        "seed": given_or_fresh(seed),
        "level": level and level.lower(),
        "save": save,
        "resume": resume,
    }
    given["delay"] = WATCHING_PACE * sys.stdout.isatty() if delay is None else delay
    options = PlayOptions(**given)
    for option in () if family.longest_match else _BACKGAMMON_ONLY:
        if getattr(options, option):
            raise InputError(f"{flag_of(option)} is for backgammon")
    if japanese and family.name != "go":
        raise InputError("--japanese is for Go")
    import_module(_TABLES.get(family.name, "tdplay.cli.plug_ins")).play(rules, options)
