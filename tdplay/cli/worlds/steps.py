"""`tdplay train WORLD --steps`: each update with its numbers, and the table after it."""

from pathlib import Path
from typing import Any

from tdplay.cli.output import note, say
from tdplay.cli.worlds.drawing import figure, print_solution_json, show_table
from tdplay.core.errors import InputError
from tdplay.games.gridworld.loading import load_world
from tdplay.games.registry import load_game
from tdplay.selfplay.training.presets import preset_of
from tdplay.td_lambda.control.learner import Learner
from tdplay.td_lambda.control.lessons import Update, lessons


def show_steps(
    game: str, preset: str | None, settings: dict[str, Any], experiences: Path | None, as_json: bool
) -> None:
    world = load_world(rules := load_game(game))
    if "minutes" in settings or (experiences and "games" in settings):
        raise InputError("--steps shows either --games episodes of play, or a file's experiences")
    given = preset_of(rules, preset)[1].begun({"games": 1} | settings)
    if "seed" not in settings and not experiences:
        note(f"--seed {given.seed} repeats this.")
    learner, taught = lessons(world, experiences, **given.record())
    for number, lesson in enumerate(taught, 1):
        if as_json:
            updates = [update._asdict() for update in lesson.updates]
            print_solution_json(lesson.solution, step=number, updates=updates)
            continue
        for update in lesson.updates:
            heading = "Replay" if update.replayed else f"Step {number}"
            say(f"{heading}: {_explain(learner, update)}")
        show_table(lesson.solution)
        print()


def _explain(learner: Learner, update: Update) -> str:
    legend, settings = learner.world.legend, learner.settings
    state, action = legend.state_name(update.state), legend.actions[update.action]
    entry = f"V({state})" if settings.learner == "td" else f"Q({state}, {action})"
    reward, before, ahead = map(figure, (update.reward, update.before, update.ahead))
    error = f"{reward} + {figure(settings.gamma)} × {ahead} − {before}"
    # With traces, or with weights that inputs share, the formula is not the whole of the change.
    exact = not settings.lambda_ and not settings.hidden
    return (
        f"{state}, {action}, reward {reward}, to {legend.state_name(update.next_state)}\n"
        f"  {entry} ← {before} + {figure(update.alpha)} × ({error})"
        f"{' =' if exact else '; it becomes'} {figure(update.after)}"
    )
