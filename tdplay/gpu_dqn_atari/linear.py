"""The shallow baseline: linear Sarsa(λ) with replacing traces, on core's sparse net.

Each emulator has its own traces over shared weights.
"""

import numpy as np

from tdplay.core import traces as eligibility
from tdplay.core.errors import InputError
from tdplay.core.files import Tensors
from tdplay.core.jit.compiler import copy_row, inline, kernel
from tdplay.core.nets import sparse
from tdplay.core.nets.models import Model, Network, NetworkSpec
from tdplay.core.nets.sparse import SparseNet
from tdplay.core.runs.loop import StepResult
from tdplay.core.traces import Traces
from tdplay.gpu_dqn_atari.emulators import Arrival, ScoreLog
from tdplay.gpu_dqn_atari.environments import baseline_of, open_pool
from tdplay.gpu_dqn_atari.models import atari_model, stored_baseline
from tdplay.gpu_dqn_atari.protocols import protocol_for
from tdplay.gpu_dqn_atari.settings import LinearSettings
from tdplay.gpu_dqn_atari.tiles import END, Features

ROUNDS_A_REPORT = 64
RARE = 0.02  # features that are on less often than this all learn at about one rate


@kernel
def _action_values(net: SparseNet, features: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(features)):
        _forward(net, features[i])
        copy_row(values[i], net.sums[0])


@kernel
def _count(features: np.ndarray, seen: np.ndarray) -> None:
    for row in features:
        for feature in row:
            if feature == END:
                break
            seen[feature] += 1


@inline
def _forward(net: SparseNet, features: np.ndarray) -> None:
    count = 0
    while features[count] != END:
        net.rows[0, count], net.values[0, count] = features[count], 1
        count += 1
    net.counts[0] = count
    sparse.forward(net, net.weights)


@inline
def _share_step(net: SparseNet, seen: np.ndarray) -> None:
    """Give each active feature a share of the step: the rarer it has been, the larger.

    Most of a screen's features are scenery, which says little and would take most of an even split.
    `seen` counts how often each was on, and the last is always on.
    """
    shares, least = net.values[0, : net.counts[0]], 1 + RARE * seen[-1]
    total = 0.0
    for i in range(len(shares)):
        shares[i] = least / (least + seen[net.rows[0, i]])
        total += shares[i]
    for i in range(len(shares)):
        shares[i] /= total


@kernel
def learn(
    net: SparseNet,
    z: Traces,
    seen: np.ndarray,
    features: np.ndarray,
    action: int,
    target: float,
    rate: float,
    fade: float,
) -> float:
    """Move an action's value, and those before it, toward `target`; return the error.

    The traces then decay by `fade`, which is 0 at an end.
    """
    _forward(net, features)
    error = target - net.sums[0, action]
    _share_step(net, seen)
    sparse.backward(net, action)
    sparse.learn(net, z, sparse.REPLACING, 1.0, rate * error, fade)
    return error


class LinearPolicy:
    """ε-greedy play. It keeps the values behind its latest actions, and two steps' features."""

    def __init__(
        self, inputs: Features, actions: int, count: int, random: np.random.Generator
    ) -> None:
        self.net = SparseNet.zeros(inputs.count + 1, inputs.most_active, (), actions)
        self.weights, self.inputs, self.random = self.net.weights, inputs, random
        self.features, self.earlier = np.zeros((2, count, inputs.most_active + 1), np.int32)
        self.values = np.zeros((count, actions), np.float32)
        usual = inputs.baseline[None] if inputs.baseline.dtype == np.uint8 else inputs.baseline[:1]
        self._look(usual, np.ones(1, bool))  # compiles

    def _look(self, screens: np.ndarray, fresh: np.ndarray) -> None:
        self.features, self.earlier = self.earlier, self.features
        self.inputs.write(screens, fresh, self.features)
        _action_values(self.net, self.features[: len(screens)], self.values)

    @classmethod
    def from_model(cls, model: Model, count: int, random: np.random.Generator) -> "LinearPolicy":
        ((matrix, bias),) = model.networks["main"].dense_layers()
        baseline = np.array(stored_baseline(model))
        inputs = baseline.ndim == 2 and Features(baseline, model.features == "b-prost", count)
        if not inputs or matrix.shape[1] != inputs.count:
            raise InputError("the model is damaged: its weights do not fit its features")
        policy = cls(inputs, len(bias), count, random)
        policy.weights[:] = np.vstack([matrix.T, bias])
        return policy

    def act(self, arrival: Arrival, epsilon: float) -> np.ndarray:
        self._look(arrival.screens, arrival.fresh)
        explore = self.random.random(len(self.values)) < epsilon
        candidates = explore[:, None] | (self.values == self.values.max(1, keepdims=True))
        return (candidates + self.random.random(candidates.shape)).argmax(1)


