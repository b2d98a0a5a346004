"""What trains a net: Muon or SOAP for its matrices, and Adam for the rest."""

from collections.abc import Iterable
from typing import Any, Literal

import torch

from tdplay.core.nets.devices import has_fast_bfloat16
from tdplay.core.nets.torch_networks import TorchNetwork

MUON_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
SOAP_MOMENTUM, SOAP_MEMORY = 0.9, 0.99  # decays: of the mean gradient, and of second moments
_TINY = 1e-12
ADAM_SHARE = 0.1  # of the matrices' rate; at the full rate most of the last hidden layer dies
REFRESH_UPDATES = 20
GPU_REFRESH_UPDATES = 60  # there a refresh costs as much as many updates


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
    """Nesterov momentum, orthogonalised, and scaled to the size of an Adam step.

    torch's own Muon always computes in bfloat16, which crawls on CPUs that lack it. It also takes
    no convolutions, and reads its rate on the host, which a CUDA graph cannot replay.
    """

    def __init__(self, matrices: Iterable[torch.Tensor], lr: torch.Tensor, decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": decay})
        for matrix in self.param_groups[0]["params"]:
            self.state[matrix]["momentum"] = torch.zeros_like(matrix)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - MUON_MOMENTUM)
            direction = orthogonalised(matrix.grad.lerp(momentum, MUON_MOMENTUM).flatten(1))
            size = 0.2 * max(direction.shape) ** 0.5
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.addcmul_(direction.reshape(matrix.shape), group["lr"], value=-size)


class Soap(torch.optim.Optimizer):
    """SOAP (Vyas et al., 2024): Adam, run in the eigenbases of a matrix's gradient covariances.

        L = mean of G Gᵀ,  R = mean of Gᵀ G,  with eigenvectors U and V
        W -= rate · U adam(Uᵀ G V) Vᵀ

    A board's inputs are strongly correlated, and some are rare. In these bases each direction gets
    a step size of its own. `step` fits in a CUDA graph; `refresh` does not, and is seldom needed.
    """

    def __init__(self, matrices: Iterable[torch.Tensor], lr: torch.Tensor, decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": decay})
        for matrix in self.param_groups[0]["params"]:
            left, right = (
                torch.eye(size, device=matrix.device) for size in matrix.flatten(1).shape
            )
            self.state[matrix].update(
                mean=torch.zeros_like(matrix).flatten(1),
                square=torch.zeros_like(matrix).flatten(1),
                seen=matrix.new_zeros(()),  # the weight that `square` has gathered, up to 1
                left=torch.zeros_like(left),
                right=torch.zeros_like(right),
                left_basis=left,
                right_basis=right,
            )

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            state = self.state[matrix]
            kind = torch.bfloat16 if has_fast_bfloat16(matrix.device) else torch.float32
            gradient = matrix.grad.flatten(1).to(kind)
            left, right = state["left_basis"].to(kind), state["right_basis"].to(kind)
            state["left"].lerp_((gradient @ gradient.T).float(), 1 - SOAP_MEMORY)
            state["right"].lerp_((gradient.T @ gradient).float(), 1 - SOAP_MEMORY)
            rotated = (left.T @ gradient @ right).float()
            ahead = state["mean"].lerp_(rotated, 1 - SOAP_MOMENTUM).lerp(rotated, 1 - SOAP_MOMENTUM)
            size = state["square"].lerp_(rotated * rotated, 1 - SOAP_MEMORY).sqrt().add_(_TINY)
            rate = group["lr"] * state["seen"].mul_(SOAP_MEMORY).add_(1 - SOAP_MEMORY).sqrt()
            direction = left @ ahead.div_(size).to(kind) @ right.T
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.addcmul_(direction.float().view(matrix.shape), rate, value=-1)

    @torch.no_grad()
    def refresh(self) -> None:
        """Move the bases toward the covariances' eigenvectors, by one step of power iteration."""
        for state in self.state.values():
            mean = state["left_basis"] @ state["mean"] @ state["right_basis"].T
            for axis, side in enumerate(("left", "right")):
                basis = state[f"{side}_basis"]
                stretched = state[side] @ basis
                order = (basis * stretched).sum(0).argsort(descending=True, stable=True)
                # A trace of the old basis decides the directions that no gradient has entered.
                stretched = stretched / (stretched.abs().max() + _TINY) + 1e-7 * basis
                basis.copy_(torch.linalg.qr(stretched[:, order]).Q)
                state["square"].copy_(state["square"].index_select(axis, order))
            state["mean"].copy_(state["left_basis"].T @ mean @ state["right_basis"])


class Optimisers(list[torch.optim.Optimizer]):
    """A net's optimisers, at rate 0 until `prepare`. Muon leaves the output layer to Adam."""

    def __init__(self, net: TorchNetwork, name: Literal["muon", "soap"], decay: float) -> None:
        matrices = net.matrices(with_output_layer=name == "soap")
        rest = [weight for weight in net.parameters() if all(weight is not w for w in matrices)]
        rate = torch.zeros((), device=next(net.parameters()).device)
        self._interval = GPU_REFRESH_UPDATES if rate.is_cuda else REFRESH_UPDATES
        if matrices:
            self.append((Soap if name == "soap" else Muon)(matrices, rate, decay))
        if rest:
            betas, on_gpu = (0.9, 0.99), rate.is_cuda
            self.append(torch.optim.Adam(rest, rate.clone(), betas, fused=True, capturable=on_gpu))

    def prepare(self, rate: float, updates: int) -> None:
        """Get ready for the step after `updates`. It works in place, so a CUDA graph sees it."""
        is_early = 0 < updates < self._interval and updates.bit_count() == 1
        for optimiser in self:
            share = ADAM_SHARE if isinstance(optimiser, torch.optim.Adam) else 1
            optimiser.param_groups[0]["lr"].fill_(rate * share)
            if isinstance(optimiser, Soap) and (is_early or (updates + 1) % self._interval == 0):
                optimiser.refresh()
