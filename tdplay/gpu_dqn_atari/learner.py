"""One DQN update: its targets, its loss and its optimiser."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from tdplay.core.files import Tensors
from tdplay.core.jit.compiler import kernel
from tdplay.core.nets.devices import Graphed, for_each
from tdplay.core.nets.torch_state import learning_state, restore_learning
from tdplay.core.nets.torch_threads import TorchThreads
from tdplay.core.returns import discounted_sums, greedy_values
from tdplay.gpu_dqn_atari.frame_replay import FrameReplay, Transitions
from tdplay.gpu_dqn_atari.q_network import QNetwork
from tdplay.gpu_dqn_atari.settings import DqnSettings

# Both are for a loss that is summed over its batch; ours is a mean.
RMSPROP_EPSILON, ADAM_EPSILON = 0.01, 0.001
LOSS_SMOOTHING = 0.01
RMSPROP_DECAY = 0.95
LEAST_WEIGHTS = 1 << 18  # that are worth waking a thread for
Layers = Sequence[Sequence[torch.Tensor]]  # each one's weights, gradients, means and squares


class DqnLearner:
    def __init__(
        self,
        network: QNetwork,
        replay: FrameReplay,
        settings: DqnSettings,
        generator: torch.Generator,
    ) -> None:
        self.network, self._replay = network, replay
        self._settings, self._generator = settings, generator
        self.target = network.frozen() if settings.target_steps else network
        self._threads = TorchThreads(settings.threads, generator.device)
        self.optimiser = _optimiser(network, settings, generator.device, self._threads)
        self.mean_loss = torch.zeros((), device=generator.device)
        self.update = Graphed(self._update, generator)

    def set_rate(self, rate: float) -> None:
        self.optimiser.param_groups[0]["lr"].fill_(rate)

    def copy_to_target(self) -> None:
        self.target.load_state_dict(self.network.state_dict())

    @torch.no_grad()
    def returns(self, batch: Transitions) -> torch.Tensor:
        if not self._settings.values_afresh:
            return discounted_sums(batch.rewards, batch.discounts)[0]
        later = self.network.inputs(batch.later_stacks)
        values = self.target.values(later)
        chooser = self.network.values(later) if self._settings.double else values
        return discounted_sums(batch.rewards, batch.discounts, greedy_values(values, chooser))[0]

    def loss(self, batch: Transitions) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The batch's loss; and for each step its error, and its best action's value."""
        returns, all_values = self.returns(batch), self.network(batch.stacks)
        values = all_values.gather(1, batch.actions[:, None])[:, 0]
        best = all_values.detach().amax(1)
        # Advantage learning (Bellemare et al., 2016) keeps the best action and widens its lead,
        # so that the net's noise less often hides it.
        returns = returns - self._settings.action_gap * (best - values.detach())
        if self._settings.clip_error:  # the slope of Huber's loss is the clipped error
            losses = functional.huber_loss(values, returns, reduction="none")
        else:
            losses = (values - returns).square() / 2
        return (losses * batch.weights).mean(), returns - values.detach(), best

    def state(self) -> Tensors:
        online = learning_state("online", self.network, self.optimiser)
        return online | learning_state("target", copy.deepcopy(self.target).float())

    def restore(self, state: Tensors) -> None:
        restore_learning(state, "target", self.target)
        restore_learning(state, "online", self.network, self.optimiser)

    def _update(self) -> None:
        batch = self._replay.draw(self._generator)

        def shard_loss(rows: slice) -> tuple[torch.Tensor, tuple[torch.Tensor, ...]]:
            loss, *by_step = self.loss(batch.shard(rows))
            return loss, (loss.detach(), *by_step)

        weights = list(self.network.parameters())
        losses, errors, values = zip(
            *self._threads.backward(shard_loss, len(batch.slots), weights), strict=True
        )
        self.optimiser.step()
        self.optimiser.zero_grad()
        self._replay.reprioritise(batch, torch.cat(errors))
        self._replay.remember(batch, torch.cat(values))
        self.mean_loss.lerp_(torch.stack(losses).mean(), LOSS_SMOOTHING)


