"""Go recipes in real self-play, each for the same CPU time on one thread.

    python -m benchmarks.go_recipes pooling=false "channels=16 alpha=0.008" --folder nets

A recipe is some changes to the preset `strong`. Its net plays that of the unchanged preset, or of
`--against`, at equal time a move. Nets that are already in the folder are not trained again.
"""

import argparse
from pathlib import Path

import tdplay
from benchmarks.recipes import trained
from tdplay.families.go.family import FAMILY


def net_of(recipe: str, options: argparse.Namespace) -> Path:
    changes = dict(change.split("=") for change in recipe.split())
    name = "-".join(map(str, [options.game, options.seconds, options.seed, *recipe.split()]))
    path = options.folder / f"{name}.safetensors"
    if not path.exists():
        settings = FAMILY.presets["strong"].changed(changes | {"threads": 1, "seed": options.seed})
        model, games = trained(tdplay.load_game(options.game), settings, options.seconds)
        print(f"{recipe or 'strong'}: {games:,} games", flush=True)
        model.save(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--against", default="")
    parser.add_argument("--game", default="go9")
    parser.add_argument("--seconds", type=int, default=150)
    parser.add_argument("--time", type=float, default=0.003, help="seconds a move")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for recipe in options.recipes:
        nets = (net_of(each, options) for each in (recipe, options.against))
        players = (f"{net}:time={options.time}" for net in nets)
        result = tdplay.match(options.game, *players, options.games, seed=options.seed, threads=1)
        low, high = result.interval
        print(f"{recipe}: {result.score:.0%} ({low:.0%} to {high:.0%})", flush=True)


if __name__ == "__main__":
    main()
