"""Every feature, at a usual size and at ten times that: `python -m benchmarks.everything`.

Each is timed as a whole command, and as a call in a Python process that has already made a small
one. Times are CPU seconds on one thread, and inputs are made afresh. With --peers, each feature's
race against its peer follows it. POSIX only.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tdplay
from tdplay.games import steps
from tdplay.games.backgammon.board import Board


class Feature(NamedTuple):
    size: int  # the usual one; {n} in the texts below
    command: str
    call: str
    peer: str = ""  # the benchmark that races it


FEATURES = {
    "train, td": Feature(
        5000,
        "train backgammon --preset td-gammon-0.0 --games {n} --threads 1 --no-evaluate",
        "tdplay.train('backgammon', 'td-gammon-0.0', games={n}, threads=1)",
        "td_speed peer --games 10000",
    ),
    "train, deep": Feature(
        300,
        "train backgammon --games {n} --threads 1 --no-evaluate",
        "tdplay.train('backgammon', games={n}, threads=1)",
    ),
    "train, gridworld": Feature(
        100_000, "train grid:cliff --games {n}", "tdplay.train('grid:cliff', games={n})"
    ),
    "train, Go": Feature(
        100,
        "train go5 --games {n} --threads 1 --no-evaluate",
        "tdplay.train('go5', games={n}, threads=1)",
    ),
    "train, Connect Four": Feature(
        2000,
        "train connect-four --games {n} --threads 1 --no-evaluate",
        "tdplay.train('connect-four', games={n}, threads=1)",
    ),
    "train, OpenSpiel": Feature(
        20,
        "train openspiel:othello --games {n} --threads 1 --no-evaluate",
        "tdplay.train('openspiel:othello', games={n}, threads=1)",
    ),
    "train, Gymnasium": Feature(
        3000,
        "atari train gym:Acrobot-v1 --frames {n} --threads 1",
        "tdplay.gpu_dqn_atari.train('gym:Acrobot-v1', frames={n}, threads=1)",
    ),
    "train, Atari's linear": Feature(
        4000,
        "atari train freeway --preset linear --frames {n} --threads 1",
        "tdplay.gpu_dqn_atari.train('freeway', 'linear', frames={n}, threads=1)",
    ),
    "train, Atari": Feature(
        4000,
        "atari train breakout --frames {n} --warmup 500 --threads 1",
        "tdplay.gpu_dqn_atari.train('breakout', frames={n}, warmup=500, threads=1)",
        "atari peer --seconds 1.5",
    ),
    "atari eval": Feature(
        1,
        "atari eval breakout --games {n} --threads 1",
        "tdplay.gpu_dqn_atari.evaluate('breakout', games={n}, threads=1)",
    ),
    "hint, 1-ply": Feature(
        200,
        "hint backgammon - --json --player default:ply=1 < positions-{n}.txt",
        "tdplay.hint('backgammon', positions({n}), player='default:ply=1', threads=1)",
        "study hints",
    ),
    "hint, 3-ply": Feature(
        20,
        "hint backgammon - --json --threads 1 < positions-{n}.txt",
        "tdplay.hint('backgammon', positions({n}), threads=1)",
        "search_decisions cubeless default:ply=3 gnubg:ply=3 sage:ply=3 --positions 300",
    ),
    "hint, Go": Feature(
        500,
        "hint go9 'E5 C4' --player default:simulations={n} --threads 1",
        "tdplay.hint('go9', 'E5 C4', player='default:simulations={n}', threads=1)",
        "go_playouts",
    ),
    "hint, Connect Four": Feature(
        4000,
        "hint connect-four start --player default:simulations={n} --threads 1",
        "tdplay.hint('connect-four', 'start', player='default:simulations={n}', threads=1)",
    ),
    "rollout": Feature(
        18,
        "rollout backgammon start --trials {n} --cubeless --threads 1",
        "tdplay.rollout('backgammon', 'start', trials={n}, cubeless=True, threads=1)",
        "search_rollouts",
    ),
    "match": Feature(
        500,
        "match backgammon default random --cubeless --games {n} --threads 1",
        "tdplay.match('backgammon', 'default', 'random', {n}, cubeless=True, threads=1)",
        "backgammon_net decisions",
    ),
    "match, to 7": Feature(
        3,
        "match backgammon expert advanced --to 7 --games {n} --threads 1",
        "tdplay.match('backgammon', 'expert', 'advanced', {n}, to=7, threads=1)",
    ),
    "match, Go": Feature(
        2,
        "match go9 default:simulations=30 random --games {n} --threads 1",
        "tdplay.match('go9', 'default:simulations=30', 'random', {n}, threads=1)",
    ),
    "tournament": Feature(
        500,
        "tournament backgammon default random --games {n} --threads 1 --out command-{n}",
        "tdplay.tournament('backgammon', ['default', 'random'], out=new(), games={n}, threads=1)",
    ),
    "rate": Feature(100_000, "rate results-{n}.csv", "tdplay.rate('results-{n}.csv')"),
    "analyze": Feature(
        1,
        "analyze games-{n} --threads 1",
        "[tdplay.analyze(file, threads=1) for file in Path('games-{n}').iterdir()]",
        "analysis $TDPLAY_TEST_DATA/backgammon/matches --every 8",
    ),
    "solve": Feature(
        20_000, "solve grid:map-{n}.txt", "tdplay.solve('grid:map-{n}.txt')", "world_solve"
    ),
    "check": Feature(
        20, "check connect-four --games {n}", "tdplay.check_game('connect-four', {n})"
    ),
}

# A child's peak memory starts at its parent's, so a small process launches each command.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1], shell=True, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
API_SCRIPT = """
import tempfile, time, tdplay, tdplay.gpu_dqn_atari
from pathlib import Path
def new(): return tempfile.mkdtemp(dir='.')
def positions(n): return [tuple(line.split()) for line in open(f'positions-{{n}}.txt')]
{small}
for call in ({small!r}, {large!r}):
    began = time.process_time(); exec(call); print(time.process_time() - began)