class LinearTrainer:
    def __init__(self, game: str, settings: LinearSettings) -> None:
        self._game, self._settings = game, settings
        self._protocol = protocol_for(game, settings.protocol)
        self._pool = pool = open_pool(game, self._protocol, settings.emulators, settings.threads)
        random = np.random.default_rng(settings.seed)
        inputs = Features(baseline_of(game, self._protocol, random), settings.offsets, pool.count)
        self._policy = LinearPolicy(inputs, pool.actions, pool.count, random)
        shape = self._policy.weights.shape
        self._traces = [eligibility.new_traces(*shape) for _ in range(pool.count)]
        self._seen = np.zeros(shape[0], np.int64)
        self._log = ScoreLog()
        self._actions: np.ndarray | None = None
        no_features = np.full(1, END, np.int32)  # compiles, and changes nothing
        learn(self._policy.net, self._traces[0], self._seen, no_features, 0, 0.0, 0.0, 0.0)
        _count(no_features[None], self._seen)

    def step(self, progress: float, left: int) -> StepResult:
        settings, policy, pool = self._settings, self._policy, self._pool
        epsilon = settings.epsilon_at(self._log.steps)
        if self._actions is None:
            policy.random = self._log.new_random(settings.seed)
            self._actions = policy.act(pool.start(policy.random), epsilon)
            pool.send(self._actions)
        round_frames = pool.count * self._protocol.frame_skip
        rounds, loss = min(ROUNDS_A_REPORT, -(-left // round_frames)), 0.0
        for _ in range(rounds):
            actions, arrival = self._actions, pool.receive()
            self._actions = policy.act(arrival, epsilon)
            pool.send(self._actions)
            self._log.note(arrival)
            next_values = policy.values[np.arange(pool.count), self._actions]
            loss += self._learn(policy.earlier, actions, arrival, next_values, progress) / rounds
        return StepResult(rounds * round_frames, self._log.metrics() | {"loss": loss})

    def model(self) -> Model:
        weights = self._policy.weights.copy()
        spec = NetworkSpec(inputs=(len(weights) - 1,), hidden=(), outputs=weights.shape[1])
        layer = {"dense.0.weight": weights[:-1].T, "dense.0.bias": weights[-1]}
        features = "b-prost" if self._policy.inputs.offsets else "tiles"
        return atari_model(self._game, features, Network(spec, layer), self._policy.inputs.baseline)

    def state(self) -> Tensors:
        """All but the games in progress and their traces."""
        return self._log.state() | {
            "weights": self._policy.weights,
            "background": self._policy.inputs.baseline,
            "seen": self._seen,
        }

    def restore(self, state: Tensors) -> None:
        self._log.restore(state)
        self._policy.weights[:] = state["weights"]
        self._policy.inputs.baseline[:] = state["background"]
        self._seen[:] = state.get("seen", 0)  # version 1 of a run kept no counts

    def _learn(
        self,
        features: np.ndarray,
        actions: np.ndarray,
        arrival: Arrival,
        next_values: np.ndarray,
        progress: float,
    ) -> float:
        """One Sarsa step for each emulator; returns half the mean squared error."""
        settings, cut = self._settings, arrival.cut
        if self._pool.shows_screens:  # a vector's tilings share a step evenly, as in the textbook
            _count(features, self._seen)
        rate, seen = settings.alpha_at(progress), self._seen
        discounts = settings.gamma * ~arrival.ended
        targets = self._protocol.learnt(arrival.rewards) + discounts * next_values
        fades, net, loss = settings.lambda_ * discounts, self._policy.net, 0.0
        for i, traces in enumerate(self._traces):
            if cut[i]:  # what followed is unseen; the step before has bootstrapped already
                eligibility.clear(traces)
                continue
            error = learn(net, traces, seen, features[i], actions[i], targets[i], rate, fades[i])
            loss += error * error / 2
        return loss / len(actions)
