"""Every Atari figure: `python -m benchmarks.atari [FIGURE...] --device cuda`.

With no figure named it measures them all, which takes about 40 minutes at the default lengths.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import psutil
import torch
from matplotlib.figure import Figure

from benchmarks.measuring import Work, race
from tdplay import gpu_dqn_atari as atari
from tdplay.core.nets.devices import best_device
from tdplay.core.runs.folder import RunFolder
from tdplay.core.workers import allowed_cpus
from tdplay.gpu_dqn_atari.emulators import Emulators
from tdplay.gpu_dqn_atari.frame_replay import FrameReplay, columns_for
from tdplay.gpu_dqn_atari.models import is_run
from tdplay.gpu_dqn_atari.protocols import protocol_for
from tdplay.gpu_dqn_atari.published import TABLE_2013
from tdplay.gpu_dqn_atari.q_network import SCREENS
from tdplay.gpu_dqn_atari.settings import POOLS, DqnSettings
from tdplay.gpu_dqn_atari.training import preset_for, trainer_for
from tdplay.selfplay.training.curves import curve

FRAME_SKIP = 4
WARMUP = 512  # steps; speeds are those of learning, so the usual long warm-up is left out
TIMED_REPLAY = 50_000


def learning(preset: str, options: argparse.Namespace) -> Work:
    changes = {"warmup": WARMUP, "replay": TIMED_REPLAY, "epsilon_steps": 1, "seed": options.seed}
    settings = preset_for(preset, options.device).changed(changes | {"threads": options.threads})
    trainer = trainer_for(options.game, settings)
    frames = 0
    while frames < (WARMUP + 8 * settings.emulators) * FRAME_SKIP:  # and CUDA graphs are captured
        frames += trainer.step(0, 1 << 30).work
    return lambda: trainer.step(0, 1 << 30).work


def stable_baselines(emulators: int, options: argparse.Namespace) -> Work:
    """Its DQN on the 2015 schedule: a batch of 32 for every 4 steps, at the final ε."""
    from stable_baselines3 import DQN
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    torch.set_num_threads(options.threads)  # it learns on torch's own threads, and ours does not
    name = f"ale_py:{options.game.title().replace('_', '')}NoFrameskip-v4"
    agent = DQN(
        "CnnPolicy",
        VecFrameStack(make_atari_env(name, emulators, options.seed), 4),
        buffer_size=TIMED_REPLAY,
        learning_starts=WARMUP,
        batch_size=32,
        train_freq=max(1, 4 // emulators),
        gradient_steps=max(1, emulators // 4),
        target_update_interval=10_000,
        exploration_initial_eps=0.1,
        exploration_final_eps=0.1,
        device=options.device,
    )
    agent.learn(WARMUP + 32)

    def work() -> int:
        before = agent.num_timesteps
        agent.learn(128, reset_num_timesteps=False)
        return (agent.num_timesteps - before) * FRAME_SKIP

    return work


def emulators_alone(count: int, options: argparse.Namespace) -> Work:
    """Random play by two pools that take turns, so that no core waits for the slowest game."""
    protocol, random = protocol_for(options.game, "2015"), np.random.default_rng(options.seed)
    pools = [
        Emulators(options.game, protocol, count // POOLS, options.threads) for _ in range(POOLS)
    ]
    for pool in pools:
        pool.start(random)
        pool.send(np.zeros(pool.count, np.int64))

    def work() -> int:
        for pool in pools:
            pool.receive()
            pool.send(random.integers(pool.actions, size=pool.count))
        return count * FRAME_SKIP

    return work


def peer(options: argparse.Namespace) -> None:
    """dqn-2015 against Stable-Baselines3, with its usual one emulator and with as many as ours."""
    ours = learning("dqn-2015", options)
    counts = (1, DqnSettings().emulators)
    for count in counts:
        theirs = {f"Stable-Baselines3, {count} emulators": stable_baselines(count, options)}
        race({"dqn-2015": ours} | theirs, "frames", options.rounds, options.seconds)


def share(options: argparse.Namespace) -> None:
    """fast against its emulators alone."""
    alone = emulators_alone(preset_for("fast", options.device).emulators, options)
    contenders = {"fast": learning("fast", options), "emulators alone": alone}
    race(contenders, "frames", options.rounds, options.seconds)


def memory(options: argparse.Namespace) -> None:
    """What a full prioritised replay takes."""
    device, process = torch.device(options.device), psutil.Process()
    used = (
        torch.cuda.memory_allocated if device.type == "cuda" else lambda: process.memory_info().rss
    )
    steps = {
        name: torch.ones(1000, *c.shape, dtype=c.dtype) for name, c in columns_for(SCREENS).items()
    }
    before = used()
    replay = FrameReplay(DqnSettings(replay=options.replay, priority=0.5), device)
    while replay.ring.written < options.replay:
        replay.add(**steps)
    print(f"  {options.replay:,} steps: {(used() - before) / 1e9:.3f} GB")


def train_and_score(
    game: str, preset: str, options: argparse.Namespace, kept: Path | None = None, **changes: object
) -> tuple[float, str]:
    """A run that is `kept` in a folder is trained only once."""
    common = {"seed": options.seed, "threads": options.threads}
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept or Path(scratch)
        if is_run(folder):
            run = atari.resume(folder)
        else:
            run = atari.train(game, preset, out=folder, **common | changes)
        score = atari.evaluate(folder, games=options.games, **common)
    low, high = score.interval
    text = f"{score.mean:,.1f} ({low:,.1f} to {high:,.1f})"
    cost = f"{run.frames:,} frames, {run.seconds:.0f} s, {run.cpu_seconds:.0f} CPU s"
    return score.mean, f"  {game}: {text}, protocol {score.protocol}, {cost}"


def pong(options: argparse.Namespace) -> None:
    """Pong's score after short runs of fast."""
    for minutes in options.pong_minutes:
        print(train_and_score("pong", "fast", options, minutes=minutes, device=options.device)[1])


