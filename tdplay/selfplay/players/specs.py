"""A player's spec, such as `default:ply=3`, `runs/mine` or `gnubg`: a name and its options."""

import re
from collections.abc import Mapping
from pathlib import Path

from tdplay.core.errors import InputError, unknown

ENGINE_NAMES = ("pubeval", "gnubg-nn", "gnubg", "sage", "mcts", "openspiel-mcts", "gnugo", "katago")
LEVEL_NAMES = ("beginner", "casual", "intermediate", "advanced", "expert", "champion")
DEFAULT_LEVEL = LEVEL_NAMES[-1]
NAMES = ("default", "random", *ENGINE_NAMES, *LEVEL_NAMES)
GTP_PREFIX = "gtp:"
_OPTION = re.compile(r"\s*([A-Za-z][\w-]*)\s*=(.*)")
_TAKES_A_FILE = "katago:"


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """A spec's name or path, and its options. A path may hold colons too."""
    name, options = spec.strip(), dict[str, str]()
    while ":" in name and not exists(name):
        takes_a_file = name.lower().startswith(_TAKES_A_FILE)
        head, _, tail = name.partition(":") if takes_a_file else name.rpartition(":")
        found = [_OPTION.fullmatch(part) for part in tail.split(",") if part.strip()]
        if not all(found) or (re.search(r"[/\\]", tail) and not takes_a_file):
            break
        for option in filter(None, found):
            key = option[1].lower().replace("-", "_")
            if key in options:
                raise InputError(f"the player {spec!r} has the option {key} twice")
            options[key] = option[2].strip()
        name = head
    return name.lower() if name.lower() in NAMES else name, options


def spec_of(name: str, options: Mapping[str, str]) -> str:
    listed = ",".join(f"{key}={value}" for key, value in options.items())
    return f"{name}:{listed}" if listed else name


def exists(name: str | Path) -> bool:
    try:
        return bool(name) and Path(name).exists()
    except (OSError, ValueError):  # too long for a path, as an engine's command may be
        return False


def _not_found(name: str) -> InputError:
    head, _, tail = name.partition(":")
    if head.lower() in NAMES or exists(head):
        return InputError(f"cannot read the options {tail!r}: write them as in {head}:ply=2,name=x")
    if re.search(r"[/\\.]", name):
        return InputError(f"there is no model file or run folder at {name}")
    return unknown("player", name, [*NAMES, "gtp:COMMAND", "a model's path"])


def path_of(name: str, base: Path = Path()) -> Path | None:
    """The full path of the model or run folder that a player's name stands for, if any."""
    return (base / name).absolute() if name and name not in NAMES and exists(base / name) else None


def from_anywhere(spec: str) -> str:
    """With any relative path made full, for a file that may be opened from another folder."""
    name, options = parse_spec(spec)
    return spec_of(str(path), options) if (path := path_of(name)) else spec


def is_command(name: str) -> bool:
    """Whether a player's name is a program to run."""
    return name.startswith(GTP_PREFIX)


def command_in(spec: str | None) -> str | None:
    """The `gtp:` command that loading this player would run, if any."""
    name = parse_spec(spec or "")[0]
    return name if is_command(name) else None


def check_name(name: str) -> None:
    if not (name in NAMES or is_command(name) or exists(name)):
        raise _not_found(name)
