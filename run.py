"""Sets up .venv with pinned packages on first use, and then runs tdplay in it.

python3 run.py train backgammon    any tdplay command, with the extras that it needs
python3 run.py install atari       add extras by name
python3 run.py test                the tests; further arguments go to pytest
python3 run.py lint                ruff, mypy and import-linter
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PINS = ROOT / "constraints.txt"
PROJECT = ROOT / "pyproject.toml"
# What in a command line calls for an extra.
NEEDS = {
    "atari": r"^atari\b",
    "cluster": r" --ray\b",
    "cuda": r"^train\b.* --device[ =]cuda\b",
    "tensorboard": r" --tensorboard\b",
}
# A test is skipped without its extra. Tests use the CUDA compiler even where there is no GPU.
TESTED_EXTRAS = ["peers", *NEEDS]
GNUBG_NN_PYTHONS = [f"python3.{minor}" for minor in (13, 12, 11, 10)]
QUIET_INSTALL = ["install", "--quiet", "--disable-pip-version-check"]
LINTERS = ["ruff check", "ruff format --check", "mypy", "lint-imports"]


def stamp(kind: str, extra: str) -> Path:
    """A file that records how installing went, for the present pins."""
    recipe = PINS.read_bytes() + PROJECT.read_bytes()
    return VENV / f"{kind}-{extra or 'tdplay'}-{hashlib.sha256(recipe).hexdigest()[:12]}"


def make_venv(python: str, folder: Path, *options: str) -> bool:
    command = [python, "-m", "venv", *options, str(folder)]
    return not subprocess.run(command, cwd=ROOT, capture_output=True).returncode


def pip_install(extra: str, *options: str) -> bool:
    print(f"Installing {extra or 'tdplay'} into {VENV}. This is done once.", file=sys.stderr)
    pip = [BIN / "python", "-m", "pip", *QUIET_INSTALL]
    wanted = ["-c", PINS.name, "-e", f".[{extra}]" if extra else "."]
    # Standard output is kept for the command's own results.
    if subprocess.run([*pip, *options, *wanted], cwd=ROOT, stdout=sys.stderr).returncode:
        return False
    stamp("installed", extra).touch()
    return True


def install(needed: list[str], welcome: list[str]) -> None:
    """The `welcome` extras are tried once, with no compiler, and a failure stops nothing."""
    if not stamp("installed", "").exists():
        # Some extras have no build for a later Python than this one.
        best = shutil.which(f"python{(ROOT / '.python-version').read_text().strip()}")
        if not any(make_venv(python, VENV) for python in (best, sys.executable) if python):
            sys.exit(f"{VENV} could not be made: `{sys.executable} -m venv` fails.")
    for extra in ["", *needed]:
        if not (stamp("installed", extra).exists() or pip_install(extra)):
            sys.exit("The installation failed: see pip's message above.")
    for extra in welcome:
        tried = stamp("installed", extra).exists() or stamp("failed", extra).exists()
        if not (tried or pip_install(extra, "--only-binary", ":all:")):
            print(f"Going on without the {extra} extra.", file=sys.stderr)
            stamp("failed", extra).touch()
    if "peers" in needed or ("peers" in welcome and not stamp("tried", "gnubg-nn").exists()):
        install_gnubg_nn()


def install_gnubg_nn() -> None:
    """It has no build for our Python, so it gets an older one, if this machine has any."""
    stamp("tried", "gnubg-nn").touch()
    inside, folders = VENV / "gnubg-nn", os.get_exec_path()
    found = (shutil.which(name, path=folder) for name in GNUBG_NN_PYTHONS for folder in folders)
    if any(make_venv(python, inside, "--without-pip") for python in found if python):
        pip = [BIN / "python", "-m", "pip", "--python", inside, *QUIET_INSTALL]
        subprocess.run([*pip, "-c", PINS.name, "--pre", "gnubg-nn"], cwd=ROOT, stdout=sys.stderr)


def install_by_name(extras: list[str]) -> None:
    import tomllib  # older Pythons lack it, and must get as far as the message about that

    known = tomllib.loads(PROJECT.read_text("utf-8"))["project"]["optional-dependencies"]
    if not set(extras) <= set(known):
        print(f"run.py: the extras are {', '.join(known)}", file=sys.stderr)
        sys.exit(2)
    install(extras, [])


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 14):
        sys.exit("tdplay needs Python 3.14 or newer.")
    if arguments[:1] == ["install"]:
        install_by_name(arguments[1:])
        return 0
    if arguments[:1] == ["test"]:
        install(["test"], TESTED_EXTRAS)
        pytest = [BIN / "python", "-m", "pytest", "-n", "2", "--dist", "loadfile"]
        return subprocess.run([*pytest, *arguments[1:]], cwd=ROOT).returncode
    if arguments == ["lint"]:
        install(["test"], TESTED_EXTRAS)
        commands = [[BIN / name, *rest] for name, *rest in map(str.split, LINTERS)]
        return max(abs(subprocess.run(command, cwd=ROOT).returncode) for command in commands)
    line = " ".join(arguments)
    install([extra for extra, sign in NEEDS.items() if re.search(sign, line)], ["peers"])
    # With -P, no file in the working folder, which may be a stranger's, stands in for a module.
    command = [str(BIN / "python"), "-P", "-m", "tdplay", *arguments]
    quoted = subprocess.list2cmdline if os.name == "nt" else shlex.join
    os.environ["TDPLAY_COMMAND"] = quoted([Path(sys.executable).name, sys.argv[0]])
    if os.name != "nt":
        os.execv(command[0], command)  # so that signals reach tdplay itself
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
