"""`tdplay match`: two players, many games, one interval."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tdplay.cli.output import (
    JsonFlag,
    RayOption,
    SeedOption,
    ThreadsOption,
    note,
    print_json,
    printable,
)
from tdplay.cli.progress import progress_bar

if TYPE_CHECKING:
    from tdplay.selfplay.matches.result import MatchResult, PlayerReport, Tally

PLAYER_HELP = (
    "default, a model or run folder, random, pubeval, gnubg, gnubg-nn, sage, gnugo, "
    "mcts, openspiel-mcts or gtp:COMMAND. Options follow a colon, as in default:ply=3."
)
ToOption = Annotated[int | None, typer.Option(help="Backgammon: play matches to this many points.")]
OpeningOption = Annotated[
    int | None, typer.Option(help="Random opening moves. Default: enough to vary the games.")
]


def command(
    game: Annotated[str, typer.Argument(help="Any game for two.")],
    first: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    second: Annotated[str, typer.Argument(help="Its opponent.")],
    games: Annotated[
        int | None, typer.Option(help="Games, or matches with --to. Default: 1,000.")
    ] = None,
    cubeless: Annotated[bool, typer.Option("--cubeless", help="Backgammon: no cube.")] = False,
    to: ToOption = None,
    jacoby: Annotated[bool, typer.Option("--jacoby", help="Money: the Jacoby rule.")] = False,
    opening: OpeningOption = None,
    luck: Annotated[
        bool | None, typer.Option(help="Adjust for luck. Default: where it saves time.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="It measures the luck. Default: default.")
    ] = None,
    sprt: Annotated[
        str | None,
        typer.Option(
            metavar="LOW,HIGH",
            help="Stop once the lead is known to be one of these: in Elo, or in points a game "
            "where that is the result.",
        ),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep each game's record here.")
    ] = None,
    seed: SeedOption = None,
    threads: ThreadsOption = None,
    ray: RayOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Play a match, and score the first player with a 95% interval.

    1-ply is the raw net for every player, so gnubg:ply=3 is GNU Backgammon's "2-ply".
    """
    from tdplay.selfplay.matches.match import match

    seen: list[Tally] = []
    try:
        with progress_bar("match") as show:

            def follow(tally: "Tally") -> None:
                seen[:] = [tally]
                show(tally.progress, f"{tally.games:,} played, score {tally.score:.3f}")

            result = match(
                *(game, first, second, games),
                cubeless=cubeless,
                to=to,
                jacoby=jacoby,
                opening=opening,
                luck=luck,
                judge=judge,
                sprt=sprt,
                save=save,
                seed=seed,
                threads=threads,
                ray=ray,
                progress=follow,
            )
    except KeyboardInterrupt:
        for tally in seen:
            note("Stopped early. The games so far:")
            _show(tally.result(), as_json)
        raise
    _show(result, as_json)


def _show(result: "MatchResult", as_json: bool) -> None:
    if as_json:
        print_json(result.record())
    else:
        print(printable("\n".join(_lines(result))))


def _lines(result: "MatchResult") -> Iterator[str]:
    first, second = result.players
    style = "+.3f" if result.unit == "points a game" else ".1%"

    yield f"{first.name} against {second.name}: {result.games:,} played, seed {result.seed}"
    adjusted = f", luck-adjusted by {result.judge}" if result.judge else ""
    yield _line("Score", result.score, result.interval, style) + f"  {result.unit}{adjusted}"
    if result.judge:
        yield _line("Raw", result.raw_score, result.raw_interval, style)
    yield _line("Elo", result.elo, result.elo_interval, "+.1f") + "  from the share of wins"
    yield f"  Results  {first.wins:,} won, {result.draws:,} drawn, {second.wins:,} lost"
    if test := result.sprt:
        accepted = test["accepted"]
        verdict = "undecided" if accepted is None else f"accepts a lead of {accepted:g}"
        yield (
            f"  SPRT     {verdict} ({test['low']:g} against {test['high']:g} {test['unit']}; log-"
            f"likelihood ratio {test['log_likelihood_ratio']:.2f}, bounds "
            f"{test['bounds'][0]:.2f} and {test['bounds'][1]:.2f})"
        )
    yield from map(_about, result.players)
    if result.cut_off:
        yield f"{result.cut_off:,} games reached the limit of turns, and count as draws."
    yield textwrap.fill(result.meaning, 80)


def _line(title: str, mean: float, interval: tuple[float, float], style: str) -> str:
    return f"  {title:9}{mean:{style}}  (95%: {interval[0]:{style}} to {interval[1]:{style}})"


def _about(player: "PlayerReport") -> str:
    facts = dict(player.identity)
    engine = " ".join(str(facts.pop(key)) for key in ("engine", "version") if key in facts)
    options = [
        f"{key} {str(value)[:12] if key == 'sha256' else value}" for key, value in facts.items()
    ]
    thinking = f"{1000 * player.cpu_seconds_per_decision:,.3f} ms of CPU a decision"
    forfeits = f"; FORFEITED {player.forfeits:,}" if player.forfeits else ""
    return f"{player.name}: {', '.join([engine, *options])}; {thinking}{forfeits}"
