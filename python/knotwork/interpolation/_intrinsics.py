"""Calls from code that Numba compiles to the C entry points, with the structs of one_shot.h.

The entry points are called by name, so that functions with ``cache=True`` can be loaded again.
"""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from knotwork import _core
from knotwork._arrays.kind import DLPACK_CODES
from knotwork.interpolation._arguments import extrap_options

for _name, _address in _core.one_shot_entry_points().items():
    binding.add_symbol(_name, _address)

_BYTE, _SHORT, _INT, _LONG = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_DOUBLE = ir.DoubleType()
_POINTER = cgutils.voidptr_t


class _Array:
    """An array's fields, with strides in elements."""

    def __init__(self, emitter: "_Emitter", of_type: Any, value: Any) -> None:
        context, builder = emitter.context, emitter.builder
        fields = context.make_array(of_type)(context, builder, value)
        size = context.get_abi_sizeof(context.get_data_type(of_type.dtype))
        self.first, self.data = fields.data, builder.bitcast(fields.data, _POINTER)
        self.shape = cgutils.unpack_tuple(builder, fields.shape, of_type.ndim)
        self.strides = []
        for stride in cgutils.unpack_tuple(builder, fields.strides, of_type.ndim):
            if of_type.layout == "A":
                is_whole = cgutils.is_null(builder, builder.and_(stride, _LONG(size - 1)))
                emitter.require(is_whole, "an array's strides must be whole elements")
            self.strides.append(builder.ashr(stride, _LONG(size.bit_length() - 1)))
        self.dtype = [_BYTE(DLPACK_CODES[of_type.dtype.name[0]]), _BYTE(size)]
        self._emitter, self._element = emitter, of_type.dtype

    def read(self, index: Any) -> Any:
        """Return an element of a 1-d array as a double."""
        context, builder = self._emitter.context, self._emitter.builder
        address = builder.gep(self.first, [builder.mul(index, self.strides[0])])
        element = context.unpack_value(builder, self._element, self._emitter.readable(address))
        return context.cast(builder, element, self._element, types.float64)


