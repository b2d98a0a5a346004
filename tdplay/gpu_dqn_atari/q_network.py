"""From screens to action values: the inputs and the head around one of core's networks.

A screen is kept as a frame of 4x4 patches. The papers' first convolution, 8x8 with a stride of 4
on 4 screens, is then exactly a 2x2 one on 64 channels, which suits wide multipliers far better.
"""

import copy
import dataclasses
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tdplay.core.nets.devices import Graphed, has_fast_bfloat16
from tdplay.core.nets.models import Convolution, Model, NetworkSpec
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.nets.torch_state import to_numpy
from tdplay.core.nets.torch_threads import one_torch_thread
from tdplay.gpu_dqn_atari.emulators import SIDE, Arrival
from tdplay.gpu_dqn_atari.models import atari_model, stored_baseline
from tdplay.gpu_dqn_atari.settings import STACK, DqnSettings
from tdplay.gpu_dqn_atari.sparse_convolution import can_be_sparse, sparse_convolutions

PATCH = 4
PATCHES = SIDE // PATCH  # along a side
FRAME_BYTES = SIDE * SIDE
# Each convolution's size, stride and padding, on patches. Light ones take 40% of the arithmetic.
LAYERS = {"papers": ((2, 1, 0), (4, 2, 0), (3, 1, 0)), "light": ((1, 1, 0), (3, 2, 0), (3, 2, 1))}
SCREEN_SCALE, FOREGROUND_SCALE = 1 / 255, 1 / 64  # a foreground is mostly zeros
VECTOR_RANGE = 8.0  # between an input's bounds, of which play uses only a part


class Layout(NamedTuple):
    """What a net sees, and how replay keeps it."""

    shape: tuple[int, ...]  # of one observation
    dtype: torch.dtype
    frame_bytes: int  # a multiple of 8
    stack: int  # frames in a state


SCREENS = Layout((SIDE, SIDE), torch.uint8, FRAME_BYTES, STACK)


