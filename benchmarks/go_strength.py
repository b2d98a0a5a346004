"""Go strength, against GNU Go at level 10 unless another opponent is named.

    python -m benchmarks.go_strength match go9 default:time=0.1
    python -m benchmarks.go_strength solved default --against default

`match` alternates colours over random openings. `solved` plays Black on 5x5 at komi 24.5, where
only taking the whole board wins, with White's first two moves made at random.
"""

import argparse
import contextlib

import tdplay
from tdplay.selfplay.matches.pairings import play_game


def match(options):
    result = tdplay.match(
        options.game,
        options.player,
        options.against,
        options.games,
        seed=options.seed,
        threads=options.threads,
        save=options.save,
    )
    low, high = result.interval
    print(f"{result.score:.1%} ({low:.1%} to {high:.1%}) of {result.games} games")
    print(f"{result.meaning} Draws: {result.draws}. Faults: {result.faults}")
    for side in result.players:
        print(
            f"{side.name}: {side.wins} wins, {side.cpu_seconds_per_decision:.3f} CPU seconds "
            f"a move over {side.decisions} moves; {side.identity}"
        )


def solved(options):
    game = tdplay.load_game("go:size=5,komi=24.5")
    with contextlib.ExitStack() as stack:
        players = [
            stack.enter_context(contextlib.closing(tdplay.load_player(game, spec)))
            for spec in (options.player, options.against)
        ]
        seeds = range(options.seed, options.seed + options.games)
        trails = [play_game(game, players, seed, random_turns=(1, 3)) for seed in seeds]
    won, openings = sum(t.points > 0 for t in trails), {tuple(t.moves[:4]) for t in trails}
    print(f"Black won {won} of {len(trails)} games, from {len(openings)} different openings")
    for trail in trails:
        if trail.points <= 0:
            print("Lost:", *trail.moves)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for figure in (match, solved):
        command = commands.add_parser(figure.__name__)
        command.set_defaults(figure=figure)
        if figure is match:
            command.add_argument("game")
            command.add_argument("--threads", type=int, default=1)
            command.add_argument("--save")
        command.add_argument("player")
        command.add_argument("--against", default="gnugo:level=10")
        command.add_argument("--games", type=int, default=200)
        command.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    options.figure(options)


if __name__ == "__main__":
    main()