class _Emitter:
    def __init__(self, call: str, context: Any, builder: Any) -> None:
        self.call, self.context, self.builder = call, context, builder
        self.spoilt = builder.append_basic_block("spoilt")
        """The block that gives NaN, for a call whose checks fail where it cannot raise."""
        self._is_sound = cgutils.true_bit
        # Numba loses exceptions in a parallel loop, which we detect by the GIL not being held.
        has_gil = self._call("PyGILState_Check", _INT, [], "readnone")
        self._can_raise = cgutils.is_not_null(builder, has_gil)

    def require(self, condition: Any, rule: str, error: type = ValueError) -> None:
        """Raise unless ``condition`` holds. Without the GIL, mark the call as failed instead."""
        builder = self.builder
        with cgutils.if_unlikely(builder, builder.and_(self._can_raise, builder.not_(condition))):
            self.context.call_conv.return_user_exc(builder, error, (f"{self.call}: {rule}",))
        self._is_sound = builder.and_(self._is_sound, condition)

    def leave_if_spoilt(self) -> None:
        with cgutils.if_unlikely(self.builder, self.builder.not_(self._is_sound)):
            self.builder.branch(self.spoilt)

    def if_sound(self, value: Any, otherwise: Any) -> Any:
        """Select ``value``, or ``otherwise`` if a check has failed.

        A branch here would keep LLVM from hoisting work out of the caller's loop.
        """
        return self.builder.select(self._is_sound, value, value.type(otherwise))

    def readable(self, address: Any) -> Any:
        spare = cgutils.global_constant(self.builder.module, "knotwork_spare", _DOUBLE(0))
        return self.builder.select(self._is_sound, address, spare.bitcast(address.type))

    def require_equal(self, found: Any, expected: Any, rule: str) -> None:
        self.require(self.builder.icmp_signed("==", found, expected), rule)

    def fill_with_nan(self, of_type: Any, value: Any) -> None:
        context, builder = self.context, self.builder
        array = context.make_array(of_type)(context, builder, value)
        with cgutils.loop_nest(builder, cgutils.unpack_tuple(builder, array.shape), _LONG) as index:
            address = cgutils.get_item_pointer(context, builder, of_type, array, index)
            builder.store(context.get_constant(of_type.dtype, math.nan), address, align=1)

    def items(self, of_type: Any, value: Any, as_types: Sequence[Any]) -> list[Any]:
        items = zip(cgutils.unpack_tuple(self.builder, value), of_type, as_types, strict=True)
        return [self.context.cast(self.builder, *item) for item in items]

    def on_stack(self, fields: Sequence[Any]) -> Any:
        """Return the address of a C struct."""
        layout = ir.LiteralStructType([field.type for field in fields])
        struct = cgutils.alloca_once(self.builder, layout)
        for index, field in enumerate(fields):
            self.builder.store(field, cgutils.gep_inbounds(self.builder, struct, 0, index))
        return self.builder.bitcast(struct, _POINTER)

    def invoke(self, name: str, returns: Any, *arguments: Any) -> Any:
        self.leave_if_spoilt()
        return self._call(name, returns, arguments)

    def _call(self, name: str, returns: Any, arguments: Sequence[Any], *attributes: str) -> Any:
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        for attribute in ("nounwind", *attributes):
            function.attributes.add(attribute)
        return self.builder.call(function, arguments)

    def cells(self, of_type: Any, value: Any, extent: Any, degree: int) -> tuple[Any, Any]:
        """Return an axis, as an `_Array` or as its ends, and how many cells it has."""
        builder = self.builder
        axis: Any
        if is_uniform(of_type):
            *axis, count = self.items(of_type, value, [types.float64] * 2 + [types.int64])
        else:
            axis = _Array(self, of_type, value)
            count = axis.shape[0]
        cells = builder.sub(count, _LONG(1))
        is_sound = builder.icmp_unsigned("<", builder.sub(cells, _LONG(1)), _LONG(2**31 - 3))
        self.require(is_sound, "a grid axis must have from 2 to 2^31 - 2 nodes")
        rule = "the values must have one entry for each node of the grid"
        if degree == 3:
            rule = "the coefficients must have two entries more than each axis has nodes"
        self.require_equal(extent, builder.add(cells, _LONG(degree)), rule)
        return axis, cells

    def axis(self, axis: Any, cells: Any, stride: Any) -> list[Any]:
        """Return the fields of a OneShotAxis."""
        builder = self.builder
        nodes = axis if isinstance(axis, _Array) else None
        first, last = (nodes.read(_LONG(0)), nodes.read(cells)) if nodes else axis
        span = builder.fsub(last, first)
        has_span = builder.fcmp_ordered(
            "!=", builder.fadd(builder.fsub(span, span), span), _DOUBLE(0)
        )
        self.require(has_span, "the ends of a grid axis must be finite and differ")
        if nodes:
            head = [self.if_sound(nodes.data, None), nodes.strides[0], first, last, _DOUBLE(0)]
        else:
            scale = builder.fdiv(builder.sitofp(cells, _DOUBLE), span)
            head = [_POINTER(None), _LONG(0), first, last, scale]
        dtype = nodes.dtype if nodes else [_BYTE(ir.Undefined)] * 2
        return [*head, stride, builder.trunc(cells, _INT), *dtype]

    def table(
        self, grid_type: Any, grid: Any, array: _Array, degree: int, outside: Any
    ) -> list[Any]:
        """Return the fields of a OneShotTable."""
        rank = len(grid_type)
        has_channels = len(array.shape) > rank
        fields = [array.data]
        fields += [array.shape[-1], array.strides[-1]] if has_channels else [_LONG(1), _LONG(0)]
        fields += [_INT(rank), *array.dtype, _BYTE(degree), self.builder.trunc(outside, _BYTE)]
        given = enumerate(cgutils.unpack_tuple(self.builder, grid))
        axes = [self.cells(grid_type[a], axis, array.shape[a], degree) for a, axis in given]
        for (axis, cells), stride in zip(axes, array.strides, strict=False):
            fields += self.axis(axis, cells, stride)
        return fields

    def point(self, of_type: Any, value: Any, rank: int) -> list[Any]:
        """Return one point's coordinates."""
        if not isinstance(of_type, types.Array):
            return self.items(of_type, value, [types.float64] * rank)
        point = _Array(self, of_type, value)
        self.require_equal(point.shape[0], _LONG(rank), f"a point must have shape ({rank},)")
        return [point.read(_LONG(a)) for a in range(rank)]

    def points(self, of_type: Any, value: Any, rank: int) -> tuple[Any, list[Any]]:
        """Return the number of points, and the coordinates of a OneShotQuery."""
        count, stride, step = _LONG(1), _LONG(0), _LONG(1)
        if is_batch(of_type):
            rows = _Array(self, of_type, value)
            self.require_equal(rows.shape[1], _LONG(rank), f"points must have shape (N, {rank})")
            first, count, (stride, step) = rows.first, rows.shape[0], rows.strides
        else:
            point = self.on_stack(self.point(of_type, value, rank))
            first = self.builder.bitcast(point, _DOUBLE.as_pointer())
        starts = [self.builder.gep(first, [self.builder.mul(_LONG(a), step)]) for a in range(rank)]
        return count, [field for start in starts for field in (start, stride)]

    def evaluate(
        self, table: list[Any], points: tuple[Any, list[Any]], slopes: Sequence[int], out: list[Any]
    ) -> None:
        """``out`` is an address, and its strides along points, channels and slopes."""
        count, coordinates = points
        masks = self.on_stack([_SHORT(mask) for mask in slopes])
        query = self.on_stack([count, _LONG(len(slopes)), masks, *out, *coordinates])
        self.invoke("knotwork_evaluate", ir.VoidType(), self.on_stack(table), query)

    def value(self, name: str, table: list[Any], point: list[Any]) -> Any:
        """Evaluate at one point. After a failed check, pass NaN, so that no memory is read."""
        point = [self.if_sound(point[0], math.nan), *point[1:]]
        return self._call(name, _DOUBLE, [self.on_stack(table), self.on_stack(point)], "readonly")

    def value_on_line(self, name: str, table: list[Any], point: list[Any]) -> Any:
        """Like `value`, but inlined, for linear interpolation of float64 on one uniform axis.

        There the C call would cost more than the arithmetic. It is still made near a node, for
        values that are not finite, and outside the grid unless the extrapolation is linear.
        """
        builder = self.builder
        values, *_, outside, _, _, first, _, scale, stride, cells, _, _ = table
        values, stride = self.readable(values), self.if_sound(stride, 0)
        index = builder.fmul(builder.fsub(point[0], first), self.if_sound(scale, math.nan))
        last = builder.sitofp(builder.sub(cells, _INT(1)), _DOUBLE)
        held = builder.select(builder.fcmp_ordered(">", index, _DOUBLE(0)), index, _DOUBLE(0))
        held = builder.select(builder.fcmp_ordered("<", held, last), held, last)
        cell = builder.fptosi(held, _LONG)
        t = builder.fsub(index, builder.sitofp(cell, _DOUBLE))
        left = builder.gep(
            builder.bitcast(values, _DOUBLE.as_pointer()), [builder.mul(cell, stride)]
        )
        right = builder.gep(left, [stride])
        rise = builder.fmul(t, builder.fsub(builder.load(right), builder.load(left)))
        result = cgutils.alloca_once_value(builder, builder.fadd(builder.load(left), rise))

        # t * (1 - t) + 0 * rise: near 0 at a node, negative outside the grid, and NaN unless
        # the rise is finite.
        depth = self._call("llvm.fmuladd.f64", _DOUBLE, [builder.fneg(t), t, t])
        depth = self._call("llvm.fmuladd.f64", _DOUBLE, [rise, _DOUBLE(0), depth])
        is_clear_of_nodes = builder.or_(
            builder.fcmp_ordered(">", depth, _DOUBLE(2**-12)),
            builder.and_(
                builder.fcmp_ordered("<", depth, _DOUBLE(-(2**-12))),
                builder.icmp_signed("==", outside, _BYTE(extrap_options.LINEAR.value)),
            ),
        )
        with cgutils.if_unlikely(builder, builder.not_(is_clear_of_nodes)):
            builder.store(self.value(name, table, point), result)
        return builder.load(result)


