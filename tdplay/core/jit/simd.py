"""Explicit SIMD for kernels: a float32 vector that stays in registers.

LLVM splits a vector to the CPU's own width, so this is correct everywhere. `+ - * /` work on each
element, between vectors or with a number. A width must be a compile-time constant.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tdplay.core.jit.numba_internals import CPU_FEATURES, get_or_insert_function

Vector = Any  # what a kernel's annotations call a value of this numba type

REGISTER = 16 if "+avx512bw" in CPU_FEATURES else 8
BLOCK = 8 * REGISTER  # eight sums in flight hide the latency of a multiply-add
PADDING = 128  # whole blocks on every CPU, so that packed weights can be sent to any other
DOTS = 8  # the most rows that `add_row_products` takes
SHORT_LENGTH = 32_000.0  # two vectors of int16 of this length have a dot product within int32
_CACHE_LINE = 64
LINE = _CACHE_LINE // 4  # elements
_FLAGS = ("contract", "reassoc", "nsz")
_FLOAT, _INT, _SHORT = ir.FloatType(), ir.IntType(32), ir.IntType(16)
_X86_PAIR_PRODUCTS = {16: "llvm.x86.avx512.pmaddw.d.512", 8: "llvm.x86.avx2.pmadd.wd"}


class VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.vector, self.integers = ir.VectorType(_FLOAT, width), ir.VectorType(_INT, width)
        super().__init__(f"Vector({width})")


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def padded(width: int, multiple: int = PADDING) -> int:
    return -(-width // multiple) * multiple


def aligned_zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def _pick(builder: Any, first: Any, second: Any, elements: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(elements))(list(elements)))


def _registers(builder: Any, vector: Any) -> list[Any]:
    starts = range(0, vector.type.count, REGISTER)
    return [_pick(builder, vector, vector, range(at, at + REGISTER)) for at in starts]


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        halves = zip(parts[::2], parts[1::2], strict=True)
        parts = [_pick(builder, x, y, range(2 * x.type.count)) for x, y in halves]
    return parts[0]


def _spread(context: Any, builder: Any, value: Any, kind: Any, result: VectorType) -> Any:
    if isinstance(kind, VectorType):
        return value
    number = context.cast(builder, value, kind, types.float32)
    one = builder.insert_element(result.vector(None), number, _INT(0))
    return _pick(builder, one, one, [0] * result.width)


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), pointee.as_pointer())


def _elementwise(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Define `function(x, y)` where either is a vector."""
    type_callable(function)(
        lambda context: (
            lambda x, y: next((kind for kind in (x, y) if isinstance(kind, VectorType)), None)
        )
    )

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, result = zip(values, signature.args, strict=True), signature.return_type
        return emit(builder, *(_spread(context, builder, *pair, result) for pair in pairs))

    for kinds in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(function, *kinds)(generate)


def at_least(x: Vector, floor: float) -> Vector:
    """Each element raised to `floor`. A NaN stays one."""


def at_most(x: Vector, ceiling: float) -> Vector:
    """Each element lowered to `ceiling`. A NaN stays one."""


_elementwise(operator.add, lambda builder, x, y: builder.fadd(x, y, flags=_FLAGS))
_elementwise(operator.sub, lambda builder, x, y: builder.fsub(x, y, flags=_FLAGS))
_elementwise(operator.mul, lambda builder, x, y: builder.fmul(x, y, flags=_FLAGS))
_elementwise(operator.truediv, lambda builder, x, y: builder.fdiv(x, y))
_elementwise(at_least, lambda builder, x, y: builder.select(builder.fcmp_ordered(">", y, x), y, x))
_elementwise(at_most, lambda builder, x, y: builder.select(builder.fcmp_ordered("<", y, x), y, x))


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    result = VectorType(width.literal_value)
    return result(width), lambda *_: result.vector(None)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, width: Any) -> Any:
    """`width` numbers, or as many as in that vector, from `offset` into a contiguous array."""
    result = width if isinstance(width, VectorType) else VectorType(width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, result.vector)
        return builder.load(address, align=4, typ=result.vector)

    return result(array, types.int64, width), generate


@intrinsic(prefer_literal=True)
def load_lines(_: Any, array: Any, offset: Any, stride: Any, width: Any) -> Any:
    """As `load`, but each LINE of the vector lies `stride` further on than the one before."""
    result, line = VectorType(width.literal_value), VectorType(LINE).vector

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, offset, stride, _ = values
        lines = []
        for _ in range(result.width // LINE):
            address = _address(context, builder, signature, (data, offset), line)
            lines.append(builder.load(address, align=4, typ=line))
            offset = builder.add(offset, stride)
        return _joined(builder, lines)

    return result(array, types.int64, types.int64, width), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, vector.vector)
        builder.store(values[2], address, align=4)

    return types.void(array, types.int64, vector), generate


