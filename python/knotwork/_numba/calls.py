"""The methods of an `Interpolator` in ``@njit`` code."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, overload, overload_method, register_jitable

from knotwork._interpolator import Interpolator
from knotwork._numba import terms
from knotwork._numba.model import InterpolatorType, borrowed, without_reference
from knotwork._numba.points import measured, refuse
from knotwork._numba.reading import (
    field_shape,
    is_refused,
    jet,
    takes_orders,
    write_derivative,
    write_jets,
)


def type_of(f: Interpolator) -> Any:
    """Never raises, since tools read every attribute. Any use of a useless type shows its name."""
    try:
        if type(f).__call__ is not Interpolator.__call__:
            raise TypeError("Interpolator: @njit code cannot run a subclass's own __call__")
        reader = f._point_reader()
    except (TypeError, ValueError, RuntimeError) as error:
        return types.Opaque(f"<{error}>")
    reader.numba_type = reader.numba_type or InterpolatorType(reader.traits)
    return reader.numba_type


def _inside(f: Any, points: Any) -> Any:
    """Return the measured point, unless that is an error."""


@overload(_inside, strict=False)
def _checked(f: Any, points: Any) -> Any:
    if not f.traits.refuses_outside:
        return lambda f, points: measured(f, points)

    def check(f: Any, points: Any) -> Any:
        point = measured(f, points)
        if is_refused(f, point):
            refuse("Interpolator: the point is outside the grid")
        return point

    return check


def _picker(indices: Any) -> Any:
    @intrinsic
    def pick(typing_context: Any, all_terms: Any) -> Any:
        returns = terms.nested_type(types, all_terms.dtype, indices)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = cgutils.unpack_tuple(builder, arguments[0])
            return terms.gathered(context, builder, returns, values, indices)

        return returns(all_terms), generate

    return pick


@register_jitable
def _taken(jets: Any, indices: Any, shape: Any) -> Any:
    """Return those terms of each field's jet. Numba compiles loops far sooner than slices."""
    result = np.empty(shape, jets.dtype)
    for place in range(result.size):
        field, own = divmod(place, len(indices))
        result.flat[place] = jets.flat[field * jets.shape[-1] + indices[own]]
    return result[()]


def _gives_tuples(f: Any, points: Any) -> bool:
    """Those cost no allocation, but only arrays can be added to a point that is an array."""
    return not f.traits.field_rank and not isinstance(points, types.Array)


def _is_absent(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.Omitted | types.NoneType)


def _orders(f: Any, nu: Any) -> Any:
    """Return ``nu`` as a tuple, or None."""


@overload(_orders, strict=False)
def _as_orders(f: Any, nu: Any) -> Any:
    if _is_absent(nu):
        return lambda f, nu: None
    if f.rank == 1 and isinstance(nu, types.Integer):
        return lambda f, nu: (nu,)
    orders = list(nu) if isinstance(nu, types.BaseTuple) else []
    if len(orders) != f.rank or not all(isinstance(own, types.Integer) for own in orders):
        raise TypingError(
            f"Interpolator: nu must be a tuple of {f.rank} integers, not {nu}; "
            f"coordinates go in one tuple, as in f((x, y))"
        )
    return lambda f, nu: nu


@register_jitable
def _check_orders(f: Any, orders: Any) -> None:
    if orders is None:
        return
    if not takes_orders(f, orders):
        refuse("Interpolator: an order in nu is negative, or too high for this method")


@register_jitable
def _write(f: Any, point: Any, orders: Any, out: Any) -> None:
    """``out`` is dense, and has the dtype and the shape of the result."""
    if orders is None:
        write_jets(f, point, 0, out)
    else:
        write_derivative(f, point, orders, out)


def evaluate(f: Any, points: Any, nu: Any = None, out: Any = None) -> Any:
    """Stands for ``f(points, nu, out)``."""


