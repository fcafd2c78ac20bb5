"""The public call: checks the targets, and puts variables and coordinates together."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from xarray.indexes import PandasIndex

from knotwork._arrays import to_bool
from knotwork.xarray._axis import Axis
from knotwork.xarray._coordinates import Order, read_axis, read_target
from knotwork.xarray._data import Variable, is_chunked
from knotwork.xarray._options import CALL, read_options
from knotwork.xarray._variable import interpolate

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)


def interp(
    obj: Labelled,
    /,
    coords: Mapping[Any, Any] | None = None,
    method: str = "linear",
    assume_sorted: bool = False,
    kwargs: Mapping[str, Any] | None = None,
    method_non_numeric: str = "nearest",
    *,
    period: Mapping[Any, Any] | None = None,
    skipna: bool | float = False,
    **coords_kwargs: Any,
) -> Labelled:
    """Interpolate a DataArray or a Dataset to new coordinates, as ``obj.interp`` does.

    Parameters
    ----------
    obj : DataArray or Dataset
        Of NumPy, CuPy or Dask arrays. Its coordinates are numbers or times, in any order. A
        dimension that has none counts from 0.
    coords, **coords_kwargs
        A target for each dimension to interpolate, in a mapping or as keywords. A scalar drops the
        dimension, a 1-d array becomes its coordinate, and a DataArray brings its own dimensions.
        Targets that share a dimension give one result per point, and others every combination.
    method : str
        ``"linear"``, ``"nearest"``, ``"zero"``, ``"slinear"``, ``"quadratic"``, ``"cubic"``,
        ``"quintic"``, ``"polynomial"`` or ``"pchip"``; or along one dimension with no period,
        ``"akima"`` or ``"makima"``.
    assume_sorted : bool
        Has no effect: the order of a coordinate is always checked.
    kwargs : mapping, optional
        ``"fill_value"`` is the result beyond the coordinates, by default NaN: a number, a tuple for
        below and above, or ``"extrapolate"``. ``"extrapolate": True`` means the same as that, and
        ``"bounds_error": True`` raises instead. ``"order"``, from 0 to 5, is the degree of
        ``"polynomial"``.
    method_non_numeric : str
        How text, bools and objects are picked: ``"nearest"``, ``"ffill"`` (or ``"pad"``) or
        ``"bfill"`` (or ``"backfill"``).
    period : mapping, optional
        The period of each dimension that wraps: a number, or a duration for times.
    skipna : bool or float
        Whether a linear or nearest method leaves out the corners of a cell that are NaN, and
        rescales the other weights. A number from 0 to 1 is the least weight that must remain.

    Returns
    -------
    DataArray or Dataset
        With the attributes of ``obj``. Floating and complex data keep their dtype, and integers
        give float64. It is lazy if the data or a target is, except that a 1-d target that becomes
        an index is computed.

    Raises
    ------
    ValueError
        If a dimension, method or key of ``kwargs`` is unknown; a coordinate repeats, or is too
        short for the method; a target is outside under ``"bounds_error"``; or the data has NaN
        under an Akima method, or under a spline of degree 2 or more along several dimensions.
    TypeError
        If ``obj`` is neither a DataArray nor a Dataset, or a target does not suit its coordinate,
        as text does not suit numbers.

    Examples
    --------
    >>> import xarray as xr
    >>> from knotwork.xarray import interp
    >>> heat = xr.DataArray([10, 20, 30, 40], {"lon": [0, 90, 180, 270]})
    >>> interp(heat, lon=[45, 315]).values.tolist()
    [15.0, nan]
    >>> interp(heat, lon=[45, 315], period={"lon": 360}).values.tolist()
    [15.0, 25.0]
    """
    if not isinstance(obj, xr.DataArray | xr.Dataset):
        raise TypeError(f"{CALL}: takes a DataArray or a Dataset, not a {type(obj).__name__}")
    if coords is not None and coords_kwargs:
        raise ValueError(f"{CALL}: give targets either in coords or as keywords, not both")
    to_bool(assume_sorted, CALL, "assume_sorted")
    given = _by_dimension(obj, "coords", coords_kwargs if coords is None else coords)
    periods = _by_dimension(obj, "period", {} if period is None else period)
    options = read_options(method, kwargs or {}, method_non_numeric, skipna)

    targets: dict[Hashable, Variable] = {}
    axes: dict[Hashable, Axis] = {}
    orders: dict[Hashable, Order] = {}
    for dim, target in given.items():
        source = _coordinate(obj, dim)
        targets[dim] = target = read_target(CALL, dim, target, source)
        axes[dim], orders[dim] = read_axis(dim, source, target, periods.get(dim), options)
    _check_sizes(obj, targets)

    def move(name: Hashable, variable: Variable) -> Variable:
        own = [axis for dim, axis in axes.items() if dim in variable.dims]
        return interpolate(name, variable, own, orders, options) if own else variable.copy()

    variables = {name: v for name, v in obj.coords.variables.items() if name not in targets}
    indexes = {
        name: index
        for name, index in obj.xindexes.items()
        if name in variables and targets.keys().isdisjoint(variables[name].dims)
    }
    variables = {
        n: v.copy(deep=False) if n in indexes else move(n, v) for n, v in variables.items()
    }
    data_names: list[Hashable] = list(obj.data_vars) if isinstance(obj, xr.Dataset) else []
    new_variables, new_indexes = _new_coordinates(targets, given.values())
    for name, variable in new_variables.items():
        if name in indexes and name in new_indexes:
            _check_same(name, variables[name], variable)
        elif name not in variables and name not in data_names:
            variables[name] = variable.copy(deep=False)
            if name in new_indexes:
                indexes[name] = new_indexes[name]

    if isinstance(obj, xr.DataArray):
        # Without fastpath, xarray copies every index twice, which doubles the time of a small call.
        data = move(obj.name, obj.variable)
        return xr.DataArray(data, variables, name=obj.name, indexes=indexes, fastpath=True)
    data_vars = {name: move(name, obj.variables[name]) for name in data_names}
    result = xr.Dataset(data_vars, xr.Coordinates(variables, indexes), obj.attrs)
    result.encoding = obj.encoding
    return result


def interp_like(
    obj: Labelled,
    other: xr.DataArray | xr.Dataset,
    /,
    method: str = "linear",
    assume_sorted: bool = False,
    kwargs: Mapping[str, Any] | None = None,
    method_non_numeric: str = "nearest",
    *,
    period: Mapping[Any, Any] | None = None,
    skipna: bool | float = False,
) -> Labelled:
    """Interpolate to the coordinates of ``other``, as ``obj.interp_like`` does.

    Parameters
    ----------
    obj : DataArray or Dataset
        As for `interp`.
    other : DataArray or Dataset
        Its indexes along the dimensions of ``obj`` are the targets. Labels that are neither numbers
        nor times are matched exactly, as ``reindex`` does.
    method, assume_sorted, kwargs, method_non_numeric, period, skipna
        As for `interp`.

    Returns
    -------
    DataArray or Dataset
        As `interp` gives it.

    Raises
    ------
    ValueError
        If a dimension that ``other`` does not label differs in length, and as in `interp`.
    TypeError
        If either is neither a DataArray nor a Dataset.

    Examples
    --------
    >>> import xarray as xr
    >>> from knotwork.xarray import interp_like
    >>> heat = xr.DataArray([10, 20], {"lon": [0, 90]})
    >>> interp_like(heat, xr.Dataset(coords={"lon": [45, 90]})).values.tolist()
    [15.0, 20.0]
    """
    for given in obj, other:
        if not isinstance(given, xr.DataArray | xr.Dataset):
            raise TypeError(f"{CALL}: takes a DataArray or a Dataset, not a {type(given).__name__}")
    targets, labels = {}, {}
    for dim in (dim for dim in obj.dims if dim in other.dims):
        if dim not in other.xindexes:
            if other.sizes[dim] != obj.sizes[dim]:
                raise ValueError(f"{CALL}: other has no labels along {dim!r}, and another length")
        elif other[dim].dtype.kind in "uifMm" or isinstance(other.indexes[dim], xr.CFTimeIndex):
            targets[dim] = xr.DataArray(other.coords.variables[dim].to_base_variable())
        else:
            labels[dim] = other.indexes[dim]
    options = method, assume_sorted, kwargs, method_non_numeric
    return interp(obj.reindex(labels, copy=False), targets, *options, period=period, skipna=skipna)


def _by_dimension(obj: xr.DataArray | xr.Dataset, what: str, given: Any) -> Mapping[Hashable, Any]:
    if not isinstance(given, Mapping):
        raise TypeError(f"{CALL}: {what} must be a mapping from dimensions, but is {given!r}")
    for dim in given:
        if dim not in obj.dims:
            raise ValueError(
                f"{CALL}: {what} names {dim!r}, which is not one of the dimensions "
                f"{tuple(obj.dims)}"
            )
    return given


def _coordinate(obj: xr.DataArray | xr.Dataset, dim: Hashable) -> Variable:
    if dim not in obj.coords:
        return xr.Variable((dim,), np.arange(obj.sizes[dim]))
    source: Variable = obj.coords.variables[dim]
    if source.dims != (dim,):
        raise ValueError(f"{CALL}: the coordinate {dim!r} must be 1-d, but has {source.dims}")
    return source


def _check_sizes(obj: xr.DataArray | xr.Dataset, targets: dict[Hashable, Variable]) -> None:
    sizes = {dim: size for dim, size in obj.sizes.items() if dim not in targets}
    for name, target in targets.items():
        for dim, size in target.sizes.items():
            if sizes.setdefault(dim, size) != size:
                raise ValueError(
                    f"{CALL}: {dim!r} has length {size} in the target of {name!r}, "
                    f"but {sizes[dim]} elsewhere"
                )


def _new_coordinates(
    targets: dict[Hashable, Variable], given: Iterable[Any]
) -> tuple[dict[Hashable, Variable], dict[Hashable, xr.Index]]:
    """Return the targets and their own coordinates, which as in xarray have precedence."""
    variables, indexes = _coordinates_of(given)
    for name, target in targets.items():
        if name not in variables and target.dims == (name,):
            indexes[name] = PandasIndex(target.data, name, target.dtype)
            variables.update(indexes[name].create_variables({name: target}))
        variables.setdefault(name, target)
    return variables, indexes


def _coordinates_of(
    targets: Iterable[Any],
) -> tuple[dict[Hashable, Variable], dict[Hashable, xr.Index]]:
    """Gather the coordinates of DataArrays, but for those with no index on which they disagree."""
    labelled = [item.coords for item in targets if isinstance(item, xr.DataArray) and item.coords]
    indexes: dict[Hashable, xr.Index] = {}
    variables: dict[Hashable, Variable] = {}
    for coords in labelled:
        for name, index in coords.xindexes.items():
            indexes[name], labels = index, coords.variables[name]
            _check_same(name, variables.setdefault(name, labels), labels)
    disputed = set()
    for coords in labelled:
        for name, variable in coords.variables.items():
            if name not in indexes and not _is_same(variables.setdefault(name, variable), variable):
                disputed.add(name)
    return {name: v for name, v in variables.items() if name not in disputed}, indexes


def _is_same(one: Any, other: Any) -> bool:
    """Dask arrays are not computed to find out: they are taken to agree."""
    return one is other or is_chunked(one) or is_chunked(other) or bool(one.equals(other))


def _check_same(name: Hashable, labels: Variable, others: Variable) -> None:
    if not _is_same(labels, others):
        raise ValueError(
            f"{CALL}: a target's labels along {name!r} differ from those of the data or of "
            "another target; align them first"
        )
