"""A game at the terminal, kept on disk after every move so that it can be resumed."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from tdplay.core.errors import InputError
from tdplay.core.files import Format, read_json, write_json
from tdplay.core.folders import as_file_name

SAVED_GAME_FORMAT = Format("saved-game", 1)


def games_folder(game: str) -> Path:
    """Where a game's sessions are saved unless another place is asked for."""
    home = os.environ.get("TDPLAY_DATA") or platformdirs.user_data_dir("tdplay")
    return Path(home) / "games" / as_file_name(game)


def fresh_file(game: str, seed: int, suffix: str) -> Path:
    return games_folder(game) / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{seed}-{os.getpid()}{suffix}"


def latest_saved(game: str) -> Path:
    saved = [path for path in games_folder(game).glob("*") if path.suffix in (".json", ".sgf")]
    if not saved:
        raise InputError(f"there is no saved game in {games_folder(game)}")
    return max(saved, key=lambda path: path.stat().st_mtime_ns)


def state_file(path: Path) -> Path:
    """`mine`, `mine.json` and `mine.mat` all name the same saved game."""
    stem = path.stem if path.suffix.lower() in (".json", ".mat") else path.name
    return path.parent / f"{stem}.json"


def unused_state_file(path: Path) -> Path:
    file = state_file(path.expanduser())
    for taken in filter(Path.exists, (file, file.with_suffix(".mat"))):
        raise InputError(f"{taken} exists already: resume it, or save under another name")
    return file


class SavedGame:
    """One game's file, which no other process may use meanwhile."""

    def __init__(self, game: str, seed: int, save: Path | None, resume: Path | None) -> None:
        self.game, self.resumed = game, dict[str, Any]()
        self._source = state_file(resume) if resume else None
        fresh = fresh_file(game, seed, ".json")
        self.path = self._source if self._source and not save else unused_state_file(save or fresh)

    @contextlib.contextmanager
    def opened(self) -> Iterator["SavedGame"]:
        if self._source:
            self.resumed = read_json(self._source, SAVED_GAME_FORMAT)
            if self.resumed.get("game") != self.game:
                raise InputError(f"{self._source} is a game of {self.resumed.get('game')}")
        lock_file = self.path.with_name(f".{self.path.name}.lock")
        try:
            lock = filelock.FileLock(lock_file).acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"{self.path} is being played in another terminal") from None
        with lock:
            try:
                yield self
            finally:
                with contextlib.suppress(OSError):  # Windows cannot, but there filelock removes it
                    lock_file.unlink()

    @contextlib.contextmanager
    def restoring(self) -> Iterator[dict[str, Any]]:
        """Gives the resumed record; whatever goes wrong in replaying it is the file's fault."""
        try:
            yield self.resumed
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"the saved game {self._source} is damaged: {error}") from error

    def write(self, record: Mapping[str, Any], path: Path | None = None) -> None:
        write_json(path or self.path, SAVED_GAME_FORMAT, {"game": self.game, **record})
