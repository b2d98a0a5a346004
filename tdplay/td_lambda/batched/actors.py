"""Self-play for the deep trainer, as torch tensors: the buffers, and the CPU's actor."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
import torch

from tdplay.core.randomness import new_stream
from tdplay.core.torch_networks import TorchNetwork
from tdplay.core.workers import Workers
from tdplay.games.protocol import Game
from tdplay.search.evaluator import NetEvaluator, net_evaluator
from tdplay.search.greedy import new_greedy
from tdplay.td_lambda.batched.turns import (
    NOT_STARTED,
    RIVALS,
    Encoded,
    Mode,
    Record,
    Tables,
    encode_rows,
    play_turns,
)

# Tighter than in real play: a second-best move changes a target little, and costs far less.
KEEP, MARGIN = 5, 0.09


class Actor(Protocol):
    def play(
        self, nets: Mapping[str, TorchNetwork], tables: Tables, mode: Mode, turns: int
    ) -> Record:
        """Advance every table by some turns."""

    def encode(self, positions: torch.Tensor) -> Encoded: ...


def new_tables(game: Game, games: int, seed: int, device: torch.device) -> Tables:
    arrays = Tables(
        np.zeros((games, game.spec.width), np.int64),
        np.full(games, NOT_STARTED, np.int64),
        np.zeros(games, np.bool_),
        new_stream(seed, count=games)[:, None],
        np.zeros((games, game.spec.max_chances)),
        np.zeros((games, 4), np.int64),
    )
    return Tables(*(torch.tensor(array, device=device) for array in arrays))


def new_record(game: Game, turns: int, games: int, device: torch.device) -> Record:
    def column(dtype: torch.dtype, *shape: int) -> torch.Tensor:
        return torch.empty(turns, games, *shape, dtype=dtype, device=device)

    return Record(
        positions=column(torch.int64, game.spec.width),
        rivals=column(torch.int64, RIVALS, game.spec.width),
        turned=column(torch.bool),
        target=column(torch.float32, len(game.worth)),
        reached=column(torch.float32, len(game.worth)),
        carries=column(torch.float32),
        ended=column(torch.bool),
    )


def new_encoded(game: Game, rows: int, dtype: torch.dtype, device: torch.device) -> Encoded:
    return Encoded(
        torch.zeros(rows, game.spec.feature_count, dtype=dtype, device=device),
        torch.empty(rows, dtype=torch.int64, device=device),
        torch.empty(rows, dtype=torch.bool, device=device),
    )


def possible_logits(outputs: torch.Tensor, possible: torch.Tensor) -> torch.Tensor:
    """(n, outcomes) outputs, with those outside each row's bits too low to count in a softmax."""
    bits = torch.arange(outputs.shape[1], device=outputs.device)
    return outputs.masked_fill(possible[:, None] >> bits & 1 == 0, -1e4)


def values_of(game: Game, outputs: torch.Tensor, possible: torch.Tensor) -> torch.Tensor:
    return outputs if game.players == 1 else possible_logits(outputs, possible).softmax(1)


class _Round(NamedTuple):
    game: Game
    evaluators: dict[str, NetEvaluator]
    mode: Mode
    turns: int


def _play_share(round_: _Round, tables: Tables) -> tuple[Tables, Record]:
    game, evaluators, mode, turns = round_
    greedy = new_greedy(game, evaluators["main"], evaluators.get("pruner"), KEEP, MARGIN)
    tables = Tables(*(array.copy() for array in tables))
    empty = new_record(game, turns, len(tables.turns), torch.device("cpu"))
    record = Record(*(column.numpy() for column in empty))
    play_turns(game, greedy, tables, mode, record)
    return tables, record


class CpuActor:
    """Plays with the compiled evaluator. Each table owns its dice, so workers change nothing."""

    def __init__(self, game: Game, workers: Workers) -> None:
        self.game, self.workers = game, workers

    def play(
        self, nets: Mapping[str, TorchNetwork], tables: Tables, mode: Mode, turns: int
    ) -> Record:
        evaluators = {
            role: net_evaluator(self.game, net.to_network()) for role, net in nets.items()
        }
        parts = (np.array_split(array.numpy(), self.workers.count) for array in tables)
        shares = [Tables(*share) for share in zip(*parts, strict=True)]
        played = self.workers.map(_play_share, _Round(self.game, evaluators, mode, turns), shares)
        moved, records = zip(*played, strict=True)
        for array, *pieces in zip(tables, *moved, strict=True):
            np.concatenate(pieces, out=array.numpy())
        columns = zip(*records, strict=True)
        return Record(*(torch.from_numpy(np.concatenate(column, 1)) for column in columns))

    def encode(self, positions: torch.Tensor) -> Encoded:
        encoded = new_encoded(self.game, len(positions), torch.float32, positions.device)
        room = 2 * self.game.spec.feature_count
        sparse = np.empty(room, np.int32), np.empty(room, np.float32)
        encode_rows(self.game, positions.numpy(), *sparse, Encoded(*(t.numpy() for t in encoded)))
        return encoded
