"""``Lanes``: a run of numbers in vector registers, which compiled code treats as one number.

numba vectorises a loop over an array, but stores every partial sum back to memory. In a sparse
product, or one with few rows, that costs more than the arithmetic. ``+``, ``-``, ``*``, ``min`` and
``max`` work lane by lane, and spread a plain number on their right over the lanes. LLVM turns them
into the instructions of any processor.

Arrays must be C-ordered, and no index is checked. numba's cache does not notice a change to this
file: delete ``__pycache__`` after one.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16  # the most numbers that ``load_run`` and ``store_run`` move
_CACHE_LINE = 64  # bytes
_INTEGER = ir.IntType(32)

# Callers leave out an operation's first parameter.
_operation: Callable[[Any], Any] = extending.intrinsic(prefer_literal=True)


def _registers() -> tuple[int, int]:
    """How many registers make one ``Lanes``, and their bits, on the processor compiled for.

    Four sums, and what is added to them, must fit: x86 has only 16 registers before AVX-512.
    """
    chosen = vars(config)["CPU_FEATURES"]  # set by NUMBA_CPU_NAME or NUMBA_CPU_FEATURES
    features = (codegen.get_host_cpu_features() if chosen is None else chosen).split(",")
    if "+avx512f" in features:
        return 4, 512
    if "+avx" in features:
        return 2, 256
    return 4 if "+neon" in features else 2, 128


REGISTERS, _REGISTER_BITS = _registers()


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Starts on a cache line, since a vector that straddles two takes twice as long to load."""
    room = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _CACHE_LINE)


class _Lanes(types.Type):
    """The numba type of ``count`` numbers: by default, as many as fill ``REGISTERS`` registers."""

    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype, self.count = dtype, count or REGISTERS * _REGISTER_BITS // dtype.bitwidth
        super().__init__(f"Lanes({dtype}, {self.count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        number = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, lanes.count))


@_operation
def lane_count(_: Any, array: Any) -> Any:
    """How many of the array's numbers :func:`load` takes."""
    count = _Lanes(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@_operation
def zeros(_: Any, array: Any) -> Any:
    """Lanes of zero, in the array's precision."""
    lanes = _Lanes(array.dtype)
    return lanes(array), lambda context, *_: context.get_constant_null(lanes)


@_operation
def load(_: Any, array: Any, at: Any) -> Any:
    """The numbers that begin at the index ``at``, along the last axis."""
    lanes = _Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values, lanes.count), align=1)

    return lanes(array, at), emit


@_operation
def load_many(_: Any, array: Any, at: Any, count: Any) -> Any:
    """Like :func:`load`, for a constant ``count`` of numbers, however many registers they take."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = _Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values, lanes.count), align=1)

    return lanes(array, at, count), emit


@_operation
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """The inverse of :func:`load` and :func:`load_many`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = _pointer(context, builder, signature, values, lanes.count)
        builder.store(values[2], target, align=1)

    return types.void(array, at, _Lanes(array.dtype, lanes.count)), emit


