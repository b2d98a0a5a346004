"""Self-play on a GPU: numba-cuda runs the rules and torch the net, on the same memory.

All that is read back in a turn is how many candidates there are, before and after pruning.
"""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from numba import cuda

from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.games.batches import Encoded
from tdplay.games.protocol import Game
from tdplay.search.torch_values import values_of
from tdplay.td_lambda.deep import cuda_kernels as kernels
from tdplay.td_lambda.deep.actors import SELF_PLAY_FILTER, new_experience, variants_of
from tdplay.td_lambda.deep.cuda_kernels import Listing, Private
from tdplay.td_lambda.deep.turns import Experience, Mode, ParallelGames

THREAD_BLOCK = 64
MAX_THREADS = 1 << 16
PRIVATE_SHARE = 8  # the threads' own rows take at most this share of the device
NET_ROWS = 1 << 19  # in one pass, which bounds the activations' memory


def on_device(argument: Any) -> Any:
    """A kernel's argument, with numba's view in place of each tensor."""
    if isinstance(argument, torch.Tensor):
        return cuda.as_cuda_array(argument, sync=False)
    if isinstance(argument, tuple):
        return getattr(argument, "_make", tuple)(map(on_device, argument))
    return argument


def torch_stream() -> Any:
    """Kernels run on torch's stream, so they keep order with it and are captured in its graphs."""
    return cuda.external_stream(torch.cuda.current_stream().cuda_stream)


def thread_count(game: Game, device: torch.device) -> int:
    room, spec = torch.cuda.get_device_properties(device).total_memory // PRIVATE_SHARE, game.spec
    each = (8 * spec.width + 12) * spec.max_successors + 16 * spec.feature_count
    return max(1, min(MAX_THREADS, room // each) // THREAD_BLOCK) * THREAD_BLOCK


class CudaActor:
    def __init__(self, game: Game, device: torch.device) -> None:
        self.game, self.device, spec = game, device, game.spec
        self.threads = thread_count(game, device)
        self.private = on_device(
            Private(
                self._private(torch.int64, spec.max_successors, spec.width),
                self._private(torch.int64, spec.max_successors),
                self._private(torch.float32, spec.max_successors),
                self._private(torch.int32, 2 * spec.feature_count),
                self._private(torch.float32, 2 * spec.feature_count),
            )
        )
        self.candidates = self._empty(torch.int64, spec.max_successors, spec.width)

    def _empty(self, dtype: torch.dtype, *shape: int) -> torch.Tensor:
        return torch.empty(shape, dtype=dtype, device=self.device)

    def _private(self, dtype: torch.dtype, *shape: int) -> torch.Tensor:
        """(threads, *shape), interleaved, so that neighbouring threads touch the same memory."""
        return self._empty(dtype, *shape, self.threads).movedim(-1, 0)

    def _launch(self, kernel: Any, *arguments: Any) -> None:
        blocks = self.threads // THREAD_BLOCK
        kernel[blocks, THREAD_BLOCK, torch_stream()](self.game, *on_device(arguments))

    def load(self, nets: Mapping[str, TorchNetwork]) -> None:
        own = {role: copy.deepcopy(net).requires_grad_(False).eval() for role, net in nets.items()}
        self.net, self.pruner = own["main"], own["pruner"].half() if "pruner" in own else None

    def play(self, games: ParallelGames, mode: Mode, turns: int) -> Experience:
        spec, count, outputs = self.game.spec, len(games.turns), self.net.spec.outputs
        record = new_experience(
            self.game, turns, count, variants_of(self.game, self.net), self.device
        )
        fan = spec.max_chances if mode.averaged else 1
        afters = self._empty(torch.int64, count, spec.max_chances, spec.width)
        values = self._empty(torch.float32, count, spec.max_chances, outputs)
        games, best, recording = on_device((games, (afters, values), record))
        for turn in range(turns):
            self._launch(kernels.plan, games, mode)
            listing = self._expand(games, fan)
            kept = self._prune(games, fan, listing, self.pruner) if self.pruner else listing
            self._launch(kernels.pick, games, fan, kept, self._values(self.net, kept), best)
            self._launch(kernels.finish, games, mode, recording, turn, listing, best)
        return record

    def _expand(self, games: ParallelGames, fan: int) -> Listing:
        spans = self._empty(torch.int64, len(games.turns), self.game.spec.max_chances, 2)
        while True:
            listing = Listing(self.candidates, self._empty(torch.int64, 1).zero_(), spans)
            self._launch(kernels.expand, games, fan, self.private, listing)
            used = int(listing.used)
            if used <= len(self.candidates):
                return listing._replace(positions=self.candidates[:used])
            self.candidates = self._empty(torch.int64, 2 * used, self.game.spec.width)

    def _prune(
        self, games: ParallelGames, fan: int, listing: Listing, pruner: TorchNetwork
    ) -> Listing:
        most = len(games.turns) * fan * SELF_PLAY_FILTER.width
        rows = self._empty(torch.int64, most, self.game.spec.width)
        kept = Listing(rows, torch.zeros_like(listing.used), torch.empty_like(listing.spans))
        values = self._values(pruner, listing)
        self._launch(
            kernels.prune, games, fan, self.private, listing, values, SELF_PLAY_FILTER, kept
        )
        return kept._replace(positions=rows[: int(kept.used)])

    def encode(self, positions: torch.Tensor, dtype: torch.dtype = torch.float32) -> Encoded:
        rows = len(positions)
        encoded = Encoded(
            self._empty(dtype, rows, self.game.spec.feature_count).zero_(),
            self._empty(torch.bool, rows, len(self.game.worth)),
            self._empty(torch.bool, rows),
        )
        self._launch(kernels.encode, positions, self.private, encoded)
        return encoded

    def _values(self, net: TorchNetwork, listing: Listing) -> torch.Tensor:
        """A row for each candidate: its value, and then any premiums."""
        values = self._empty(torch.float32, len(listing.positions), net.spec.outputs)
        outcomes = len(self.game.worth)
        for rows, out in zip(
            listing.positions.split(NET_ROWS), values.split(NET_ROWS), strict=True
        ):
            inputs, possible, _ = self.encode(rows, torch.float16)
            # Half precision chooses as float32 does; bfloat16 would change some plays.
            with torch.autocast(self.device.type, torch.float16):
                outputs = net(inputs)
            out[:, :outcomes] = values_of(outputs, possible)
            out[:, outcomes:] = outputs[:, outcomes:]
        return values
