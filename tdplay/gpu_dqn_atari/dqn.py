"""The DQN trainer: two pools of emulators take turns with one net.

While one pool's actions are chosen the other pool runs, and updates are queued once both are
running. A GPU works through that queue on its own, so emulation, choice and learning overlap.
"""

import contextlib
import math
from collections.abc import Iterator

import numpy as np
import torch

from tdplay.core.files import Tensors
from tdplay.core.nets.devices import open_device
from tdplay.core.nets.models import Model
from tdplay.core.nets.torch_threads import one_torch_thread
from tdplay.core.runs.loop import StepResult
from tdplay.core.workers import allowed_cpus
from tdplay.gpu_dqn_atari.emulators import Emulators, ScoreLog
from tdplay.gpu_dqn_atari.environments import baseline_of, open_pool
from tdplay.gpu_dqn_atari.frame_replay import FrameReplay
from tdplay.gpu_dqn_atari.learner import DqnLearner
from tdplay.gpu_dqn_atari.protocols import protocol_for
from tdplay.gpu_dqn_atari.q_network import GreedyPolicy, QNetwork
from tdplay.gpu_dqn_atari.settings import POOLS, DqnSettings

REPORT_EVERY = 16  # rounds or updates, whichever comes first


@contextlib.contextmanager
def _tuned_convolutions() -> Iterator[None]:
    """Let cuDNN time its algorithms and keep the fastest, then put the host's choice back."""
    found, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = found


class DqnTrainer:
    @one_torch_thread()
    def __init__(self, game: str, settings: DqnSettings) -> None:
        self._game, self._settings = game, settings
        self._protocol = protocol = protocol_for(game, settings.protocol)
        device, threads = open_device(settings.device), settings.threads or allowed_cpus()
        count = settings.emulators // POOLS
        self._pools = [open_pool(game, protocol, count, threads) for _ in range(POOLS)]

        random = np.random.default_rng(settings.seed)
        is_raw = self._pools[0].shows_screens and not settings.foreground
        background = None if is_raw else baseline_of(game, protocol, random)
        actions, seed = self._pools[0].actions, int(random.integers(2**63))
        network = QNetwork.untrained(settings, actions, background, seed)
        network = network.placed(device, settings.bfloat16)
        self.replay = FrameReplay(settings, device, network.layout)
        self._generator = torch.Generator(device)
        self._actors = [
            GreedyPolicy(network, count, self._generator, settings.hold) for _ in self._pools
        ]
        self.learner = DqnLearner(network, self.replay, settings, self._generator)
        self._log = ScoreLog()
        self._updates_due, self._is_playing = 0.0, False

    @one_torch_thread()
    @_tuned_convolutions()
    def step(self, progress: float, left: int) -> StepResult:
        if not self._is_playing:
            self._start_games()
        settings = self._settings
        self.learner.set_rate(settings.alpha_at(progress))
        round_frames = settings.emulators * self._protocol.frame_skip
        round_updates = settings.emulators * settings.reuse / settings.batch
        rounds = math.ceil(min(REPORT_EVERY / max(1, round_updates), left / round_frames))
        for _ in range(rounds):
            for pool, actor in zip(self._pools, self._actors, strict=True):
                self._play(pool, actor)
                self._learn(pool.count)
        loss = self.learner.mean_loss.item()
        return StepResult(rounds * round_frames, self._log.metrics() | {"loss": loss})

    def model(self) -> Model:
        return self.learner.network.to_model(self._game)

    def state(self) -> Tensors:
        """All but the replay and the games in progress."""
        return self.learner.state() | self._log.state()

    def restore(self, state: Tensors) -> None:
        self.learner.restore(state)
        self._log.restore(state)

    def replay_state(self) -> Tensors:
        return self.replay.state()

    def restore_replay(self, state: Tensors) -> None:
        self.replay.restore(state)

    def _epsilon(self) -> float:
        return self._settings.epsilon_at(self._log.steps)

    def _start_games(self) -> None:
        self._is_playing, self._first_step = True, self._log.steps
        random = self._log.new_random(self._settings.seed)
        self._generator.manual_seed(int(random.integers(2**63)))
        for pool, actor in zip(self._pools, self._actors, strict=True):
            pool.send(actor.act(pool.start(random), self._epsilon()))

    def _staggered(self, pool: Emulators) -> np.ndarray:
        """The emulators whose turn it is to begin again. Each has one, and they are evenly spread.

        Games that keep time, as Enduro's days do, would else be at the same point on every
        emulator, and a short replay would hold only that part of the game.
        """
        emulators, stagger = self._settings.emulators, self._settings.stagger
        numbers = np.arange(self._pools.index(pool), emulators, POOLS)
        return numbers * stagger // emulators == (self._log.steps - self._first_step) // emulators

    def _play(self, pool: Emulators, actor: GreedyPolicy) -> None:
        """Store the steps that a pool has just made, and set it going again."""
        arrival = pool.receive()
        if self._settings.stagger:
            arrival = pool.abandon(arrival, self._staggered(pool))
        self.replay.add(
            frame=actor.stacks[:, -1],
            depth=actor.depths,
            action=actor.actions,
            value=actor.values,
            reward=torch.from_numpy(
                self._protocol.learnt(arrival.rewards) * self._settings.reward_scale
            ),
            ended=torch.from_numpy(arrival.ended),
            cut=torch.from_numpy(arrival.cut),
        )
        pool.send(actor.act(arrival, self._epsilon()))
        self._log.note(arrival)

    def _learn(self, new_steps: int) -> None:
        settings = self._settings
        if self.replay.ring.written < max(settings.warmup, settings.least_replay):
            return
        self._updates_due += new_steps * settings.reuse / settings.batch
        while self._updates_due >= 1:
            self.learner.update()
            self._updates_due -= 1
        if settings.target_steps and self._log.steps % settings.target_steps < new_steps:
            self.learner.copy_to_target()
