"""A `NetworkSpec` as a torch module, and torch state as plain tensors for a checkpoint."""

import numpy as np
import torch
from torch import nn

from tdplay.core.errors import InputError
from tdplay.core.files import Tensors
from tdplay.core.models import Network, NetworkSpec


class TorchNetwork(nn.Module):
    """Maps (batch, *spec.inputs) to (batch, spec.outputs), before any softmax.

    A net with `point_outputs` is called through `point_and_board_outputs`.
    """

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        shapes = spec.shapes()
        self.activation = {"relu": torch.relu_, "sigmoid": torch.sigmoid}[spec.activation]
        self.convolutions = nn.ModuleList(
            nn.Conv2d(
                shapes[f"convolutions.{i}.weight"][1],
                layer.channels,
                layer.size,
                layer.stride,
                layer.padding,
            )
            for i, layer in enumerate(spec.convolutions)
        )
        matrices = [shapes[f"dense.{i}.weight"] for i in range(len(spec.hidden) + 1)]
        self.dense = nn.ModuleList(nn.Linear(inputs, outputs) for outputs, inputs in matrices)
        if spec.point_outputs:
            self.points = nn.Linear(spec.convolutions[-1].channels, spec.point_outputs)

    @classmethod
    def from_network(cls, network: Network) -> "TorchNetwork":
        module = cls(network.spec)
        module.load_state_dict({name: torch.tensor(w) for name, w in network.weights.items()})
        return module

    def to_network(self) -> Network:
        return Network(self.spec, {name: to_numpy(w) for name, w in self.state_dict().items()})

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._densely(self._convolved(x).flatten(1))

    def point_and_board_outputs(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(batch, height * width, point_outputs) and (batch, outputs), in float32."""
        x = self._convolved(x).permute(0, 2, 3, 1).flatten(1, 2).float()
        with torch.autocast(x.device.type, enabled=False):
            return self.points(x), self._densely(x.mean(1))

    def _convolved(self, x: torch.Tensor) -> torch.Tensor:
        skipped = x
        for i, layer in enumerate(self.convolutions):
            if self.spec.residual and i > 0 and i % 2 == 0:
                x = self.activation(layer(x).add_(skipped))
            else:
                skipped, x = x, self.activation(layer(x))
        return x

    def _densely(self, x: torch.Tensor) -> torch.Tensor:
        *hidden, output = self.dense
        for layer in hidden:
            x = self.activation(layer(x))
        with torch.autocast(x.device.type, enabled=False):  # 16 bits would blur close values
            return output(x.float())


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    """A copy that later training does not change."""
    return tensor.detach().cpu().numpy().copy()


def open_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: torch finds no usable CUDA GPU here; use --device cpu")
    # Once glibc has freed a block this large it keeps smaller ones for reuse. Until then every
    # batch is mapped afresh, and its page faults can cost as much as its arithmetic.
    np.empty(30 << 20, np.uint8)
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def learning_state(name: str, module: nn.Module, *optimisers: torch.optim.Optimizer) -> Tensors:
    """A module's weights and its optimisers' moments, under the prefix `name`."""
    state = {f"{name}/weights/{key}": to_numpy(w) for key, w in module.state_dict().items()}
    for i, optimiser in enumerate(optimisers):
        for parameter, moments in optimiser.state_dict()["state"].items():
            for key, value in moments.items():
                state[f"{name}/{i}/{parameter}/{key}"] = to_numpy(value)
    return state


def restore_learning(
    state: Tensors, name: str, module: nn.Module, *optimisers: torch.optim.Optimizer
) -> None:
    """The inverse of `learning_state`."""

    def under(prefix: str) -> dict[str, torch.Tensor]:
        keys = [key for key in state if key.startswith(prefix)]
        return {key.removeprefix(prefix): torch.tensor(state[key]) for key in keys}

    module.load_state_dict(under(f"{name}/weights/"))
    for i, optimiser in enumerate(optimisers):
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in under(f"{name}/{i}/").items():
            parameter, moment = key.split("/")
            moments.setdefault(int(parameter), {})[moment] = value
        optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
