"""`tdplay atari`: train, evaluate, watch and compare Atari agents."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

from tdplay import gpu_dqn_atari as atari
from tdplay.cli.options import ForceFlag, JsonFlag, SeedOption, ThreadsOption, with_flags
from tdplay.cli.output import note, print_json, say
from tdplay.cli.progress import progress_bar
from tdplay.cli.training import (
    OutOption,
    PauseOption,
    ResumeOption,
    TensorboardFlag,
    train_or_resume,
)
from tdplay.core.errors import InputError, typed
from tdplay.gpu_dqn_atari.evaluation import GAMES, Score
from tdplay.gpu_dqn_atari.recording import MINUTES
from tdplay.gpu_dqn_atari.reports import Comparison
from tdplay.gpu_dqn_atari.settings import PRESETS, DqnSettings, LinearSettings

SOURCE_HELP = "A run folder, a model file, a game with a shipped model, or default: pong."
Sources = Annotated[list[str] | None, typer.Argument(metavar="[DIR]...", help=SOURCE_HELP)]
ProtocolOption = Annotated[
    str | None, typer.Option(help="2013, 2015 or machado. Default: that of training.")
]

command = typer.Typer(help="Learn, evaluate and watch Atari games.", no_args_is_help=True)


@command.command()
@with_flags(DqnSettings, LinearSettings)
def train(
    game: Annotated[str | None, typer.Argument(help="Such as pong, or gym:CartPole-v1.")] = None,
    preset: Annotated[
        str | None, typer.Option(help=f"{', '.join(PRESETS)}. Default: fast.")
    ] = None,
    out: OutOption = None,
    resume: ResumeOption = None,
    pause_after: PauseOption = None,
    tensorboard: TensorboardFlag = False,
    as_json: JsonFlag = False,
    **settings: Any,
) -> None:
    """Train an agent on a game."""
    run = train_or_resume(
        atari.train,
        atari.resume,
        game,
        preset,
        out,
        resume,
        tensorboard,
        pause_after=pause_after,
        **settings,
    )
    if as_json:
        print_json(dataclasses.asdict(run) | {"folder": str(run.folder), "model": str(run.model)})
    else:
        say(
            f"{run.game}: {run.frames:,} frames in {run.seconds:,.1f} s "
            f"({run.frames / run.seconds:,.0f} frames/s), protocol {run.protocol}"
        )
        if run.training_score is not None:
            print(f"Mean score of the latest training games: {run.training_score:,.1f}")
        say(f"Model: {run.model}")
    step = ["eval"] if run.finished else ["train", "--resume"]
    note(f"Next: {typed('atari', *step, run.folder)}")


@command.command("eval")
def evaluate(
    source: Annotated[str, typer.Argument(metavar="[DIR]", help=SOURCE_HELP)] = "default",
    protocol: ProtocolOption = None,
    games: Annotated[int, typer.Option(min=1, help="Whole games to play.")] = GAMES,
    epsilon: Annotated[
        float | None, typer.Option(help="Depart from the protocol's ε; 1 is random play.")
    ] = None,
    seed: SeedOption = None,
    threads: ThreadsOption = None,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    as_json: JsonFlag = False,
) -> None:
    """Play whole games and give their mean raw score."""
    with progress_bar("evaluating") as show:
        score = atari.evaluate(
            source,
            protocol,
            games,
            epsilon=epsilon,
            seed=seed,
            threads=threads,
            device=device,
            progress=show,
        )
    if as_json:
        print_json(score.record())
    else:
        say(_describe(score))


@command.command()
def watch(
    sources: Sources = None,
    out: Annotated[Path | None, typer.Option(help="The GIF. Default: GAME-N.gif.")] = None,
    protocol: ProtocolOption = None,
    minutes: Annotated[float, typer.Option(help="Of play, at most.")] = MINUTES,
    seed: SeedOption = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Record a game as a GIF."""
    if out and len(sources or ()) > 1:
        raise InputError("--out names one file, so it takes one DIR")
    for source in sources or ["default"]:
        recording = atari.watch(source, out, protocol, minutes=minutes, seed=seed, force=force)
        if as_json:
            print_json(dataclasses.asdict(recording) | {"path": str(recording.path)})
        else:
            say(
                f"{recording.path}: {recording.game}, score {recording.score:g}"
                f"{'' if recording.whole_game else ' so far'} (protocol {recording.protocol}, "
                f"{recording.frames:,} frames of training)"
            )


@command.command()
def report(
    sources: Sources = None,
    games: Annotated[int, typer.Option(min=1, help="To play if a run has no score yet.")] = GAMES,
    seed: SeedOption = None,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Set runs beside the published tables."""
    with progress_bar("evaluating") as show:
        entries = atari.report(
            *sources or ["default"], games=games, seed=seed, threads=threads, progress=show
        )
    for entry in entries:
        if as_json:
            print_json(entry.record())
            continue
        say(f"{entry.source}\n  {_describe(entry.score)}")
        for comparison in entry.comparisons:
            say(_describe_comparison(comparison))
        if not entry.comparisons:
            print("    No published table has this game.")


def _describe(score: Score) -> str:
    low, high = score.interval
    return (
        f"{score.game}: {score.mean:,.1f} (95% interval {low:,.1f} to {high:,.1f}) over "
        f"{len(score.games)} {'training ' * score.in_training}games; protocol {score.protocol}, "
        f"epsilon {score.epsilon:g}, {score.frames:,} frames of training"
    )


def _describe_comparison(comparison: Comparison) -> str:
    names = {
        "random": "random",
        "sarsa": "Sarsa",
        "contingency": "Contingency",
        "dqn": "DQN",
        "human": "human",
    }
    published, differences = comparison.published._asdict(), "; ".join(comparison.differences)
    cells = [f"{names[key]} {published[key]:,g}" for key in names if published[key] is not None]
    share = comparison.human_normalised
    normalised = "" if share is None else f"; human-normalised {share:.0%}"
    return (
        f"    {comparison.table} table: {', '.join(cells)}{normalised}\n"
        f"      {f'NOT like for like: {differences}' if differences else 'like for like'}"
    )
