"""One point, from the coordinates that ``@njit`` code gives to those that a `PointReader` takes."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload
from numba.np.npdatetime import convert_datetime_for_arith
from numba.np.npdatetime_helpers import get_timedelta_conversion_factor

from knotwork._numba.model import words_of
from knotwork._numba.reader import EPOCH

_INT, _LONG, _WIDE, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.IntType(128), ir.DoubleType()
_REALS = types.Integer, types.Float, types.Boolean
_TIMES = {"M": types.NPDatetime, "m": types.NPTimedelta}
_LOW_HALF = 2**32 - 1


@intrinsic(prefer_literal=True)
def refuse(typing_context: Any, message: Any) -> Any:
    """Raise, except in a parallel loop, where Numba would lose that. The caller then gives NaN.

    Numba releases nothing as an exception passes, so call this before allocating.
    """

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        signature = ir.FunctionType(_INT, [])
        has_gil = cgutils.get_or_insert_function(builder.module, signature, "PyGILState_Check")
        with builder.if_then(cgutils.is_not_null(builder, builder.call(has_gil, []))):
            context.call_conv.return_user_exc(builder, ValueError, (message.literal_value,))
        return context.get_dummy_value()

    return types.none(message), generate


def measured(f: Any, point: Any) -> Any:
    """Return a tuple of floats, each measured from its axis's origin."""


@overload(measured, strict=False)
def _measured(f: Any, point: Any) -> Any:
    rank = f.rank
    if isinstance(point, types.BaseTuple) and len(point) == rank:
        return lambda f, point: _from_origins(f, point)
    if rank == 1 and isinstance(point, (*_REALS, *_TIMES.values())):
        return lambda f, point: _from_origins(f, (point,))
    if rank == 1 or not (isinstance(point, types.Array) and point.ndim == 1):
        forms = "a number" if rank == 1 else f"a tuple or an array of {rank} numbers"
        raise TypingError(f"Interpolator: @njit code passes one point, as {forms}, not {point}")
    message, nowhere = f"Interpolator: a point must have shape ({rank},)", (math.nan,) * rank

    def from_array(f: Any, point: Any) -> Any:
        if len(point) == rank:
            return _from_origins(f, _items_of(f, point))
        refuse(message)
        return nowhere

    return from_array


@intrinsic
def _items_of(typing_context: Any, f: Any, point: Any) -> Any:
    """Numba's own ``to_fixed_tuple`` is a loop, which takes as long as a small table does."""
    returns = types.UniTuple(point.dtype, f.rank)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(point)(context, builder, arguments[1])
        places = (
            cgutils.get_item_pointer(context, builder, point, array, [_LONG(a)])
            for a in range(f.rank)
        )
        items = [context.unpack_value(builder, point.dtype, place, align=1) for place in places]
        return context.make_tuple(builder, returns, items)

    return returns(f, point), generate


@intrinsic
def _from_origins(typing_context: Any, f: Any, point: Any) -> Any:
    for axis, (sort, given) in enumerate(zip(f.traits.origins, point, strict=True)):
        if not _suits(sort, given):
            wanted = "real numbers" if sort in (None, EPOCH) else f"times like {sort}"
            raise TypingError(f"Interpolator: grid axis {axis} takes {wanted}, not {given}")
    returns = types.UniTuple(types.float64, f.rank)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        origins = words_of(context, builder, f, arguments[0])[1:]
        coordinates = cgutils.unpack_tuple(builder, arguments[1])
        each = zip(f.traits.origins, origins, point, coordinates, strict=False)
        return context.make_tuple(builder, returns, [_since(context, builder, *x) for x in each])

    return returns(f, point), generate


def _suits(sort: str | None, given: Any) -> bool:
    if sort in (None, EPOCH):
        return isinstance(given, _REALS)
    if isinstance(given, types.NPTimedelta) and given.unit in ("Y", "M", ""):
        return False
    return isinstance(given, _TIMES[np.dtype(sort).kind]) and given.unit != ""


def _since(context: Any, builder: Any, sort: str | None, origin: Any, given: Any, x: Any) -> Any:
    if sort not in (None, EPOCH):
        return _ticks_since(builder, np.datetime_data(sort)[0], origin, given, x)
    if sort is None:
        return context.cast(builder, x, given, types.float64)
    epoch = builder.bitcast(origin, _DOUBLE)
    if getattr(given, "name", "") not in ("int64", "uint64"):
        return builder.fsub(context.cast(builder, x, given, types.float64), epoch)
    low = builder.and_(x, _LONG(_LOW_HALF))  # as `detail::since` does
    high = context.cast(builder, builder.sub(x, low), given, types.float64)
    return builder.fadd(builder.fsub(high, epoch), builder.uitofp(low, _DOUBLE))


def _ticks_since(builder: Any, unit: str, origin: Any, given: Any, x: Any) -> Any:
    """Subtract in the finer unit, in 128 bits, since 64 can overflow and float64 loses ticks."""
    is_missing = builder.icmp_signed("==", x, _LONG(-(2**63)))
    if given.unit in ("Y", "M"):
        x, given = convert_datetime_for_arith(builder, x, given.unit, "D"), types.NPDatetime("D")
    to_axis = get_timedelta_conversion_factor(given.unit, unit) or 1
    to_given = get_timedelta_conversion_factor(unit, given.unit) or 1
    gap = builder.sub(
        builder.mul(builder.sext(x, _WIDE), _WIDE(to_axis)),
        builder.mul(builder.sext(origin, _WIDE), _WIDE(to_given)),
    )
    ticks = builder.sitofp(builder.trunc(builder.ashr(gap, _WIDE(64)), _LONG), _DOUBLE)
    for shift in 32, 0:
        digit = builder.uitofp(builder.trunc(builder.lshr(gap, _WIDE(shift)), _INT), _DOUBLE)
        ticks = builder.fadd(builder.fmul(ticks, _DOUBLE(2**32)), digit)
    return builder.select(is_missing, _DOUBLE(math.nan), builder.fdiv(ticks, _DOUBLE(to_given)))