class QNetwork(nn.Module):
    """Maps stacks of frames (batch, STACK, FRAME_BYTES), oldest first, to (batch, actions)."""

    background: torch.Tensor | None
    kind, layout = "stack", SCREENS

    def __init__(self, spec: NetworkSpec, dueling: bool, background: np.ndarray | None) -> None:
        super().__init__()
        self.layers = TorchNetwork(spec)
        self.dueling, self.actions = dueling, spec.outputs - dueling
        self.in_bfloat16 = self.is_sparse = False
        self.scale = SCREEN_SCALE if background is None else FOREGROUND_SCALE
        self.register_buffer("background", None if background is None else torch.tensor(background))

    @classmethod
    def untrained(
        cls, settings: DqnSettings, actions: int, background: np.ndarray | None, seed: int
    ) -> "QNetwork":
        layers = zip(settings.channels, LAYERS[settings.layers], strict=False)
        spec = NetworkSpec(
            inputs=(STACK * PATCH * PATCH, PATCHES, PATCHES),
            hidden=settings.hidden,
            outputs=actions + settings.dueling,
            convolutions=tuple(Convolution(channels, *shape) for channels, shape in layers),
            layer_norm=settings.layer_norm,
        )
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            if background is not None and background.dtype != np.uint8:
                spec = dataclasses.replace(spec, inputs=background.shape[1:], convolutions=())
                return VectorQNetwork(spec, settings.dueling, background)
            network = cls(spec, settings.dueling, background)
            if background is not None:  # random biases would drown the few pixels that are lit
                for layer in (*network.layers.convolutions, *network.layers.dense[:-1]):
                    nn.init.kaiming_normal_(layer.get_parameter("weight"))
                    nn.init.zeros_(layer.get_parameter("bias"))
        return network

    @classmethod
    def from_model(cls, model: Model) -> "QNetwork":
        main = model.networks["main"]
        kind = QNetwork if main.spec.convolutions else VectorQNetwork
        network = kind(main.spec, model.features.endswith("-dueling"), stored_baseline(model))
        network.layers.load_state_dict({name: torch.tensor(w) for name, w in main.weights.items()})
        return network

    def to_model(self, game: str) -> Model:
        background = None if self.background is None else to_numpy(self.background)
        features = self.kind + "-dueling" * self.dueling
        return atari_model(game, features, self.layers.to_network(), background)

    def placed(self, device: torch.device, bfloat16: bool) -> "QNetwork":
        self.in_bfloat16 = bfloat16 and has_fast_bfloat16(device)
        # Sparse sums depend on the batch in their last digits, so evaluation does without them.
        if self.training and device.type == "cpu" and not self.in_bfloat16:
            self.is_sparse = can_be_sparse(self.layers.convolutions)
        if self.is_sparse:  # compiles, off the clock
            values = self(torch.zeros(1, STACK, FRAME_BYTES, dtype=torch.uint8))
            torch.autograd.grad(values.sum(), list(self.parameters()))
        return self.to(device)

    def frozen(self) -> "QNetwork":
        """A copy that will not learn, so it can hold its weights in the type that it runs in."""
        network = copy.deepcopy(self).requires_grad_(False)
        if self.in_bfloat16:
            network.layers.convolutions.bfloat16()
            network.layers.dense[:-1].bfloat16()
        return network

    def frames(self, screens: torch.Tensor) -> torch.Tensor:
        """Screens (batch, SIDE, SIDE) as frames (batch, FRAME_BYTES)."""
        if self.background is not None:
            screens = screens.maximum(self.background) - screens.minimum(self.background)
        patch_rows = screens.view(torch.int32).view(-1, PATCHES, PATCH, PATCHES)
        return patch_rows.transpose(2, 3).flatten(1).view(torch.uint8)

    def inputs(self, stacks: torch.Tensor) -> torch.Tensor:
        """The first layer's input. If dense, (batch, *spec.inputs), channels last in memory."""
        if self.is_sparse:
            return stacks.unflatten(2, (PATCHES, PATCHES, -1))
        # A patch is 16 bytes, as one complex128 is: moved as one item, it goes many times faster.
        patches = stacks.view(torch.complex128).transpose(1, 2).contiguous().view(torch.uint8)
        pixels = patches.view(len(stacks), PATCHES, PATCHES, -1).permute(0, 3, 1, 2)
        if stacks.is_cpu:
            pixels = pixels.float()  # a CPU has no vector path from bytes straight to bfloat16
        return pixels.to(torch.bfloat16 if self.in_bfloat16 else torch.float32).mul_(self.scale)

    def values(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.is_sparse:
            inputs = sparse_convolutions(self.layers.convolutions, inputs, self.scale)
        # A CUDA graph must not keep casts of weights that change between its replays.
        device = inputs.device.type
        with torch.autocast(device, torch.bfloat16, self.in_bfloat16, cache_enabled=False):
            outputs = self.layers.densely(inputs) if self.is_sparse else self.layers(inputs)
        if not self.dueling:
            return outputs
        value, advantages = outputs[:, :1], outputs[:, 1:]
        return value + advantages - advantages.mean(1, keepdim=True)

    def forward(self, stacks: torch.Tensor) -> torch.Tensor:
        return self.values(self.inputs(stacks))


class VectorQNetwork(QNetwork):
    """An MLP on one vector, whose frame is its bytes. Its `background` is the vector's bounds."""

    kind = "vector"
    background: torch.Tensor

    def __init__(self, spec: NetworkSpec, dueling: bool, background: np.ndarray | None) -> None:
        super().__init__(spec, dueling, background)
        self.layout = Layout(spec.inputs, torch.float32, -(-spec.inputs[0] // 2) * 8, 1)

    def frames(self, screens: torch.Tensor) -> torch.Tensor:
        return functional.pad(screens, (0, screens.shape[1] % 2)).view(torch.uint8)

    def inputs(self, stacks: torch.Tensor) -> torch.Tensor:
        (low, high), vectors = self.background, stacks[:, 0].view(torch.float32)
        return (vectors[:, : len(low)] - (low + high) / 2) * (VECTOR_RANGE / (high - low))


class GreedyPolicy:
    """Keeps each emulator's latest frames. A game's first frame stands in for those before it.

    A random action lasts k steps or more with chance 1/k, up to ε times `hold`. That finds what
    only a steady push reaches (εz-greedy: Dabney et al., 2021).
    """

    def __init__(
        self, network: QNetwork, count: int, generator: torch.Generator, hold: int = 1
    ) -> None:
        self._network, self._generator, self._hold = network, generator, hold
        shape, dtype, frame_bytes, stack = network.layout
        with generator.device:
            self.stacks = torch.zeros(count, stack, frame_bytes, dtype=torch.uint8)
            self.depths = torch.zeros(count, dtype=torch.int64)  # earlier frames of the same game
            self.actions = torch.zeros(count, dtype=torch.int64)
            self.values = torch.zeros(count)  # of the best actions
            self._screens = torch.zeros(count, *shape, dtype=dtype)
            self._fresh = torch.zeros(count, dtype=torch.bool)
            self._epsilon, self._steps_left = torch.zeros(()), torch.zeros(count)
        self._choose = Graphed(self._look_and_choose, generator)

    @one_torch_thread()  # the batches are small, and the emulators need the cores
    def act(self, arrival: Arrival, epsilon: float) -> np.ndarray:
        self._screens.copy_(torch.from_numpy(arrival.screens))
        self._fresh.copy_(torch.from_numpy(arrival.fresh))
        self._epsilon.fill_(epsilon)
        self._choose()
        return to_numpy(self.actions)

    @torch.no_grad()
    def _look_and_choose(self) -> None:
        words = self.stacks.view(torch.int64)  # eight pixels move at once
        newest = self._network.frames(self._screens).view(torch.int64)[:, None]
        shifted = torch.cat([words[:, 1:], newest], 1)
        torch.where(self._fresh[:, None, None], newest, shifted, out=words)
        self.depths.add_(1).clamp_(max=words.shape[1] - 1).masked_fill_(self._fresh, 0)

        generator, device, shape = self._generator, self.actions.device, self.actions.shape
        explore, length = torch.rand((2, *shape), generator=generator, device=device)
        at_random = torch.randint(self._network.actions, shape, generator=generator, device=device)
        explores, holds = explore < self._epsilon, (self._steps_left >= 1) & ~self._fresh
        values, best = self._network(self.stacks).max(1)
        self.values.copy_(values)
        chosen = torch.where(explores, at_random, best)
        torch.where(holds, self.actions, chosen, out=self.actions)
        length = (1 / (1 - length)).minimum(self._hold * self._epsilon) * explores
        torch.sub(torch.where(holds, self._steps_left, length), 1, out=self._steps_left)
