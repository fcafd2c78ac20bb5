"""Calls that need some axes whole, and divide along the others."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from knotwork import _core
from knotwork._arrays import Array
from knotwork._dask import check_known, is_lazy, refuse_out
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
    return array.map_blocks(
        partial(owner._apply, is_adjoint=is_adjoint, out=None),
        token="knotwork-regrid",
        chunks=[(shape[a],) if a in axes else own for a, own in enumerate(array.chunks)],
        meta=_floating_like(array),
    )


def interp_along(call: Callable[..., Array], arrays: list[Array], axis: int) -> Array:
    """``arrays`` are the targets, the nodes and the values, as ``call`` takes them."""
    for array in arrays:
        check_known("interp_along", array)
    arrays = [a if hasattr(a, "shape") else np.asanyarray(a) for a in arrays]
    _core.interp_along_shape(arrays[0].shape, arrays[1].shape, arrays[2].shape, axis)
    rank = max(array.ndim for array in arrays)
    axis %= rank
    operands: list[Any] = []
    for array, along in zip(arrays, ("targets", "nodes", "nodes"), strict=True):
        index = [along if a == axis else str(a) for a in range(rank - array.ndim, rank)]
        index = [along] if array.ndim == 1 else index
        lazy = array if is_lazy(array) else da.from_array(array, -1, asarray=False)
        if along == "nodes":
            lazy = with_whole_axes(lazy, range(index.index(along), index.index(along) + 1))
        operands += lazy, tuple(index)
    kept = ["targets" if a == axis else str(a) for a in range(rank) if a != axis or arrays[0].ndim]
    # A column that all share may be on the host when the rest is not.
    widest = max(operands[-2::-2], key=lambda array: array.ndim)
    return da.blockwise(
        call,
        tuple(kept),
        *operands,
        token="knotwork-interp-along",
        concatenate=True,
        meta=_floating_like(widest, len(kept), arrays[2].dtype),
    )


def _floating_like(array: Array, rank: int | None = None, of_values: Any = None) -> Array:
    """Return the ``meta`` of a result."""
    given = array.dtype if of_values is None else of_values
    dtype = given if given.kind in "fc" else np.dtype(working_dtype(given.name))
    meta = meta_from_array(array, rank, dtype.newbyteorder("="))
    return meta.data if np.ma.isMA(meta) else meta
