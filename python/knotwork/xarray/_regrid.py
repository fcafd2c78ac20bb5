"""Conservative regridding of DataArrays and Datasets."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import xarray as xr

from knotwork._arrays import Array, to_bool
from knotwork._holes import least_weight
from knotwork._regrid import Regrid
from knotwork.xarray._cells import CALL, bounds_name, cells_of, role_of
from knotwork.xarray._coordinates import read_target
from knotwork.xarray._data import Variable, data_of, in_units_of, on_host

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)


@dataclass(frozen=True, eq=False)
class _Axis:
    old: Hashable
    new: Hashable
    role: str | None
    source: Array
    target: Array


def regrid(
    obj: Labelled,
    target: xr.DataArray | xr.Dataset | Mapping[Any, Any],
    *,
    skipna: bool | float = False,
    total: bool = False,
) -> Labelled:
    """Move data to the cells of another rectilinear grid, and conserve its integral.

    Cells come from a coordinate's CF bounds, which only a Dataset can hold, or else lie halfway
    between its points. Latitude and longitude are known by their CF attributes or usual names. The
    first is weighed by area on a sphere, and the second wraps.

    Parameters
    ----------
    obj : DataArray or Dataset
        On NumPy, CuPy or Dask data.
    target : DataArray, Dataset or mapping
        Has the new points of some dimensions: those with the same names, and a latitude and a
        longitude under any names. Dimensions that are not numbers, such as times, are left alone.
    skipna : bool or float
        Whether to leave out NaNs, so that a cell on a coast keeps the mean of its water. A number
        from 0 to 1 is the least share of a cell that must be valid.
    total : bool
        Whether the data are amounts, which are shared by overlap, and not means.

    Returns
    -------
    DataArray or Dataset
        With the target's coordinates and bounds, under its names. Attributes and floating dtypes
        are kept. Other coordinates on the old cells are dropped, and so are variables there that
        do not hold numbers. Dask data stay lazy.

    Raises
    ------
    ValueError
        If the two share no such dimension, points are out of order or outside their bounds, cells
        overlap, or a latitude is beyond 90 or not in degrees.
    TypeError
        If ``obj`` is not one of xarray's, or is a DataArray that does not hold numbers.

    Examples
    --------
    >>> import xarray as xr
    >>> from knotwork.xarray import regrid
    >>> rain = xr.DataArray([1.0, 2, 4, 8], {"lon": [45, 135, 225, 315]})
    >>> regrid(rain, {"lon": [0, 180]}).values.tolist()
    [4.5, 3.0]
    """
    if not isinstance(obj, xr.DataArray | xr.Dataset):
        raise TypeError(
            f"{CALL}: obj must be a DataArray or a Dataset, but is a {type(obj).__name__}"
        )
    least_weight(CALL, skipna)
    total = to_bool(total, CALL, "total")
    grid = _as_labelled(obj, target)
    axes = _axes(obj, grid)

    @cache
    def operator(*own: _Axis) -> Regrid:
        roles = [axis.role for axis in own]
        return Regrid(
            [axis.source for axis in own],
            [axis.target for axis in own],
            period=[360 if role == "longitude" else None for role in roles],
            latitude=roles.index("latitude") if "latitude" in roles else None,
            total=total,
            skipna=skipna,
            axis=-len(own),
        )

    for axis in axes.values():
        try:
            operator(axis)
        except ValueError as error:
            raise ValueError(
                f"{CALL}: along {axis.old!r}, {str(error).replace('Regrid: axis 0 of ', 'in ')}"
            ) from None

    def moved(variable: Variable) -> Variable:
        own = [axes[dim] for dim in variable.dims if dim in axes]
        if not own:
            return variable
        last = variable.transpose(..., *(axis.old for axis in own))
        data = in_units_of(last, operator(*own)(data_of(last)))
        names = [
            [axes[dim].new if dim in axes else dim for dim in dims]
            for dims in (last.dims, variable.dims)
        ]
        return xr.Variable(names[0], data, variable.attrs).transpose(*names[1])

    coordinates = _coordinates(obj, grid, axes)
    if isinstance(obj, xr.DataArray):
        return xr.DataArray(moved(obj.variable), name=obj.name).assign_coords(coordinates)
    stale = {bounds_name(obj, dim) for dim in axes}
    variables = {
        name: moved(array.variable)
        for name, array in obj.data_vars.items()
        if name not in stale and (array.dtype.kind in "biufc" or axes.keys().isdisjoint(array.dims))
    }
    result = xr.Dataset(variables, coordinates, obj.attrs)
    for axis in axes.values():
        if (named := bounds_name(grid, axis.new)) is not None:
            holder = result.coords if named in grid.coords else result
            holder[named] = grid[named].variable
    return result


def _as_labelled(obj: Any, target: Any) -> Any:
    if isinstance(target, xr.DataArray | xr.Dataset):
        undecoded = [dim for dim in target.dims if " since " in str(target[dim].attrs.get("units"))]
        return target.drop_vars(undecoded)
    if not isinstance(target, Mapping):
        raise TypeError(
            f"{CALL}: target must be a DataArray, a Dataset or a mapping, "
            f"but is a {type(target).__name__}"
        )
    grid = xr.Dataset()
    for name, given in target.items():
        source = obj.coords.variables.get(name, xr.Variable((), 0.0))
        points = read_target(CALL, name, given, source)
        if points.ndim != 1:
            raise ValueError(
                f"{CALL}: the target's {name!r} must be 1-d, but has shape {points.shape}"
            )
        described = source.attrs | points.attrs
        attributes = {key: value for key, value in described.items() if key in _DESCRIPTIVE}
        grid.coords[name] = xr.Variable((name,), on_host(points), attributes)
    if unknown := set(grid.coords) - {axis.new for axis in _axes(obj, grid, True).values()}:
        raise ValueError(f"{CALL}: obj has no numeric dimension for {sorted(map(str, unknown))}")
    return grid


_DESCRIPTIVE = "units", "standard_name", "long_name", "axis", "positive"


def _roles(holder: Any) -> dict[Hashable, str | None]:
    """Return that of each dimension that has numbers for its coordinate."""
    dims = (dim for dim in holder.dims if dim in holder.coords and holder[dim].dtype.kind in "fiu")
    return {dim: role_of(dim, holder[dim].attrs) for dim in dims}


def _axes(obj: Any, grid: Any, keeps_equal: bool = False) -> dict[Hashable, _Axis]:
    own, theirs = _roles(obj), _roles(grid)
    axes: dict[Hashable, _Axis] = {}
    for old, role in own.items():
        alike = [new for new in theirs if role and theirs[new] == role and new not in obj.dims]
        new = old if old in theirs else alike[0] if len(alike) == 1 else None
        if new is None or any(axis.new == new for axis in axes.values()):
            continue
        role = role or theirs[new]
        units = [holder.attrs.get("units") for holder in (obj[old], grid[new])]
        if not role and all(units) and units[0] != units[1]:
            raise ValueError(
                f"{CALL}: {old!r} is in {units[0]!r}, but the target's is in {units[1]!r}; "
                f"convert one, or drop that dimension from the target"
            )
        if keeps_equal or role or not obj[old].variable.equals(grid[new].variable):
            axes[old] = _Axis(old, new, role, cells_of(obj, old, role), cells_of(grid, new, role))
    if not own:
        raise ValueError(
            f"{CALL}: none of the dimensions {[*map(str, obj.dims)]} has numbers for a coordinate; "
            f"both grids must be rectilinear, and times need knotwork.Regrid"
        )
    if not (axes or own.keys() & theirs.keys()):
        raise ValueError(
            f"{CALL}: the target has none of the dimensions {[*map(str, own)]} as a numeric "
            f"coordinate; both grids must be rectilinear"
        )
    return axes


def _coordinates(obj: Any, grid: Any, axes: dict[Hashable, _Axis]) -> xr.Coordinates:
    stale = [name for name, own in obj.coords.items() if not axes.keys().isdisjoint(own.dims)]
    stale += filter(None, (bounds_name(obj, dim) for dim in axes))
    kept = obj.coords.to_dataset().drop_vars(stale, errors="ignore")
    for axis in axes.values():
        kept.coords[axis.new] = grid[axis.new].variable.copy()
        if isinstance(obj, xr.DataArray) or bounds_name(grid, axis.new) is None:
            for key in "bounds", "edges":
                kept[axis.new].attrs.pop(key, None)
    new = {axis.new for axis in axes.values()}
    for name, own in grid.coords.variables.items():
        is_free = name not in {*new, *obj.dims, *getattr(obj, "data_vars", ())}
        if is_free and own.dims and new.issuperset(own.dims):
            kept.coords[name] = own.copy(deep=False)
    coordinates: xr.Coordinates = kept.coords
    return coordinates
