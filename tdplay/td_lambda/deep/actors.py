"""Self-play for the deep trainer, as torch tensors: the buffers, and the CPU's actor."""

import operator
from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
import torch

from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.randomness import new_stream
from tdplay.core.workers import Workers
from tdplay.games.batches import Encoded, encode
from tdplay.games.protocol import Game
from tdplay.games.python_rules import PythonGame
from tdplay.search.evaluator import Evaluator
from tdplay.search.filters import Filter
from tdplay.search.greedy import new_greedy
from tdplay.search.net_evaluators import net_evaluator
from tdplay.td_lambda.deep.turns import (
    NOT_STARTED,
    RIVALS,
    Experience,
    Mode,
    ParallelGames,
    play_turns,
)

# Tighter than in real play: a second-best move changes a target little, and costs far less.
SELF_PLAY_FILTER = Filter(5, 0.09)
SHARES_A_THREAD = 8  # small ones, so that a thread that is done learning can help to play


class Actor(Protocol):
    def load(self, nets: Mapping[str, TorchNetwork]) -> None:
        """Take a copy of the weights to play with."""

    def play(self, games: ParallelGames, mode: Mode, turns: int) -> Experience:
        """Advance every game by some turns."""

    def encode(self, positions: torch.Tensor) -> Encoded: ...


def new_games(game: Game, count: int, seed: int, device: torch.device) -> ParallelGames:
    arrays = ParallelGames(
        np.zeros((count, game.spec.width), np.int64),
        np.full(count, NOT_STARTED, np.int64),
        np.zeros(count, np.bool_),
        new_stream(seed, count=count)[:, None],
        np.zeros((count, game.spec.max_chances)),
        np.zeros((count, 4), np.int64),
        np.full(count, np.nan, np.float32),
        np.zeros((count, game.spec.width), np.int64),
        np.zeros(count, np.float32),
    )
    return ParallelGames(*(torch.tensor(array, device=device) for array in arrays))


def new_experience(
    game: Game, turns: int, count: int, variants: int, device: torch.device
) -> Experience:
    def column(dtype: torch.dtype, *shape: int) -> torch.Tensor:
        return torch.empty(turns, count, *shape, dtype=dtype, device=device)

    return Experience(
        positions=column(torch.int64, game.spec.width),
        rivals=column(torch.int64, RIVALS, game.spec.width),
        turned=column(torch.bool),
        target=column(torch.float32, len(game.worth)),
        reached=column(torch.float32, len(game.worth)),
        premiums=column(torch.float32, variants),
        carries=column(torch.float32),
        ended=column(torch.bool),
    )


def variants_of(game: Game, net: TorchNetwork) -> int:
    """How many premiums the net gives after the outcomes."""
    return net.spec.outputs - len(game.worth)


class _Round(NamedTuple):
    game: Game
    evaluators: dict[str, Evaluator]
    variants: int
    mode: Mode
    turns: int


def _play_share(
    round_: _Round, share: tuple[int, ParallelGames]
) -> tuple[int, ParallelGames, Experience]:
    (game, evaluators, variants, mode, turns), (number, games) = round_, share
    greedy = new_greedy(
        game, evaluators["main"], evaluators.get("pruner"), SELF_PLAY_FILTER, variants
    )
    games = ParallelGames(*(array.copy() for array in games))
    empty = new_experience(game, turns, len(games.turns), variants, torch.device("cpu"))
    record = Experience(*(column.numpy() for column in empty))
    play_turns(game, greedy, games, mode, record)
    return number, games, record


class CpuActor:
    """Plays with the compiled evaluator. Each game owns its dice, so workers change nothing."""

    def __init__(self, game: Game, workers: Workers) -> None:
        self.game, self.workers = game, workers

    def load(self, nets: Mapping[str, TorchNetwork]) -> None:
        self.variants = variants_of(self.game, nets["main"])
        self.evaluators = {
            role: net_evaluator(self.game, net.to_network()) for role, net in nets.items()
        }

    def play(self, games: ParallelGames, mode: Mode, turns: int) -> Experience:
        count = self.workers.count
        count *= SHARES_A_THREAD if self.workers.shares_memory and count > 1 else 1
        if self.workers.shares_memory and isinstance(self.game, PythonGame):
            count = 1  # more threads would only queue for the GIL
        parts = (np.array_split(array.numpy(), min(count, len(array))) for array in games)
        shares = enumerate(ParallelGames(*share) for share in zip(*parts, strict=True))
        round_ = _Round(self.game, self.evaluators, self.variants, mode, turns)
        played = self.workers.map(_play_share, round_, shares, ordered=False)
        _, moved, records = zip(*sorted(played, key=operator.itemgetter(0)), strict=True)
        for array, *pieces in zip(games, *moved, strict=True):
            np.concatenate(pieces, out=array.numpy())
        columns = zip(*records, strict=True)
        return Experience(*(torch.from_numpy(np.concatenate(column, 1)) for column in columns))

    def encode(self, positions: torch.Tensor) -> Encoded:
        return Encoded(*map(torch.from_numpy, encode(self.game, positions.numpy())))