"""


def write_input(name: str, size: int, folder: Path) -> None:
    generator = np.random.default_rng()
    if name in ("hint, 1-ply", "hint, 3-ply"):
        (folder / f"positions-{size}.txt").write_text(random_decisions(size, generator))
    elif name == "rate":
        first, gap = generator.integers(size // 1000, size=size), generator.integers(1, 50, size)
        rows = zip(
            first, (first + gap) % (size // 1000), generator.integers(2, size=size), strict=True
        )
        lines = (f"player {a},player {b},{score}\n" for a, b, score in rows)
        (folder / f"results-{size}.csv").write_text("first,second,score\n" + "".join(lines))
    elif name == "analyze":
        tdplay.match(
            "backgammon", "expert", "casual", size, luck=False, save=folder / f"games-{size}"
        )
    elif name == "solve":
        cells = generator.choice([".", "#"], (round(size**0.5),) * 2, p=[0.9, 0.1])
        cells[0, 0], cells[-2:, -2:] = "S", "G"
        text = "gamma = 0.99\nslip = 0.2\n" + "\n".join(map("".join, cells))
        (folder / f"map-{size}.txt").write_text(text)


def random_decisions(count: int, generator: np.random.Generator) -> str:
    game, lines = tdplay.load_game("backgammon"), []
    position = steps.start(game)
    while len(lines) < count:
        position = generator.choice(steps.successors(game, position, generator.integers(15))[0])
        if steps.result(game, position) >= 0:
            position = steps.start(game)
        lines.append("{} {}{}\n".format(Board.of(position).id(), *generator.integers(1, 7, 2)))
    return "".join(lines)


def run_command(arguments: str, folder: Path) -> tuple[float, float]:
    """CPU seconds, and peak memory in MB."""
    line = f"{shlex.quote(sys.executable)} -m tdplay {arguments} > /dev/null 2> errors.txt"
    done = subprocess.run([sys.executable, "-c", LAUNCHER, line], cwd=folder, capture_output=True)
    if done.returncode:
        sys.exit(f"tdplay {arguments}: {(folder / 'errors.txt').read_text()}")
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure(name: str, feature: Feature, folder: Path) -> str:
    sizes = (feature.size, 10 * feature.size)
    for size in sizes:
        write_input(name, size, folder)
    small, large = (feature.call.format(n=size) for size in sizes)
    script = API_SCRIPT.format(small=small, large=large)
    calls = subprocess.check_output([sys.executable, "-c", script], cwd=folder).split()
    seconds, memory = zip(
        *(run_command(feature.command.format(n=n), folder) for n in sizes), strict=True
    )
    pairs = [(sizes, ","), (seconds, ".2f"), (map(float, calls), ".3f"), (memory, ".0f")]
    cells = ["; ".join(format(value, style) for value in values) for values, style in pairs]
    return f"| {' | '.join([name, *cells])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help="the start of a feature's name; default: all")
    parser.add_argument("--peers", action="store_true", help="these take about ten minutes")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print(
        "| Feature | Sizes | Command, s | Python call, s | Command's peak MB |\n" + "|---" * 5 + "|"
    )
    for name, feature in FEATURES.items():
        if name.startswith(tuple(options.features or [""])):
            with tempfile.TemporaryDirectory() as folder:
                print(measure(name, feature, Path(folder)), flush=True)
            if options.peers and feature.peer:
                module, *arguments = map(os.path.expandvars, feature.peer.split())
                command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
                subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
