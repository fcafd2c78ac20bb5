"""Calls that need some axes whole, and divide along the others."""

from functools import partial
from typing import Any

import numpy as np
from dask.array.utils import meta_from_array

from knotwork._arrays import Array
from knotwork._dask import check_known, refuse_out
from knotwork._steps.step import working_dtype


def with_whole_axes(array: Array, axes: range) -> Array:
    """The other axes are cut finer as these are joined, so that a chunk does not grow."""
    if all(array.numblocks[axis] == 1 for axis in axes):
        return array
    chunks = {axis: -1 if axis in axes else "auto" for axis in range(array.ndim)}
    return array.rechunk(chunks, block_size_limit=int(np.prod(array.chunksize)) * array.itemsize)


def regrid(owner: Any, array: Array, is_adjoint: bool, out: Array) -> Array:
    refuse_out("Regrid", out)
    check_known("Regrid", array)
    shape, axis = owner._regrid.shape(array.shape, is_adjoint), owner._options["axis"] % array.ndim
    axes = range(axis, axis + len(owner._cells[0]))
    array = with_whole_axes(array, axes)
    dtype = array.dtype if array.dtype.kind in "fc" else np.dtype(working_dtype(array.dtype.name))
    meta = meta_from_array(array, dtype=dtype.newbyteorder("="))
    return array.map_blocks(
        partial(owner._apply, is_adjoint=is_adjoint, out=None),
        token="knotwork-regrid",
        chunks=[(shape[a],) if a in axes else own for a, own in enumerate(array.chunks)],
        meta=meta.data if np.ma.isMA(meta) else meta,
    )
