"""What a value net and its pruner descend."""

import math

import torch
from torch.nn import functional

from tdplay.games.batches import Encoded
from tdplay.games.protocol import Game
from tdplay.search.torch_values import log_chances, values_of
from tdplay.td_lambda.deep.turns import RIVALS

PREMIUM_WEIGHT = 1.0  # of their mean squared error, beside the cross-entropy
CLOSE_CALL = 0.04  # points: the temperature of the choice among rivals


class Losses:
    """`equity_weight` adds the equity's squared error, since that is what chooses moves."""

    def __init__(self, game: Game, equity_weight: float, device: torch.device) -> None:
        self.game, self.equity_weight = game, equity_weight
        self._worth = torch.tensor(game.worth, device=device)

    def value(
        self,
        outputs: torch.Tensor,
        encoded: Encoded,
        wanted: torch.Tensor,
        huber: torch.Tensor | float = math.inf,
    ) -> torch.Tensor:
        """`wanted` has a value in each row, and then a premium for each further output.

        A row whose equity is wrong by more than `huber` pulls only as hard as one that is wrong by
        that much. That changes the gradient alone, so the losses of any two runs can be compared.
        """
        if self.game.players == 1:
            errors = (outputs - wanted).sum(1)
            losses = errors**2
        else:
            outcomes = len(self._worth)
            logs, chances = log_chances(outputs, encoded.possible), wanted[:, :outcomes]
            errors = ((logs.exp() - chances) * self._worth).sum(1)
            losses = self.equity_weight * errors**2 - (chances * logs).sum(1)
            if outputs.shape[1] > outcomes:
                losses = losses + PREMIUM_WEIGHT * ((outputs - wanted)[:, outcomes:] ** 2).mean(1)
        weights = (huber / errors.detach().abs()).clamp(max=1)
        return torch.lerp(losses.detach(), losses, weights).mean()

    def pruner(self, outputs: torch.Tensor, rivals: Encoded, wanted: torch.Tensor) -> torch.Tensor:
        """It copies the main net's values, and above all how they rank the rivals of one turn."""

        def preferences(values: torch.Tensor) -> torch.Tensor:
            equities = (values * self._worth).sum(1)
            return torch.where(rivals.passes, -equities, equities).view(-1, RIVALS) / CLOSE_CALL

        own = preferences(values_of(outputs, rivals.possible))
        ranking = functional.cross_entropy(own, preferences(wanted).softmax(1))
        return self.value(outputs, rivals, wanted) + ranking
