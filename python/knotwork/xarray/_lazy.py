"""Builds the Dask graph of an interpolation."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import dask.array
import numpy as np

from knotwork._arrays import Array
from knotwork._dask import is_lazy
from knotwork._dask.graphs import Chunks
from knotwork._dask.take import homes_of, inverse, take
from knotwork.xarray._axis import Axis, Names, Nodes, Old

Kernel: TypeAlias = Callable[[Array, Sequence[Axis]], Array]


def select(values: Array, indexers: Sequence[slice | Nodes]) -> Array:
    """Index each axis by itself."""
    # Dask slices backwards wrongly across an empty chunk.
    values = values.rechunk(tuple(tuple(filter(None, sizes)) or (0,) for sizes in values.chunks))
    values = values[tuple(item if isinstance(item, slice) else slice(None) for item in indexers)]
    for axis, item in enumerate(indexers):
        if not isinstance(item, slice):
            values = take(values, item, axis, _even(len(item), max(values.chunks[axis])))
    return values


def interpolate(
    kernel: Kernel,
    dtype: np.dtype[Any],
    is_local: bool,
    dims: Names,
    wanted: Names,
    values: Array,
    axes: Sequence[Axis],
) -> Array:
    """Call ``kernel`` on blocks. An interpolated dimension is whole in each, unless it is split."""
    chunks = _chunks([(values, dims), *((axis.points, axis.dims) for axis in axes)])
    values = values if is_lazy(values) else dask.array.from_array(values, -1)
    chunks |= {Old(axis.dim): (len(axis.nodes),) for axis in axes}
    index: dict[Hashable, Hashable] = {dim: dim for dim in chunks}
    shuffles: dict[Hashable, Nodes] = {}
    nodes = {axis.dim: axis.nodes for axis in axes}

    for axis in _to_split(values, dims, axes) if is_local else ():
        old, (new,) = Old(axis.dim), axis.dims
        position = dims.index(old)
        shuffle, chunks[new], windows = _split(axis, values.chunks[position])
        if shuffle is not None:
            shuffles[new] = shuffle
        # Sharing a blockwise index pairs the n-th block of points with the n-th window of nodes.
        chunks[old], index[old] = tuple(map(len, windows)), new
        taken = np.concatenate(windows)
        values, nodes[axis.dim] = take(values, taken, position, chunks[old]), axis.nodes[taken]

    def operand(array: Array, names: Names) -> tuple[Array, list[int]]:
        layout = tuple(chunks[name] for name in names)
        blocks = array.rechunk(layout) if is_lazy(array) else dask.array.from_array(array, layout)
        return blocks, [list(index).index(index[name]) for name in names]

    operands = [*operand(values, dims)]
    for axis in axes:
        operands += operand(nodes[axis.dim], (Old(axis.dim),))
        operands += operand(_shuffled(axis.points, axis.dims, shuffles), axis.dims)
    bare = [replace(axis, nodes=np.empty(0), points=None) for axis in axes]
    numbers = [list(index).index(name) for name in wanted]
    result = dask.array.blockwise(
        partial(_run, kernel, bare),
        numbers,
        *operands,
        token="knotwork-interp",
        align_arrays=False,
        adjust_chunks={number: chunks[name] for number, name in zip(numbers, wanted, strict=True)},
        meta=np.empty_like(values._meta, dtype, shape=(0,) * len(wanted)),
    )
    for dim, order in shuffles.items():
        result = take(result, inverse(order), wanted.index(dim), chunks[dim])
    return result


def _even(count: int, size: int) -> Chunks:
    return tuple(min(size, count - start) for start in range(0, count, size))


def _chunks(arrays: list[tuple[Array, Names]]) -> dict[Hashable, Chunks]:
    """Chunk each dimension as the first Dask array that divides it does."""
    chunks: dict[Hashable, Chunks] = {}
    for array, dims in arrays:
        layout = array.chunks if is_lazy(array) else [(size,) for size in array.shape]
        for dim, sizes in zip(dims, layout, strict=True):
            if len(chunks.get(dim, ())) < 2:
                chunks[dim] = sizes
    return chunks


def _to_split(values: Array, dims: Names, axes: Sequence[Axis]) -> list[Axis]:
    """For each new dimension, choose the axis along it whose values have the most chunks."""
    blocks = dict(zip(dims, values.numblocks, strict=True))
    fixed = {*dims, *(dim for axis in axes if is_lazy(axis.points) for dim in axis.dims)}
    chosen = {
        axis.dims: axis
        for axis in sorted(axes, key=lambda axis: blocks[Old(axis.dim)])
        if blocks[Old(axis.dim)] > 1 and not axis.period and isinstance(axis.points, np.ndarray)
        if len(axis.dims) == 1 and axis.dims[0] not in fixed and axis.points.size
    }
    return list(chosen.values())


def _split(axis: Axis, chunks: Chunks) -> tuple[Nodes | None, Chunks, list[Nodes]]:
    """Divide the points into a group for each chunk they touch, all of one size, as Zarr needs.

    Returns the order that brings neighbours together, if they are not yet, the size of each group,
    and the nodes that it reads.
    """
    cells = axis.cells(axis.points)
    homes = homes_of(cells, chunks)
    steps = np.diff(homes)
    shuffle = None
    if (steps < 0).any() and (steps > 0).any():
        shuffle = np.argsort(homes, kind="stable")
        cells = cells[shuffle]
    size = math.ceil(len(cells) / len(np.unique(homes)))
    groups = np.split(cells, range(size, len(cells), size))
    return shuffle, tuple(map(len, groups)), [np.union1d(group, group + 1) for group in groups]


def _shuffled(array: Array, dims: Names, orders: dict[Hashable, Nodes]) -> Array:
    for position, dim in enumerate(dims):
        if dim in orders:
            array = np.take(array, orders[dim], position)
    return array


def _run(kernel: Kernel, axes: Sequence[Axis], *operands: Any) -> Array:
    values, *rest = map(_only_block, operands)
    pairs = zip(axes, rest[::2], rest[1::2], strict=True)
    return kernel(values, [replace(axis, nodes=x, points=new) for axis, x, new in pairs])


def _only_block(blocks: Any) -> Array:
    """Dask hands over a list of blocks for each dimension that the result lacks."""
    while isinstance(blocks, list):
        (blocks,) = blocks
    return np.asarray(blocks) if np.isscalar(blocks) else blocks
