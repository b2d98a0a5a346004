"""A disk cache for compiled kernels that is never stale and is safe to share between processes.

numba's own cache watches only the file that defines a kernel, and keeps one index for all its
signatures, which racing processes can corrupt. Here each signature has files of its own, named by
a digest of every source file that it can reach.
"""

import contextlib
import functools
import hashlib
import logging
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numba import types
from numba.core import caching, sigutils

from tdplay.core.files import cache_folder

log = logging.getLogger(__name__)
_IMPORT = re.compile(rb"^(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)", re.MULTILINE)


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file and Path(file).is_file() else None


def _imported_names(source: bytes, package: str) -> Iterator[str]:
    for origin, names in _IMPORT.findall(source):
        parent = origin.decode()
        if dots := len(parent) - len(parent.lstrip(".")):
            parent = f"{package.rsplit('.', dots - 1)[0]}.{parent[dots:]}".rstrip(".")
        yield parent
        for name in re.findall(r"[\w.]+", names.decode(errors="replace")):
            yield f"{parent}.{name}" if parent else name


@functools.cache
def _scan(module: str) -> tuple[bytes, list[str]]:
    """A module's digest, and its imports from tdplay, its own package and its own folder."""
    file = _file_of(module)
    if file is None:
        return b"", []
    source = file.read_bytes()
    families = ("tdplay", module.partition(".")[0])
    return hashlib.sha256(source).digest(), [
        name
        for name in _imported_names(source, sys.modules[module].__package__ or "")
        if (other := _file_of(name))
        and (name.partition(".")[0] in families or other.parent == file.parent)
    ]


@functools.cache
def source_digest(module: str) -> str:
    """Covers a module and all that it imports, as they were when first asked for."""
    reached = [module]
    for name in reached:
        reached += [other for other in dict.fromkeys(_scan(name)[1]) if other not in reached]
    return hashlib.sha256(b"".join(sorted(_scan(name)[0] for name in reached))).hexdigest()


def _modules_of(kinds: Any) -> Iterator[str]:
    """The modules that define the named tuples, and so the methods, among argument types."""
    for kind in kinds:
        if isinstance(kind, types.BaseNamedTuple):
            yield kind.instance_class.__module__
        if isinstance(kind, types.BaseTuple):
            yield from _modules_of(kind)


@functools.cache
def _announce_compiling() -> None:
    log.info("Compiling for this machine. This is done once, and can take half a minute.")


class KernelCache(caching.NullCache):
    """Stands in for a numba dispatcher's cache."""

    def __init__(self, function: Any) -> None:
        self.name = function.__name__
        self.module = function.__module__
        self.digest = source_digest(self.module)

    def _file(self, signature: Any, codegen: Any) -> Any:
        """None where a class was typed at a prompt, and so has no source to watch."""
        arguments = sigutils.normalize_signature(signature)[0]
        modules = list(_modules_of(arguments))
        if not all(map(_file_of, [self.module, *modules])):
            return None
        sources = [self.digest, modules, *map(source_digest, modules)]
        identity = repr((sources, str(arguments), codegen.magic_tuple(), sys.version))
        name = f"{self.name}-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"
        return caching.IndexDataCacheFile(str(cache_folder() / "kernels"), name, 0)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        rtsys.initialize(target_context)
        file = self._file(sig, target_context.codegen())
        with contextlib.suppress(Exception):  # whatever is wrong with an entry, compile again
            if stored := file and file.load(self.name):
                return CompileResult._rebuild(target_context, *stored)
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        file = self._file(sig, cres.codegen)
        if file and not cres.library.has_dynamic_globals:
            with contextlib.suppress(OSError):  # a read-only or full disk only costs time
                (cache_folder() / "kernels").mkdir(parents=True, exist_ok=True)
                file.flush()
                file.save(self.name, cres._reduce())
