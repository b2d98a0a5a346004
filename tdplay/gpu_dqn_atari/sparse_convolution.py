"""Convolutions for training on a CPU. They skip the scenery that a batch's screens share.

A convolution is linear, so it is that of one typical image plus that of each image's difference
from it. Only the few numbers that differ are multiplied, forward and backward. Where an image is
typical, so are a layer's sums for it, and so the next layer can skip that place too.
"""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from tdplay.core.jit.compiler import inline, kernel
from tdplay.core.jit.simd import Vector, at_least, load, store, total, zeros

LANES = 16  # channels in a vector
_TWICE = 2 * LANES
PATCH_BYTES = 16


class Reach(NamedTuple):
    """Where a place in the input goes, along either side."""

    counts: np.ndarray  # (input side,): how many outputs see it
    outputs: np.ndarray  # (input side, kernel size): which ones
    taps: np.ndarray  # and through which of the kernel's weights
    side: int  # of the output


class Changes(NamedTuple):
    """How the images differ from the typical one, and room to list that for one place."""

    images: np.ndarray  # screens as int64 words, or the sums of the layer before
    typical: np.ndarray  # a batch of one, after its ReLU
    channels: np.ndarray
    amounts: np.ndarray


class Gradients(NamedTuple):
    """Of the loss, by each of these."""

    sums: np.ndarray
    weights: np.ndarray
    images: np.ndarray
    typical: np.ndarray


def can_be_sparse(layers: Iterable[nn.Module]) -> bool:
    """Whether there are convolutions, and each has whole vectors of output channels."""
    return {len(layer.get_parameter("bias")) % LANES for layer in layers} == {0}


