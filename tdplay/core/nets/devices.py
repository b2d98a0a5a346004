"""The torch device: what it can do, whether training fits in its memory, and CUDA graphs."""

import contextlib
import gc
import inspect
import logging
import math
import warnings
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import psutil
import torch

from tdplay.core.errors import InputError, TooLargeError, option
from tdplay.core.nets.models import Model, NetworkSpec

EAGER_CALLS = 3  # libraries choose their kernels and optimisers make their state in these
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_FLOAT_BYTES, _GIGABYTE = 4, 1 << 30
_COPIES_OF_WEIGHTS = 4  # the weights, their gradient, the optimiser's momentum and a saved model


def open_device(name: str) -> torch.device:
    if name == "cuda" and (fault := _gpu_fault()):
        raise InputError(f"{option('device', 'cuda')}: {fault}; use {option('device', 'cpu')}")
    # Once glibc has freed a block this large it keeps smaller ones for reuse. Until then every
    # batch is mapped afresh, and its page faults can cost as much as its arithmetic.
    np.empty(30 << 20, np.uint8)
    return torch.device(name)


def best_device(gpu_expected: bool = False) -> str:
    """`cuda` if torch can run on a GPU here, or else `cpu`.

    It logs why not if a GPU is present, or is expected, as when a GPU's run is resumed.
    """
    fault = _gpu_fault()
    if fault and (gpu_expected or torch.cuda.is_available()):
        logging.getLogger(__name__).warning(f"Using the CPU: {fault}.")
    return "cpu" if fault else "cuda"


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # ATEN_CPU_CAPABILITY can hold torch to fewer instructions than the CPU has.
    uses_avx512 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return uses_avx512 and torch.cpu.get_capabilities().get("avx512_bf16", False)


def own_stream(device: torch.device) -> contextlib.AbstractContextManager[object]:
    """On a GPU, the block's work has a queue of its own, so its copies overlap others' sums."""
    return (
        torch.cuda.stream(torch.cuda.Stream())
        if device.type == "cuda"
        else contextlib.nullcontext()
    )


def for_each(method: str, tensors: Sequence[torch.Tensor], *arguments: object) -> None:
    """Call a method such as `mul_` on each tensor, in one GPU launch. Lists pair up with them.

    Torch's own optimisers do this, but it has no public name for it.
    """
    getattr(torch, f"_foreach_{method}")(tensors, *arguments)


def _gpu_fault() -> str | None:
    """Why torch cannot run on a GPU here, if it cannot."""
    if not torch.cuda.is_available():
        return "torch finds no usable CUDA GPU here"
    try:
        # A GPU counts as available even if this build of torch has no kernels for it, so run one.
        torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return f"torch {torch.__version__} cannot run on this GPU ({cause})"
    return None


class Graphed:
    """Each call does the work of `function` exactly once; on the CPU it is simply called.

    `function` must read and write the same tensors every time, never wait for the device, and
    draw its random numbers from `generator`.

    A bound method is held weakly, since its object usually holds this one: such a cycle would keep
    a finished run's graphs and replay on the GPU.
    """

    def __init__(self, function: Callable[[], None], generator: torch.Generator) -> None:
        self._reference: Callable[[], Callable[[], None] | None] = (
            weakref.WeakMethod(function) if inspect.ismethod(function) else lambda: function
        )
        self._generator = generator
        self._calls = 0
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self._generator.device.type != "cuda":
            self._function()
        elif self._calls < EAGER_CALLS:
            self._calls += 1
            self._warm_up()
        else:
            self._graph = self._graph or self._capture()
            self._graph.replay()

    def _function(self) -> None:
        if (function := self._reference()) is None:
            raise ReferenceError("the object of a graphed method no longer exists")
        function()

    def _warm_up(self) -> None:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*capturable=True")  # the capture is to come
            self._function()
        torch.cuda.current_stream().wait_stream(side)

    def _capture(self) -> torch.cuda.CUDAGraph:
        """Record the work without doing it."""
        # Freeing a graph during a capture breaks it, and a traceback's cycle may hold an old one.
        gc.collect()
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self._generator)
        with torch.cuda.graph(graph):
            self._function()
        return graph


def memory_limit() -> int:
    """The most bytes that this process could have, were it alone."""
    total = psutil.virtual_memory().total + psutil.swap_memory().total
    with contextlib.suppress(OSError, ValueError):  # outside a container, or one with no limit
        total = min(total, int(CONTAINER_LIMIT.read_text()))
    return total


def require_memory(model: Model, batch: int) -> None:
    """Refuse to train `model` on the CPU, if one update of `batch` positions could never fit.

    Linux grants more memory than it has, and later kills the process.
    """
    weights = sum(weight.size for weight in model.tensors().values())
    units = _units(model.networks["main"].spec)
    needed = _FLOAT_BYTES * (_COPIES_OF_WEIGHTS * weights + batch * units)
    if needed > (limit := memory_limit()):
        raise TooLargeError(
            f"there is not enough memory: this net needs about {needed / _GIGABYTE:,.1f} GB with "
            f"{option('batch', batch)}, and there are {limit / _GIGABYTE:,.1f}. Use a "
            "smaller batch or net"
        )


def _units(spec: NetworkSpec) -> int:
    """The numbers that backpropagation holds for a position: each layer, and one's gradient."""
    layers, sides = [math.prod(spec.inputs), *spec.hidden], spec.inputs[1:]
    for layer in spec.convolutions:
        sides = tuple((side + 2 * layer.padding - layer.size) // layer.stride + 1 for side in sides)
        layers.append(layer.channels * math.prod(sides))
    return sum(layers) + max(layers[1:], default=0)
