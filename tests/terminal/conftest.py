import io
import shutil

import pytest

from tdplay.cli.main import build


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TDPLAY_DATA", str(tmp_path / "data"))
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command in this process, with `lines` as its input. Gives (status, out, err)."""

    def run(*arguments, lines=()):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        status = build(arguments[:1])(list(map(str, arguments)), standalone_mode=False)
        return status or 0, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def gnubg():
    """The command that runs GNU Backgammon on lines from its standard input."""
    program = shutil.which("gnubg") or shutil.which("/usr/games/gnubg")
    if not program:
        pytest.skip("gnubg is not installed")
    return [program, "-t", "-q", "-r"]
