"""The options that several commands have, and flags made from the fields of `Settings` classes."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import typer

from tdplay.core.errors import InputError, flag_of
from tdplay.core.settings import Settings, setting

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object per result.")]
ForceFlag = Annotated[
    bool, typer.Option("--force", help="Replace a file that is not an earlier such output.")
]
SeedOption = Annotated[int | None, typer.Option(min=0, help="Makes the result repeatable.")]
ThreadsOption = Annotated[int | None, typer.Option(min=1, help="Default: every allowed CPU.")]
RayOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Ray cluster, or on `auto`.")
]

DiceOption = Annotated[str | None, typer.Option(help="The roll, as in 31. Default: the ID's own.")]
CubelessFlag = Annotated[bool, typer.Option("--cubeless", help="Backgammon: play with no cube.")]
JacobyFlag = Annotated[bool, typer.Option("--jacoby", help="Money play: the Jacoby rule.")]
MoneyFlag = Annotated[bool, typer.Option("--money", help="Money play, whatever the header says.")]
JacobyRule = Annotated[
    bool | None,
    typer.Option(
        "--jacoby/--no-jacoby",
        help="Money play: the Jacoby rule. Default: as the file says or shows, and else on.",
    ),
]
AsciiFlag = Annotated[bool, typer.Option("--ascii", help="Draw in plain ASCII.")]
_SUFFIXES = (".mat", ".txt", ".sgf", ".xg", ".bgf")

PLAYER_HELP = (
    "default, a model or run folder, random, pubeval, gnubg, gnubg-nn, sage, gnugo, katago, "
    "mcts, openspiel-mcts or gtp:COMMAND. Options follow a colon, as in default:ply=3."
)
Command = Callable[..., None]


def match_files(given: list[Path]) -> list[Path]:
    """The files that were named, and the records of games in the folders, each once."""
    files = []
    for path in given:
        inside = sorted(path.iterdir()) if path.is_dir() else ()
        found = [file for file in inside if file.suffix.lower() in _SUFFIXES]
        if path.is_dir() and not found:
            raise InputError(f"{path} holds no {', '.join(_SUFFIXES)} file")
        files += found or [path]
    return list({file.resolve(): file for file in files}.values())


@dataclasses.dataclass(frozen=True)
class StakesFlags(Settings):
    """What a book prints beside a backgammon diagram. Each replaces what an ID says."""

    to: int | None = setting(None, "Backgammon: a match to this many points.", low=1)
    score: str | None = setting(None, "Backgammon: as in 3-1, the side on roll first.")
    cube: int | None = setting(None, "Backgammon: the cube's value.", low=1)
    owner: Literal["me", "opponent"] | None = setting(None, "Who holds it: me or opponent.")
    crawford: bool | None = setting(None, "Backgammon: whether it is the Crawford game.")
    beavers: bool | None = setting(None, "Backgammon for money: whether beavers are allowed.")

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> Self:
        return cls(**{name: given.pop(name) for name in cls().record() if name in given})

    def applied(self, game: str, position: str) -> Any:
        """The position as it was typed or, with any of these flags, as a `Situation`."""
        if set(vars(self).values()) == {None}:
            return position
        from tdplay.families.backgammon.hints import situation_of
        from tdplay.games.backgammon.ids import STARTS, Owner
        from tdplay.games.registry import load_game

        if game not in STARTS:
            raise InputError(f"{game} has no cube and no match score")
        s = situation_of(load_game(game), position, None, False, False)
        score = re.fullmatch(r"\s*([0-9]{1,4})[\s,:–-]+([0-9]{1,4})\s*", self.score or "0-0")
        if not score or (self.score and not (self.to or s.length)):
            raise InputError("a score is given as in --score 3-1 --to 7")
        if self.score:
            s = s.changed(score=(int(score[1]), int(score[2])), crawford=False)
        if self.to:
            s = s.changed(length=self.to, crawford=False, jacoby=False, beavers=False)
        owner = {"me": Owner.OWN, "opponent": Owner.OTHER, None: s.owner}[self.owner]
        cube = self.cube or max(s.cube, 2 if self.owner else 1)
        if cube > 1 and owner == Owner.CENTRED:
            raise InputError("say who holds the cube: --owner me or --owner opponent")
        s = s.changed(cube=cube, owner=owner if cube > 1 else Owner.CENTRED)
        may_be_crawford = s.length > 1 and s.away.count(1) == 1 and cube == 1
        if may_be_crawford and (self.score or self.to) and self.crawford is None:
            raise InputError("at match point, say which game it is: --crawford or --no-crawford")
        rules = {"crawford": self.crawford, "beavers": self.beavers}
        return s.changed(**{name: on for name, on in rules.items() if on is not None}).checked()


def with_flags(*classes: type[Settings]) -> Callable[[Command], Command]:
    """Give a command a flag for each field. Those that were typed arrive in its `**settings`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        flags: dict[str, inspect.Parameter] = {}
        for field in (field for cls in classes for field in dataclasses.fields(cls)):
            flags.setdefault(field.name, _parameter(field))

        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(**{k: v for k, v in given.items() if k not in flags or v is not None})

        parameters = [*own, *flags.values()]
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(field: dataclasses.Field[Any]) -> inspect.Parameter:
    flag, help = flag_of(field.name), field.metadata["help"]
    annotation: Any = Annotated[str | None, typer.Option(flag, help=help, metavar="VALUE")]
    if field.type in (bool, bool | None):
        annotation = Annotated[bool | None, typer.Option(f"{flag}/--no-{flag[2:]}", help=help)]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
