"""The frame of a torch trainer: play a round, store its targets, and learn from a short window."""

import abc
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch

from tdplay.core.devices import has_fast_bfloat16, open_device
from tdplay.core.files import Tensors
from tdplay.core.models import Model, NetworkSpec
from tdplay.core.muon import muon_and_adam, set_rate
from tdplay.core.replay import Column, Ring
from tdplay.core.run_loop import Step
from tdplay.core.torch_networks import TorchNetwork
from tdplay.core.torch_state import learning_state, restore_learning
from tdplay.core.workers import allowed_cpus
from tdplay.games.protocol import Game
from tdplay.td_lambda.settings import TorchSettings

WARM_UP_UPDATES = 20
RUNAWAY_LOSS = 1e6


class Round(NamedTuple):
    rows: dict[str, torch.Tensor]  # for the replay window, by column
    games: int  # that ended
    reuse: float  # how often each row is to be learnt from, on average
    metrics: dict[str, float]


class BatchedTrainer(abc.ABC):
    """Subclasses say how a round is played and what the loss is, and add their own state."""

    def __init__(
        self,
        game: Game,
        settings: TorchSettings,
        specs: Mapping[str, NetworkSpec],
        columns: Mapping[str, Column],
        window: int,
    ) -> None:
        self.game, self.settings, self.seed = game, settings, settings.seed or 0
        self.device = open_device(settings.device)
        torch.set_num_threads(settings.threads or allowed_cpus())
        with torch.random.fork_rng([]):
            torch.manual_seed(self.seed)
            self.nets = {role: TorchNetwork(spec).to(self.device) for role, spec in specs.items()}
        self.optimisers = {
            role: muon_and_adam(net, settings.decay) for role, net in self.nets.items()
        }
        self.replay = Ring(window, columns, self.device)
        self.generator = torch.Generator(self.device).manual_seed(self.seed)
        self.updates, self.updates_due = 0, 0.0

    @abc.abstractmethod
    def play(self, progress: float) -> Round: ...

    @abc.abstractmethod
    def losses(self, batch: dict[str, torch.Tensor]) -> list[torch.Tensor]:
        """Their sum is descended, and the first is reported."""

    def step(self, progress: float, left: int) -> Step:
        with torch.no_grad():
            played = self.play(progress)
        self.replay.add(**played.rows)
        self.updates_due += (
            played.reuse * len(next(iter(played.rows.values()))) / self.settings.batch
        )
        losses = []
        while self.updates < int(self.updates_due):
            self.updates += 1
            rate = self.settings.alpha * min(1 - progress, self.updates / WARM_UP_UPDATES)
            for optimisers in self.optimisers.values():
                set_rate(optimisers, rate)
            losses.append(self.update().clone())
        metrics = {}
        if losses:
            loss = torch.stack(losses).mean().item()
            metrics["loss"] = loss if abs(loss) < RUNAWAY_LOSS else np.inf
        return Step(min(played.games, left), metrics | played.metrics)

    def update(self) -> torch.Tensor:
        batch = self.replay.sample(self.settings.batch, self.generator)
        mixed = has_fast_bfloat16(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, mixed, cache_enabled=False):
            losses = self.losses(batch)
        torch.stack(losses).sum().backward()
        for optimisers in self.optimisers.values():
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
        return losses[0].detach()

    def model(self) -> Model:
        spec, networks = self.game.spec, {role: net.to_network() for role, net in self.nets.items()}
        return Model(spec.name, spec.feature_set, networks, self.settings.plies)

    def state(self) -> Tensors:
        state = self.replay.state()
        for role, net in self.nets.items():
            state |= learning_state(role, net, *self.optimisers[role])
        return state | {
            "generator": self.generator.get_state().numpy(),
            "updates": np.array([self.updates, self.updates_due]),
        }

    def restore(self, state: Tensors) -> None:
        self.replay.restore(state)
        for role, net in self.nets.items():
            restore_learning(state, role, net, *self.optimisers[role])
        self.generator.set_state(torch.tensor(state["generator"]))
        self.updates, self.updates_due = int(state["updates"][0]), float(state["updates"][1])
