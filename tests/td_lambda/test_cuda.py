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
from tdplay.core.nets.models import NetworkSpec
from tdplay.core.nets.torch_networks import TorchNetwork
from tdplay.core.runs.folder import RunFolder
from tdplay.core.workers import Workers
from tdplay.families.backgammon.presets import PRESETS as BACKGAMMON
from tdplay.games.batches import Encoded
from tdplay.games.protocol import interpreted
from tdplay.selfplay.training.runs import trainer_for
from tdplay.td_lambda import batched
from tdplay.td_lambda.deep import trainer as deep
from tdplay.td_lambda.deep.actors import SELF_PLAY_FILTER, CpuActor, new_experience, new_games
from tdplay.td_lambda.deep.turns import Mode
from tests.meta_device import META, assert_capturable, put_on_meta

pytest.importorskip("numba_cuda")
GAME = tdplay.load_game("backgammon")
CPU = torch.device("cpu")
SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
SMALL = {"hidden": (16, 8), "pruner": 8, "batch": 4, "parallel_games": 2, "threads": 1, "seed": 1}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def assert_plays_as_the_cpu_does(actor, device, games, turns, averaged, pruned):
    # Small whole weights are exact in half precision, so both sides see the very same outputs.
    nets = {"main": TorchNetwork(NetworkSpec((208,), (64, 8), 10))}
    if pruned:
        nets["pruner"] = TorchNetwork(NetworkSpec((208,), (16,), 6))
    mode, generator = Mode(averaged, 0.2, 0.5, 0.5, 0.5, 4000), torch.Generator().manual_seed(0)
    for weight in torch.nn.ModuleDict(nets).parameters():
        weight.data = torch.randint(-4, 5, weight.shape, generator=generator) / 16
    with Workers(1) as workers:
        ours = CpuActor(GAME, workers)
        ours.load(nets)
        expected = ours.play(new_games(GAME, games, 1, CPU), mode, turns)
    actor.load({role: net.to(device) for role, net in nets.items()})
    record = actor.play(new_games(GAME, games, 1, device), mode, turns)
    # Rounding may still turn a near tie, after which that game goes its own way.
    same = (record.positions.cpu() == expected.positions).all(2).all(0)
    assert same.float().mean() > 0.8
    assert (record.target.cpu() - expected.target)[:, same].abs().mean() < 1e-3
    assert (record.premiums.cpu() - expected.premiums)[:, same].abs().mean() < 2e-3
    positions = expected.positions.flatten(0, 1)
    for found, wanted in zip(
        actor.encode(positions.to(device)), ours.encode(positions), strict=True
    ):
        assert torch.equal(found.cpu(), wanted)


@pytest.mark.skipif(SIMULATED, reason="the simulator compiles nothing")
def test_the_kernels_compile(monkeypatch):
    from numba import cuda

    from tdplay.td_lambda.deep import cuda_kernels as kernels

    def array(dimensions, dtype=np.int64):
        return np.zeros((2,) * dimensions, dtype)

    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: device)
    tables, record = (
        group._make(tensor.numpy() for tensor in group)
        for group in (new_games(GAME, 2, 0, CPU), new_experience(GAME, 2, 2, 4, CPU))
    )
    mode, best = Mode(True, 0.0, 0.0, 0.0, 0.0, 10), (array(3), array(3, np.float32))
    floats = array(2, np.float32)
    private = kernels.Private(array(3)[:, :1], array(2).T, floats.T, array(2, np.int32).T, floats.T)
    listing = kernels.Listing(array(2), array(1), array(3))
    for kernel, arguments in {
        kernels.plan: (tables, mode),
        kernels.expand: (tables, 1, private, listing),
        kernels.prune: (tables, 1, private, listing, floats, SELF_PLAY_FILTER, listing),
        kernels.encode: (
            array(2),
            private,
            Encoded(array(2, np.float16), array(2, bool), array(1, bool)),
        ),
        kernels.pick: (tables, 1, listing, floats, best),
        kernels.finish: (tables, mode, record, 1, listing, best),
    }.items():
        signature = tuple(map(numba.typeof, (GAME, *arguments)))
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, device=False, cc=(9, 0))
        assert ".entry" in ptx


@pytest.mark.skipif(SIMULATED, reason="this starts the simulator")
def test_the_simulated_tests_pass():
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "in_the_simulator"]
    assert subprocess.run(command, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}).returncode == 0


