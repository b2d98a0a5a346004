"""Strength and time against the 3-ply of GNU Backgammon and of Open Sage, in luck-adjusted games.

python -m benchmarks.search_matches 3-ply --games 1000
"""

import argparse

import tdplay

# Our depth, the opponent, and whether the games are cubeless.
ROWS = {
    "2-ply": (2, "gnubg:ply=3", True),
    "3-ply": (3, "gnubg:ply=3", True),
    "sage": (3, "sage:ply=3", True),
    "money": (3, "gnubg:ply=3", False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--games", type=int, default=3000)
    parser.add_argument("--model", default="default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1, help="games at once; each has one thread")
    options = parser.parse_args()
    for row in options.rows:
        ply, opponent, cubeless = ROWS[row]
        tallies = []
        try:
            tdplay.match(
                *("backgammon", f"{options.model}:ply={ply}", opponent, options.games),
                cubeless=cubeless,
                judge=f"{options.model}:ply=2",
                seed=options.seed,
                threads=options.threads,
                progress=tallies.append,
            )
        finally:  # Ctrl-C gives the games so far
            for tally in tallies[-1:]:
                report(row, tally.result())


def report(row: str, result) -> None:
    ours, theirs = (1000 * player.cpu_seconds_per_decision for player in result.players)
    print(
        f"{row}: {result.games:,} games, {result.score:+.4f} ± {result.margin:.4f} points a game "
        f"(raw {result.raw_score:+.3f}); {ours:.2f} ms a decision against {theirs:.1f}, "
        f"1/{theirs / ours:.1f} of the time; {len(result.faults)} faults; "
        f"model {result.players[0].identity['sha256'][:12]}",
        flush=True,
    )


if __name__ == "__main__":
    main()
