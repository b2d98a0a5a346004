"""The CUDA actor: compiled for a GPU, simulated on the CPU, and run wherever there is a GPU."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numba
import numpy as np
import pytest
import torch

import tdplay
from tdplay.core.models import NetworkSpec
from tdplay.core.torch_networks import TorchNetwork
from tdplay.core.workers import Workers
from tdplay.games.protocol import interpreted
from tdplay.td_lambda.batched.actors import CpuActor, new_record, new_tables
from tdplay.td_lambda.batched.turns import Encoded, Mode

pytest.importorskip("numba_cuda")
GAME = tdplay.load_game("backgammon")
CPU = torch.device("cpu")
SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def assert_plays_as_the_cpu_does(actor, device, games, turns, averaged):
    # Small whole weights are exact in half precision, so both sides see the very same outputs.
    net, mode = TorchNetwork(NetworkSpec((208,), (64, 8), 6)), Mode(averaged, 0.2, 0.5, 4000)
    generator = torch.Generator().manual_seed(0)
    for weight in net.parameters():
        weight.data = torch.randint(-4, 5, weight.shape, generator=generator) / 16
    with Workers(1) as workers:
        ours = CpuActor(GAME, workers)
        expected = ours.play({"main": net}, new_tables(GAME, games, 1, CPU), mode, turns)
    with torch.no_grad():
        record = actor.play(
            {"main": net.to(device)}, new_tables(GAME, games, 1, device), mode, turns
        )
    # Rounding may still turn a near tie, after which that game goes its own way.
    same = (record.positions.cpu() == expected.positions).all(2).all(0)
    assert same.float().mean() > 0.8
    assert (record.target.cpu() - expected.target)[:, same].abs().mean() < 1e-3
    positions = expected.positions.flatten(0, 1)
    for found, wanted in zip(
        actor.encode(positions.to(device)), ours.encode(positions), strict=True
    ):
        assert torch.equal(found.cpu(), wanted)


@pytest.mark.skipif(SIMULATED, reason="the simulator compiles nothing")
def test_the_kernels_compile(monkeypatch):
    from numba import cuda

    from tdplay.td_lambda.batched import cuda_kernels as kernels

    def array(dimensions, dtype=np.int64):
        return np.zeros((2,) * dimensions, dtype)

    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: device)
    tables, record = (
        group._make(tensor.numpy() for tensor in group)
        for group in (new_tables(GAME, 2, 0, CPU), new_record(GAME, 2, 2, CPU))
    )
    mode, best = Mode(True, 0.0, 0.0, 10), (array(3), array(3, np.float32))
    private = kernels.Private(array(3), array(2), array(2, np.int32), array(2, np.float32))
    listing = kernels.Listing(array(2), array(1), array(3))
    for kernel, arguments in {
        kernels.plan: (tables, mode),
        kernels.expand: (tables, 1, private, listing),
        kernels.encode: (
            array(2),
            private,
            Encoded(array(2, np.float16), array(1), array(1, bool)),
        ),
        kernels.pick: (tables, 1, listing, array(2, np.float32), best),
        kernels.finish: (tables, mode, record, 1, listing, best),
    }.items():
        signature = tuple(map(numba.typeof, (GAME, *arguments)))
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, device=False, cc=(9, 0))
        assert ".entry" in ptx


@pytest.mark.filterwarnings("ignore:overflow")
def test_the_simulator_plays_as_the_cpu_does(monkeypatch, request):
    if not SIMULATED:
        command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::{request.node.name}"]
        assert (
            subprocess.run(command, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}).returncode == 0
        )
        return
    from tdplay.td_lambda.batched import cuda_actor

    monkeypatch.setattr(cuda_actor.cuda, "as_cuda_array", lambda t, sync: t.numpy(), raising=False)
    monkeypatch.setattr(cuda_actor, "torch_stream", lambda: 0)
    monkeypatch.setattr(cuda_actor, "THREAD_BLOCK", 2)
    monkeypatch.setattr(cuda_actor, "thread_count", lambda game, device: 2)
    actor = cuda_actor.CudaActor(interpreted(GAME), CPU)
    actor.candidates = actor.candidates[:1]  # so that it has to grow
    assert_plays_as_the_cpu_does(actor, CPU, games=6, turns=8, averaged=False)
    assert_plays_as_the_cpu_does(actor, CPU, games=2, turns=2, averaged=True)


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("averaged", [False, True])
def test_a_gpu_plays_as_the_cpu_does(averaged):
    from tdplay.td_lambda.batched.cuda_actor import CudaActor

    device = torch.device("cuda")
    assert_plays_as_the_cpu_does(CudaActor(GAME, device), device, 500, 20, averaged)


@pytest.mark.gpu
@needs_gpu
def test_a_gpu_run_learns_and_resumes(tmp_path):
    tdplay.train("backgammon", "strong", device="cuda", games=50_000, out=tmp_path, seed=1)
    trained = tdplay.resume(tmp_path, games=60_000)
    assert tdplay.match("backgammon", trained.model, "random", 200, cubeless=True).score > 1.5


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_a_clear_error(tmp_path):
    with pytest.raises(tdplay.InputError, match="no usable CUDA GPU"):
        tdplay.train("backgammon", device="cuda", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
