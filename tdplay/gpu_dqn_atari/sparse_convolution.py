"""The first convolution for training on a CPU. It skips the scenery that a batch's screens share.

A convolution is linear, so it is that of one typical stack of frames plus that of each stack's
difference from it. Only the few pixels that differ are multiplied, forward and backward.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from tdplay.core.jit.compiler import inline, kernel
from tdplay.core.jit.simd import load, store

LANES = 16  # output channels at a time
PATCH_BYTES = 16


def can_be_sparse(layer: nn.Module) -> bool:
    """Whether a convolution on patches has whole vectors of output channels."""
    return len(layer.get_parameter("bias")) % LANES == 0


def sparse_convolution(layer: nn.Module, stacks: torch.Tensor, scale: float) -> torch.Tensor:
    """`layer` of `scale` times uint8 stacks (batch, frames, side, side, PATCH_BYTES).

    Its stride is 1, and it has no padding.
    """
    first, middle, last = stacks[0], stacks[len(stacks) // 2], stacks[-1]
    typical = first.clamp(middle.minimum(last), middle.maximum(last))  # their median
    weight, bias = layer.parameters()
    weights = (weight * scale).permute(2, 3, 1, 0).contiguous()
    scenery = _AddChanges.apply(bias, weights, typical[None], torch.zeros_like(typical))
    return _AddChanges.apply(scenery, weights, stacks, typical).permute(0, 3, 1, 2)


class _AddChanges(torch.autograd.Function):
    """`base` plus the convolution of each stack less `typical`, with channels last."""

    @staticmethod
    def forward(context: Any, *arguments: torch.Tensor) -> torch.Tensor:
        base, weights, stacks, typical = (tensor.detach() for tensor in arguments)
        context.save_for_backward(base, weights, stacks, typical)
        side = stacks.shape[2] - len(weights) + 1
        sums = weights.new_empty(len(stacks), side, side, weights.shape[3]).copy_(base)
        _multiply(stacks, typical, weights, sums, backward=False)
        return sums

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        base, weights, stacks, typical = context.saved_tensors
        by_sums, by_weights = gradients[0].contiguous(), torch.zeros_like(weights)
        _multiply(stacks, typical, by_weights, by_sums, backward=True)
        return by_sums.sum_to_size(base.shape), by_weights, None, None


def _multiply(*tensors: torch.Tensor, backward: bool) -> None:
    stacks, typical, weights, sums = (tensor.contiguous().numpy() for tensor in tensors)
    changes = np.empty(weights.shape[2], np.int64), np.empty(weights.shape[2], np.float32)
    words = stacks.view(np.int64), typical.view(np.int64)
    _multiply_changes(*words, weights, sums, changes, backward)


@kernel
def _multiply_changes(
    stacks: np.ndarray,
    typical: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    changes: tuple[np.ndarray, np.ndarray],
    backward: bool,
) -> None:
    """Add changes times `weights` to `sums`; or going backward, changes times `sums` to those."""
    size, side, outputs = len(weights), sums.shape[1], sums.shape[3]
    channels, amounts = changes
    for image in range(len(stacks)):
        for row in range(stacks.shape[2]):
            for column in range(stacks.shape[3]):
                count = _list_changes(stacks[image], typical, row, column, channels, amounts)
                if not count:
                    continue
                for y in range(max(0, row - size + 1), min(row + 1, side)):
                    for x in range(max(0, column - size + 1), min(column + 1, side)):
                        tap, out = weights[row - y, column - x], sums[image, y, x]
                        for at in range(0, outputs, LANES):
                            _multiply_lanes(tap, out, at, channels[:count], amounts, backward)


@inline
def _multiply_lanes(
    tap: np.ndarray,
    out: np.ndarray,
    at: int,
    channels: np.ndarray,
    amounts: np.ndarray,
    backward: bool,
) -> None:
    sums = load(out, at, LANES)
    for i in range(len(channels)):
        place = channels[i] * len(out) + at
        if backward:
            store(tap, place, load(tap, place, LANES) + amounts[i] * sums)
        else:
            sums = sums + amounts[i] * load(tap, place, LANES)
    if not backward:
        store(out, at, sums)


@inline
def _list_changes(
    stack: np.ndarray,
    typical: np.ndarray,
    row: int,
    column: int,
    channels: np.ndarray,
    amounts: np.ndarray,
) -> int:
    """List the pixels of one patch that differ, in all frames; return how many there are."""
    count = 0
    for frame in range(len(stack)):
        for word in range(PATCH_BYTES // 8):
            own, usual = stack[frame, row, column, word], typical[frame, row, column, word]
            if own != usual:
                for byte in range(8):
                    change = (own >> 8 * byte & 255) - (usual >> 8 * byte & 255)
                    channels[count], amounts[count] = PATCH_BYTES * frame + 8 * word + byte, change
                    count += change != 0
    return count
