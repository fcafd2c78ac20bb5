"""Interpolates one variable of a DataArray or a Dataset."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from knotwork.xarray import _blocks
from knotwork.xarray._axis import Axis, Old, beside, is_lazy
from knotwork.xarray._coordinates import Order, Variable, data_of
from knotwork.xarray._options import CALL, Options, Rule

_ALL = slice(None)


def interpolate(
    variable: Variable, axes: Sequence[Axis], orders: Mapping[Hashable, Order], options: Options
) -> Variable:
    """Replace the dimension of each axis, all of which the variable has, by those of its points."""
    if variable.dtype.kind in "iufcmM":
        return _run(variable, _for_numbers(axes, options), orders, options)
    picks = [replace(axis, extends=True).snapped(options.non_numeric) for axis in axes]
    result = _run(variable, picks, orders, replace(options, method="nearest", skipna=False))
    for axis in axes:
        result = _mask_unmatched(result, axis, options.non_numeric)
    return result


def _for_numbers(axes: Sequence[Axis], options: Options) -> list[Axis]:
    """xarray has one SciPy routine for a lone axis and another for several, and they differ."""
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


def _run(
    variable: Variable, axes: Sequence[Axis], orders: Mapping[Hashable, Order], options: Options
) -> Variable:
    # Only what is selected here is read from a file, or converted to floats.
    is_chunked, selection, axes = variable.chunks is not None, {}, list(axes)
    if is_chunked:  # Dask slices backwards wrongly across an empty chunk
        sizes = variable.chunksizes.items()
        variable = variable.chunk({dim: tuple(filter(None, n)) for dim, n in sizes if any(n)})
    for index, axis in enumerate(axes):
        span, order = axis.span(is_chunked) if options.is_local else _ALL, orders[axis.dim]
        if span != _ALL or not isinstance(order, slice) or order != _ALL:
            selection[axis.dim] = _compose(order, span, len(axis.nodes))
            axes[index] = replace(axis, nodes=axis.nodes[span])
    values = data_of(variable.isel(selection) if selection else variable)

    new = {axis.dim: axis.dims for axis in axes}
    dims = tuple(Old(dim) if dim in new else dim for dim in variable.dims)
    wanted = tuple(dict.fromkeys(name for dim in variable.dims for name in new.get(dim, (dim,))))
    if values.dtype.kind in "iufc":
        function, dtype = _blocks.of_numbers, _blocks.float_type(values.dtype)
    elif values.dtype.kind in "mM":
        function, dtype = _blocks.of_times, values.dtype.newbyteorder("=")
    else:
        function, dtype = _blocks.of_labels, values.dtype
    kernel = partial(function, options, dims, wanted)

    if is_lazy(values) or any(is_lazy(axis.points) for axis in axes):
        from knotwork.xarray import _lazy

        result = _lazy.interpolate(kernel, dtype, options.is_local, dims, wanted, values, axes)
    else:
        result = kernel(values, axes)
    return xr.Variable(wanted, result, variable.attrs)


def _compose(order: Order, span: slice, count: int) -> Order:
    if not isinstance(order, slice):
        return order[span]
    kept = range(count)[order][span]
    return slice(kept.start, None if kept.stop < 0 else kept.stop, kept.step)


def _mask_unmatched(result: Any, axis: Axis, rule: Rule) -> Any:
    """Put NaN where the rule finds no node. Only then, or if that is not known, dtypes widen."""
    low = axis.nodes[0] if rule == "before" and not axis.period else -np.inf
    high = axis.nodes[-1] if rule == "after" and not axis.period else np.inf
    is_matched = (axis.points >= float(low)) & (axis.points <= float(high))
    if not is_lazy(is_matched) and is_matched.all():
        return result
    is_matched = is_matched if is_lazy(is_matched) else beside(result.data, is_matched)
    return result.where(xr.Variable(axis.dims, is_matched))
