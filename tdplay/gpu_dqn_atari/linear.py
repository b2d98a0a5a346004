"""The shallow baseline: linear Sarsa(λ). Each emulator has its own traces over shared weights."""

import numpy as np

from tdplay.core import traces as eligibility
from tdplay.core.files import Tensors
from tdplay.core.models import Model, Network, NetworkSpec
from tdplay.core.run_loop import Step
from tdplay.gpu_dqn_atari.emulators import Arrival, Emulators, usual_screen
from tdplay.gpu_dqn_atari.linear_kernels import CONSTANT, FEATURES, learn, look
from tdplay.gpu_dqn_atari.models import atari_model, background_of
from tdplay.gpu_dqn_atari.protocols import protocol_for
from tdplay.gpu_dqn_atari.settings import LinearSettings
from tdplay.gpu_dqn_atari.tally import Tally

ROUNDS_A_REPORT = 64


class LinearPlayer:
    """ε-greedy play. It keeps the features and values behind its latest actions."""

    def __init__(
        self, weights: np.ndarray, background: np.ndarray, count: int, random: np.random.Generator
    ) -> None:
        self.weights, self.background, self.random = weights, background, random
        self.features = np.zeros((count, FEATURES), np.uint8)
        self.values = np.zeros((count, weights.shape[1]), np.float32)
        screens = np.stack([background] * count)
        look(screens, background, weights, self.features, self.values)  # compiles it

    @classmethod
    def from_model(cls, model: Model, count: int, random: np.random.Generator) -> "LinearPlayer":
        ((matrix, bias),) = model.networks["main"].dense_layers()
        weights = np.ascontiguousarray(np.vstack([matrix.T, bias]))
        return cls(weights, np.array(background_of(model)), count, random)

    def act(self, arrival: Arrival, epsilon: float) -> np.ndarray:
        look(arrival.screens, self.background, self.weights, self.features, self.values)
        explore = self.random.random(len(self.values)) < epsilon
        candidates = explore[:, None] | (self.values == self.values.max(1, keepdims=True))
        return (candidates + self.random.random(candidates.shape)).argmax(1)


class LinearTrainer:
    def __init__(self, game: str, settings: LinearSettings) -> None:
        self._game, self._settings = game, settings
        self._protocol = protocol_for(game, settings.protocol)
        self._pool = pool = Emulators(game, self._protocol, settings.emulators, settings.threads)
        random = np.random.default_rng(settings.seed)
        weights = np.zeros((FEATURES, pool.actions), np.float32)
        background = usual_screen(game, self._protocol, random)
        self._player = LinearPlayer(weights, background, pool.count, random)
        self._traces = [eligibility.new_traces(*weights.shape) for _ in range(pool.count)]
        self._scratch = np.zeros(1, np.float32)
        self._most_active = 1  # the rate is shared among this many features
        self._tally = Tally()
        self._actions: np.ndarray | None = None
        no_features = np.zeros(FEATURES, np.uint8)  # compiles, and changes nothing
        learn(weights, self._traces[0], no_features, 0, 0.0, 0.0, 0.0, self._scratch)

    def step(self, progress: float, left: int) -> Step:
        settings, player, pool = self._settings, self._player, self._pool
        epsilon = settings.epsilon_at(self._tally.steps)
        if self._actions is None:
            player.random = self._tally.new_random(settings.seed)
            self._actions = player.act(pool.start(player.random), epsilon)
            pool.send(self._actions)
        round_frames = pool.count * self._protocol.frame_skip
        rounds, loss = min(ROUNDS_A_REPORT, -(-left // round_frames)), 0.0
        for _ in range(rounds):
            features, actions, arrival = player.features.copy(), self._actions, pool.receive()
            self._actions = player.act(arrival, epsilon)
            pool.send(self._actions)
            self._tally.note(arrival)
            next_values = player.values[np.arange(pool.count), self._actions]
            loss += self._learn(features, actions, arrival, next_values, progress) / rounds
        return Step(rounds * round_frames, self._tally.metrics() | {"loss": loss})

    def model(self) -> Model:
        weights = self._player.weights.copy()
        spec = NetworkSpec(inputs=(CONSTANT,), hidden=(), outputs=weights.shape[1])
        layer = {"dense.0.weight": weights[:CONSTANT].T, "dense.0.bias": weights[CONSTANT]}
        return atari_model(self._game, "tiles", Network(spec, layer), self._player.background)

    def state(self) -> Tensors:
        """All but the games in progress and their traces."""
        return self._tally.state() | {
            "weights": self._player.weights,
            "background": self._player.background,
            "most_active": np.array(self._most_active),
        }

    def restore(self, state: Tensors) -> None:
        self._tally.restore(state)
        self._player.weights[:] = state["weights"]
        self._player.background[:] = state["background"]
        self._most_active = int(state["most_active"])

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
        self._most_active = max(self._most_active, int(features.sum(1).max()))
        rate = settings.alpha_at(progress) / self._most_active
        discounts = settings.gamma * ~arrival.ended
        targets = np.sign(arrival.rewards) + discounts * next_values
        fades, weights, loss = settings.lambda_ * discounts, self._player.weights, 0.0
        for i, traces in enumerate(self._traces):
            if cut[i]:  # what followed is unseen; the step before has bootstrapped already
                eligibility.clear(traces)
                continue
            step = (features[i], actions[i], targets[i], rate, fades[i], self._scratch)
            error = learn(weights, traces, *step)
            loss += error * error / 2
        return loss / len(actions)
