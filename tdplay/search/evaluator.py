"""An evaluator answers "what are these positions worth?". The net is the first of them."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from tdplay.core import lanes, mlp
from tdplay.core.compiler import inline, operations, routine
from tdplay.core.errors import InputError
from tdplay.core.lanes import DOTS, Vector, aligned_zeros
from tdplay.core.mlp import Mlp, Scratch
from tdplay.core.models import Network
from tdplay.games.protocol import FROM_SCRATCH, Game, final_value

_RUN = 128  # positions between fresh sums, which keeps rounding from adding up


@operations
class Evaluator(Protocol):
    """A NamedTuple, like a game, so that kernels can take any of them."""

    def evaluate(self, game: Game, positions: np.ndarray, values: np.ndarray) -> None:
        """In a kernel: write the value of each of (n, width) positions to a row of `values`.

        `values` is contiguous, float32 and (n or more, outcomes). Finished games get exact values.
        """

    def fork(self) -> Self:
        """In Python: the same evaluator with working memory of its own, for another thread."""


class NetEvaluator(NamedTuple):
    """An MLP. It is fastest when each position differs little from the one before it."""

    net: Mlp
    scratch: Scratch
    outputs: np.ndarray  # (_RUN, DOTS)

    def evaluate(self, game: Game, positions: np.ndarray, values: np.ndarray) -> None:
        _evaluate(self, game, positions, values)

    def fork(self) -> "NetEvaluator":
        return evaluator_of(self.net)


def evaluator_of(net: Mlp) -> NetEvaluator:
    return NetEvaluator(net, mlp.new_scratch(net), aligned_zeros(_RUN, DOTS))


def net_evaluator(game: Game, network: Network) -> NetEvaluator:
    spec = network.spec
    if len(game.worth) > DOTS:
        raise InputError(f"{game.spec.name} has {len(game.worth)} outcomes; the limit is {DOTS}")
    if (spec.inputs, spec.outputs) != ((game.spec.feature_count,), len(game.worth)):
        raise InputError(f"this net's inputs and outputs do not fit {game.spec.name}")
    return evaluator_of(mlp.pack(network))


@inline
def value_of(game: Game, position: np.ndarray, outputs: Vector) -> Vector:
    """A net's outputs as a value: probabilities of the outcomes still possible, or a return."""
    if game.players == 1:
        return outputs
    return mlp.softmax(outputs, game.possible_outcomes(position) & (1 << len(game.worth)) - 1)


@routine
def _evaluate(
    evaluator: NetEvaluator, game: Game, positions: np.ndarray, values: np.ndarray
) -> None:
    net, scratch, outputs = evaluator
    for first in range(0, len(positions), _RUN):
        rows = range(first, min(first + _RUN, len(positions)))
        for row in rows:
            position, count = positions[row], FROM_SCRATCH
            if row > first:
                before = positions[row - 1]
                count = game.changed_features(before, position, scratch.indices, scratch.values)
            afresh = count == FROM_SCRATCH
            if afresh:
                count = game.features(position, scratch.indices, scratch.values)
            mlp.first_layer(net, scratch, count, afresh)
            mlp.inner_layers(net, scratch)
            lanes.store(outputs, (row - first) * DOTS, mlp.output_layer(net, scratch, game.worth))
        for row in rows:  # a loop of its own, so that the CPU overlaps these long chains
            value = value_of(game, positions[row], lanes.load(outputs, (row - first) * DOTS, DOTS))
            lanes.store(values, row * len(game.worth), lanes.leading(value, game.worth))
            result = game.result(positions[row])
            if result >= 0:
                final_value(game, result, values[row])
