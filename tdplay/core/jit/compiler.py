"""The project's compiler settings.

Compiled code neither allocates nor counts references: its caller owns every buffer. So a kernel
may take views (`rows[i]`, `row[:n]`) for free, but copies with `copy_row`, not `a[:] = b`. A
plug-in game's methods are exempt. They and their helpers also check every index, so that a slip in
a rare position is an error and not a write to other memory.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba import extending, types

from tdplay.core.jit import numba_internals
from tdplay.core.jit.kernel_cache import KernelCache
from tdplay.core.jit.numba_internals import class_of
from tdplay.core.jit.source_digests import is_ours

# Every fast-math freedom but those that break infinities and NaNs.
_ARITHMETIC: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
}
_OPTIONS: dict[str, Any] = _ARITHMETIC | numba_internals.NO_REFERENCE_COUNTS
_INLINED: dict[str, Any] = {**_OPTIONS, "forceinline": True}


class Target(NamedTuple):
    """A compiler: numba and numba-cuda each keep their own list of what they can call."""

    name: str
    extending: Any  # its module of that name
    routine: dict[str, Any]  # compiler options
    inlined: dict[str, Any]
    plugged: dict[str, Any]  # for a plug-in's methods
    checked: dict[str, Any]  # added for all of a plug-in's code


_PLUGGED = _INLINED | numba_internals.REFERENCE_COUNTS
_TARGETS = [Target("cpu", extending, _OPTIONS, _INLINED, _PLUGGED, {"boundscheck": True})]
_DEFINITIONS: list[Callable[[Target], object]] = []


def define(definition: Callable[[Target], object]) -> None:
    """Make a definition for every target, present and future."""
    _DEFINITIONS.append(definition)
    for target in _TARGETS:
        definition(target)


@functools.cache
def compile_for_cuda_too() -> None:
    from numba.cuda import extending

    _TARGETS.append(Target("cuda", extending, {}, {}, {}, {}))
    for definition in _DEFINITIONS:
        definition(_TARGETS[-1])


def _helper[Function: Callable[..., Any]](function: Function, inlined: bool) -> Function:
    def register(target: Target) -> None:
        options = target.inlined if inlined else target.routine
        options = options if is_ours(function.__module__) else options | target.checked
        target.extending.overload(function, options, strict=False, target=target.name)(
            lambda *arguments, **keywords: function
        )

    define(register)
    return function


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A compiled entry point for Python: cached on disk, and free of the GIL while it runs."""
    dispatcher = numba.njit(nogil=True, **numba_internals.NO_C_WRAPPER, **_OPTIONS)(function)
    numba_internals.cache_in(KernelCache(function), dispatcher)
    return cast(Function, dispatcher)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A small helper that is compiled into each kernel that calls it, and is plain Python else."""
    return _helper(function, inlined=True)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inline`, for a helper that is too large to copy into each caller."""
    return _helper(function, inlined=False)


def operations[Class: type](interface: Class) -> Class:
    """Let kernels use a Protocol's methods and properties on any NamedTuple that has them.

    Each is chosen when the kernel is compiled, so generic code costs nothing at run time. A
    property stands for a class attribute, and is a compile-time constant.
    """
    for name, member in vars(interface).items():
        if isinstance(member, property):
            _register_constant(name)
        elif not name.startswith("_"):
            _register_method(member, default=None)
    return interface


def optional_operations[Class: type](defaults: Class) -> Class:
    """Like `operations`; this class's own methods serve a NamedTuple that lacks them."""
    for name, member in vars(defaults).items():
        if not name.startswith("_"):
            _register_method(member, default=member)
    return defaults


def _register_method(pattern: Callable[..., Any], default: Callable[..., Any] | None) -> None:
    def resolver(built_in: bool) -> Callable[..., Any]:
        def resolve(owner: Any, *arguments: Any) -> Any:
            method = getattr(class_of(owner), pattern.__name__, default)
            return method if method and is_ours(method.__module__) == built_in else None

        resolve.__signature__ = inspect.signature(pattern)  # type: ignore[attr-defined]
        return resolve

    def register(target: Target) -> None:
        ours, plugged = resolver(built_in=True), resolver(built_in=False)
        common = {"strict": False, "target": target.name}
        target.extending.overload_method(
            types.BaseNamedTuple, pattern.__name__, jit_options=target.inlined, **common
        )(ours)
        options = target.plugged | target.checked
        target.extending.overload(ours, jit_options=options, **common)(plugged)

    define(register)


def _register_constant(name: str) -> None:
    def register(target: Target) -> None:
        @target.extending.overload_attribute(
            types.BaseNamedTuple, name, strict=False, target=target.name, jit_options=target.inlined
        )
        def resolve(owner: Any) -> Any:
            value = getattr(class_of(owner), name, None)
            return None if value is None else lambda owner: value

    define(register)


@inline
def copy_row(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inline
def fill_row(target: np.ndarray, value: float) -> None:
    for i in range(len(target)):
        target[i] = value
