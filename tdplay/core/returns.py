"""Return and Q targets. Time is the first axis, and every rule takes numpy or torch arrays.

Torch is not imported here, so the rules use only what both libraries spell alike.
"""

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    import torch

Array = TypeVar("Array", np.ndarray, "torch.Tensor")


def discounted_sums(terms: Array, factors: Array, tail: Any = 0.0) -> Array:
    """G[t] = terms[t] + factors[t] * G[t + 1], where G past the last step is `tail`.

    `terms` is (time, ...) of floats, and `factors[t]` and `tail` broadcast against `terms[t]`.
    """
    sums = terms * 1  # a copy, in either library
    for t in reversed(range(len(terms))):
        sums[t] += factors[t] * tail
        tail = sums[t]
    return sums


def lambda_returns(
    rewards: Array, discounts: Array, next_values: Array, lambda_: Array | float
) -> Array:
    """G[t] = rewards[t] + discounts[t] * ((1 - λ) * next_values[t] + λ * G[t + 1]).

    Step t earns `rewards[t]` and reaches a state worth `next_values[t]`, and the last step leans
    wholly on its next value. A real end has a discount of 0. A time limit or an exploring move
    has a λ of 0, so that it bootstraps. `next_values` is (time, ...); the rest broadcast to it.
    """
    terms = rewards + discounts * (1 - lambda_) * next_values
    return discounted_sums(terms, discounts * lambda_, next_values[-1])


def greedy_values(values: "torch.Tensor", chooser: "torch.Tensor") -> "torch.Tensor":
    """`values` (batch, actions) at the action that `chooser` rates highest.

    That is Q-learning's maximum when the two are the same, and double Q-learning when not.
    """
    return values.gather(1, chooser.argmax(1, keepdim=True))[:, 0]
