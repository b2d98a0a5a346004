"""Trains a policy and ownership net from self-play."""

import logging

import numpy as np
import torch
from torch.nn import functional

from tdplay.core.errors import InputError, option
from tdplay.core.files import Tensors
from tdplay.core.nets.devices import Graphed, own_stream
from tdplay.core.nets.models import Model, Network, NetworkSpec
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.nets.torch_threads import TorchThreads, one_torch_thread
from tdplay.core.replay import Column
from tdplay.games.protocol import Game
from tdplay.games.python_rules import PythonGame
from tdplay.games.registry import game_for_policy
from tdplay.search.policy_net import CompiledPolicyNet, PolicyNet, points_of, policy_spec
from tdplay.search.torch_policy import TorchPolicyNet
from tdplay.td_lambda.batched import BatchedTrainer, Round
from tdplay.td_lambda.policy.self_play import (
    HORIZON,
    NO_MOVE,
    PolicyGames,
    SelfPlay,
    Targets,
    new_games,
)
from tdplay.td_lambda.settings import PolicySettings, StepSize

REPLAY_ROUNDS, REPLAY_BATCHES = 40, 640  # the window is the smaller
LEAST_GPU_GAMES = 512  # of one thread; fewer would leave the GPU waiting for Python
DISTILLING_ROUNDS = 100
OWNERSHIP_WEIGHT, LEAD_WEIGHT, SPREAD_WEIGHT = 0.25, 0.015, 0.1  # the policy's is 1
RESULT_WEIGHT = 4.0  # the least for all points together, as when the result is the only one
ENTROPY_WEIGHT = 0.05  # without it a policy gradient soon stops trying other moves
LEAD_OUTLIER = 6.0  # points; a larger error pulls no harder
SPREAD_FLOOR = 0.5  # points; keeps settled positions from ruling the spread's loss


