"""The RMSProp of the 2015 paper."""

from collections.abc import Iterable
from typing import Any

import torch

RMSPROP_DECAY = 0.95


class CentredRmsProp(torch.optim.Optimizer):
    """w -= lr * g / sqrt(mean(g²) - mean(g)² + ε). Torch's own has ε outside the root."""

    def __init__(self, parameters: Iterable[torch.Tensor], lr: torch.Tensor, eps: float) -> None:
        super().__init__(parameters, {"lr": lr, "eps": eps})
        weights = self.param_groups[0]["params"]
        for weight in weights:
            self.state[weight] = {name: torch.zeros_like(weight) for name in ("mean", "square")}
        self._spreads = [torch.empty_like(weight) for weight in weights]  # too large to make anew

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        weights, spreads = group["params"], self._spreads
        gradients = [weight.grad for weight in weights]
        means = [self.state[weight]["mean"] for weight in weights]
        squares = [self.state[weight]["square"] for weight in weights]
        torch._foreach_lerp_(means, gradients, 1 - RMSPROP_DECAY)
        torch._foreach_mul_(squares, RMSPROP_DECAY)
        torch._foreach_addcmul_(squares, gradients, gradients, 1 - RMSPROP_DECAY)
        torch._foreach_copy_(spreads, squares)
        torch._foreach_addcmul_(spreads, means, means, -1)
        torch._foreach_add_(spreads, group["eps"])
        torch._foreach_sqrt_(spreads)
        torch._foreach_mul_(gradients, group["lr"])
        torch._foreach_addcdiv_(weights, gradients, spreads, -1)