def sparse_convolutions(layers: Iterable[Any], stacks: torch.Tensor, scale: float) -> torch.Tensor:
    """Each layer and its ReLU, of `scale` times uint8 (batch, frames, side, side, PATCH_BYTES)."""
    first, middle, last = stacks[0], stacks[len(stacks) // 2], stacks[-1]
    typical = first.clamp(middle.minimum(last), middle.maximum(last))[None]  # their median
    images = stacks
    for layer in layers:
        reach = _reach(images.shape[2], layer.kernel_size[0], layer.stride[0], layer.padding[0])
        weights = layer.weight * scale if images is stacks else layer.weight
        weights = weights.permute(2, 3, 1, 0).contiguous()
        scenery = _AddChanges.apply(layer.bias, weights, typical, torch.zeros_like(typical), reach)
        images = _AddChanges.apply(scenery, weights, images, typical, reach)
        typical = scenery.relu()
    return images.permute(0, 3, 1, 2).contiguous().relu()


@functools.cache
def _reach(side: int, size: int, stride: int, padding: int) -> Reach:
    output_side = (side + 2 * padding - size) // stride + 1
    counts, (outputs, taps) = np.zeros(side, np.int64), np.zeros((2, side, size), np.int64)
    for output, tap in np.ndindex(output_side, size):
        if 0 <= (place := output * stride + tap - padding) < side:
            outputs[place, counts[place]], taps[place, counts[place]] = output, tap
            counts[place] += 1
    return Reach(counts, outputs, taps, output_side)


class _AddChanges(torch.autograd.Function):
    """`base` plus the convolution of each image's ReLU less `typical`, with channels last.

    Where an image is typical it gets no gradient: `typical` gets that instead, through `base`.
    """

    @staticmethod
    def forward(context: Any, *arguments: Any) -> torch.Tensor:
        base, weights, images, typical, reach = arguments
        context.save_for_backward(base, weights, images)
        context.reach, context.changes = reach, _changes(images, typical, weights.shape[2])
        sums = weights.new_empty(len(images), reach.side, reach.side, weights.shape[3]).copy_(base)
        _forward(reach, context.changes, _array(weights), sums.numpy())
        return sums

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        base, weights, images = context.saved_tensors
        by_sums, by_weights = gradients[0].contiguous(), torch.zeros_like(weights)
        # Screens need no gradient, so theirs has no channels.
        side, channels = images.shape[2], weights.shape[2] * images.is_floating_point()
        by_inputs = [weights.new_zeros(count, side, side, channels) for count in (len(images), 1)]
        found = Gradients(*map(_array, (by_sums, by_weights, *by_inputs)))
        turned = _array(weights[:, :, :channels].transpose(2, 3))
        _backward(context.reach, context.changes, turned, found)
        by_base = by_sums.sum_to_size(base.shape)
        return by_base, by_weights, *(by_inputs if channels else (None, None)), None


def _array(tensor: torch.Tensor) -> np.ndarray:
    array = tensor.detach().contiguous().numpy()
    return array.view(np.int64) if array.dtype == np.uint8 else array  # eight pixels at a time


def _changes(images: torch.Tensor, typical: torch.Tensor, channels: int) -> Changes:
    room = np.empty(channels, np.int64), np.empty(channels, np.float32)
    return Changes(_array(images), _array(typical), *room)


@kernel
def _forward(reach: Reach, changes: Changes, weights: np.ndarray, sums: np.ndarray) -> None:
    side = len(reach.counts)
    for image, row, column in np.ndindex(len(sums), side, side):
        count = _list_changes(changes.images[image], changes.typical[0], row, column, changes)
        if count:
            for i in range(reach.counts[row]):
                for j in range(reach.counts[column]):
                    out = sums[image, reach.outputs[row, i], reach.outputs[column, j]]
                    tap = weights[reach.taps[row, i], reach.taps[column, j]]
                    _multiply(changes, count, tap, out, False)


@kernel
def _backward(reach: Reach, changes: Changes, turned: np.ndarray, by: Gradients) -> None:
    """`turned` has the weights with their last two axes exchanged."""
    side = len(reach.counts)
    for image, row, column in np.ndindex(len(by.sums), side, side):
        count = _list_changes(changes.images[image], changes.typical[0], row, column, changes)
        if count:
            by_place, by_typical = by.images[image, row, column], by.typical[0, row, column]
            for i in range(reach.counts[row]):
                for j in range(reach.counts[column]):
                    out = by.sums[image, reach.outputs[row, i], reach.outputs[column, j]]
                    y, x = reach.taps[row, i], reach.taps[column, j]
                    _multiply(changes, count, by.weights[y, x], out, True)
                    _pass_back(turned[y, x], out, by_place)
            _through_relu(changes.images[image], row, column, by_place, by_typical)


@inline
def _multiply(
    changes: Changes, count: int, tap: np.ndarray, out: np.ndarray, backward: bool
) -> None:
    """Add the changes times `tap` to `out`; or going backward, the changes times `out` to `tap`."""
    for at in range(0, len(out) - LANES, _TWICE):
        _multiply_lanes(changes, count, tap, out, at, zeros(_TWICE), backward)
    if len(out) % _TWICE:
        _multiply_lanes(changes, count, tap, out, len(out) - LANES, zeros(LANES), backward)


@inline
def _multiply_lanes(
    changes: Changes,
    count: int,
    tap: np.ndarray,
    out: np.ndarray,
    at: int,
    like: Vector,
    backward: bool,
) -> None:
    sums = load(out, at, like)
    for i in range(count):
        place = changes.channels[i] * len(out) + at
        if backward:
            store(tap, place, load(tap, place, like) + changes.amounts[i] * sums)
        else:
            sums = sums + changes.amounts[i] * load(tap, place, like)
    if not backward:
        store(out, at, sums)


@inline
def _pass_back(turned: np.ndarray, by_sums: np.ndarray, by_inputs: np.ndarray) -> None:
    for at in range(0, len(by_inputs), LANES):
        # Several sums, so that one need not wait for another.
        a, b = load(by_inputs, at, LANES), zeros(LANES)
        for i in range(0, len(by_sums), 2):
            a = a + by_sums[i] * load(turned[i], at, LANES)
            b = b + by_sums[i + 1] * load(turned[i + 1], at, LANES)
        store(by_inputs, at, a + b)


@inline
def _through_relu(
    image: np.ndarray, row: int, column: int, by_place: np.ndarray, by_typical: np.ndarray
) -> None:
    if image.ndim == 3:
        for channel in range(len(by_place)):
            by_typical[channel] -= by_place[channel]
            by_place[channel] *= np.float32(image[row, column, channel] > 0)


@inline
def _list_changes(
    image: np.ndarray, typical: np.ndarray, row: int, column: int, changes: Changes
) -> int:
    """List the numbers that differ at one place; return how many there are."""
    if image.ndim == 4:
        return _list_pixels(image, typical, row, column, changes)
    return _list_units(image[row, column], typical[row, column], changes)


@inline
def _list_units(sums: np.ndarray, typical: np.ndarray, changes: Changes) -> int:
    count = 0
    for at in range(0, len(sums), LANES):
        gaps = at_least(load(sums, at, LANES), 0) - load(typical, at, LANES)
        if total(gaps * gaps) != 0:
            store(changes.amounts, at, gaps)
            for channel in range(np.uint64(at), np.uint64(at + LANES)):
                count = _note(changes, count, channel, changes.amounts[channel])
    return count


@inline
def _list_pixels(
    stack: np.ndarray, typical: np.ndarray, row: int, column: int, changes: Changes
) -> int:
    count = 0
    for frame in range(len(stack)):
        for word in range(PATCH_BYTES // 8):
            own, usual = stack[frame, row, column, word], typical[frame, row, column, word]
            if own != usual:
                for byte in range(8):
                    change = (own >> 8 * byte & 255) - (usual >> 8 * byte & 255)
                    count = _note(changes, count, PATCH_BYTES * frame + 8 * word + byte, change)
    return count


@inline
def _note(changes: Changes, count: int, channel: int, change: float) -> int:
    """Add a change to the list unless it is 0. A branch would often be mispredicted."""
    changes.channels[np.uint64(count)], changes.amounts[np.uint64(count)] = channel, change
    return count + (change != 0)