@_operation
def load_run(_: Any, array: Any, start: Any, count: Any) -> Any:
    """``LANES`` lanes: ``count`` numbers from ``array.flat[start]`` on, and then zeros."""
    lanes = _Lanes(array.dtype, LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place, rest = _masked(context, builder, signature, values), context.get_constant_null(lanes)
        return _call(builder, "llvm.masked.load", lanes, rest.type, [*place, rest])

    return lanes(array, types.int64, types.int64), emit


@_operation
def store_run(_: Any, array: Any, start: Any, count: Any, lanes: Any) -> Any:
    """The inverse of :func:`load_run`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _masked(context, builder, signature, values)
        _call(builder, "llvm.masked.store", lanes, ir.VoidType(), [values[3], *place])

    return types.void(array, types.int64, types.int64, _Lanes(array.dtype, LANES)), emit


@_operation
def load_rows(_: Any, array: Any, at: Any, stride: Any) -> Any:
    """One register from ``at``, the next from ``stride`` numbers later, and so on; 0 repeats it."""
    lanes = _Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = []
        for row in range(REGISTERS):
            skip = builder.mul(values[2], values[2].type(row))
            source = _pointer(context, builder, signature, values, lanes.count // REGISTERS, skip)
            parts.append(builder.load(source, align=1))
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [_pick(builder, both, *parts[i : i + 2]) for i in range(0, len(parts), 2)]
        return parts[0]

    return lanes(array, at, types.intp), emit


@_operation
def add_row_sums(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Add the sum of each register to one number of a float64 array, from ``at`` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums = values[2]
        while (count := sums.type.count) > REGISTERS:
            even, odd = (_pick(builder, range(first, count, 2), sums, sums) for first in (0, 1))
            sums = builder.fadd(even, odd)
        target = _pointer(context, builder, signature, values, REGISTERS)
        before = builder.load(target, align=1)
        builder.store(builder.fadd(before, builder.fpext(sums, before.type)), target, align=1)

    return (types.void(array, at, lanes), emit) if array.dtype == types.float64 else None


def _pointer(
    context: Any, builder: Any, signature: Any, values: Any, count: int, skip: Any = None
) -> Any:
    """To ``count`` numbers of the first argument, ``skip`` past the place that is the second.

    The place is an index for each axis, or one position in the flattened array.
    """
    kind, place = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    if isinstance(place, types.Integer):
        first = builder.gep(array.data, [values[1]])
    else:
        index = cgutils.unpack_tuple(builder, values[1])
        first = cgutils.get_item_pointer(context, builder, kind, array, index)
    vector = ir.VectorType(context.get_value_type(kind.dtype), count)
    return builder.bitcast(builder.gep(first, [skip]) if skip else first, vector.as_pointer())


def _masked(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The address of a run, its alignment, and the mask of the lanes that it fills."""
    count = values[2]
    numbers = ir.VectorType(count.type, LANES)(list(range(LANES)))
    mask = builder.icmp_signed("<", numbers, _spread(builder, count, LANES))
    return [_pointer(context, builder, signature, values, LANES), _INTEGER(1), mask]


def _call(builder: Any, name: str, lanes: _Lanes, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"{name}.v{lanes.count}f{lanes.dtype.bitwidth}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _pick(builder: Any, positions: Iterable[int], first: Any, second: Any) -> Any:
    mask = list(positions)
    return builder.shuffle_vector(first, second, ir.VectorType(_INTEGER, len(mask))(mask))


def _spread(builder: Any, number: Any, count: int) -> Any:
    in_first = builder.insert_element(ir.VectorType(number.type, count)(None), number, _INTEGER(0))
    return _pick(builder, [0] * count, in_first, in_first)


def _define(functions: Iterable[Any], instruction: Callable[..., Any]) -> None:
    """Let these functions take lanes, and then lanes or a number."""

    def result(first: Any, second: Any = None) -> Any:
        return first if isinstance(first, _Lanes) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, (first, second) = signature.return_type, values
        if signature.args[1] != lanes:
            number = context.cast(builder, second, signature.args[1], lanes.dtype)
            second = _spread(builder, number, lanes.count)
        return instruction(builder, first, second)

    for function in functions:
        type_callable(function)(lambda _: result)
        for other in (_Lanes, types.Number):
            lower_builtin(function, _Lanes, other)(emit)


# A product and a sum may be fused, but sums keep the order in which they are written.
_define([operator.add, operator.iadd], partial(ir.IRBuilder.fadd, flags=["contract"]))
_define([operator.sub, operator.isub], partial(ir.IRBuilder.fsub, flags=["contract"]))
_define([operator.mul], partial(ir.IRBuilder.fmul, flags=["contract"]))
_define([min], lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define([max], lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
