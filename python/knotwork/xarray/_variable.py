"""Interpolates one variable of a DataArray or a Dataset."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from knotwork._arrays import Array
from knotwork._dask import is_lazy, with_room_for_gaps
from knotwork.xarray import _blocks
from knotwork.xarray._axis import Axis, Old
from knotwork.xarray._coordinates import Order
from knotwork.xarray._data import Variable, data_of, is_chunked, restored
from knotwork.xarray._options import CALL, Options

_ALL = slice(None)


def interpolate(
    name: Hashable,
    variable: Variable,
    axes: Sequence[Axis],
    orders: Mapping[Hashable, Order],
    options: Options,
) -> Variable:
    """Replace the dimension of each axis, all of which the variable has, by those of its points."""
    if variable.dtype.kind in "iufcmM":
        axes = _for_numbers(axes, options)
    else:
        axes = [axis.matched(options.non_numeric) for axis in axes]
        options = replace(options, method="nearest", skipna=False)
    values, axes = _select(variable, axes, orders, options)

    new = {axis.dim: axis.dims for axis in axes}
    dims = tuple(Old(dim) if dim in new else dim for dim in variable.dims)
    wanted = tuple(dict.fromkeys(item for dim in variable.dims for item in new.get(dim, (dim,))))
    if variable.dtype.kind in "iufc":
        function, dtype = partial(_blocks.of_numbers, name), _blocks.float_type(values.dtype)
    elif variable.dtype.kind in "mM":
        function, dtype = partial(_blocks.of_times, name), values.dtype.newbyteorder("=")
    else:
        may_miss = any(is_lazy(axis.points) or np.isnan(axis.points).any() for axis in axes)
        dtype = with_room_for_gaps(values.dtype) if may_miss else values.dtype
        function = partial(_blocks.of_labels, dtype)
    kernel = partial(function, options, dims, wanted)

    if is_lazy(values) or any(is_lazy(axis.points) for axis in axes):
        from knotwork.xarray import _lazy

        result = _lazy.interpolate(kernel, dtype, options.is_local, dims, wanted, values, axes)
    else:
        result = kernel(values, axes)
    return xr.Variable(wanted, restored(result, variable.dtype), variable.attrs)


def _for_numbers(axes: Sequence[Axis], options: Options) -> list[Axis]:
    """Set each axis's rules for extrapolation and for ties to match xarray's.

    It calls one SciPy routine for a lone axis and another for several, and their rules differ.
    """
    if options.is_akima and (len(axes) > 1 or axes[0].period):
        raise ValueError(
            f"{CALL}: method {options.method!r} takes one dimension, with no period, "
            f"but got {', '.join(repr(axis.dim) for axis in axes)}"
        )
    prepared = []
    for index, given in enumerate(axes):
        stands_apart = _is_break(axes, index) and _is_break(axes, index + 1)
        is_alone = stands_apart if options.is_local else len(axes) == 1
        extends = options.extends_alone if is_alone else options.extends_jointly
        axis = replace(given, extends=extends)
        if options.method == "zero":
            axis = axis.snapped("before")
        elif options.method == "nearest" and _blocks.is_outer(given, axes):
            axis = axis.snapped("nearest-low")
        prepared.append(axis)
    return prepared


def _is_break(axes: Sequence[Axis], index: int) -> bool:
    """Return whether the points before ``index`` share no dimension with the rest."""
    earlier = {dim for axis in axes[:index] for dim in axis.dims}
    return all(earlier.isdisjoint(axis.dims) for axis in axes[index:])


def _select(
    variable: Variable, axes: Sequence[Axis], orders: Mapping[Hashable, Order], options: Options
) -> tuple[Array, list[Axis]]:
    """Return the data in the order of its nodes. Only this much is read from a file."""
    has_chunks, selection, axes = is_chunked(variable), {}, list(axes)
    for index, axis in enumerate(axes):
        span, order = axis.span(has_chunks) if options.is_local else _ALL, orders[axis.dim]
        if span != _ALL or not isinstance(order, slice) or order != _ALL:
            selection[axis.dim] = _compose(order, span, len(axis.nodes))
            axes[index] = replace(axis, nodes=axis.nodes[span])
    if not has_chunks:
        return data_of(variable.isel(selection) if selection else variable), axes
    from knotwork.xarray import _lazy

    indexers = [selection.get(dim, _ALL) for dim in variable.dims]
    return _lazy.select(data_of(variable), indexers), axes


def _compose(order: Order, span: slice, count: int) -> Order:
    if not isinstance(order, slice):
        return order[span]
    kept = range(count)[order][span]
    return slice(kept.start, None if kept.stop < 0 else kept.stop, kept.step)
