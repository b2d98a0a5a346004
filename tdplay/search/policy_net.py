"""A policy net's view of a two-player game: which move to try, and whose each point will be.

The value is the sum of the ownership, so in Go the net needs to know neither komi nor colour.
A game without `ownership` counts as one point, which the winner owns. A game with `planes` gets a
convolutional net, and any other an MLP on its features.
"""

import abc
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

import tdplay.games.optional  # noqa: F401  (it lets kernels call `planes` and `ownership`)
from tdplay.core.jit.compiler import kernel
from tdplay.core.nets import resnet
from tdplay.core.nets.models import Convolution, Network, NetworkSpec
from tdplay.games.protocol import Game

MIN_SPREAD = 0.05
USUAL_SLOTS = 509  # a prime, so that the fields within a move id all count


class Prediction(NamedTuple):
    """For n positions, as their movers see them. Where the game is over it is exact."""

    logits: np.ndarray  # (n, slots)
    ownership: np.ndarray  # (n, points), from -1 to 1
    spread: np.ndarray  # (n,): by how many points the sum of the ownership is likely to be off
    bonus: np.ndarray  # (n,): the mover's `head_start`, such as komi


def slots_of(game: Game) -> int:
    """How many outputs score moves."""
    if hasattr(game, "planes"):
        return game.spec.max_successors
    return getattr(game, "policy_slots", max(USUAL_SLOTS, game.spec.max_successors))


def points_of(game: Game) -> int:
    return game.spec.max_successors - 1 if hasattr(game, "ownership") else 1


def policy_spec(
    game: Game, channels: int, blocks: int, hidden: tuple[int, ...], pooling: bool
) -> NetworkSpec:
    if not hasattr(game, "planes"):
        outputs, inputs = slots_of(game) + points_of(game) + 1, (game.spec.feature_count,)
        return NetworkSpec(inputs, hidden, outputs, "squared", moves=slots_of(game))
    layers = (Convolution(channels, 3, padding=1),) * (1 + 2 * blocks)
    shape = game.plane_shape, (channels,), 2
    return NetworkSpec(*shape, "relu", layers, residual=True, point_outputs=2, pooling=pooling)


def spread_unit(game: Game) -> int:
    """The points that 1 stands for in a net's spread."""
    return game.plane_shape[1] if hasattr(game, "planes") else 1


class PolicyNet(abc.ABC):
    def __init__(self, game: Game, threads: int = 1) -> None:
        self.game, self.has_ownership = game, hasattr(game, "ownership")
        identity = np.arange(slots_of(game))[None]
        self.symmetries = (
            getattr(game, "symmetries", identity) if hasattr(game, "planes") else identity
        )
        self._threads, self._pool = threads, ThreadPoolExecutor(threads)

    @abc.abstractmethod
    def guesses(self, positions: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, ...]:
        """The logits, ownership and spread, by the net alone. Threads may call it side by side."""

    def random_orders(self, count: int, generator: np.random.Generator) -> np.ndarray:
        return self.symmetries[generator.integers(len(self.symmetries), size=count)]

    def predict(self, positions: np.ndarray, orders: np.ndarray) -> Prediction:
        """The net sees each position under its own row of `symmetries`; outputs are turned back."""
        if (shares := min(self._threads, len(positions))) > 1:
            split = (np.array_split(rows, shares) for rows in (positions, orders))
            parts = zip(*self._pool.map(self.guesses, *split), strict=True)
            logits, ownership, spread = map(np.concatenate, parts)
        else:
            logits, ownership, spread = self.guesses(positions, orders)
        prediction = Prediction(logits, ownership, spread, np.zeros(len(positions)))
        add_known = _add_known_owners if self.has_ownership else _add_known_results
        add_known(self.game, positions, prediction[1:])
        return prediction


class CompiledPolicyNet(PolicyNet):
    """A convolutional net on the CPU, which needs no torch."""

    def __init__(self, game: Game, network: Network, threads: int = 1) -> None:
        super().__init__(game, threads)
        self._net, self._by_thread = resnet.pack(network), threading.local()

    def guesses(self, positions: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, ...]:
        own = vars(self._by_thread)
        if not own:
            own["scratch"] = resnet.new_scratch(self._net, *self.game.plane_shape)
        logits, owners = np.empty((2, *orders.shape), np.float32)
        _run(self.game, self._net, own["scratch"], positions, orders, logits, owners)
        ownership = owners[:, :-1] if self.has_ownership else owners[:, :-1].mean(1, keepdims=True)
        spread = np.logaddexp(0, owners[:, -1]) * spread_unit(self.game) + MIN_SPREAD
        return logits, np.tanh(ownership), spread


@kernel
def _run(
    game: Game,
    net: resnet.ResNet,
    scratch: resnet.Scratch,
    positions: np.ndarray,
    orders: np.ndarray,
    logits: np.ndarray,
    owners: np.ndarray,
) -> None:
    """The whole board's two outputs come last in their rows: a pass's logit, and the spread."""
    for row in range(len(positions)):
        game.planes(positions[row], orders[row], scratch.inputs)
        resnet.forward(net, scratch)
        for point in range(len(scratch.inputs)):
            outputs = scratch.point_outputs[orders[row, point]]
            logits[row, point], owners[row, point] = outputs[0], outputs[1]
        logits[row, -1], owners[row, -1] = scratch.board_outputs[0], scratch.board_outputs[1]


@kernel
def _add_known_owners(game: Game, positions: np.ndarray, out: tuple[np.ndarray, ...]) -> None:
    owners, spread, bonus = out
    for row in range(len(positions)):
        bonus[row] = game.head_start(positions[row])
        if game.result(positions[row]) >= 0:
            game.ownership(positions[row], owners[row])
            spread[row] = 0


@kernel
def _add_known_results(game: Game, positions: np.ndarray, out: tuple[np.ndarray, ...]) -> None:
    owners, spread, _ = out
    for row in range(len(positions)):
        result = game.result(positions[row])
        if result >= 0:
            owners[row, 0], spread[row] = game.worth[result] / game.worth[0], 0
