"""The nets that textbook TD(λ) learns, and their gradients: one sigmoid layer, or no hidden layer.

A net's weights are the rows of one matrix, so that one set of traces covers them. Gradients are
those of the outputs before the softmax. A step along error times gradient then descends the
cross-entropy, and does not stall where the net is confidently wrong.
"""

from typing import NamedTuple, Protocol

import numpy as np

from tdplay.core import traces
from tdplay.core.jit import simd
from tdplay.core.jit.compiler import operations
from tdplay.core.jit.simd import BLOCK, DOTS, REGISTER, aligned_zeros, load, padded, store
from tdplay.core.nets import mlp
from tdplay.core.nets.models import Network, NetworkSpec
from tdplay.core.traces import CHUNK, Traces
from tdplay.games.protocol import Game
from tdplay.search.evaluator import value_of
from tdplay.search.net_evaluators import (
    LinearEvaluator,
    NetEvaluator,
    evaluator_of,
    linear_outputs,
    linear_weights,
)


@operations
class _Differentiable(Protocol):
    def predict(self, game: Game, position: np.ndarray) -> None:
        """Set `value`, and keep what the other two methods need of this position."""

    def add_gradient(self, game: Game, z: Traces, turned: bool) -> None:
        """Add each output's gradient to its trace, or if `turned` to the opposite outcome's."""

    def descend(self, game: Game, steps: np.ndarray) -> None:
        """Add each output's gradient, times its step, to the weights."""


class SigmoidNet(NamedTuple):
    """Its rows: one for each input, the hidden biases, one for each output, the output biases."""

    weights: np.ndarray  # (inputs + outputs + 2, padded width)
    evaluator: NetEvaluator  # on views of `weights`
    value: np.ndarray  # (DOTS,)
    active: np.ndarray  # (1,): how many inputs are not 0, the hidden bias among them
    gradient: np.ndarray  # (outputs, trace width): of each output, by the hidden units' sums

    def predict(self, game: Game, position: np.ndarray) -> None:
        layers, scratch = self.evaluator
        count = game.features(position, scratch.indices, scratch.values)
        scratch.indices[count] = mlp.END
        mlp.first_layer(layers, scratch, 0, scratch.hidden[0])
        outputs = mlp.output_layer(layers, scratch.sums, game.worth)
        store(self.value, 0, value_of(game, position, outputs))
        scratch.indices[count], scratch.values[count] = len(layers.first) - 1, 1
        self.active[0] = count + 1

    def add_gradient(self, game: Game, z: Traces, turned: bool) -> None:
        layers, scratch = self.evaluator
        outputs, hidden = len(game.worth), scratch.hidden[0, : self.gradient.shape[1]]
        for output in range(outputs):
            trace = outputs - 1 - output if turned else output
            for at in range(0, len(hidden), CHUNK):
                unit = load(hidden, at, CHUNK)
                slope = load(layers.head[output], at, CHUNK) * unit * (1 - unit)
                store(self.gradient[trace], at, slope)
            row, biases = len(layers.first) + output, len(layers.first) + outputs
            traces.add_scaled(z.slots[traces.slot_for(z, row), trace], 1 / z.scale[0], hidden)
            z.slots[traces.slot_for(z, biases), trace, output] += 1 / z.scale[0]
        for i in range(self.active[0]):
            traces.accumulate(z, scratch.indices[i], scratch.values[i], self.gradient)

    def descend(self, game: Game, steps: np.ndarray) -> None:
        (first, _, _, _, _, head, _), scratch = self.evaluator
        width, count = first.shape[1], self.active[0]
        deltas = scratch.hidden[1]  # the step for each hidden unit's sum
        for at in range(0, width, REGISTER):
            hidden, back = load(scratch.hidden[0], at, REGISTER), simd.zeros(REGISTER)
            for output in range(len(game.worth)):
                row = load(head[output], at, REGISTER)
                back = back + steps[output] * row
                store(head[output], at, row + steps[output] * hidden)
            store(deltas, at, back * hidden * (1 - hidden))
        for at in range(0, width, BLOCK):
            delta = load(deltas, at, BLOCK)
            for i in range(count):
                place = scratch.indices[i] * width + at
                store(first, place, load(first, place, BLOCK) + scratch.values[i] * delta)
        for output in range(len(game.worth)):
            head[len(game.worth), output] += steps[output]


class LinearNet(NamedTuple):
    """A row for each input. The last row, the biases, is not learnt, so a table stays a table."""

    weights: np.ndarray  # (inputs + 1, MAX_OUTPUTS)
    evaluator: LinearEvaluator  # on `weights`
    value: np.ndarray  # (DOTS,)
    active: np.ndarray  # (1,): how many inputs are not 0

    def predict(self, game: Game, position: np.ndarray) -> None:
        self.active[0] = linear_outputs(game, self.evaluator, position)
        store(self.value, 0, value_of(game, position, load(self.evaluator.outputs, 0, DOTS)))

    def add_gradient(self, game: Game, z: Traces, turned: bool) -> None:
        outputs = len(game.worth)
        for i in range(self.active[0]):
            slot = traces.slot_for(z, self.evaluator.indices[i])
            for output in range(outputs):
                trace = outputs - 1 - output if turned else output
                z.slots[slot, trace, output] += self.evaluator.amounts[i] / z.scale[0]

    def descend(self, game: Game, steps: np.ndarray) -> None:
        for i in range(self.active[0]):
            row = self.weights[self.evaluator.indices[i]]
            traces.add_scaled(row, self.evaluator.amounts[i], steps)


ValueNet = SigmoidNet | LinearNet


def untrained(game: Game, hidden: tuple[int, ...], seed: int) -> Network:
    """Small random weights, or with no hidden layer zeros."""
    spec = NetworkSpec((game.spec.feature_count,), hidden, len(game.worth), "sigmoid")
    generator, size = np.random.default_rng(seed), 0.1 if hidden else 0.0
    weights = {
        name: generator.uniform(-size, size, shape).astype(np.float32)
        for name, shape in spec.shapes().items()
    }
    return Network(spec, weights)


def value_net(network: Network) -> ValueNet:
    """A net that learns on its own copy of the weights."""
    spec, value, active = network.spec, aligned_zeros(DOTS), np.zeros(1, np.int64)
    if not spec.hidden:
        weights = linear_weights(network)
        return LinearNet(weights, LinearEvaluator.of(weights, spec.outputs), value, active)
    packed, (units,) = mlp.pack(network), spec.hidden
    # Padded only as far as this CPU needs, since each column costs time.
    split, width = len(packed.first), padded(units, BLOCK)
    weights = aligned_zeros(split + len(packed.head), width)
    weights[:] = np.vstack([packed.first, packed.head])[:, :width]
    evaluator = evaluator_of(packed._replace(first=weights[:split], head=weights[split:]))
    gradient = aligned_zeros(spec.outputs, padded(units, CHUNK))
    return SigmoidNet(weights, evaluator, value, active, gradient)


def traces_for(net: ValueNet, outputs: int) -> Traces:
    width = net.gradient.shape[1] if isinstance(net, SigmoidNet) else outputs
    return traces.new_traces(len(net.weights), width, outputs)


def to_network(spec: NetworkSpec, weights: np.ndarray) -> Network:
    (inputs,), units = spec.inputs, (*spec.hidden, spec.outputs)[0]
    parts = [weights[:inputs, :units].T, weights[inputs, :units]]
    if spec.hidden:
        parts += [weights[inputs + 1 : -1, :units], weights[-1, : spec.outputs]]
    return Network(spec, dict(zip(spec.shapes(), (part.copy() for part in parts), strict=True)))
