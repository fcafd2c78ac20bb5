"""Between what a Variable may hold, such as pandas' or Pint's arrays, and plain arrays."""

from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd  # type: ignore[import-untyped, unused-ignore]
import xarray as xr

from knotwork._arrays import Array
from knotwork._dask import is_lazy
from knotwork._times import Times, read_times
from knotwork.xarray._axis import elementwise, is_on_gpu
from knotwork.xarray._options import CALL

# Generic from xarray 2026.12 on.
Variable: TypeAlias = "xr.Variable[Any, Any, Any]"  # type: ignore[type-arg, unused-ignore]


def is_quantity(array: object) -> bool:
    return hasattr(type(array), "magnitude") and hasattr(type(array), "units")


def magnitude(array: Array) -> Array:
    return array.magnitude if is_quantity(array) else array


def quantity_in(array: Array) -> Array | None:
    """Return something that has the units of ``array``, which Dask keeps in its chunks."""
    holder = array._meta if is_lazy(array) else array
    return holder if is_quantity(holder) else None


def in_units_of(variable: Variable, data: Array) -> Array:
    quantity = quantity_in(variable.data)
    return data if quantity is None else type(quantity)(data, quantity.units)


def is_chunked(variable: Variable) -> bool:
    """Return whether it holds a Dask array, without reading any file."""
    return variable.chunks is not None and is_lazy(magnitude(variable.data))


def data_of(variable: Variable) -> Array:
    """Return a NumPy, CuPy or Dask array, with no mask and no units."""
    data = magnitude(variable.data)
    if is_lazy(data):
        from knotwork._dask.graphs import unmasked

        if (chunk := quantity_in(data)) is not None:
            data = data.map_blocks(magnitude, meta=magnitude(chunk))
        return unmasked(CALL, data)
    if np.ma.isMA(data):  # xarray fills its own, but not those within a quantity
        return xr.Variable(variable.dims, data).data
    if variable.dtype.kind == "M" and not isinstance(data, np.ndarray):
        return read_times(data, CALL)
    return data if is_on_gpu(data) else np.asarray(data, object if data.dtype.kind == "O" else None)


def on_host(variable: Variable) -> np.ndarray[Any, Any]:
    data = data_of(variable)
    data = data.compute() if is_lazy(data) else data
    return np.asarray(data.get() if is_on_gpu(data) else data)


def restored(result: Array, dtype: Any) -> Array:
    """Give a result the time zone or the categories of its data, where xarray can hold them."""
    if zone := getattr(dtype, "tz", None):
        return elementwise(partial(in_zone, zone, is_lazy(result)), result, object)
    is_picked = not isinstance(dtype, np.dtype) and dtype.kind in "Ob"
    is_column = isinstance(result, np.ndarray) and result.ndim == 1
    return pd.array(result, dtype) if is_picked and is_column else result


def in_zone(zone: Any, as_objects: bool, utc: Times) -> Array:
    """Convert UTC times to ``zone``: a DatetimeIndex if they are 1-d, or else Timestamp objects."""
    column = pd.DatetimeIndex(utc.ravel().view(utc.dtype.str), tz="UTC").tz_convert(zone)
    return np.asarray(column).reshape(utc.shape) if as_objects or utc.ndim != 1 else column
