"""Interpolation to new values of a coordinate that differs from column to column."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from knotwork import _interp_along
from knotwork._arrays import Array
from knotwork.xarray._axis import beside, is_on_gpu
from knotwork.xarray._cells import bounds_name
from knotwork.xarray._coordinates import read_target
from knotwork.xarray._data import Variable, data_of, in_units_of, quantity_in

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)

_CALL = "interp_along"


def interp_along(
    obj: Labelled,
    dim: Hashable,
    /,
    coords: Mapping[Any, Any] | None = None,
    *,
    method: str = "linear",
    log: bool = False,
    crossing: str | None = None,
    outside: str | tuple[str, str] = "fill",
    fill: complex | tuple[complex, complex] = math.nan,
    **coords_kwargs: Any,
) -> Labelled:
    """Move each column along ``dim`` to the places where a coordinate has given values.

    Parameters
    ----------
    obj : DataArray or Dataset
        On NumPy, CuPy or Dask data.
    dim : hashable
        The dimension along which columns run, such as a model's levels.
    coords, **coords_kwargs
        One name with its targets, in a mapping or as a keyword. It names a coordinate, or a
        variable of a Dataset, that has ``dim`` and any other dimensions. A number drops ``dim``,
        and a 1-d array replaces it by a dimension of that name. A DataArray may differ from column
        to column, and may bring one dimension of its own.
    method, log, crossing, outside, fill
        As for `knotwork.interp_along`.

    Returns
    -------
    DataArray or Dataset
        With the targets as a coordinate. Attributes and floating dtypes are kept. Other coordinates
        along ``dim`` are interpolated like data, and whatever does not hold numbers there is
        dropped. Dask data stay lazy.

    Raises
    ------
    ValueError
        If the coordinate is unknown or lacks ``dim``, the targets' labels or dimensions do not fit,
        or a column is out of order.
    TypeError
        If ``obj`` is not one of xarray's, or is a DataArray that does not hold numbers.

    Examples
    --------
    >>> import xarray as xr
    >>> from knotwork.xarray import interp_along
    >>> ocean = xr.Dataset({"heat": (("lon", "depth"), [[24, 16], [21, 17]])}, {"depth": [0, 100]})
    >>> interp_along(ocean, "depth", crossing="first", heat=20).depth.values.tolist()
    [50.0, 25.0]
    """
    if not isinstance(obj, xr.DataArray | xr.Dataset):
        raise TypeError(f"{_CALL}: takes a DataArray or a Dataset, not a {type(obj).__name__}")
    named = [*(coords or {}).items(), *coords_kwargs.items()]
    if len(named) != 1:
        raise ValueError(f"{_CALL}: give one coordinate with its targets, not {len(named)}")
    ((name, given),) = named
    source = _source(obj, dim, name)
    target = _target(obj, dim, name, source, given)
    new = [own for own in target.dims if own == dim or own not in obj.dims]
    if len(new) > 1:
        raise ValueError(f"{_CALL}: the targets may bring one dimension, but have {new}")
    call = partial(
        _interp_along.interp_along,
        method=method,
        log=log,
        crossing=crossing,
        outside=outside,
        fill=fill,
    )

    moved = partial(_moved, call, source, target.variable, dim, new)
    stale = {name, bounds_name(obj, dim) if dim in obj.coords else None}

    def carried(variables: Mapping[Any, Variable]) -> dict[Hashable, Variable]:
        return {
            key: moved(own) if dim in own.dims else own
            for key, own in variables.items()
            if key not in stale and (dim not in own.dims or own.dtype.kind in "biufc")
        }

    along = {key: own for key, own in obj.coords.variables.items() if dim in own.dims}
    # The targets' own labels take the place of any that the columns had.
    fresh = {**target.coords, name: target.variable}
    kept = obj.coords.to_dataset().drop_vars(along).assign_coords(fresh)
    kept = kept.assign_coords(carried({key: along[key] for key in along if key not in fresh}))
    if dim in kept.coords and dim not in fresh:
        kept[dim].attrs = _without_cells(kept[dim].attrs)
    if isinstance(obj, xr.DataArray):
        return xr.DataArray(moved(obj.variable), name=obj.name).assign_coords(kept.coords)
    return xr.Dataset(carried(obj.data_vars.variables), kept.coords, obj.attrs)


def _moved(
    call: Callable[..., Array],
    source: Variable,
    target: Variable,
    dim: Hashable,
    new: list[Hashable],
    variable: Variable,
) -> Variable:
    """``new`` has any dimension that replaces ``dim``. It takes that one's place in the layout."""
    others = [own for own in (*source.dims, *target.dims) if own not in new]
    order = source.dims if set(variable.dims) < set(source.dims) else variable.dims
    dims = [*dict.fromkeys(own for own in others if own not in order), *order]
    axis = dims.index(dim)
    renamed = [*dims[:axis], *new, *dims[axis + 1 :]]
    # Targets with no dimension of their own get one of length 1, which the result then loses.
    stand_in = new[0] if new else dim
    arrays = [
        _lined_up(target, [*dims[:axis], stand_in, *dims[axis + 1 :]], axis),
        *(_lined_up(own, dims, axis) for own in (source, variable)),
    ]
    # Coordinates often stay on the host when the data move.
    if (resident := next(filter(is_on_gpu, arrays), None)) is not None:
        arrays = [beside(resident, a) if isinstance(a, np.ndarray) else a for a in arrays]
    data = call(*arrays, axis=axis)
    data = data.squeeze(axis) if target.ndim and not new else data
    return xr.Variable(renamed, in_units_of(variable, data), variable.attrs)


def _source(obj: Any, dim: Hashable, name: Hashable) -> Variable:
    known = obj.variables if isinstance(obj, xr.Dataset) else obj.coords.variables
    if name not in known or dim not in known[name].dims:
        choices = [str(key) for key, own in known.items() if dim in own.dims]
        raise ValueError(
            f"{_CALL}: {name!r} is not one of the coordinates along {dim!r}, {choices}"
        )
    source: Variable = known[name]
    return source


def _target(obj: Any, dim: Hashable, name: Hashable, source: Variable, given: Any) -> xr.DataArray:
    """Return the targets, which unless they are labelled are described as the coordinate is."""
    variable = read_target(_CALL, name, given, source).copy(deep=False)
    if not isinstance(given, xr.DataArray):
        variable.attrs = _without_cells(variable.attrs)
        given = xr.DataArray(variable)
    units = {str(unit) for own in (source, given.variable) if (unit := _unit_of(own))}
    if len(units) > 1:
        raise ValueError(f"{_CALL}: {name!r} and its targets differ in unit, {sorted(units)}")
    try:
        xr.align(obj, given, join="exact", exclude=[dim], copy=False)
    except ValueError as error:
        raise ValueError(f"{_CALL}: the targets do not line up with the data: {error}") from None
    target: xr.DataArray = given
    return target


def _without_cells(attributes: dict[Any, Any]) -> dict[Any, Any]:
    stale = "bounds", "edges", "formula_terms"
    return {key: own for key, own in attributes.items() if key not in stale}


def _unit_of(variable: Variable) -> Any:
    quantity = quantity_in(variable.data)
    return variable.attrs.get("units") if quantity is None else quantity.units


def _lined_up(variable: Variable, dims: list[Hashable], axis: int) -> Array:
    """Return its data with an axis for each of ``dims``, unless all columns share it."""
    data = data_of(variable.transpose(*dims, missing_dims="ignore"))
    index = tuple(slice(None) if own in variable.dims else None for own in dims)
    return data if variable.dims in ((), (dims[axis],)) else data[index]
