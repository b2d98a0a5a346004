"""run.py and the declared dependencies, with pip replaced by a list of what it was asked for."""

import importlib.util
import os
import shlex
import tomllib
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement


@pytest.fixture
def script(repository, tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("run", repository / "run.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.VENV, module.installed, module.started, module.broken = tmp_path, [], [], set()

    def run(command, **_):
        if "venv" not in command and "gnubg-nn" not in command:
            (module.installed if "pip" in command else module.started).append(command[-1])
        return SimpleNamespace(returncode=int(command[-1] in module.broken))

    module.subprocess = SimpleNamespace(run=run, list2cmdline=shlex.join)
    module.os = SimpleNamespace(name=os.name, environ={}, execv=lambda *_: None, get_exec_path=list)
    return module


@pytest.mark.parametrize(
    ("command", "extras"),
    [
        ("train backgammon", []),
        ("atari train pong --device cuda --tensorboard", ["atari", "tensorboard"]),
        ("train backgammon --device=cuda --out atari", ["cuda"]),
        ("match go5 random random --ray auto", ["cluster"]),
    ],
)
def test_a_command_gets_its_extras_once(script, command, extras):
    for _ in range(2):
        script.main(command.split())
    assert script.installed == [".", *(f".[{extra}]" for extra in [*extras, "peers"])]


@pytest.mark.parametrize("command", ["train backgammon", "test"])
def test_peers_that_cannot_be_installed_stop_nothing(script, command):
    script.broken.add(".[peers]")
    assert [script.main(command.split()) for _ in range(2)] == [0, 0]
    assert script.installed.count(".[peers]") == 1 and len(script.started) == 2
    script.broken.clear()
    assert script.main(["install", "peers"]) == 0 and script.installed.count(".[peers]") == 2


def test_a_needed_extra_that_cannot_be_installed_is_an_error(script):
    script.broken.add(".[atari]")
    with pytest.raises(SystemExit, match="installation failed"):
        script.main(["atari", "train", "pong"])
    with pytest.raises(SystemExit, match="2"):
        script.main(["install", "atary"])
    assert not script.started


def test_a_suggested_command_is_quoted(script, monkeypatch):
    monkeypatch.setattr("sys.argv", ["my games/run.py"])
    script.main(["list"])
    assert shlex.split(script.os.environ["TDPLAY_COMMAND"])[1:] == ["my games/run.py"]


@pytest.fixture
def project(repository):
    return tomllib.loads((repository / "pyproject.toml").read_text("utf-8"))["project"]


@pytest.mark.parametrize(
    ("python", "system", "machine", "peers"),
    [
        ("3.14", "linux", "x86_64", "bgsage open_spiel"),
        ("3.14", "darwin", "arm64", "bgsage open_spiel"),
        ("3.14", "win32", "AMD64", "bgsage open_spiel"),
        ("3.14", "linux", "aarch64", "open_spiel"),
        ("3.15", "linux", "x86_64", ""),
    ],
)
def test_a_peer_is_asked_for_only_where_it_has_a_wheel(project, python, system, machine, peers):
    place = {"python_version": python, "sys_platform": system, "platform_machine": machine}
    listed = map(Requirement, project["optional-dependencies"]["peers"])
    wanted = [peer.name for peer in listed if not peer.marker or peer.marker.evaluate(place)]
    assert wanted == peers.split()


@pytest.mark.parametrize("name", ["llvmlite", "numba", "torch"])
def test_libraries_whose_private_parts_are_used_are_capped(repository, project, name):
    [wanted] = [one for one in map(Requirement, project["dependencies"]) if one.name == name]
    lines = (repository / "constraints.txt").read_text().splitlines()
    [pinned] = [line.partition("==")[2] for line in lines if line.startswith(f"{name}==")]
    major, minor, *_ = pinned.split(".")
    assert pinned in wanted.specifier and f"{major}.{int(minor) + 1}" not in wanted.specifier
