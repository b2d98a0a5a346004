"""`tdplay train`: teach an agent a game by self-play."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tdplay
from tdplay.cli.flags import with_flags
from tdplay.cli.output import JsonFlag, RayOption, note, print_json, printable, typed
from tdplay.cli.progress import training_progress
from tdplay.core.errors import InputError
from tdplay.td_lambda.control_settings import ControlSettings
from tdplay.td_lambda.policy_settings import PolicySettings
from tdplay.td_lambda.settings import BatchedSettings, OnlineSettings

if TYPE_CHECKING:
    from tdplay.selfplay.training.runs import Trained


@with_flags(OnlineSettings, BatchedSettings, PolicySettings, ControlSettings)
def command(
    game: Annotated[str | None, typer.Argument(help="A game or world: see `tdplay list`.")] = None,
    preset: Annotated[str | None, typer.Option(help="A recipe: see `tdplay list`.")] = None,
    out: Annotated[Path | None, typer.Option(help="Default: a new folder in runs/.")] = None,
    resume: Annotated[
        Path | None, typer.Option(help="Carry this run on; more --games or --minutes extend it.")
    ] = None,
    pause_after: Annotated[
        float | None, typer.Option(min=0.001, metavar="MINUTES", help="Save and stop, to resume.")
    ] = None,
    evaluate: Annotated[bool, typer.Option(help="End by measuring the agent's strength.")] = True,
    tensorboard: Annotated[bool, typer.Option(help="Also log to the run's tensorboard/.")] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Worlds: show each update.")] = False,
    experiences: Annotated[
        Path | None, typer.Option(help="Worlds: show the updates from these experiences.")
    ] = None,
    ray: RayOption = None,
    as_json: JsonFlag = False,
    **settings: Any,
) -> None:
    """Train an agent by self-play. The options after --json change the preset's settings."""
    if resume and (game or preset or out):
        raise InputError("--resume takes its game, preset and folder from the run")
    if not (game or resume):
        raise InputError("name a game, as in `tdplay train backgammon`, or give --resume")
    if steps or experiences:
        if out or not game:
            raise InputError("--steps keeps no run, so it takes neither --out nor --resume")
        from tdplay.cli.worlds import steps as world_steps

        world_steps.show(game, preset, settings, experiences, as_json)
        return
    with training_progress(tensorboard) as follow:
        options = {"pause_after": pause_after, "on_report": follow, "ray": ray, **settings}
        if resume:
            trained = tdplay.resume(resume, **options)
        else:
            trained = tdplay.train(game, preset, out=out, **options)
    _conclude(trained, evaluate, settings.get("threads"), as_json)


def _conclude(trained: "Trained", evaluate: bool, threads: int | None, as_json: bool) -> None:
    def say(text: str) -> None:
        (note if as_json else print)(printable(text))

    record = {
        "model": str(trained.model),
        "games": trained.games,
        "seconds": trained.seconds,
        "finished": trained.finished,
    }
    speed = trained.games / max(trained.seconds, 1e-9)
    say(f"Trained on {trained.games:,} games in {trained.seconds:.1f} s ({speed:,.0f} games/s).")
    say(f"Model: {trained.model}")
    if not trained.finished:
        say(f"Saved, unfinished. Carry on: {typed('train', '--resume', trained.folder)}")
    elif trained.game.players == 1 and hasattr(trained.game, "dynamics"):
        from tdplay.cli.worlds import report as world_report

        record |= world_report.report(trained.game, trained.folder, as_json) if evaluate else {}
    elif trained.game.players == 2:
        from tdplay.selfplay.training.strength import measure_strength

        record["strength"] = strength = {}
        for name, result in (
            measure_strength(trained.game, trained.model, threads) if evaluate else ()
        ):
            strength[name] = {"score": result.score, "interval": result.interval}
            low, high = result.interval
            style = "+.3f" if result.unit == "points a game" else ".1%"
            interval = f"95%: {low:{style}} to {high:{style}}, {result.games} games, no search"
            say(f"Against {name}: {result.score:{style}} {result.unit} ({interval})")
        say(f"Play it: {typed('play', trained.source, '--against', trained.folder)}")
    if as_json:
        print_json(record)
