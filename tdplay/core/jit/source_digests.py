"""Digests of all that can be compiled into a kernel: source files, and a plug-in's constants."""

import ast
import functools
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

# No kernel can use anything from these, so editing them need not compile everything again.
_PLAIN_PYTHON = {
    f"tdplay.core.{name}" for name in ("errors", "files", "jit.kernel_cache", "jit.source_digests")
}
# A cache key names these by their versions.
_LIBRARIES = {*sys.stdlib_module_names, "numba", "numpy"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "tdplay"


def is_library(module: str | None) -> bool:
    return module is None or module.partition(".")[0] in _LIBRARIES


def imported_names(
    source: bytes, package: str, deferred: bool = True, file: str = "?"
) -> Iterator[str]:
    """The full name of everything that `source` imports: `from a import b` gives `a` and `a.b`.

    Without `deferred`, imports inside functions and those for type checkers are left out.
    """
    nodes: list[Any] = [ast.parse(source, file)]
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            parent = [*filter(None, [*above, node.module])]
            yield ".".join(parent)
            yield from (".".join([*parent, alias.name]) for alias in node.names)
        elif deferred or not _defers_imports(node):
            blocks = ("body", "orelse", "finalbody", "handlers", "cases")
            nodes += [inner for block in blocks for inner in getattr(node, block, ())]


def _defers_imports(node: ast.AST) -> bool:
    for_type_checkers = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    return for_type_checkers or isinstance(node, _FUNCTIONS)


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file else None


@functools.cache
def _scan(module: str) -> tuple[bytes | None, list[str]]:
    """A module's digest, and its imports from tdplay, its own package and its own folder."""
    if (file := _file_of(module)) is None:
        return None, []
    loaded = sys.modules[module]
    try:  # its loader knows the source of a module from a zip file or from another machine
        source = getattr(loaded.__loader__, "get_data", lambda _: file.read_bytes())(str(file))
    except OSError:
        return None, []
    digest = hashlib.sha256(source).digest()
    if file.suffix != ".py":
        return digest, []
    if is_ours(module):  # its imports end at the first definition, and parsing the rest is slow
        source = source.partition(b"\n\n\n")[0]
    # tdplay defers an import only for plain Python, so those would only widen its digests.
    names = imported_names(source, loaded.__package__ or "", deferred=not is_ours(module))
    families = ("tdplay", module.partition(".")[0])
    return digest, [
        name
        for name in dict.fromkeys(names)
        if name not in _PLAIN_PYTHON
        and (other := _file_of(name))
        and (name.partition(".")[0] in families or other.parent == file.parent)
    ]


def _joined(digests: Iterable[bytes | None]) -> bytes | None:
    known = list(digests)
    return None if None in known else hashlib.sha256(repr(known).encode()).digest()


@functools.cache
def module_digest(module: str) -> bytes | None:
    """Covers a module and all that it imports, as they were when first asked for.

    None if it has no source file, as at a prompt.
    """
    reached = [module]
    for name in reached:
        reached += [other for other in _scan(name)[1] if other not in reached]
    return _joined(_scan(name)[0] for name in sorted(reached))


@functools.cache
def code_digest(code: type | FunctionType) -> bytes | None:
    """Covers a class or a function, with all that it may call. None if some of that has no source.

    numba freezes the constants that a function names. A plug-in may have read them from a data file
    or from its command line, so its digest covers their values too.
    """
    reached, modules, constants = [code], set[str](), list[bytes]()
    for definition in reached:
        modules.add(definition.__module__)
        if not is_ours(definition.__module__):
            used = _values_used_by(definition)
            constants += map(constant_bytes, used)
            for value in used:
                inner = value.py_func if is_jitted(value) else value
                is_code = isinstance(inner, type | FunctionType)
                if is_code and inner not in reached and not is_library(inner.__module__):
                    reached.append(inner)
    names = repr([code.__qualname__, *sorted(modules)]).encode()
    return _joined([names, *map(module_digest, sorted(modules)), *constants])


def constant_bytes(value: Any) -> bytes:
    """All that tells one value from another. Empty for what numba cannot use as a constant."""
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape)).encode() + hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, tuple):
        return repr([*map(constant_bytes, value)]).encode()
    is_constant = isinstance(value, int | float | complex | str | bytes | np.generic)
    return repr(value).encode() if is_constant else b""


def _values_used_by(definition: type | FunctionType) -> list[Any]:
    """A class's bases and members, or the values of the outer names that a function uses."""
    if isinstance(definition, type):
        members = [member for name, member in vars(definition).items() if not name.startswith("_")]
        return [*definition.__bases__, *members]
    names, scope = list(_names_in(definition.__code__)), definition.__globals__
    used = [scope[name] for name in names if name in scope]
    used += [*inspect.getclosurevars(definition).nonlocals.values(), definition.__defaults__]
    for module in used:  # a name may also be a module's member, as in `board.SIZE`
        if isinstance(module, ModuleType) and not is_library(module.__name__):
            members = [vars(module)[name] for name in names if name in vars(module)]
            used += [
                one for one in members if not (inspect.ismodule(one) and id(one) in map(id, used))
            ]
    return used


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
