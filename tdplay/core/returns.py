"""Return and Q targets. Time is the first axis, and every rule takes numpy or torch arrays.

Torch is not imported here, so the rules use only what both libraries spell alike.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import torch


def discounted_sums[Array: (np.ndarray, "torch.Tensor")](
    terms: Array, factors: Array, tail: Any = 0.0
) -> Array:
    """G[t] = terms[t] + factors[t] * G[t + 1], where G past the last step is `tail`.

    `terms` is (time, ...) of floats, and `factors[t]` and `tail` broadcast against `terms[t]`.
    """
    sums = terms * 1  # a copy, in either library
    for t in reversed(range(len(terms))):
        sums[t] += factors[t] * tail
        tail = sums[t]
    return sums


def lambda_returns[Array: (np.ndarray, "torch.Tensor")](
    targets: Array, reached: Array, factors: Array
) -> Array:
    """G[t] = targets[t] + factors[t] * (G[t + 1] - reached[t]); the last step is its target.

    A target is r + γ v(s'), `reached` is v(s') for the move that was played, and a factor is γλ,
    or 0 where an episode ended or explored. If the targets are means over chance, no step's own
    luck enters the return.
    """
    return discounted_sums(targets - factors * reached, factors, reached[-1])


def greedy_values(values: "torch.Tensor", chooser: "torch.Tensor") -> "torch.Tensor":
    """`values` (batch, actions) at the action that `chooser` rates highest.

    That is Q-learning's maximum when the two are the same, and double Q-learning when not.
    """
    return values.gather(1, chooser.argmax(1, keepdim=True))[:, 0]
