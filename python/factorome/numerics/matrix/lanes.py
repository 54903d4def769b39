"""A run of ``LANES`` numbers that compiled loops keep in vector registers.

numba vectorises a loop over an array, but stores every partial sum back to memory. In a sparse
product that costs more than the arithmetic. LLVM maps these few operations to whatever registers
the processor has. Nothing here checks bounds, and every array must be C-ordered float64.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INTEGER = ir.IntType(32)
_ALIGNMENT = _INTEGER(8)  # bytes
_ZEROS = ir.Constant(_VECTOR, None)


_operation: Callable[[Any], Any] = intrinsic  # callers leave out the first parameter


def empty_rows(count: int) -> np.ndarray:
    """``count`` x ``LANES``, placed so that no row is split between lines of the cache."""
    room = np.empty((count + 1) * LANES)
    start = -room.ctypes.data // room.itemsize % LANES
    return room[start : start + count * LANES].reshape(count, LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _in_every_lane(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    in_first = builder.insert_element(empty, value, _INTEGER(0))
    return builder.shuffle_vector(
        in_first, empty, ir.Constant(ir.VectorType(_INTEGER, LANES), None)
    )


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The address of ``array.flat[start]``, and the mask of the first ``count`` lanes."""
    array, start, count = arguments[:3]
    data = context.make_array(signature.args[0])(context, builder, array).data
    address = builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())
    numbers = ir.Constant(ir.VectorType(count.type, LANES), list(range(LANES)))
    return address, builder.icmp_signed("<", numbers, _in_every_lane(builder, count))


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@_operation
def load(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """``count`` numbers from ``array.flat[start]`` on, with zeros in the other lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _place(context, builder, signature, arguments)
        name = f"llvm.masked.load.v{LANES}f64.p0"
        return _call(builder, name, _VECTOR, [address, _ALIGNMENT, mask, _ZEROS])

    return _Lanes()(array, types.int64, types.int64), emit


@_operation
def store(typing: Any, array: Any, start: Any, count: Any, lanes: Any) -> Any:
    """Write the first ``count`` lanes from ``array.flat[start]`` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _place(context, builder, signature, arguments)
        name = f"llvm.masked.store.v{LANES}f64.p0"
        _call(builder, name, ir.VoidType(), [arguments[3], address, _ALIGNMENT, mask])
        return context.get_dummy_value()

    return types.void(array, types.int64, types.int64, lanes), emit


@_operation
def plus_multiple(typing: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """``total + factor * lanes``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, factor, lanes = arguments
        product = builder.fmul(_in_every_lane(builder, factor), lanes, flags=["contract"])
        return builder.fadd(total, product, flags=["contract"])

    return total(total, types.float64, lanes), emit
