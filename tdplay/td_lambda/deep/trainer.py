"""Batched TD(λ) for a deep value net: sampled λ-returns, then ones with the luck taken out."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from tdplay.core.errors import InputError, option, require
from tdplay.core.files import Tensors
from tdplay.core.nets.devices import Graphed, has_fast_bfloat16
from tdplay.core.nets.models import Model, NetworkSpec
from tdplay.core.nets.torch_networks import OwnNetwork, TorchNetwork, register_net
from tdplay.core.nets.torch_state import learning_state, restore_learning, to_numpy
from tdplay.core.nets.torch_threads import TorchThreads, one_torch_thread
from tdplay.core.replay import Column, Ring
from tdplay.core.returns import lambda_returns
from tdplay.core.runs.loop import StepResult
from tdplay.core.workers import Workers, allowed_cpus
from tdplay.games.protocol import Game, variant_count
from tdplay.games.python_rules import PythonGame
from tdplay.search.net_evaluators import net_evaluator
from tdplay.search.torch_values import values_of
from tdplay.td_lambda.batched import BatchedTrainer, Round
from tdplay.td_lambda.deep.actors import Actor, CpuActor, new_games
from tdplay.td_lambda.deep.losses import Losses
from tdplay.td_lambda.deep.turns import RIVALS, Experience, Mode, ParallelGames
from tdplay.td_lambda.initial import initial_networks
from tdplay.td_lambda.settings import DeepSettings, StepSize

ROUND_TURNS = 12
# An averaged turn looks at every chance outcome, so a round of them takes this share of the games.
AVERAGED_SHARE = 4
PRUNER_SHARE = 32  # it learns from the rivals of this share of a batch
RIVALS_WINDOW = 32  # batches; rivals are large, so a long window does not keep them all


class Trajectories(NamedTuple):
    """What a target rule sees: a round of self-play. Each field begins with (turns, games).

    Values are (turns, games, outcomes), all as the game's first player sees them. A game that
    ends is followed in its column by a new one.
    """

    positions: torch.Tensor  # (turns, games, width): S
    one_step: torch.Tensor  # R + γ v(S′) for the best move, sampled or averaged over chance
    reached: torch.Tensor  # v(S′) for the best move after the chance outcome that came
    discounts: torch.Tensor  # (turns, games, 1): γ, or 0 where the game ended or explored


TargetRule = Callable[[Trajectories], torch.Tensor]


def targets(record: Experience, rule: TargetRule) -> torch.Tensor:
    """(turns, games, outcomes), for the side to move."""
    played = Trajectories(
        record.positions, record.target, record.reached, record.carries[..., None]
    )
    wanted = rule(played)
    if getattr(wanted, "shape", None) != record.target.shape:
        raise InputError(f"a target rule must give a tensor of shape {tuple(record.target.shape)}")
    return torch.where(record.turned[..., None], wanted.flip(-1), wanted)


def lambda_rule(lambda_: float) -> TargetRule:
    return lambda turns: lambda_returns(turns.one_step, turns.reached, lambda_ * turns.discounts)


def network_specs(game: Game, settings: DeepSettings) -> dict[str, NetworkSpec]:
    inputs, outcomes = (game.spec.feature_count,), len(game.worth)
    if settings.cube and not variant_count(game):
        raise InputError(f"{option('cube')}: {game.spec.name} has no doubling cube")
    outputs = outcomes + variant_count(game) * settings.cube
    specs = {"main": NetworkSpec(inputs, settings.hidden, outputs, settings.activation)}
    if settings.pruner:
        specs["pruner"] = NetworkSpec(inputs, settings.pruner, outcomes)
    return specs


def _own_network(game: Game, net: nn.Module) -> OwnNetwork:
    if not any(weight.requires_grad for weight in net.parameters()):
        raise InputError("the net has no weights to train")
    register_net(net)
    own = OwnNetwork(net.cpu().train(), game.spec.feature_count)
    net_evaluator(game, own.to_network())  # refuses outputs that do not fit the game
    return own


class DeepTrainer(BatchedTrainer):
    """On a CPU, half of the threads learn from earlier rounds while the rest play the next."""

    settings: DeepSettings

    @one_torch_thread()
    def __init__(
        self,
        game: Game,
        settings: DeepSettings,
        step_size: StepSize,
        workers: Workers,
        net: nn.Module | None = None,
        target: TargetRule | None = None,
    ) -> None:
        specs, width = network_specs(game, settings), game.spec.width
        own = {} if net is None else {"main": _own_network(game, net)}
        outputs = own["main"].spec.outputs if own else specs["main"].outputs
        self.target_rule = target or lambda_rule(settings.lambda_)
        columns = {
            "positions": Column((width,), torch.int64),
            "targets": Column((outputs,), torch.float32),
        }
        # A short run plays fewer games at once, or all would end together, with little learnt.
        count = min(settings.parallel_games, 1 + (settings.games or 1 << 40) // 200)
        window = max(settings.window * settings.batch, count * ROUND_TURNS)
        super().__init__(game, settings, step_size, specs | own, columns, window)
        rivals = {"rivals": Column((RIVALS, width), torch.int64)}
        kept = min(window, RIVALS_WINDOW * settings.batch)
        self.rivals = Ring(kept, rivals, self.device) if settings.pruner else None
        self.smoothed = copy.deepcopy(self.nets["main"]) if settings.smoothing else None
        self.games = new_games(game, count, self.seed, self.device)
        self.averaged = False  # once on it stays on, so a run that is extended does not fall back
        self.workers = workers
        self.actor: Actor = CpuActor(game, workers)
        if self.device.type == "cuda":
            if isinstance(game, PythonGame):
                raise InputError(f"the rules of {game.spec.name} are Python, which no GPU can run")
            require("numba_cuda", "cuda")
            from tdplay.td_lambda.deep.cuda_actor import CudaActor

            self.actor = CudaActor(game, self.device)
        self.threads = TorchThreads(max(1, (settings.threads or allowed_cpus()) // 2), self.device)
        spare = new_games(game, 1, 0, self.device)
        self.actor.load(self.nets)
        self.actor.play(spare, self._mode(), 1)  # compiles, off the clock
        self.actor.encode(spare.positions)
        self.losses = Losses(game, settings.equity_weight, self.device)
        self._huber = torch.tensor(math.inf, device=self.device)  # so that a CUDA graph sees it
        self._loss = torch.zeros((), device=self.device)
        self._update = Graphed(self._update_eagerly, self.generator)

    def start_from(self, initial: Model) -> None:
        for role, net in initial_networks(self.game, initial, self.model(), self.seed).items():
            self.nets[role].load(net)
            self.playing_nets()[role].load(net)
        self.averaged = self.settings.average_from < 1  # sampled targets would only add noise

    def playing_nets(self) -> Mapping[str, TorchNetwork]:
        return self.nets | {"main": self.smoothed} if self.smoothed else self.nets

    @one_torch_thread()
    def step(self, progress: float, left: int) -> StepResult:
        # A sampled target is far from its mean by chance, and to discount it would bias the values.
        self._huber.fill_(self.settings.huber * self.averaged or math.inf)
        self.actor.load(self.playing_nets())
        if self.device.type == "cpu":
            learning = self.workers.start(lambda: self.learn(progress))
            played, metrics = self.play(progress), learning.result()
        else:
            played, metrics = self.play(progress), self.learn(progress)
        self.store(played)
        return StepResult(played.games, metrics)

    def store(self, played: Round) -> None:
        super().store(played)
        if self.rivals is not None:
            self.rivals.add(**played.rows)

    @one_torch_thread()
    def learn(self, progress: float) -> dict[str, float]:
        before = self.updates
        metrics = super().learn(progress)
        if self.smoothed:
            # A young net changes too fast for its past to be worth keeping.
            span = min(self.settings.smoothing, 1 + self.updates / 50)
            share = 1 - math.exp((before - self.updates) / span)
            pairs = zip(self.smoothed.parameters(), self.nets["main"].parameters(), strict=True)
            for mean, weight in pairs:
                mean.data.lerp_(weight.data, share)
            for kept, now in zip(self.smoothed.buffers(), self.nets["main"].buffers(), strict=True):
                kept.copy_(now)
        return metrics

    def update(self) -> torch.Tensor:
        self._update()
        return self._loss

    def _update_eagerly(self) -> None:
        batch = self.replay.sample(self.settings.batch, self.generator)
        if self.rivals is not None:
            batch |= self.rivals.sample(self.settings.batch, self.generator)

        def loss_of(rows: slice) -> tuple[torch.Tensor, torch.Tensor]:
            mixed = has_fast_bfloat16(self.device)
            with torch.autocast(self.device.type, torch.bfloat16, mixed, cache_enabled=False):
                return self._loss_of({name: column[rows] for name, column in batch.items()})

        weights = [
            weight
            for net in self.nets.values()
            for weight in net.parameters()
            if weight.requires_grad
        ]
        reported = self.threads.backward(loss_of, self.settings.batch, weights)
        self._loss.copy_(torch.stack(reported).mean())
        for optimisers in self.optimisers.values():
            for optimiser in optimisers:
                optimiser.step()

    def _loss_of(self, batch: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss to descend, and the main net's part of it."""
        main, encoded = self.nets["main"], self.actor.encode(batch["positions"])
        loss = self.losses.value(main(encoded.inputs), encoded, batch["targets"], self._huber)
        if "pruner" not in self.nets:
            return loss, loss.detach()
        turns = 1 + len(batch["rivals"]) // PRUNER_SHARE
        rivals = self.actor.encode(batch["rivals"][:turns].flatten(0, 1))
        with torch.no_grad():
            wanted = values_of(main(rivals.inputs), rivals.possible)
        pruning = self.losses.pruner(self.nets["pruner"](rivals.inputs), rivals, wanted)
        return loss + pruning, loss.detach()

    def _mode(self) -> Mode:
        settings = self.settings
        skips = settings.skips * self.averaged  # a sampled turn is too cheap to be worth skipping
        shares = settings.epsilon, settings.unusual, settings.restarts, skips
        return Mode(self.averaged, *shares, self.game.spec.max_turns)

    def play(self, progress: float) -> Round:
        # Averaged turns are costly, and teach a young net less in the time than sampled ones do.
        is_ready = self.replay.written >= self.settings.average_after
        self.averaged |= is_ready and progress >= self.settings.average_from
        games = self.games
        if self.averaged:
            games = ParallelGames(*(array[: 1 + len(array) // AVERAGED_SHARE] for array in games))
        record = self.actor.play(games, self._mode(), ROUND_TURNS)
        wanted = torch.cat([targets(record, self.target_rule), record.premiums], 2)
        rows = {
            "positions": record.positions.flatten(0, 1),
            "rivals": record.rivals.flatten(0, 1),
            "targets": wanted.flatten(0, 1),
        }
        reuse = self.settings.reuse if self.averaged else 1.0
        return Round(rows, int(record.ended.sum()), reuse)

    def state(self) -> Tensors:
        in_play = {f"tables/{name}": to_numpy(a) for name, a in self.games._asdict().items()}
        smoothed = learning_state("smoothed", self.smoothed) if self.smoothed else {}
        rivals = {} if self.rivals is None else self.rivals.state("rivals")
        return super().state() | in_play | smoothed | rivals | {"averaged": np.array(self.averaged)}

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        self.averaged = bool(state["averaged"])
        if self.rivals is not None:  # version 1 of a run kept them beside the targets
            self.rivals.restore(state, "rivals" if "rivals/written" in state else "replay")
        if self.smoothed:
            restore_learning(state, "smoothed", self.smoothed)
        for name, array in self.games._asdict().items():
            if f"tables/{name}" in state:  # version 1 of a run kept no surprises
                stored = torch.tensor(state[f"tables/{name}"])[: len(array)]
                array[: len(stored)] = stored
