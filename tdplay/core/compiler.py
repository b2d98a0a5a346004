"""The project's compiler settings.

Compiled code neither allocates nor counts references: its caller owns every buffer. So a kernel
may take views (`rows[i]`, `row[:n]`) for free, but copies with `copy_row`, not `a[:] = b`. A
plug-in game's methods are exempt.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.extending import overload, overload_attribute, overload_method, register_jitable

from tdplay.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Every fast-math freedom but those that break infinities and NaNs.
_ARITHMETIC: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
}
_OPTIONS: dict[str, Any] = {**_ARITHMETIC, "_nrt": False}
_INLINED: dict[str, Any] = {**_OPTIONS, "forceinline": True}

# numba drops the `self` of a call whose type is falsy, as that of a tuple with no fields is.
types.NamedTuple.__bool__ = lambda self: True


def kernel(function: Function) -> Function:
    """A compiled entry point for Python: cached on disk, and free of the GIL while it runs."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A small helper that is compiled into each kernel that calls it, and is plain Python else."""
    return cast(Function, register_jitable(**_INLINED)(function))


def routine(function: Function) -> Function:
    """Like `inline`, for a helper that is too large to copy into each caller."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def operations(interface: Class) -> Class:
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


def optional_operations(defaults: Class) -> Class:
    """Like `operations`; this class's own methods serve a NamedTuple that lacks them."""
    for name, member in vars(defaults).items():
        if not name.startswith("_"):
            _register_method(member, default=member)
    return defaults


def _register_method(pattern: Callable[..., Any], default: Callable[..., Any] | None) -> None:
    def resolver(built_in: bool) -> Callable[..., Any]:
        def resolve(owner: Any, *arguments: Any) -> Any:
            method = getattr(owner.instance_class, pattern.__name__, default)
            return (
                method if method and method.__module__.startswith("tdplay.") == built_in else None
            )

        resolve.__signature__ = inspect.signature(pattern)  # type: ignore[attr-defined]
        return resolve

    ours, name = resolver(built_in=True), pattern.__name__
    overload_method(types.BaseNamedTuple, name, strict=False, jit_options=_INLINED)(ours)
    may_allocate = {**_INLINED, "_nrt": True}
    overload(ours, strict=False, jit_options=may_allocate)(resolver(built_in=False))


def _register_constant(name: str) -> None:
    @overload_attribute(types.BaseNamedTuple, name, strict=False, jit_options=_INLINED)
    def resolve(owner: Any) -> Any:
        if name in owner.fields or not hasattr(owner.instance_class, name):
            return None
        value = getattr(owner.instance_class, name)
        return lambda owner: value


@inline
def copy_row(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inline
def fill_row(target: np.ndarray, value: float) -> None:
    for i in range(len(target)):
        target[i] = value
