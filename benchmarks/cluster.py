"""Ray against local threads on the same two cores: python -m benchmarks.cluster

Each job runs once to warm its workers up, and then in turn on threads and on two Ray nodes.
"""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import tdplay
from benchmarks.loopback_cluster import loopback_cluster
from tdplay.core.runs.loop import TrainingProgress
from tdplay.core.workers import open_workers

CORES = 2
WARM_UP = 0.1  # of a job


class _Enough(Exception):
    pass


def jobs(folder: Path, model: str) -> dict[str, Callable[[str | None, float], object]]:
    """Each takes Ray's address and a size, and gives what must not depend on where it ran."""
    net, common = f"{model}:ply=1", {"seed": 1, "threads": CORES}

    def match(ray: str | None, size: float) -> object:
        games = int(800 * size)
        return tdplay.match("backgammon", net, "random", games, judge=net, ray=ray, **common).score

    def tournament(ray: str | None, size: float) -> object:
        field, out = [f"{net},name={name}" for name in "ab"], tempfile.mkdtemp(dir=folder)
        games = int(8000 * size)
        return tdplay.tournament(
            "backgammon", [*field, "random"], out=out, games=games, ray=ray, **common
        ).record()

    def rollout(ray: str | None, size: float) -> object:
        options = {"trials": int(1296 * size), "player": net, "cubeless": True, "ray": ray}
        return tdplay.rollout("backgammon", "4HPwATDgc/ABMA", **options, **common).equity

    def train(ray: str | None, size: float) -> object:
        """The first rounds of a long run, with the all-roll targets that fill most of one."""
        reports = []

        def follow(report: TrainingProgress) -> None:
            reports.append((report.work, report.metrics))
            if len(reports) >= 20 * size:
                raise _Enough

        options = {"games": 10**6, "average_from": 0, "progress": follow, "ray": ray, **common}
        with contextlib.suppress(_Enough):
            tdplay.train("backgammon", "strong", out=tempfile.mkdtemp(dir=folder), **options)
        return reports

    return {job.__name__: job for job in (match, tournament, rollout, train)}


def task_cost(address: str, tasks: int = 1000) -> None:
    with open_workers(ray=address) as workers:
        list(workers.map(max, 0, range(50)))
        began, cpu_began = time.perf_counter(), time.process_time()
        list(workers.map(max, 0, range(tasks)))
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_began
        began = time.perf_counter()
        for _ in range(50):
            list(workers.map(np.take, np.zeros(2 << 20, np.uint8), range(CORES)))
        rounds = time.perf_counter() - began
    print(
        f"a round of two empty tasks that share 2 MB: {1000 * rounds / 50:.0f} ms\n"
        f"an empty task: {1000 * seconds / tasks:.2f} ms, and {1000 * cpu_seconds / tasks:.2f} ms "
        "of the driver's CPU"
    )


def compare(name: str, job: Callable[[str | None, float], object], address: str, given) -> None:
    seconds, results = {None: [], address: []}, []
    for ray in seconds:
        began = time.perf_counter()
        job(ray, WARM_UP)
        print(
            f"{name}: warming {'Ray' if ray else 'threads'} up, {time.perf_counter() - began:.1f} s"
        )
    driver = dict.fromkeys(seconds, 0.0)
    for ray in [*seconds] * given.repeats:
        began, cpu_began = time.perf_counter(), time.process_time()
        results.append(job(ray, given.size))
        seconds[ray].append(time.perf_counter() - began)
        driver[ray] += time.process_time() - cpu_began
    threads, ray = map(np.array, seconds.values())
    print(
        f"{name}: threads {threads.round(2)} s, Ray {ray.round(2)} s, overhead "
        f"{ray.mean() / threads.mean() - 1:+.1%}; "
        f"the driver keeps {driver[address] / driver[None]:.1%} of the CPU time; "
        f"{'the same' if all(result == results[0] for result in results) else 'DIFFERENT'} results",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", default=["match", "tournament", "rollout", "train"])
    parser.add_argument("--model", default="default")
    parser.add_argument("--size", type=float, default=1, help="scales every job")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with loopback_cluster(CORES) as cluster, tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        with open_workers(ray=cluster) as connection:
            list(connection.map(max, 0, range(CORES)))
            print(f"joining and starting workers: {time.perf_counter() - started:.1f} s")
            task_cost(cluster)
            for chosen in arguments.jobs:
                compare(chosen, jobs(Path(scratch), arguments.model)[chosen], cluster, arguments)
