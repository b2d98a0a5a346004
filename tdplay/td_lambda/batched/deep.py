"""Batched TD(λ) for a deep value net: sampled λ-returns, then ones with the luck taken out."""

import numpy as np
import torch
from torch.nn import functional

from tdplay.core.errors import require
from tdplay.core.files import Tensors
from tdplay.core.graphs import Graphed
from tdplay.core.models import NetworkSpec
from tdplay.core.replay import Column
from tdplay.core.returns import lambda_returns
from tdplay.core.torch_state import to_numpy
from tdplay.core.workers import Workers
from tdplay.games.protocol import Game
from tdplay.td_lambda.batched.actors import Actor, CpuActor, new_tables, possible_logits, values_of
from tdplay.td_lambda.batched.trainer import BatchedTrainer, Round
from tdplay.td_lambda.batched.turns import RIVALS, Mode, Record, Tables
from tdplay.td_lambda.settings import BatchedSettings

ROUND_TURNS = 12
WINDOW_BATCHES = 32
# An averaged turn looks at every chance outcome, so a round of them takes this share of the tables.
AVERAGED_SHARE = 4
PRUNER_SHARE = 20  # it learns from the rivals of this share of a batch
CLOSE_CALL = 0.04  # points: the temperature of the choice among rivals


def targets(record: Record, lambda_: float) -> torch.Tensor:
    """The λ-returns, as (turns, games, outcomes) for the side to move."""
    returns = lambda_returns(record.target, record.reached, lambda_ * record.carries[..., None])
    return torch.where(record.turned[..., None], returns.flip(-1), returns)


class DeepTrainer(BatchedTrainer):
    settings: BatchedSettings

    def __init__(self, game: Game, settings: BatchedSettings, workers: Workers) -> None:
        spec, outcomes = game.spec, len(game.worth)
        widths = {"main": settings.hidden}
        columns = {
            "positions": Column((spec.width,), torch.int64),
            "targets": Column((outcomes,), torch.float32),
        }
        if settings.pruner:
            widths["pruner"] = settings.pruner
            columns["rivals"] = Column((RIVALS, spec.width), torch.int64)
        # A short run gets fewer tables, or all its games would end at once, with little learnt.
        games = min(settings.parallel_games, 1 + (settings.games or 1 << 40) // 20)
        super().__init__(
            game,
            settings,
            {role: NetworkSpec((spec.feature_count,), w, outcomes) for role, w in widths.items()},
            columns,
            max(WINDOW_BATCHES * settings.batch, games * ROUND_TURNS),
        )
        self.tables = new_tables(game, games, self.seed, self.device)
        self.averaged = False  # once on it stays on, so a run that is extended does not fall back
        self.actor: Actor = CpuActor(game, workers)
        if self.device.type == "cuda":
            require("numba_cuda", "cuda")
            from tdplay.td_lambda.batched.cuda_actor import CudaActor

            self.actor = CudaActor(game, self.device)
        spare = new_tables(game, 1, 0, self.device)
        self.actor.play(self.nets, spare, self._mode(), 1)  # compiles, off the clock
        self.actor.encode(spare.positions)
        self._worth = torch.tensor(game.worth, device=self.device)
        self._loss = torch.zeros((), device=self.device)
        self._update = Graphed(self._update_eagerly, self.generator)

    def _update_eagerly(self) -> None:
        self._loss.copy_(super().update())

    def update(self) -> torch.Tensor:
        self._update()
        return self._loss

    def _mode(self) -> Mode:
        settings = self.settings
        return Mode(self.averaged, settings.epsilon, settings.unusual, self.game.spec.max_turns)

    def play(self, progress: float) -> Round:
        self.averaged |= progress >= self.settings.average_from
        tables = self.tables
        if self.averaged:
            tables = Tables(*(array[: 1 + len(array) // AVERAGED_SHARE] for array in tables))
        record = self.actor.play(self.nets, tables, self._mode(), ROUND_TURNS)
        rows = {
            "positions": record.positions.flatten(0, 1),
            "rivals": record.rivals.flatten(0, 1),
            "targets": targets(record, self.settings.lambda_).flatten(0, 1),
        }
        reuse = self.settings.reuse if self.averaged else 1.0
        return Round(rows, int(record.ended.sum()), reuse, {})

    def losses(self, batch: dict[str, torch.Tensor]) -> list[torch.Tensor]:
        inputs, possible, _ = self.actor.encode(batch["positions"])
        losses = [self._value_loss(self.nets["main"](inputs), possible, batch["targets"])]
        if "pruner" in self.nets:
            losses.append(self._pruner_loss(batch["rivals"][: 1 + len(inputs) // PRUNER_SHARE]))
        return losses

    def _value_loss(
        self, outputs: torch.Tensor, possible: torch.Tensor, wanted: torch.Tensor
    ) -> torch.Tensor:
        if self.game.players == 1:
            return functional.mse_loss(outputs, wanted)
        return functional.cross_entropy(possible_logits(outputs, possible), wanted)

    def _pruner_loss(self, rivals: torch.Tensor) -> torch.Tensor:
        """It copies the main net, and above all how that ranks the moves of one turn."""
        inputs, possible, passes = self.actor.encode(rivals.flatten(0, 1))
        with torch.no_grad():
            wanted = values_of(self.game, self.nets["main"](inputs), possible)
        outputs = self.nets["pruner"](inputs)

        def preferences(values: torch.Tensor) -> torch.Tensor:
            equities = (values * self._worth).sum(1)
            return torch.where(passes, -equities, equities).view(-1, RIVALS) / CLOSE_CALL

        ranking = functional.cross_entropy(
            preferences(values_of(self.game, outputs, possible)), preferences(wanted).softmax(1)
        )
        return self._value_loss(outputs, possible, wanted) + ranking

    def state(self) -> Tensors:
        tables = {f"tables/{name}": to_numpy(a) for name, a in self.tables._asdict().items()}
        return super().state() | tables | {"averaged": np.array(self.averaged)}

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        self.averaged = bool(state["averaged"])
        for name, array in self.tables._asdict().items():
            stored = torch.tensor(state[f"tables/{name}"])[: len(array)]
            array[: len(stored)] = stored
