"""What `tdplay hint` costs from the command line: to start, and for a deep decision.

python -m benchmarks.search_costs start
python -m benchmarks.search_costs first-start
python -m benchmarks.search_costs depth --ply 4 --positions 100 --threads 1
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

from benchmarks.search_decisions import records

HINT = [sys.executable, "-m", "tdplay", "hint", "backgammon"]


def start(repeats: int, **environment: str) -> None:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        command = [*HINT, "4HPwATDgc/ABMA", "--dice", "43"]
        subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
        times.append(time.perf_counter() - began)
    print(f"median {statistics.median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")


def depth(ply: int, positions: int, threads: int) -> None:
    command = [*HINT, "-", "--json", "--player", f"default:ply={ply}", "--threads", str(threads)]
    lines = [f"{r['position']} {r['dice']}" for r in records("cubeless", positions)]
    times = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as hint:
        for line in ["start 21", *lines]:
            began = time.perf_counter()
            print(line, file=hint.stdin, flush=True)
            hint.stdout.readline()
            times.append(1000 * (time.perf_counter() - began))
        megabytes = psutil.Process(hint.pid).memory_info().rss / 2**20
    times = times[1:]
    margin = 1.96 * statistics.stdev(times) / len(times) ** 0.5
    print(
        f"{ply}-ply with the cube, {threads} threads: {statistics.mean(times):.2f} ± {margin:.2f} "
        f"ms a hint, at most {max(times):.0f}; {megabytes:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["start", "first-start", "depth"])
    parser.add_argument("--ply", type=int, default=4)
    parser.add_argument("--positions", type=int, default=100)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    if options.what == "depth":
        depth(options.ply, options.positions, options.threads)
    elif options.what == "start":
        start(repeats=7)
    else:
        with tempfile.TemporaryDirectory() as empty:
            start(repeats=1, TDPLAY_CACHE=empty)


if __name__ == "__main__":
    main()
