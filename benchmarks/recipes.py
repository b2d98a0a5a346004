"""Backgammon recipes in real self-play, each for the same CPU time on one thread.

    python -m benchmarks.recipes                        every recipe below
    python -m benchmarks.recipes quick "reuse=8 lambda_=0.3" --seconds 300

A recipe is a name, or changes to a preset. Each net is then held against model-labelled positions.
"""

import argparse
import time

from benchmarks.labelled import GAME, decision_losses, equity_errors
from benchmarks.measuring import with_interval
from tdplay.core.nets.models import Model
from tdplay.core.workers import Workers
from tdplay.families.backgammon.presets import PRESETS as BACKGAMMON
from tdplay.families.backgammon.presets import SHORT_RUN
from tdplay.games.protocol import Game
from tdplay.selfplay.training.runs import trainer_for
from tdplay.td_lambda.settings import TrainingSettings

RECIPES = {
    "quick": "",
    "short": SHORT_RUN,
    "relu": "activation=relu",
    "muon": "optimiser=muon alpha=0.008",
    "cross-entropy": "equity_weight=0",
    "cubeless": "cube=false",
    "usual-starts": "unusual=0 restarts=0",
    "plain": "hidden=384,128 activation=relu optimiser=muon alpha=0.008 decay=0.05 equity_weight=0 "
    "cube=false unusual=0 restarts=0 skips=0 smoothing=0 reuse=3 lambda_=0.6 average_from=0.3 "
    "average_after=0",
}


def trained(game: Game, settings: TrainingSettings, seconds: float) -> tuple[Model, int]:
    """The schedule follows CPU time, so other work on the machine matters little."""
    with Workers(1) as workers:
        trainer = trainer_for(game, settings, workers)
        began, games = time.process_time(), 0
        while (progress := (time.process_time() - began) / seconds) < 1:
            games += trainer.step(progress, left=1 << 62).work
    return trainer.model(), games


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=list(RECIPES))
    parser.add_argument("--preset", default="quick", choices=BACKGAMMON)
    parser.add_argument("--seconds", type=float, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for recipe in options.recipes:
        changes = RECIPES.get(recipe, recipe)
        if isinstance(changes, str):
            changes = dict(change.split("=") for change in changes.split())
        settings = BACKGAMMON[options.preset].changed(
            changes | {"threads": 1, "seed": options.seed}
        )
        model, games = trained(GAME, settings, options.seconds)
        errors = (f"{kind} {with_interval(e, 3)}" for kind, e in equity_errors(model).items())
        loss = with_interval(1000 * decision_losses(model), 2)
        print(f"{recipe}: {games:,} games, loss {loss}, {', '.join(errors)}", flush=True)


if __name__ == "__main__":
    main()
