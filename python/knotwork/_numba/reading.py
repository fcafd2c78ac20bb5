"""Calls from compiled code into a `PointReader`. A point is a tuple of measured floats."""

from typing import Any

from llvmlite import binding, ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from knotwork import _core
from knotwork._numba.model import words_of
from knotwork._numba.terms import term_count

for _name, _address in _core.PointReader.entry_points().items():
    binding.add_symbol(_name, _address)

_POINTER = cgutils.voidptr_t
_JETS = ir.FunctionType(ir.VoidType(), [_POINTER] * 3).as_pointer()


def _table_of(context: Any, builder: Any, of_type: Any, f: Any) -> Any:
    return builder.inttoptr(words_of(context, builder, of_type, f)[0], _POINTER)


def _address_of(builder: Any, value: Any) -> Any:
    return builder.bitcast(cgutils.alloca_once_value(builder, value), _POINTER)


def _data_of(context: Any, builder: Any, of_type: Any, array: Any) -> Any:
    return builder.bitcast(context.make_array(of_type)(context, builder, array).data, _POINTER)


def _call_jets(builder: Any, table: Any, derivatives: int, point: Any, out: Any) -> None:
    functions = builder.bitcast(table, _JETS.as_pointer())
    function = builder.load(cgutils.gep(builder, functions, derivatives))
    builder.call(function, [table, _address_of(builder, point), out])


def _ask(builder: Any, name: str, *arguments: Any) -> Any:
    signature = ir.FunctionType(ir.IntType(8), [_POINTER] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return cgutils.is_not_null(builder, builder.call(function, arguments))


@intrinsic(prefer_literal=True)
def jet(typing_context: Any, f: Any, point: Any, derivatives: Any) -> Any:
    """Return the terms of the only field's jet."""
    element, order = from_dtype(f.dtype), derivatives.literal_value
    returns = types.UniTuple(element, term_count(f.rank, order))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out = cgutils.alloca_once(builder, context.get_data_type(returns))
        table = _table_of(context, builder, f, arguments[0])
        _call_jets(builder, table, order, arguments[1], builder.bitcast(out, _POINTER))
        terms = [cgutils.gep_inbounds(builder, out, 0, index) for index in range(len(returns))]
        values = [context.unpack_value(builder, element, term) for term in terms]
        return context.make_tuple(builder, returns, values)

    return returns(f, point, derivatives), generate


@intrinsic(prefer_literal=True)
def write_jets(typing_context: Any, f: Any, point: Any, derivatives: Any, out: Any) -> Any:
    """``out`` is dense, and has room for a jet for each field."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, data = (
            _table_of(context, builder, f, arguments[0]),
            _data_of(context, builder, out, arguments[3]),
        )
        _call_jets(builder, table, derivatives.literal_value, arguments[1], data)
        return context.get_dummy_value()

    return types.none(f, point, derivatives, out), generate


@intrinsic
def write_derivative(typing_context: Any, f: Any, point: Any, nu: Any, out: Any) -> Any:
    """Orders that the interpolator refuses give NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, data = (
            _table_of(context, builder, f, arguments[0]),
            _data_of(context, builder, out, arguments[3]),
        )
        at, orders = (_address_of(builder, own) for own in arguments[1:3])
        return _ask(builder, "knotwork_point_derivative", table, at, orders, data)

    return types.boolean(f, point, types.UniTuple(types.int64, f.rank), out), generate


@intrinsic
def takes_orders(typing_context: Any, f: Any, nu: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, orders = (
            _table_of(context, builder, f, arguments[0]),
            _address_of(builder, arguments[1]),
        )
        return _ask(
            builder, "knotwork_point_derivative", table, _POINTER(None), orders, _POINTER(None)
        )

    return types.boolean(f, types.UniTuple(types.int64, f.rank)), generate


@intrinsic
def is_refused(typing_context: Any, f: Any, point: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, at = _table_of(context, builder, f, arguments[0]), _address_of(builder, arguments[1])
        return _ask(builder, "knotwork_point_is_refused", table, at)

    return types.boolean(f, point), generate


@intrinsic
def field_shape(typing_context: Any, f: Any) -> Any:
    returns = types.BaseTuple.from_types([types.int64] * f.traits.field_rank)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        extents = words_of(context, builder, f, arguments[0])[1 + f.rank :]
        return context.make_tuple(builder, returns, extents)

    return returns(f), generate
