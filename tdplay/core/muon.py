"""Muon for hidden matrices, with Adam for the rest.

torch's own Muon always computes in bfloat16, which crawls on CPUs that lack it; it also takes
no convolutions, and reads its rate on the host, which a CUDA graph cannot replay.
"""

from collections.abc import Iterable
from typing import Any

import torch

from tdplay.core.devices import has_fast_bfloat16
from tdplay.core.torch_networks import TorchNetwork

MOMENTUM = 0.95
ADAM_SHARE = 0.1  # of Muon's rate; at the full rate most of the last hidden layer dies
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """`matrix` with every singular value pushed close to 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix / (matrix.norm() + 1e-7)
    x = x.bfloat16() if has_fast_bfloat16(x.device) else x
    x = x.T if tall else x
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised, and scaled to the size of an Adam step."""

    def __init__(self, matrices: Iterable[torch.Tensor], lr: torch.Tensor, decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": decay})
        for matrix in self.param_groups[0]["params"]:
            self.state[matrix]["momentum"] = torch.zeros_like(matrix)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - MOMENTUM)
            direction = orthogonalised(matrix.grad.lerp(momentum, MOMENTUM).flatten(1))
            size = 0.2 * max(direction.shape) ** 0.5
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.addcmul_(direction.reshape(matrix.shape), group["lr"], value=-size)


def muon_and_adam(net: TorchNetwork, decay: float) -> tuple[Muon, torch.optim.Adam]:
    """A net's two optimisers, at rate 0 until `set_rate`. Output layers and biases get Adam."""
    hidden = [layer.weight for layer in (*net.convolutions, *net.dense[:-1])]
    rest = [weight for weight in net.parameters() if all(weight is not w for w in hidden)]
    rate = torch.zeros((), device=rest[0].device)
    adam = torch.optim.Adam(rest, rate.clone(), (0.9, 0.99), fused=True, capturable=rate.is_cuda)
    return Muon(hidden, rate, decay), adam


def set_rate(optimisers: tuple[Muon, torch.optim.Adam], rate: float) -> None:
    """In place, so that a captured CUDA graph sees it."""
    for optimiser, share in zip(optimisers, (1, ADAM_SHARE), strict=True):
        optimiser.param_groups[0]["lr"].fill_(rate * share)
