"""Networks as torch modules: those that a `NetworkSpec` describes, and a script's own."""

import contextlib
import copy
import dataclasses
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from tdplay.core.errors import InputError
from tdplay.core.nets.models import NORM_FLOOR, Network, NetworkSpec
from tdplay.core.nets.torch_state import to_numpy

_PROBE = "(probe)"  # no name that torch gives a weight
_SHRINK = 1 / 64
_DEVIATION, _LEAST_VARIANCE = 0.5, 1e-3  # of a layer norm; stored models depend on both
_registered: list[nn.Module] = []


class _Squared(torch.autograd.Function):
    """y = relu(z)² over its root mean square. By hand, its gradient takes half the passes."""

    @staticmethod
    def forward(context: Any, sums: torch.Tensor) -> torch.Tensor:
        positive = sums.relu()
        squares = positive * positive
        scale = ((squares * squares).mean(1, keepdim=True) + NORM_FLOOR).rsqrt_()
        context.save_for_backward(positive, squares.mul_(scale), scale)
        return squares

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> torch.Tensor:
        (gradient,), (positive, outputs, scale) = gradients, context.saved_tensors
        along = (gradient * outputs).mean(1, keepdim=True)
        return torch.addcmul(gradient, outputs, along, value=-1).mul_(positive).mul_(2 * scale)


def _squared(sums: torch.Tensor) -> torch.Tensor:
    if sums.dtype != torch.float16:
        return _Squared.apply(sums)
    # A GPU plays in half precision, where squares soon overflow. The norm undoes their shrinking.
    with torch.autocast(sums.device.type, enabled=False):
        squares = torch.addcmul(sums.new_zeros(()), sums.relu_(), sums, value=_SHRINK)
        return functional.rms_norm(squares, sums.shape[1:], eps=NORM_FLOOR * _SHRINK**2)


def _standardised(sums: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(sums, sums.shape[1:], eps=_LEAST_VARIANCE) * _DEVIATION


_ACTIVATIONS: dict[str, Any] = {"relu": torch.relu_, "sigmoid": torch.sigmoid, "squared": _squared}


class TorchNetwork(nn.Module):
    """Maps (batch, *spec.inputs) to (batch, spec.outputs), before any softmax.

    A net with `point_outputs` is called through `point_and_board_outputs`.
    """

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        shapes = spec.shapes()
        self.activation = _ACTIVATIONS[spec.activation]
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
        pooled = [shape for name, shape in shapes.items() if name.startswith("pooling.")]
        self.pooling = nn.ModuleList(nn.Linear(width, width, bias=False) for width, _ in pooled)

    @classmethod
    def from_network(cls, network: Network) -> "TorchNetwork":
        if network.spec.module:
            return _registered_for(network)
        module = cls(network.spec)
        module.load(network)
        return module

    def load(self, network: Network) -> None:
        self.load_state_dict({name: torch.tensor(w) for name, w in network.weights.items()})

    def to_network(self) -> Network:
        return Network(self.spec, {name: to_numpy(w) for name, w in self.state_dict().items()})

    def matrices(self, with_output_layer: bool) -> list[torch.Tensor]:
        """The weights that a matrix optimiser, such as Muon, may take."""
        dense = self.dense if with_output_layer else self.dense[:-1]
        layers = (*self.convolutions, *dense, *self.pooling)
        return [layer.get_parameter("weight") for layer in layers]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.densely(self._convolved(x))

    def point_and_board_outputs(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(batch, height * width, point_outputs) and (batch, outputs), in float32."""
        x = self._convolved(x).permute(0, 2, 3, 1).flatten(1, 2).float()
        with torch.autocast(x.device.type, enabled=False):
            return self.points(x), self.densely(x.mean(1))

    def _convolved(self, x: torch.Tensor) -> torch.Tensor:
        skipped = x
        for i, layer in enumerate(self.convolutions):
            if self.spec.residual and i > 0 and i % 2 == 0:
                x = layer(x).add_(skipped)
            else:
                skipped, x = x, layer(x)
            if self.spec.pooling and i % 2:
                x = x.add_(self.pooling[i // 2](skipped.mean((2, 3)))[..., None, None])
            x = self.activation(x)
        return x

    def densely(self, x: torch.Tensor) -> torch.Tensor:
        """The outputs, from what the convolutions give."""
        x, (*hidden, output) = x.flatten(1), self.dense
        for layer in hidden:
            x = self.activation(_standardised(layer(x)) if self.spec.layer_norm else layer(x))
        with torch.autocast(x.device.type, enabled=False):  # 16 bits would blur close values
            return output(x.to(output.get_parameter("weight").dtype))


class OwnNetwork(TorchNetwork):
    """A script's own module, from (batch, inputs) to (batch, outputs).

    A model file holds its weights and never its code. It also holds its outputs for one fixed
    input, by which it is told from other modules that have weights of the same shapes.
    """

    def __init__(self, module: nn.Module, inputs: int) -> None:
        nn.Module.__init__(self)
        self.module = module
        self.spec = NetworkSpec((inputs,), (), 0, module=type(module).__name__)
        try:
            _, outputs = self._probe().shape
        except (RuntimeError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"the net must map a (batch, {inputs}) tensor to a (batch, outputs) one: {error}"
            ) from error
        self.spec = dataclasses.replace(self.spec, outputs=outputs)

    def load(self, network: Network) -> None:
        weights = {name: torch.tensor(w) for name, w in network.weights.items() if name != _PROBE}
        self.module.load_state_dict(weights)

    def to_network(self) -> Network:
        weights = self.module.state_dict() | {_PROBE: self._probe()}
        return Network(self.spec, {name: to_numpy(w) for name, w in weights.items()})

    def matrices(self, with_output_layer: bool) -> list[torch.Tensor]:
        found: list[torch.Tensor] = [w for w in self.parameters() if w.ndim > 1 and w.requires_grad]
        return found if with_output_layer else found[:-1]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return self.module(x.float())

    @torch.no_grad()
    def _probe(self) -> torch.Tensor:
        device = next((weight.device for weight in self.parameters()), None)
        (inputs,), was_training = self.spec.inputs, self.module.training
        outputs = self.module.eval()(
            (torch.arange(2 * inputs, device=device) % 7 == 0).view(2, -1).float()
        )
        self.module.train(was_training)
        return outputs


def register_net(net: nn.Module) -> None:
    """Let this process open the models that were trained with `net`, or with a module like it."""
    _registered.append(copy.deepcopy(net).cpu())


def _registered_for(network: Network) -> OwnNetwork:
    for module in reversed(_registered):
        with contextlib.suppress(InputError, RuntimeError, KeyError):  # it has other shapes
            own = OwnNetwork(copy.deepcopy(module), network.spec.inputs[0])
            own.load(network)
            if torch.allclose(own._probe(), torch.tensor(network.weights[_PROBE]), 1e-2, 1e-2):
                return own
    raise InputError(
        f"this model is a script's own {network.spec.module}, and its file holds no code: "
        "open it in a script that has passed the same module to tdplay.register_net"
    )
