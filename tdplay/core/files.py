"""Stored files and folders: written atomically, stamped with a version, and never pickled."""

import contextlib
import itertools
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
import safetensors.numpy

from tdplay.core.errors import InputError

MEGABYTE = 1 << 20
Tensors = dict[str, np.ndarray]
# A few Western names in Windows-1252 are often taken for one of these encodings.
_RARE = ("cp437", "cp850", "hp-roman8", "iso8859-3", "iso8859-4", "iso8859-16", "maclatin2")


class Format(NamedTuple):
    """A kind of stored file, and the newest version of it that this release reads and writes."""

    name: str
    version: int

    def stamp(self, record: Mapping[str, Any]) -> dict[str, Any]:
        return {"format": f"tdplay-{self.name}", "version": self.version, **record}

    def parse(self, text: str | bytes, path: Path) -> dict[str, Any]:
        """The JSON record in `text`, once it is known to be of this format."""
        try:
            record = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is damaged or is not a tdplay {self.name}") from error
        if not isinstance(record, dict) or record.get("format") != f"tdplay-{self.name}":
            raise InputError(f"{path} is not a tdplay {self.name}")
        if record.get("version") not in range(1, self.version + 1):
            raise InputError(
                f"{path} has {self.name} format {record.get('version')!r}, and this tdplay reads "
                f"up to {self.version}: upgrade tdplay"
            )
        return record


def cache_folder() -> Path:
    """Where anything that can be computed again is kept."""
    return Path(os.environ.get("TDPLAY_CACHE") or platformdirs.user_cache_dir("tdplay"))


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Makes a failure name `path`. The system names no file for a full disk."""
    try:
        yield
    except OSError as error:
        cause = f"cannot write it: {error.strerror or error}"
        raise OSError(error.errno, cause, str(path)) from error


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """An empty file to fill, which then replaces `path` whole.

    So a reader, a kill or a full disk finds the old file or the new.
    """
    partial = path.parent / f".{path.name[:40]}.{secrets.token_hex(4)}.partial"
    try:
        with writing(path):
            if not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
            partial.touch()
            yield partial
            with partial.open("ab") as file:
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes | str) -> None:
    with _replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def read_bytes(path: Path, limit: int) -> bytes:
    """A user's file, refused if it is longer than `limit` bytes."""
    with path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit / MEGABYTE:g} MB")
    return content


def decode(content: bytes, *declared: str) -> str:
    """Text in any encoding. One that the file `declared` is tried if the bytes are not UTF-8."""
    from bs4.dammit import UnicodeDammit

    if not content:
        return ""
    read = UnicodeDammit(content, user_encodings=["utf-8", *declared], exclude_encodings=_RARE)
    return read.unicode_markup or ""


def read_text(path: Path, limit: int) -> str:
    """A user's text file, refused if it is longer than `limit` bytes."""
    text = decode(read_bytes(path, limit))
    if "\0" in text:
        raise InputError(f"{path} has NUL bytes, so it is not plain text: save it as UTF-8 text")
    return text


def write_json(path: Path, kind: Format, record: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(kind.stamp(record), indent=1) + "\n")


def read_json(path: Path, kind: Format) -> dict[str, Any]:
    return kind.parse(read_bytes(path, 64 * MEGABYTE), path)


def write_tensors(path: Path, kind: Format, record: Mapping[str, Any], tensors: Tensors) -> None:
    """A safetensors file whose header carries `record` as JSON."""
    packed = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    header = {"tdplay": json.dumps(kind.stamp(record))}
    with _replacing(path) as partial:
        mode = partial.stat().st_mode
        try:
            safetensors.numpy.save_file(packed, partial, header)  # `save` would copy it all twice
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error
        partial.chmod(mode)  # the library lets only the owner read


def read_tensors(path: Path, kind: Format) -> tuple[dict[str, Any], Tensors]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            record = kind.parse((file.metadata() or {}).get("tdplay", "{}"), path)
            return record, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"{path} is damaged or is not a tdplay {kind.name}: {error}") from error


def data_folder() -> Path:
    """Where this person's own records are kept, such as saved games."""
    return Path(os.environ.get("TDPLAY_DATA") or platformdirs.user_data_dir("tdplay"))


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold `folder` for this process alone. The system frees it if the process dies."""
    import filelock  # slow to load, and most commands hold nothing

    try:
        held = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another tdplay process") from None
    with held:
        yield


def numbered_folder(parent: Path, stem: str) -> Path:
    """Make `parent/stem-N` for the lowest free N. Racing processes get distinct folders."""
    name = as_file_name(stem)[-60:].strip("-")
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (folder := parent / f"{name}-{number}").mkdir()
            break
    return folder


def as_file_name(text: str) -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in text)


def holds_files(folder: Path) -> bool:
    """Hidden ones, such as a lock, do not count."""
    return folder.is_dir() and any(not entry.name.startswith(".") for entry in folder.iterdir())