def table(options: argparse.Namespace) -> None:
    """fast on the seven games of the 2013 table, under its protocol."""
    for minutes in options.table_minutes:
        changes, passed = {"minutes": minutes, "device": options.device, "protocol": "2013"}, 0
        runs = {
            game: options.folder and options.folder / f"{game}-{minutes:g}"
            for game in options.table_games
        }
        for game, kept in runs.items():
            mean, text = train_and_score(game, "fast", options, kept, **changes)
            row = TABLE_2013.rows[game]
            passed += mean >= row.dqn
            print(f"{text}; Sarsa {row.sarsa:,g}, DQN {row.dqn:,g}", flush=True)
        print(f"  {passed} of {len(runs)} at or past the DQN row, at {minutes:.2f} minutes each")
        if options.folder:
            draw_curves(runs, options.folder / f"curves-{minutes:g}.png")


def draw_curves(runs: dict[str, Path], out: Path) -> None:
    """The mean of the last 100 training games, with a panel for each game."""
    figure = Figure(figsize=(2.6 * len(runs), 2.8), layout="constrained")
    panels = figure.subplots(1, len(runs), squeeze=False)[0]
    for panel, (game, folder) in zip(panels, runs.items(), strict=True):
        frames, scores, _, _ = curve([RunFolder(folder).metrics()], "frames", "score")
        panel.plot(frames / 1e6, scores, label="fast")
        panel.axhline(TABLE_2013.rows[game].dqn, color="black", linestyle="--", label="2013 DQN")
        panel.axhline(TABLE_2013.rows[game].sarsa, color="grey", linestyle=":", label="Sarsa")
        panel.set(title=game, xlabel="million frames")
    panels[0].set_ylabel("score in training")
    panels[0].legend()
    figure.savefig(out, dpi=100)


def linear(options: argparse.Namespace) -> None:
    """linear at equal frames: with B-PROST's offsets, and with tiles alone."""
    for game in options.linear_games:
        for offsets in (True, False):
            changes = {"frames": options.linear_frames, "offsets": offsets, "protocol": "2013"}
            print(train_and_score(game, "linear", options, **changes)[1], f"{offsets=}", flush=True)


def main() -> None:
    figures = {figure.__name__: figure for figure in (peer, share, memory, pong, table, linear)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help=", ".join(figures))
    parser.add_argument("--device", default=best_device())
    parser.add_argument("--threads", type=int, default=allowed_cpus())
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--game", default="pong", help="for the speeds")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=5, help="for each contender in a round")
    parser.add_argument("--replay", type=int, default=1_000_000, help="steps, for memory")
    parser.add_argument("--games", type=int, default=30, help="in an evaluation")
    parser.add_argument("--pong-minutes", type=float, nargs="+", default=[1, 2.5])
    parser.add_argument("--table-minutes", type=float, nargs="+", default=[3, 10 / 7])
    parser.add_argument("--table-games", nargs="+", default=list(TABLE_2013.rows))
    parser.add_argument("--folder", type=Path, help="keeps the table's runs, and their curves")
    parser.add_argument("--linear-games", nargs="+", default=["breakout", "pong", "seaquest"])
    parser.add_argument("--linear-frames", type=int, default=1_000_000)
    options = parser.parse_args()
    if unknown := set(options.figures) - set(figures):
        parser.error(f"unknown figures: {', '.join(unknown)}")
    hardware = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    print(f"{hardware}, {options.threads} threads; intervals are 95%")
    for name in options.figures or figures:
        print(figures[name].__doc__, flush=True)
        figures[name](options)


if __name__ == "__main__":
    main()
