"""A policy net in torch: for learning, for a GPU, and for a game without planes."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from tdplay.core.jit.compiler import kernel
from tdplay.core.nets.devices import has_fast_bfloat16
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.nets.torch_threads import one_torch_thread
from tdplay.games.batches import encode
from tdplay.games.protocol import Game
from tdplay.search.policy_net import MIN_SPREAD, PolicyNet, spread_unit


class Outputs(NamedTuple):
    """The first fields of a `Prediction`, with the ownership before its tanh."""

    logits: torch.Tensor
    ownership: torch.Tensor
    spread: torch.Tensor


class TorchPolicyNet(PolicyNet):
    def __init__(
        self, game: Game, module: TorchNetwork, device: torch.device, threads: int = 1
    ) -> None:
        super().__init__(game, threads)
        self.module = module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.device, self._halved = device, has_fast_bfloat16(device)

    def inputs(self, positions: np.ndarray, orders: np.ndarray) -> torch.Tensor:
        """On the device: (n, height, width, planes), or else (n, features)."""
        if self.module.spec.moves:
            return torch.from_numpy(encode(self.game, positions).inputs).to(self.device)
        planes, height, width = self.game.plane_shape
        shape, is_gpu = (len(positions), height, width, planes), self.device.type == "cuda"
        inputs = torch.empty(shape, pin_memory=is_gpu)
        _write_planes(self.game, positions, orders, inputs.flatten(1, 2).numpy())
        return inputs.to(self.device, non_blocking=True)

    def outputs(self, inputs: torch.Tensor, orders: torch.Tensor) -> Outputs:
        slots = self.module.spec.moves
        with torch.autocast(self.device.type, torch.bfloat16, self._halved, cache_enabled=False):
            if slots:
                board = self.module(inputs)
                logits, ownership = board[:, :slots], board[:, slots:-1]
            else:
                points, board = self.module.point_and_board_outputs(inputs.permute(0, 3, 1, 2))
                logits = torch.cat([points[..., 0], board[:, :1]], 1).gather(1, orders)
                ownership = points[..., 1].gather(1, orders[:, :-1])
        return Outputs(
            logits,
            ownership if self.has_ownership else ownership.mean(1, keepdim=True),
            functional.softplus(board[:, -1]) * spread_unit(self.game) + MIN_SPREAD,
        )

    @torch.inference_mode()
    @one_torch_thread()
    def guesses(self, positions: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, ...]:
        back = torch.from_numpy(orders).to(self.device)
        logits, ownership, spread = self.outputs(self.inputs(positions, orders), back)
        return tuple(part.cpu().numpy() for part in (logits, ownership.tanh(), spread))


@kernel
def _write_planes(game: Game, positions: np.ndarray, orders: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(positions)):
        game.planes(positions[row], orders[row], out[row])
