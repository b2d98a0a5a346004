"""A `NetworkSpec` as a torch module."""

import torch
from torch import nn

from tdplay.core.models import Network, NetworkSpec
from tdplay.core.torch_state import to_numpy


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