@intrinsic
def store_shorts(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Store each element, rounded to the nearest whole number, in an int16 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        shorts = ir.VectorType(_SHORT, vector.width)
        kind = ir.FunctionType(vector.vector, [vector.vector])
        rint = get_or_insert_function(builder.module, kind, f"llvm.rint.v{vector.width}f32")
        rounded = builder.call(rint, [values[2]])
        whole = builder.trunc(builder.fptosi(rounded, vector.integers), shorts)
        builder.store(whole, _address(context, builder, signature, values, shorts), align=2)

    return types.void(array, types.int64, vector), generate


@intrinsic
def add_pair_products(_: Any, array: Any, offset: Any, pairs: Any, sums: Any) -> Any:
    """To each element of `sums`, add the dot product of its own pair with the pair at `offset`.

    A pair is two int16 in the bits of one element. The sums are int32, so they are no numbers to
    other operations until `as_floats`.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = builder.load(_address(context, builder, signature, values, _INT), typ=_INT, align=4)
        one = builder.insert_element(sums.integers(None), word, _INT(0))
        shared, added = _pick(builder, one, one, [0] * REGISTER), []
        for own, so_far in zip(*(_registers(builder, v) for v in values[2:]), strict=True):
            products = _pair_products(builder, own, shared)
            added.append(builder.add(builder.bitcast(so_far, products.type), products))
        return builder.bitcast(_joined(builder, added), sums.vector)

    return sums(array, types.int64, pairs, sums), generate


def _pair_products(builder: Any, *registers: Any) -> Any:
    x, y = (builder.bitcast(value, ir.VectorType(_SHORT, 2 * REGISTER)) for value in registers)
    if "+avx2" in CPU_FEATURES:  # LLVM finds this instruction by itself only now and then
        kind = ir.FunctionType(VectorType(REGISTER).integers, [x.type, y.type])
        name = _X86_PAIR_PRODUCTS[REGISTER]
        return builder.call(get_or_insert_function(builder.module, kind, name), [x, y])
    wide = builder.mul(
        *(builder.sext(value, VectorType(2 * REGISTER).integers) for value in (x, y))
    )
    return builder.add(*(_pick(builder, wide, wide, range(i, 2 * REGISTER, 2)) for i in (0, 1)))


@intrinsic
def as_floats(_: Any, sums: Any) -> Any:
    """The int32 that `add_pair_products` left in each element."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(builder.bitcast(values[0], sums.integers), sums.vector)

    return sums(sums), generate


@intrinsic
def only(_: Any, vector: Any, bits: Any) -> Any:
    """The elements whose bit is set, and 0 in the others."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.trunc(values[1], ir.IntType(vector.width))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), vector.width))
        return builder.select(flags, values[0], vector.vector(None))

    return vector(vector, types.int64), generate


@intrinsic
def truncated(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(builder.fptosi(values[0], vector.integers), vector.vector)

    return vector(vector), generate


@intrinsic
def from_exponent(_: Any, vector: Any) -> Any:
    """2 ** (n - 127) for each element's whole part n, which lies from 1 to 254."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        exponents = builder.fptosi(values[0], vector.integers)
        return builder.bitcast(builder.shl(exponents, vector.integers(23)), vector.vector)

    return vector(vector), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_FLOAT, [_FLOAT, vector.vector])
        name = f"llvm.vector.reduce.fadd.v{vector.width}f32"
        add_up = get_or_insert_function(builder.module, kind, name)
        return builder.call(add_up, [_FLOAT(0), values[0]], fastmath=_FLAGS)

    return types.float32(vector), generate


@intrinsic
def leading(_: Any, vector: Any, like: Any) -> Any:
    """The first `len(like)` elements; a tuple's length is known when compiling."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _pick(builder, values[0], values[0], range(len(like)))

    return VectorType(len(like))(vector, like), generate


@intrinsic
def add_row_products(_: Any, matrix: Any, column: Any, register: Any, like: Any, sums: Any) -> Any:
    """`sums` has DOTS registers. To each of the first `len(like)`, add `register` times that row
    of the matrix, from `column` on.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = context.make_array(matrix)(context, builder, values[0]).shape
        column, row_length = values[1], builder.extract_value(shape, 1)
        rows = _registers(builder, values[4])
        for row in range(len(like)):
            address = _address(context, builder, signature, (values[0], column), register.vector)
            weights = builder.load(address, align=4, typ=register.vector)
            products = builder.fmul(weights, values[2], flags=_FLAGS)
            rows[row] = builder.fadd(rows[row], products, flags=_FLAGS)
            column = builder.add(column, row_length)
        return _joined(builder, rows)

    return sums(matrix, types.int64, register, like, sums), generate


@intrinsic
def row_totals(_: Any, sums: Any) -> Any:
    """The total of each of DOTS registers. Adding them up together takes few shuffles."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def add(x: Any, y: Any, picks: list[list[int]]) -> Any:
            parts = (_pick(builder, x, y, elements) for elements in picks)
            return functools.reduce(functools.partial(builder.fadd, flags=_FLAGS), parts)

        # Shuffles are cheapest within a lane of four. Two rounds leave four rows' sums in each.
        rows, lanes = _registers(builder, values[0]), range(0, REGISTER, 4)
        evens = [lane + i for lane in lanes for i in (0, 2, REGISTER, REGISTER + 2)]
        for _ in range(2):
            pairs = zip(rows[::2], rows[1::2], strict=True)
            rows = [add(x, y, [evens, [i + 1 for i in evens]]) for x, y in pairs]
        both = [*range(4), *range(REGISTER, REGISTER + 4)]
        return add(rows[0], rows[1], [[lane + i for i in both] for lane in lanes])

    return VectorType(DOTS)(sums), generate
