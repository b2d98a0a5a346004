"""What a GPU's run relies on, checked without one."""

import gc
import json
import shutil
import weakref

import numpy as np
import pytest
import torch

from tdplay import gpu_dqn_atari as atari
from tdplay.core.errors import InputError
from tdplay.core.files import read_tensors
from tdplay.core.nets.devices import Graphed
from tdplay.core.runs.folder import STATE_FORMAT, RunFolder
from tdplay.gpu_dqn_atari import dqn, frame_replay
from tdplay.gpu_dqn_atari.settings import FAST_ON_CPU, POOLS, PRESETS
from tdplay.gpu_dqn_atari.training import trainer_for
from tests.meta_device import assert_capturable, put_on_meta

DQN_PRESETS = ["fast", "dqn-2013", "dqn-2015"]
TINY = {"emulators": 2, "channels": (2, 2), "hidden": 4, "replay": 100, "warmup": 20, "batch": 4}


@pytest.mark.parametrize(
    ("preset", "changes"), [*((name, {}) for name in DQN_PRESETS), ("fast", FAST_ON_CPU)]
)
def test_every_graphed_function_can_be_captured(lamps, monkeypatch, preset, changes):
    functions = put_on_meta(monkeypatch, dqn)
    trainer = trainer_for(
        "lamps", PRESETS[preset].changed(changes | {"replay": 2000, "threads": 4})
    )
    assert len(functions) == POOLS + 1
    assert trainer.learner.update in functions
    for function in functions:
        assert_capturable(function)


@pytest.mark.parametrize("preset", DQN_PRESETS)
def test_a_finished_run_frees_its_graphs_at_once(lamps, monkeypatch, tmp_path, preset):
    atari.train("lamps", preset, out=tmp_path / "imports", frames=8, device="cpu", **TINY)
    graphs, make = [], Graphed.__init__

    def note(self, *arguments):
        make(self, *arguments)
        graphs.append(weakref.ref(self))

    monkeypatch.setattr(Graphed, "__init__", note)
    gc.disable()
    try:
        atari.train("lamps", preset, out=tmp_path / "run", frames=200, device="cpu", **TINY)
        atari.evaluate(tmp_path / "run", games=1)
        assert [graph() for graph in graphs] == [None] * (POOLS + 2)
    finally:
        gc.enable()


@pytest.fixture(params=["fast", "dqn-2015"])
def gpu_run(request, lamps, repository, tmp_path, monkeypatch):
    """A run of 0.1.0, marked as a GPU's, on a machine with no GPU. Its state names no device."""
    stored = repository / "tests/stored" / f"run-1-atari-{request.param}"
    folder = shutil.copytree(stored, tmp_path / "run")
    record = json.loads((folder / "settings.json").read_text())
    record["settings"]["device"] = "cuda"
    (folder / "settings.json").write_text(json.dumps(record))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    return RunFolder(folder)


@pytest.mark.parametrize("changes", [{}, {"device": "cpu"}])
def test_a_gpus_run_resumes_on_the_cpu(gpu_run, changes):
    def state():
        return read_tensors(gpu_run.path / "state.safetensors", STATE_FORMAT)[1]

    stored = state()
    assert atari.resume(gpu_run.path, frames=208, **changes).frames == 208  # too few to learn from
    assert gpu_run.recipe().settings["device"] == "cpu"
    learned = [name for name in stored if name.startswith(("online", "target"))]
    restored = state()
    for name in learned:
        rounding = 2**-8 if name.startswith("target") else 0  # that net may be kept in bfloat16
        np.testing.assert_allclose(restored[name], stored[name], rtol=rounding)
    assert atari.resume(gpu_run.path, frames=400).finished
    assert any((state()[name] != stored[name]).any() for name in learned)


def test_a_gpu_that_is_asked_for_is_not_replaced(gpu_run):
    with pytest.raises(InputError, match=r"use `device=.cpu.`"):
        atari.resume(gpu_run.path, frames=400, device="cuda")
    assert gpu_run.recipe().settings["frames"] == 200


@pytest.mark.parametrize("gpu_run", ["fast"], indirect=True)
def test_fast_fits_its_replay_to_the_device_that_it_moves_to(gpu_run, monkeypatch):
    monkeypatch.setattr(frame_replay, "steps_that_fit", lambda *_: 60)
    atari.resume(gpu_run.path, frames=400)
    assert gpu_run.recipe().settings["replay"] == 60
