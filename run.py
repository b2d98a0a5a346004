"""Sets up .venv with pinned packages on first use, and then runs tdplay in it.

python3 run.py train backgammon    any tdplay command
python3 run.py test                the tests; further arguments go to pytest
python3 run.py lint                ruff, mypy and import-linter
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PINS = ROOT / "constraints.txt"
# The CUDA compiler exists for these alone; there the tests use it even without a GPU.
TEST_EXTRAS = "test,peers,atari,cluster,tensorboard" + ",cuda" * (sys.platform != "darwin")
LINTERS = ["ruff check", "ruff format --check", "mypy", "lint-imports"]


def install(extras: str) -> None:
    recipe = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + extras.encode()
    stamp = VENV / f"installed-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}. This is done once, and takes a few minutes.", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [BIN / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, "-c", PINS.name, "-e", f".[{extras}]"], cwd=ROOT).returncode:
        sys.exit("The installation failed: see pip's message above.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("tdplay needs Python 3.11 or newer.")
    if arguments[:1] == ["test"]:
        install(TEST_EXTRAS)
        pytest = [BIN / "python", "-m", "pytest", "-n", "2", "--dist", "loadfile"]
        return subprocess.run([*pytest, *arguments[1:]], cwd=ROOT).returncode
    if arguments == ["lint"]:
        install(TEST_EXTRAS)
        commands = [[BIN / name, *rest] for name, *rest in map(str.split, LINTERS)]
        return max(abs(subprocess.run(command, cwd=ROOT).returncode) for command in commands)
    install("peers")
    command = [str(BIN / "python"), "-m", "tdplay", *arguments]
    os.environ["TDPLAY_COMMAND"] = f"{Path(sys.executable).stem} {sys.argv[0]}"
    if os.name != "nt":
        os.execv(command[0], command)  # so that signals reach tdplay itself
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