@pytest.fixture
def simulated_actor(monkeypatch):
    """Makes a CUDA actor whose tensors are the CPU's."""
    if not SIMULATED:
        pytest.skip("runs in numba's simulator")
    from tdplay.td_lambda.deep import cuda_actor

    monkeypatch.setattr(cuda_actor.cuda, "as_cuda_array", lambda t, sync: t.numpy(), raising=False)
    monkeypatch.setattr(cuda_actor, "torch_stream", lambda: 0)
    monkeypatch.setattr(cuda_actor, "THREAD_BLOCK", 2)
    monkeypatch.setattr(cuda_actor, "thread_count", lambda game, device: 2)
    return lambda *_: cuda_actor.CudaActor(interpreted(GAME), CPU)


@pytest.mark.filterwarnings("ignore:overflow")
def test_the_actor_plays_as_the_cpu_does_in_the_simulator(simulated_actor):
    actor = simulated_actor()
    actor.candidates = actor.candidates[:1]  # so that it has to grow
    assert_plays_as_the_cpu_does(actor, CPU, games=6, turns=8, averaged=False, pruned=False)
    assert_plays_as_the_cpu_does(actor, CPU, games=2, turns=2, averaged=True, pruned=True)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("preset", ["quick", "strong"])
def test_a_whole_trainer_learns_and_resumes_in_the_simulator(simulated_actor, monkeypatch, preset):
    monkeypatch.setattr(deep, "CpuActor", simulated_actor)
    monkeypatch.setattr(deep, "ROUND_TURNS", 2)
    settings = BACKGAMMON[preset].changed(SMALL | {"average_from": 0.5, "average_after": 0})
    first, second = (trainer_for(GAME, settings, Workers(1)) for _ in range(2))
    untrained = first.model().digest()
    first.step(0.0, 9)
    first.step(0.6, 9)
    second.restore(first.state())
    assert first.step(0.6, 9) == second.step(0.6, 9)
    assert first.model().digest() == second.model().digest() != untrained


@pytest.mark.parametrize("optimiser", ["muon", "soap"])
def test_an_update_fits_in_a_cuda_graph(monkeypatch, optimiser):
    def encode(positions):
        shapes = {(208,): torch.float32, (6,): torch.bool, (): torch.bool}
        return Encoded(
            *(
                torch.zeros(len(positions), *shape, dtype=kind, device=META)
                for shape, kind in shapes.items()
            )
        )

    idle = SimpleNamespace(load=lambda _: None, play=lambda *_: None, encode=encode)
    monkeypatch.setattr(deep, "CpuActor", lambda *_: idle)
    graphs = put_on_meta(monkeypatch, batched)
    settings = BACKGAMMON["strong"].changed(SMALL | {"optimiser": optimiser})
    kept = deep.DeepTrainer(GAME, settings, settings.step_size, None)
    (update,) = graphs
    assert_capturable(update)
    assert kept.settings.cube


def test_a_gpus_run_resumes_on_a_cpu(tmp_path, monkeypatch):
    run = RunFolder(tdplay.train("backgammon", games=4, out=tmp_path, **SMALL).folder)
    counters, state = run.rewind()
    state["generator"] = np.arange(16, dtype=np.uint8)  # the size of a CUDA generator's
    run.save(tdplay.load_model(tmp_path), counters, state)
    with run.changing_to(
        run.recipe()._replace(settings=run.recipe().settings | {"device": "cuda"})
    ):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert tdplay.resume(tmp_path, games=6).games == 6
    assert run.recipe().settings["device"] == "cpu"


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize(("averaged", "pruned"), [(False, False), (True, False), (True, True)])
def test_a_gpu_plays_as_the_cpu_does(averaged, pruned):
    from tdplay.td_lambda.deep.cuda_actor import CudaActor

    device = torch.device("cuda")
    assert_plays_as_the_cpu_does(CudaActor(GAME, device), device, 500, 10, averaged, pruned)


@pytest.mark.gpu
@needs_gpu
def test_a_gpu_run_learns_and_resumes(tmp_path):
    tdplay.train("backgammon", "strong", device="cuda", minutes=0.25, out=tmp_path, seed=1)
    trained = tdplay.resume(tmp_path, minutes=0.3)
    assert tdplay.match("backgammon", trained.model, "random", 200, cubeless=True).score > 1.5


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_a_clear_error(tmp_path):
    with pytest.raises(tdplay.InputError, match="no usable CUDA GPU"):
        tdplay.train("backgammon", device="cuda", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