def _optimiser(
    network: QNetwork, settings: DqnSettings, device: torch.device, threads: TorchThreads
) -> torch.optim.Optimizer:
    rate = torch.tensor(settings.alpha, device=device)  # a graph would freeze a plain number
    if settings.optimiser == "rmsprop":
        return CentredRmsProp(
            network.parameters(), rate, RMSPROP_EPSILON / settings.batch**2, threads
        )
    return torch.optim.Adam(
        network.parameters(),
        rate,
        eps=ADAM_EPSILON / settings.batch,
        fused=True,
        capturable=device.type == "cuda",
    )


class CentredRmsProp(torch.optim.Optimizer):
    """The 2015 paper's: w -= lr * g / sqrt(mean(g²) - mean(g)² + ε). Torch has ε outside."""

    def __init__(
        self,
        parameters: Iterable[torch.Tensor],
        lr: torch.Tensor,
        eps: float,
        threads: TorchThreads,
    ) -> None:
        super().__init__(parameters, {"lr": lr, "eps": eps})
        for weight in self.param_groups[0]["params"]:
            self.state[weight] = {name: torch.zeros_like(weight) for name in ("mean", "square")}
        self._threads = threads
        if lr.is_cpu:
            none = np.zeros(0, np.float32)
            _descend(none, none, none, none, 0.0, 0.0)  # compiles, off the clock

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        layers = [
            (w, w.grad, self.state[w]["mean"], self.state[w]["square"]) for w in group["params"]
        ]
        if group["lr"].is_cpu:
            self._step_on_cpu(layers, group["lr"].item(), group["eps"])
        else:
            step_on_gpu(layers, group["lr"], group["eps"])

    def _step_on_cpu(self, layers: Layers, rate: float, eps: float) -> None:
        arrays = [[tensor.detach().view(-1).numpy() for tensor in layer] for layer in layers]
        total = sum(len(layer[0]) for layer in arrays)

        def descend(shard: slice) -> None:
            """On the same fraction of each layer as the shard is of the whole."""
            for layer in arrays:
                start, stop = (len(layer[0]) * end // total for end in (shard.start, shard.stop))
                weights, gradients, means, squares = (array[start:stop] for array in layer)
                _descend(weights, gradients, means, squares, rate, eps)

        self._threads.map(descend, self._threads.shards(total, LEAST_WEIGHTS))


def step_on_gpu(layers: Layers, rate: torch.Tensor, eps: float) -> None:
    weights, gradients, means, squares = zip(*layers, strict=True)
    spreads = [torch.empty_like(weight) for weight in weights]
    for_each("lerp_", means, gradients, 1 - RMSPROP_DECAY)
    for_each("mul_", squares, RMSPROP_DECAY)
    for_each("addcmul_", squares, gradients, gradients, 1 - RMSPROP_DECAY)
    for_each("copy_", spreads, squares)
    for_each("addcmul_", spreads, means, means, -1)
    for_each("add_", spreads, eps)
    for_each("sqrt_", spreads)
    for_each("mul_", gradients, rate)
    for_each("addcdiv_", weights, gradients, spreads, -1)


@kernel
def _descend(
    weights: np.ndarray,
    gradients: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    rate: float,
    eps: float,
) -> None:
    """The rule in one pass over memory, where torch would make nine."""
    share, rate32, eps32 = np.float32(1 - RMSPROP_DECAY), np.float32(rate), np.float32(eps)
    for i in range(len(weights)):
        gradient = gradients[i]
        mean = means[i] + share * (gradient - means[i])
        square = squares[i] + share * (gradient * gradient - squares[i])
        means[i], squares[i] = mean, square
        weights[i] -= rate32 * gradient / np.sqrt(square - mean * mean + eps32)
