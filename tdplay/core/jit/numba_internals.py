"""Every use of a part of numba that is private, or documented only for numba's own developers.

Check this file against numba's source before raising its upper bound in pyproject.toml.
"""

import ctypes
import pickle
import threading
import time
from typing import Any, Protocol

import llvmlite
import numba
import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core import caching, cgutils, codegen, event, serialize, sigutils

CPU_FEATURES = (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
get_or_insert_function = cgutils.get_or_insert_function
_WRITABLE = ir.Constant(ir.IntType(32), 0x200)  # PyBUF_WRITE

# Compiler options. Without reference counts, code cannot allocate arrays either.
NO_REFERENCE_COUNTS = {"_nrt": False}
REFERENCE_COUNTS = {"_nrt": True}
NO_C_WRAPPER = {"no_cfunc_wrapper": True}

# numba drops the `self` of a call whose type is falsy, as that of a tuple with no fields is.
types.NamedTuple.__bool__ = lambda self: True


def class_of(kind: Any) -> Any:
    """The Python class behind the numba type of a named tuple."""
    return kind.instance_class


def call_python(address: int, arguments: tuple[Any, ...], like: Any) -> Any:
    """Call the function whose `id` is `address`, and give its result as the same type as `like`.

    A kernel takes the GIL for it, and passes contiguous arrays as memoryviews of their bytes. The
    caller keeps the function alive. Whatever it raises, the kernel raises too.
    """
    return ctypes.cast(address, ctypes.py_object).value(*arguments)


@extending.type_callable(call_python)
def _type_of_call(_: Any) -> Any:
    return lambda address, arguments, like: types.unliteral(like)


@extending.lower_builtin(call_python, types.Integer, types.BaseTuple, types.Number)
def _generate_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    python = context.get_python_api(builder)

    def boxed(kind: Any, value: Any) -> Any:
        if not isinstance(kind, types.Array):
            return python.long_from_longlong(context.cast(builder, value, kind, types.int64))
        array = context.make_array(kind)(context, builder, value)
        start, size = (
            builder.bitcast(array.data, python.cstring),
            builder.mul(array.nitems, array.itemsize),
        )
        maker = ir.FunctionType(python.pyobj, [python.cstring, python.py_ssize_t, _WRITABLE.type])
        view = get_or_insert_function(builder.module, maker, "PyMemoryView_FromMemory")
        return builder.call(view, [start, size, _WRITABLE])

    gil = python.gil_ensure()
    arguments = list(map(boxed, signature.args[1], cgutils.unpack_tuple(builder, values[1])))
    result = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), arguments)
    for argument in arguments:
        python.decref(argument)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        python.gil_release(gil)
        context.call_conv.return_exc(builder)
    is_float = isinstance(signature.return_type, types.Float)
    number = (python.float_as_double if is_float else python.long_as_longlong)(result)
    python.decref(result)
    python.gil_release(gil)
    return number


class CodeStore(Protocol):
    """Keeps one function's machine code. `compiler` names the compiler, its options and the CPU."""

    def load(self, argument_types: tuple[Any, ...], compiler: str) -> bytes | None: ...

    def save(self, argument_types: tuple[Any, ...], compiler: str, code: bytes) -> None: ...


def cache_in(store: CodeStore, dispatcher: Any) -> None:
    """Make a function that `numba.njit` returned keep its machine code in `store`."""
    dispatcher._cache = _Cache(store)


class _Cache(caching.NullCache):
    def __init__(self, store: CodeStore) -> None:
        self._store = store

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        rtsys.initialize(target_context)
        argument_types, compiler = _key(sig, target_context)
        if (code := self._store.load(argument_types, compiler)) is None:
            return None
        try:
            loaded = CompileResult._rebuild(target_context, *pickle.loads(code))
        except (ImportError, AttributeError):  # it names a class that this program lacks
            return None
        # A script's class comes back as a copy. Under that type, each call would load it again.
        return loaded._replace(signature=loaded.signature.replace(args=argument_types))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # such code holds addresses in this process
            self._store.save(*_key(sig, cres.target_context), serialize.dumps(cres._reduce()))


def _key(signature: Any, context: Any) -> tuple[tuple[Any, ...], str]:
    versions = numba.__version__, llvmlite.__version__, np.__version__
    compiler = versions, config.BOUNDSCHECK, int(config.OPT), context.codegen().magic_tuple()
    return sigutils.normalize_signature(signature)[0], repr(compiler)


class _CompilerTime(threading.local):
    depth = 0
    seconds = cpu_seconds = 0.0


class _CompilerWatch(event.Listener):
    """numba holds one lock, perhaps several times over, whenever it compiles or loads code."""

    def on_start(self, _: Any) -> None:
        if _spent.depth == 0:
            self._add_clocks(-1)
        _spent.depth += 1

    def on_end(self, _: Any) -> None:
        _spent.depth -= 1
        if _spent.depth == 0:
            self._add_clocks(+1)

    def _add_clocks(self, sign: int) -> None:
        _spent.seconds += sign * time.perf_counter()
        _spent.cpu_seconds += sign * time.thread_time()


_spent = _CompilerTime()
event.register("numba:compiler_lock", _CompilerWatch())


def clocks_without_compiling() -> tuple[float, float]:
    """This thread's wall clock and CPU clock, in seconds. Both stand still while numba compiles."""
    return time.perf_counter() - _spent.seconds, time.thread_time() - _spent.cpu_seconds