class PolicyTrainer(BatchedTrainer):
    settings: PolicySettings

    @one_torch_thread()
    def __init__(self, game: Game, settings: PolicySettings, step_size: StepSize) -> None:
        if game.players != 2:
            raise InputError(f"a policy net needs two players, and {game.spec.name} has one")
        spec = policy_spec(
            game, settings.channels, settings.blocks, settings.hidden, settings.pooling
        )
        columns = {
            "position": Column((game.spec.width,), torch.int64),
            "moves": Column((settings.candidates,), torch.int16),
            "policy": Column((settings.candidates,), torch.float16),
            "ownership": Column((points_of(game),), torch.float16),
        }
        round_ = HORIZON * settings.parallel_games
        window = min(REPLAY_ROUNDS * round_, max(round_, REPLAY_BATCHES * settings.batch))
        if settings.policy_step == "gradient":
            window = round_  # it holds only for moves of the present policy
        super().__init__(game, settings, step_size, {"main": spec}, columns, window)
        _scale_for_depth(self.nets["main"])
        self.net = TorchPolicyNet(game, self.nets["main"], self.device)
        self.games = new_games(game, settings.parallel_games)
        self._playing = self.net  # or a teacher, while it is distilled
        self._learners = TorchThreads(settings.threads, self.device)
        # The rules run on the CPU, whatever the device. Rules in Python would queue for the GIL.
        threads = 1 if isinstance(game, PythonGame) else settings.threads
        self._hosts = TorchThreads(threads, torch.device("cpu"))
        self._batch: dict[str, torch.Tensor] = {}
        self._loss = torch.zeros((), device=self.device)
        self._update = Graphed(self._learn_from_batch, self.generator)
        spare = SelfPlay(self._playing_net(), settings, new_games(game, 1))
        spare.play(self._random(0), turns=1)  # compiles, off the clock
        self.net.inputs(spare.games.positions, self.net.symmetries[:1])

    @one_torch_thread()
    def start_from(self, initial: Model) -> None:
        """The net may be of any board. One that does not fit inside this one is distilled."""
        teacher, own = initial.networks["main"], self.nets["main"]
        if not initial.has_policy:
            raise InputError(f"{option('initial')} is not a policy net")
        game_for_policy(initial, self.game)
        if teacher.spec.shapes() == own.spec.shapes():
            own.load(teacher)
            return
        if _fits_inside(teacher.spec, own.spec):
            _grow(teacher, own)
            return
        logging.getLogger(__name__).info("Distilling the initial model, which has another shape.")
        self._playing = TorchPolicyNet(self.game, TorchNetwork.from_network(teacher), self.device)
        for number in range(DISTILLING_ROUNDS):
            self.step(number / DISTILLING_ROUNDS, left=0)
        self._playing = self.net

    def _playing_net(self) -> PolicyNet:
        if self.device.type == "cpu" and self.net.module.spec.convolutions:
            return CompiledPolicyNet(self.game, self._playing.module.to_network())
        return self._playing

    def play(self, progress: float) -> Round:
        net = self._playing_net()

        def play_share(rows: slice) -> tuple[Targets, int]:
            games = PolicyGames(*(array[rows] for array in self.games))
            with own_stream(self.device):
                random = self._random(self.replay.written, rows.start)
                return SelfPlay(net, self.settings, games).play(random)

        least = LEAST_GPU_GAMES if self.device.type == "cuda" else 1
        shares = self._hosts.shards(self.settings.parallel_games, least)
        targets, ended = zip(*self._hosts.map(play_share, shares), strict=True)
        columns = (torch.from_numpy(np.concatenate(parts)) for parts in zip(*targets, strict=True))
        rows = dict(zip(Targets._fields, columns, strict=True))
        return Round(rows, sum(ended), self.settings.reuse)

    def update(self) -> torch.Tensor:
        batch = self.replay.sample(self.settings.batch, self.generator)
        positions = batch.pop("position").cpu().numpy()
        orders = self.net.random_orders(len(positions), self._random(self.updates))
        inputs = self._hosts.map(
            lambda rows: self.net.inputs(positions[rows], orders[rows]),
            self._hosts.shards(len(positions), 256),
        )
        batch |= {"inputs": torch.cat(inputs), "orders": torch.from_numpy(orders).to(self.device)}
        for name, column in batch.items():  # a CUDA graph reads the same tensors every time
            self._batch.setdefault(name, column).copy_(column)
        self._update()
        return self._loss

    def _learn_from_batch(self) -> None:
        def shard_loss(rows: slice) -> tuple[torch.Tensor, torch.Tensor]:
            losses = self.losses({name: column[rows] for name, column in self._batch.items()})
            return torch.stack(losses).sum(), losses[0].detach()

        weights = list(self.net.module.parameters())
        reported = self._learners.backward(shard_loss, self.settings.batch, weights)
        for optimiser in self.optimisers["main"]:
            optimiser.step()
        self._loss.copy_(torch.stack(reported).mean())

    def losses(self, batch: dict[str, torch.Tensor]) -> list[torch.Tensor]:
        moves, ownership = batch["moves"].long(), batch["ownership"].float()
        outputs = self.net.outputs(batch["inputs"], batch["orders"])
        # Only the candidates were compared, so only their odds against each other are taught.
        logits = outputs.logits.gather(1, moves.clamp(min=0)).masked_fill(moves == NO_MOVE, -1e4)
        point_loss = functional.binary_cross_entropy_with_logits(
            2 * outputs.ownership, (1 + ownership) / 2
        )
        lead, target = outputs.ownership.tanh().sum(1), ownership.sum(1)
        error, spread = (lead.detach() - target).abs(), outputs.spread + SPREAD_FLOOR
        surprise = functional.cross_entropy(logits, batch["policy"].float(), reduction="none")
        if self.settings.policy_step == "gradient":
            advantage, logs = ((target - lead) / spread).detach(), logits.log_softmax(1)
            surprise = advantage * surprise + ENTROPY_WEIGHT * (logs.exp() * logs).sum(1)
        return [
            surprise.mean(),
            max(OWNERSHIP_WEIGHT * ownership.shape[1], RESULT_WEIGHT) * point_loss,
            LEAD_WEIGHT * functional.huber_loss(lead, target, delta=LEAD_OUTLIER),
            SPREAD_WEIGHT * (error / spread + spread.log()).mean(),  # a Laplace likelihood
        ]

    def state(self) -> Tensors:
        games = self.games._asdict()
        return super().state() | {f"games/{name}": rows.copy() for name, rows in games.items()}

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        for name, rows in self.games._asdict().items():
            rows[:] = state[f"games/{name}"]

    def _random(self, *counters: int) -> np.random.Generator:
        """Seeded by counters that are saved anyway, so a resumed run draws the same numbers."""
        return np.random.default_rng([self.seed, *counters])


@torch.no_grad()
def _scale_for_depth(module: TorchNetwork) -> None:
    """He's variance, with each block close to the identity: then no normalisation is needed."""
    for i, layer in enumerate(module.convolutions):
        layer.get_parameter("weight").mul_(6**0.5 * (0.1 if i > 0 and i % 2 == 0 else 1))


def _fits_inside(small: NetworkSpec, large: NetworkSpec) -> bool:
    room = large.shapes()
    return small.residual and all(
        name in room and np.less_equal(shape, room[name]).all()
        for name, shape in small.shapes().items()
    )


@torch.no_grad()
def _grow(small: Network, large: TorchNetwork) -> None:
    """Make a wider or deeper residual net compute what `small` does.

    The new channels and blocks keep their random inputs, and nothing reads them until it pays.
    """
    for layer in (*large.convolutions[2::2], *large.pooling):
        for weight in layer.parameters():
            weight.zero_()
    for name, known in small.weights.items():
        weight = large.get_parameter(name)
        weight[: len(known)] = 0
        weight[tuple(map(slice, known.shape))] = torch.tensor(known)
