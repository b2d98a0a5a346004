"""The value nets that a run begins with, when it is given a model to start from.

A narrower net is widened, which leaves its values as they were. A model of any other shape is
distilled: it plays itself, and the new nets learn its values of the positions that it meets.
"""

import dataclasses
import logging
import math

import numpy as np
import torch
from torch.nn import functional

from tdplay.core.errors import InputError, option
from tdplay.core.nets.devices import has_fast_bfloat16
from tdplay.core.nets.models import Model, Network, NetworkSpec
from tdplay.core.nets.optimisers import Optimisers
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.nets.torch_threads import one_torch_thread
from tdplay.core.workers import Workers
from tdplay.games.protocol import Game
from tdplay.games.registry import game_for
from tdplay.search.torch_values import values_of
from tdplay.td_lambda.deep.actors import CpuActor, new_games
from tdplay.td_lambda.deep.losses import Losses
from tdplay.td_lambda.deep.turns import Mode

POSITIONS_A_WEIGHT, MOST_POSITIONS, FEWEST_UPDATES = 30, 10**7, 200
GAMES = 1024  # each gives a batch two positions: the one in play, and a random move from it
RATE, DECAY, EQUITY_WEIGHT, WARM_UP_UPDATES = 0.012, 0.05, 2.0, 20
CPU = torch.device("cpu")


def initial_networks(game: Game, initial: Model, fresh: Model, seed: int) -> dict[str, Network]:
    """Nets of the shapes in `fresh`: the initial model's own where they fit, or else distilled."""
    game_for(initial, game, "--initial")
    fitting = {}
    for role, new in fresh.networks.items():
        old = initial.networks.get(role)
        if old is None or initial.features != fresh.features:
            continue
        if old.spec == new.spec and _shapes(old) == _shapes(new):
            fitting[role] = old
        elif _is_narrower(old.spec, new.spec):
            fitting[role] = widened(old, new.spec, seed)
    students = {role: net for role, net in fresh.networks.items() if role not in fitting}
    if not students:
        return fitting
    return fitting | distilled(game, initial, students, seed)


def _is_narrower(old: NetworkSpec, new: NetworkSpec) -> bool:
    return (
        dataclasses.replace(old, hidden=new.hidden) == new
        and len(old.hidden) == len(new.hidden) > 0
        and all(had <= has for had, has in zip(old.hidden, new.hidden, strict=True))
    )


def widened(network: Network, spec: NetworkSpec, seed: int) -> Network:
    """A wider MLP with the same outputs. A new unit copies an old one, and they share its work."""
    random = np.random.default_rng(seed)
    matrices, biases = map(list, zip(*network.dense_layers(), strict=True))
    for layer, (had, has) in enumerate(zip(network.spec.hidden, spec.hidden, strict=True)):
        source = np.arange(has) % had
        copies = np.bincount(source)[source]
        # Squared units are divided by their root mean square, which copying must not change.
        gain = np.sqrt(has / had / copies) if spec.activation == "squared" else np.ones(has)
        matrices[layer] = matrices[layer][source] * np.sqrt(gain)[:, None]
        biases[layer] = biases[layer][source] * np.sqrt(gain)
        # Copies with equal shares would get equal gradients, and so stay copies.
        outgoing = matrices[layer + 1][:, source]
        shares = random.uniform(size=outgoing.shape)
        shares /= np.array([np.bincount(source, row)[source] for row in shares])
        matrices[layer + 1] = outgoing * shares / gain
    weights = {}
    for layer, (matrix, bias) in enumerate(zip(matrices, biases, strict=True)):
        weights[f"dense.{layer}.weight"] = matrix.astype(np.float32, order="C")
        weights[f"dense.{layer}.bias"] = bias.astype(np.float32)
    return Network(spec, weights)


@one_torch_thread()
def distilled(
    game: Game, teacher: Model, students: dict[str, Network], seed: int
) -> dict[str, Network]:
    """`students`, which take `game`'s inputs, once they have learnt from the teacher."""
    logging.getLogger(__name__).info("Distilling the initial model, which has another shape.")
    if teacher.has_policy:
        raise InputError(f"{option('initial')} is a policy net, and this preset learns a value net")
    teaching = {
        role: TorchNetwork.from_network(net).eval() for role, net in teacher.networks.items()
    }
    nets = {role: TorchNetwork.from_network(net) for role, net in students.items()}
    optimisers = {role: Optimisers(net, "soap", DECAY) for role, net in nets.items()}
    losses, outcomes = Losses(game, EQUITY_WEIGHT, CPU), len(game.worth)
    actor, encoder = CpuActor(game_for(teacher, game), Workers(1)), CpuActor(game, Workers(1))
    actor.load(teaching)
    games = new_games(game, GAMES, seed, CPU)
    mode = Mode(
        False, epsilon=0.05, unusual=0.25, restarts=0.0, skips=0.0, max_turns=game.spec.max_turns
    )
    updates = _updates_for(students)
    for update in range(updates):
        record = actor.play(games, mode, turns=1)
        positions = torch.cat([record.positions, record.rivals[:, :, 0]]).flatten(0, 1)
        seen, encoded = actor.encode(positions), encoder.encode(positions)
        with torch.no_grad():
            outputs = teaching["main"](seen.inputs)
        values = torch.cat([values_of(outputs, seen.possible), outputs[:, outcomes:]], 1)
        for role, net in nets.items():
            # Premiums that the teacher lacks start at 0, and those that the student lacks are cut.
            wanted = functional.pad(values, (0, net.spec.outputs - values.shape[1]))
            with torch.autocast("cpu", torch.bfloat16, has_fast_bfloat16(CPU)):
                losses.value(net(encoded.inputs), encoded, wanted).backward()
            rate = RATE * min(1 - update / updates, (update + 1) / WARM_UP_UPDATES)
            optimisers[role].prepare(rate, update)
            for optimiser in optimisers[role]:
                optimiser.step()
                optimiser.zero_grad()
    return {role: net.to_network() for role, net in nets.items()}


def _updates_for(students: dict[str, Network]) -> int:
    weights = sum(weight.size for net in students.values() for weight in net.weights.values())
    positions = min(POSITIONS_A_WEIGHT * weights, MOST_POSITIONS)
    return max(FEWEST_UPDATES, math.ceil(positions / (2 * GAMES)))


def _shapes(network: Network) -> dict[str, tuple[int, ...]]:
    return {name: weight.shape for name, weight in network.weights.items()}