def is_uniform(axis: Any) -> bool:
    return not isinstance(axis, types.Array)


def is_batch(points: Any) -> bool:
    return isinstance(points, types.Array) and points.ndim == 2


def _intrinsic(call: str, returns: Any, emit: Callable[..., Any]) -> Any:
    """Make a function of a tuple of arguments, for which ``emit`` gets their types and values.

    One that returns nothing writes to its last argument.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        of, values = signature.args[0], cgutils.unpack_tuple(builder, arguments[0])
        emitter, end = _Emitter(call, context, builder), builder.append_basic_block("end")
        result = emit(emitter, of, values)
        if returns is types.none:
            emitter.leave_if_spoilt()
        sound = builder.block
        builder.branch(end)

        builder.position_at_end(emitter.spoilt)
        if returns is types.none:
            emitter.fill_with_nan(of[-1], values[-1])
        builder.branch(end)

        builder.position_at_end(end)
        if returns is types.none:
            return context.get_dummy_value()
        nans = math.nan if returns is types.float64 else [math.nan] * len(returns)
        either = builder.phi(result.type)
        either.add_incoming(result, sound)
        either.add_incoming(result.type(nans), emitter.spoilt)
        return either

    return intrinsic(lambda typing_context, arguments: (returns(arguments), generate))


def numbers_at_point(call: str, degree: int, slopes: Sequence[int] | None) -> Any:
    """Make ``f((grid, C, point, outside))``, which gives a number or a tuple of them."""

    def emit(emitter: _Emitter, of: Any, values: Sequence[Any]) -> Any:
        grid, array, point, outside = values
        rank, builder = len(of[0]), emitter.builder
        table = emitter.table(of[0], grid, _Array(emitter, of[1], array), degree, outside)
        if slopes is None:
            dtype = of[1].dtype.name if isinstance(of[1].dtype, types.Float) else "integer"
            is_line = (degree, rank, dtype) == (1, 1, "float64") and is_uniform(of[0][0])
            return (emitter.value_on_line if is_line else emitter.value)(
                f"knotwork_point_{degree}_{rank}_{dtype}", table, emitter.point(of[2], point, rank)
            )
        terms = cgutils.alloca_once(builder, ir.ArrayType(_DOUBLE, len(slopes)))
        out = [terms, _LONG(0), _LONG(0), _LONG(1)]
        emitter.evaluate(table, emitter.points(of[2], point, rank), slopes, out)
        return builder.load(terms)

    returns = types.float64 if slopes is None else types.UniTuple(types.float64, len(slopes))
    return _intrinsic(call, returns, emit)


def writer(call: str, degree: int, slopes: Sequence[int] | None) -> Any:
    """Make ``f((grid, C, points, outside, out))``."""

    def emit(emitter: _Emitter, of: Any, values: Sequence[Any]) -> None:
        grid, array, points, outside, out = values
        rank, array, out = len(of[0]), _Array(emitter, of[1], array), _Array(emitter, of[4], out)
        table = emitter.table(of[0], grid, array, degree, outside)
        query = emitter.points(of[2], points, rank)
        has_axis = is_batch(of[2]), of[1].ndim > rank, slopes is not None
        shape = compress([query[0], array.shape[-1], _LONG(len(slopes or ()))], has_axis)
        for found, expected in zip(out.shape, shape, strict=True):
            emitter.require_equal(found, expected, "out must have the shape of the result")
        own = iter(out.strides)
        strides = [next(own) if has else _LONG(0) for has in has_axis]
        emitter.evaluate(table, query, slopes or [0], [out.data, *strides])

    return _intrinsic(call, types.none, emit)


def fitter(call: str) -> Any:
    """Make ``f((grid, V, is_finite, C))``."""

    def emit(emitter: _Emitter, of: Any, values: Sequence[Any]) -> None:
        rule = "a spline fit needs finite values, below 1e307; fill holes in, or use eval_linear"
        emitter.require(values[2], rule)
        tables = [
            emitter.table(of[0], values[0], _Array(emitter, of[i], values[i]), degree, _LONG(0))
            for i, degree in ((1, 1), (3, 3))
        ]
        channels = [table[1] for table in tables]
        rule = "the values and the coefficients must hold as many functions"
        emitter.require_equal(channels[0], channels[1], rule)
        is_fitted = emitter.invoke("knotwork_fit", _BYTE, *map(emitter.on_stack, tables))
        emitter.require(cgutils.is_not_null(emitter.builder, is_fitted), "no memory", MemoryError)

    return _intrinsic(call, types.none, emit)
