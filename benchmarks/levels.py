"""The Elo of each level, with the expert set at 2000: `python -m benchmarks.levels [--game go9]`.

Each level plays its neighbour, for a lopsided match measures little. In backgammon they play
luck-adjusted matches, and elsewhere single games.
"""

import argparse
import itertools
import math

import tdplay
from tdplay.selfplay.family import family_of

ANCHOR, ANCHOR_ELO = "expert", 2000.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="backgammon")
    parser.add_argument("--matches", type=int, default=300, help="for each level up to the expert")
    parser.add_argument("--deep-matches", type=int, default=100, help="for a level above")
    parser.add_argument("--to", type=int, default=5)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    family = family_of(tdplay.load_game(options.game))
    names = list(family.levels)
    for ladder in (names[names.index(ANCHOR) :: -1], names[names.index(ANCHOR) :]):
        elo, margin = ANCHOR_ELO, 0.0
        for rated, level in itertools.pairwise(ladder):
            is_deep = names.index(level) > names.index(ANCHOR)
            matches = options.deep_matches if is_deep else options.matches
            conditions = {"to": options.to, "luck": True} if family.longest_match else {}
            conditions |= {"seed": names.index(level), "threads": options.threads}
            result = tdplay.match(options.game, level, rated, matches, **conditions)
            low, high = result.elo_interval
            elo, margin = elo + result.elo, math.hypot(margin, (high - low) / 2)
            wins = f"wins {result.share:.1%} of {result.games} matches against {rated}"
            print(f"{level}: Elo {elo:.0f} ± {margin:.0f}, {wins}", flush=True)


if __name__ == "__main__":
    main()