@overload(evaluate, strict=False)
def _evaluate(f: Any, points: Any, nu: Any = None, out: Any = None) -> Any:
    dtype, field_rank = f.dtype.type, f.traits.field_rank
    if _is_absent(out) and not field_rank and _is_absent(nu):
        return lambda f, points, nu=None, out=None: jet(f, _inside(f, points), 0)[0]

    def to_new(f: Any, points: Any, nu: Any = None, out: Any = None) -> Any:
        point, orders = _inside(f, points), _orders(f, nu)
        _check_orders(f, orders)
        result = np.empty(field_shape(f), dtype)
        _write(f, point, orders, result)
        return result[()]

    if _is_absent(out):
        return to_new
    if not field_rank:
        raise TypingError("Interpolator: in @njit code, out is only for several fields")
    is_array = isinstance(out, types.Array) and out.mutable and out.ndim == field_rank
    if not (is_array and str(out.dtype) == f.dtype.name):
        raise TypingError(
            f"Interpolator: out must be a writable {field_rank}-d array of {f.dtype}, not {out}"
        )

    def to_given(f: Any, points: Any, nu: Any = None, out: Any = None) -> Any:
        point, orders = _inside(f, points), _orders(f, nu)
        _check_orders(f, orders)
        if out.shape != field_shape(f):
            refuse("Interpolator: out must have the shape of the values at one node")
            for place in range(out.size):
                out.flat[place] = math.nan
        elif out.flags.c_contiguous:
            _write(f, point, orders, out)
        else:
            result = np.empty(out.shape, dtype)
            _write(f, point, orders, result)
            for place in range(out.size):
                out.flat[place] = result.flat[place]
        return out

    return to_given


overload_method(InterpolatorType, "__call__", strict=False)(_evaluate)


@lower_builtin(InterpolatorType, InterpolatorType, types.VarArg(types.Any))
def _call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    function = context.typing_context.resolve_value_type(evaluate)
    own = function.get_call_type(context.typing_context, signature.args, {})
    f = without_reference(context, builder, signature.args[0], arguments[0])
    return context.get_function(function, own)(builder, [f, *arguments[1:]])


def value_and_gradient(f: Any, points: Any) -> Any:
    """Stands for the method."""


@overload(value_and_gradient, strict=False)
def _value_and_gradient(f: Any, points: Any) -> Any:
    dtype, rank, slopes = f.dtype.type, f.rank, terms.gradient_terms(f.rank)
    pick = _picker((0, slopes))
    if _gives_tuples(f, points):
        return lambda f, points: pick(jet(f, _inside(f, points), 1))

    def to_arrays(f: Any, points: Any) -> Any:
        point = _inside(f, points)
        jets = np.empty((*field_shape(f), 1 + rank), dtype)
        write_jets(f, point, 1, jets)
        return _taken(jets, (0,), field_shape(f)), _taken(jets, slopes, (*field_shape(f), rank))

    return to_arrays


def hessian(f: Any, points: Any) -> Any:
    """Stands for the method."""


@overload(hessian, strict=False)
def _hessian(f: Any, points: Any) -> Any:
    dtype, rank, indices = f.dtype.type, f.rank, terms.hessian_terms(f.rank)
    count, pick, flat = terms.term_count(rank, 2), _picker(indices), sum(indices, ())
    if _gives_tuples(f, points):
        return lambda f, points: pick(jet(f, _inside(f, points), 2))

    def to_array(f: Any, points: Any) -> Any:
        point = _inside(f, points)
        jets = np.empty((*field_shape(f), count), dtype)
        write_jets(f, point, 2, jets)
        return _taken(jets, flat, (*field_shape(f), rank, rank))

    return to_array


def _add_method(function: Any) -> None:
    @overload_method(InterpolatorType, function.__name__, strict=False)
    def method(f: Any, points: Any) -> Any:
        return lambda f, points: function(borrowed(f), points)


_add_method(value_and_gradient)
_add_method(hessian)

# The first interpolator may be a global, which Numba meets after it has read its registries.
cpu_target.typing_context.refresh()
cpu_target.target_context.refresh()
