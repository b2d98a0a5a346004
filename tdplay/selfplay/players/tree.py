"""Tree search as a player: with random playouts, or guided by a policy net."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tdplay.core.nets.models import Model
from tdplay.core.progress import Listener
from tdplay.games import steps
from tdplay.games.protocol import Game
from tdplay.games.registry import game_for_policy
from tdplay.search.evaluator import Evaluator
from tdplay.search.mcts import TreeSearch, Tuning, Variation
from tdplay.search.policy_net import CompiledPolicyNet, PolicyNet
from tdplay.search.settings import TreeBudget, TreeSettings
from tdplay.selfplay.players.protocol import (
    Choice,
    History,
    Player,
    PositionValue,
    Turn,
    read_options,
)

WIN_WEIGHT, LEAD_WEIGHT = 0.5, 0.17  # of the chance of winning and of the lead, in what it seeks
# An equity is tanh(lead / (this many spreads)). The search steers by a less confident one than
# it shows, so that a few lucky leaves do not lead it astray.
SHOWN_SPREADS, SOUGHT_SPREADS = 2.0, 3.4
FOR_OWNERSHIP = Tuning(exploration=1.1, caution=0.26, doubt=0.5)
POLICY_TEMPERATURE = 1.4  # the policy is trained to be sharp; a search should look wider


class TreePlayer(Player):
    """With random playouts, which need no model; or with a value `net` for a `ModelPlayer`."""

    def __init__(
        self, game: Game, options: Mapping[str, Any], net: Evaluator | None = None
    ) -> None:
        self.game, self.settings = game, read_options(TreeBudget(), options, "mcts")
        self._net = net

    @functools.cached_property
    def search(self) -> TreeSearch:
        return TreeSearch(self.game, net=self._net)

    def new_game(self, seed: int) -> None:
        # This compiles now, and not in the first move's time.
        self.lines(steps.start(self.game)[None], 2)
        self.search.forget(seed)

    def lines(
        self, positions: np.ndarray, simulations: int | None = None, chance: int = 0
    ) -> list[Variation]:
        """The moves of the last of a game's (t, width) positions, best first."""
        self.search.look_at(positions, chance)
        self.search.run(*((simulations, None) if simulations else self.settings.budget()))
        return self.search.lines()

    def choose(self, turn: Turn) -> int:
        moves, lines = turn.moves.tolist(), self.lines(turn.positions, chance=turn.chance)
        # OpenSpiel may ask when half of a double is played, and so allow fewer moves.
        return next((moves.index(line.move) for line in lines if line.move in moves), 0)

    def rank(
        self,
        position: np.ndarray,
        chance: int = 0,
        history: History = (),
        progress: Listener | None = None,
    ) -> list[Choice]:
        """The moves that the search tried. A value splits the equity between a win and a loss."""
        afters, moves = steps.successors(self.game, position, chance)
        self.search.look_at(np.asarray(position)[None], chance, list(history))
        self.search.run(*self.settings.budget())
        choices = []
        for line in self.search.lines():
            value, lean = np.zeros(len(self.game.worth)), line.equity / self.game.worth[0]
            value[0], value[-1] = (1 + lean) / 2, (1 - lean) / 2
            after = afters[moves.tolist().index(line.move)]
            choices.append(Choice(after, line.move, value, line.equity, 0, line))
        return choices

    def estimate(
        self, position: np.ndarray, history: History = (), progress: Listener | None = None
    ) -> PositionValue:
        odds = steps.chances(self.game, position)
        best = [self.best(position, chance, history) for chance in range(len(odds))]
        value = odds @ [choice.value for choice in best]
        return PositionValue(value, float(odds @ [choice.equity for choice in best]), 0)

    def identity(self) -> dict[str, Any]:
        return self.restated({"engine": "tdplay-mcts", **self.settings.record()})

    def restated(self, identity: dict[str, Any]) -> dict[str, Any]:
        """With the default budget written out, where it has no other."""
        budget = TreeBudget(identity.get("simulations"), identity.get("time")).budget()
        return identity | dict(zip(("simulations", "time"), budget, strict=True))


class PolicyPlayer(TreePlayer):
    """Guided by a policy net."""

    settings: TreeSettings

    def __init__(self, game: Any, model: Model, options: Mapping[str, str]) -> None:
        self.game, self.model = game_for_policy(model, game), model
        self.settings = settings = read_options(TreeSettings(), options, "a policy net")
        if model.simulations and not (settings.simulations or settings.time):
            self.settings = settings.changed({"simulations": model.simulations})
        self._generator = np.random.default_rng(0)

    @functools.cached_property
    def net(self) -> PolicyNet:
        network, settings = self.model.networks["main"], self.settings
        if settings.device == "cpu" and network.spec.convolutions:
            return CompiledPolicyNet(self.game, network, settings.threads)
        from tdplay.core.nets.devices import open_device
        from tdplay.core.nets.torch_networks import TorchNetwork
        from tdplay.search.torch_policy import TorchPolicyNet

        module, device = TorchNetwork.from_network(network), open_device(settings.device)
        return TorchPolicyNet(self.game, module, device, settings.threads)

    @functools.cached_property
    def search(self) -> TreeSearch:
        tuning = FOR_OWNERSHIP if self.net.has_ownership else None
        return TreeSearch(self.game, self._guide, tuning=tuning)

    def new_game(self, seed: int) -> None:
        super().new_game(seed)
        self._generator = np.random.default_rng(seed)

    def identity(self) -> dict[str, Any]:
        digest = self.model.digest()
        return self.restated({"engine": "tdplay", "sha256": digest, **self.settings.record()})

    def _guide(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        orders = self.net.random_orders(len(positions), self._generator)
        logits, ownership, spread, bonus = self.net.predict(positions, orders)
        lead = ownership.sum(1) + bonus
        utility, equity = WIN_WEIGHT * lead, lead * self.game.worth[0]
        if self.net.has_ownership:
            side, sureness = ownership.shape[1] ** 0.5, lead / np.maximum(spread, 1e-6)
            equity, sought = np.tanh(sureness / SHOWN_SPREADS), np.tanh(sureness / SOUGHT_SPREADS)
            utility = WIN_WEIGHT * sought + LEAD_WEIGHT * np.arcsinh(1.5 * lead / side)
        self._adjust(positions, logits)
        if self.settings.noise:
            logits += self.settings.noise * self._generator.gumbel(size=logits.shape)
        return np.column_stack([utility, equity, lead]), logits / np.float32(POLICY_TEMPERATURE)

    def _adjust(self, positions: np.ndarray, logits: np.ndarray) -> None:
        """A game's own player may change the policy here."""
