"""Resizes and warps, a chunk at a time. C++ says which samples each output chunk reads."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, product
from typing import Any, NamedTuple, TypeAlias

import dask.array as da
import numpy as np
from dask.array.chunk import getitem
from dask.array.core import normalize_chunks
from dask.array.utils import meta_from_array
from dask.base import tokenize

from knotwork import _arrays, _core
from knotwork._arrays import Array, Dims
from knotwork._core import OutputChunk
from knotwork._dask import check_known, refuse_out
from knotwork._dask.graphs import from_tasks, keys_of, unmasked

Runs: TypeAlias = list[tuple[int, int]]
"""Along one axis, the (begin, end) of each run of samples that a chunk of the output reads."""
Reads: TypeAlias = Callable[[OutputChunk], list[Runs]]

_ROOMY_CHUNK_BYTES = 16 << 20
"""Enlarging and merging make chunks no larger than this, or than those of the input."""


def resize(x: Array, size: Any, options: _core.ResizeOptions, windows: Array, out: Array) -> Array:
    refuse_out("resize", out)
    check_known("resize", x)
    if x.dtype.kind == "O":
        raise TypeError("resize: a Dask array must hold numbers, but its dtype is object")
    if options.argmax is not None:
        return _argmax(
            resize(x, size, options.replace(argmax=None), windows, None), x.shape, options
        )
    shape = _core.resized_shape(x.shape, size, options)
    if not shape:
        return x
    if windows is not None:
        return _in_windows(x, size, options, _arrays.to_numpy(windows, "resize", "window"))
    make = partial(_resize_chunk, options)
    return _in_chunks("resize", x, shape, lambda box: _core.resize_input_chunk(box, options), make)


def warp(
    call: str,
    x: Array,
    mapping: "_core.Mapping",
    options: _core.WarpOptions,
    shape: Dims,
    dtype: str | None,
) -> Array:
    if isinstance(mapping, _core.Affine):
        mapping = mapping.replace(
            matrix=_arrays.to_numpy(mapping.matrix, call, "the matrix"),
            offset=_arrays.to_numpy(mapping.offset, call, "the offset"),
        )
    if isinstance(mapping, _core.Transform):
        mapping = mapping.replace(
            matrix=_arrays.to_numpy(mapping.matrix, call, "the matrix"),
            fills=None if mapping.fills is None else _arrays.to_numpy(mapping.fills, call, "fill"),
        )
    check_known(call, x)
    reads = partial(_core.warp_input_chunk, call, mapping, options)
    return _in_chunks(call, x, shape, reads, partial(_warp_chunk, call, mapping, options, dtype))


def _argmax(resized: Array, before: Dims, options: _core.ResizeOptions) -> Array:
    axis = options.argmax or 0
    if options.labels:
        raise ValueError("resize: give either labels, for a map of them, or argmax, for scores")
    indices = resized.argmax(axis)
    if resized.shape[axis] != before[axis]:
        raise ValueError(f"resize: argmax needs axis {axis} as it is; leave it out of `axes`")
    return indices.astype(np.min_scalar_type(before[axis] - 1))


def _in_windows(x: Array, size: Any, options: _core.ResizeOptions, windows: Array) -> Array:
    # On no samples, the eager call checks all but the windows' values.
    unread = np.broadcast_to(np.zeros((), x.dtype), x.shape)
    nothing = [0] * len(options.axes)
    _core.resize("resize", unread, nothing, options, False, None, False, windows)
    items = [
        resize(
            x[i : i + 1],
            size,
            options.replace(window=[_core.Window(*own) for own in item]),
            None,
            None,
        )
        for i, item in enumerate(windows.tolist())
    ]
    return da.concatenate(items) if items else resize(x, size, options, None, None)


# Unlike those of the extension, these functions can be pickled.
def _resize_chunk(*arguments: Any) -> Array:
    return _core.resize_chunk(*arguments)


def _warp_chunk(*arguments: Any) -> Array:
    return _core.warp_chunk(*arguments)


class _Cut(NamedTuple):
    """Along one axis, a slice of one input chunk, and its place among the samples read."""

    chunk: int
    source: slice
    target: slice


def _cuts(runs: Sequence[tuple[int, int]], edges: Sequence[int]) -> Iterator[_Cut]:
    """``edges`` are where the chunks start, and where the last one ends."""
    filled = 0
    for begin, end in runs:
        for chunk in range(bisect_right(edges, begin) - 1, bisect_left(edges, end)):
            start = edges[chunk]
            low, high = max(begin, start), min(end, edges[chunk + 1])
            yield _Cut(chunk, slice(low - start, high - start), slice(filled, filled + high - low))
            filled += high - low


def _join(targets: list[Any], *parts: Array) -> Array:
    if len(parts) == 1:
        return parts[0]
    samples = np.empty_like(parts[0], shape=[axis.stop for axis in targets[-1]], order="C")
    for target, part in zip(targets, parts, strict=True):
        samples[target] = part
    return samples


def _span(runs: Runs) -> int:
    return sum(end - begin for begin, end in runs)


def _chunks_for(x: Array, shape: Dims, itemsize: int, reads: Reads) -> Any:
    """Return chunks that each read about one of the input's, or more if those are thin."""

    def spans(along: int | None) -> list[int]:
        first = [0 if axis == along else n // 2 for axis, n in enumerate(shape)]
        line = [n if axis == along else 1 for axis, n in enumerate(shape)]
        return list(map(_span, reads(OutputChunk(x.shape, shape, first, line))))

    largest = list(map(max, x.chunks))
    of_point, sizes = spans(None), []
    for axis, n in enumerate(shape):
        # A chunk that is thinner than the span that one output reads would be mostly margin.
        triples = zip(largest, spans(axis), of_point, strict=True)
        shares = [max(chunk, least) / span for chunk, span, least in triples if span > least]
        sizes.append(max(round(n * min([1, *shares])), 1))
    room = max(math.prod(largest) * x.dtype.itemsize, _ROOMY_CHUNK_BYTES) // itemsize
    # After a rotation, chunks that are thin along one axis come out thin along every axis. So grow
    # them, until there are at most twice as many as the input has.
    while math.prod(shape) > 2 * math.prod(x.numblocks) * math.prod(sizes):
        _, thinnest = min((size, axis) for axis, size in enumerate(sizes) if size < shape[axis])
        sizes[thinnest] = min(2 * sizes[thinnest], shape[thinnest])
    while math.prod(sizes) > room:
        sizes[sizes.index(max(sizes))] -= max(sizes) // 2
    kept = {(axis, sum(own), max(own)): own for axis, own in enumerate(x.chunks) if min(own) > 0}
    chunks = [kept.get((axis, shape[axis], size), size) for axis, size in enumerate(sizes)]
    return normalize_chunks(tuple(chunks), shape)


def _thickened(x: Array, window: list[int]) -> Array:
    """Merge chunks much thinner than one output chunk reads, or each would be sliced many times."""
    chunks = list(x.chunks)
    for axis, (sizes, span) in enumerate(zip(x.chunks, window, strict=True)):
        room = _ROOMY_CHUNK_BYTES // max(math.prod(map(max, chunks)) * x.dtype.itemsize, 1)
        if (count := min(span // max(2 * max(sizes), 1), room)) > 2:
            chunks[axis] = tuple(sum(sizes[i : i + count]) for i in range(0, len(sizes), count))
    return x.rechunk(tuple(chunks))


def _in_chunks(call: str, x: Array, shape: Dims, reads: Reads, make: Callable[..., Array]) -> Array:
    x, nowhere = unmasked(call, x), (0,) * len(shape)
    meta = make(OutputChunk(x.shape, shape, nowhere, nowhere), meta_from_array(x))
    if math.prod(shape) == 0:
        return da.from_array(meta.reshape(shape), asarray=False)
    chunks = _chunks_for(x, shape, meta.itemsize, reads)
    starts = [[0, *accumulate(sizes)] for sizes in chunks]

    def box_at(index: Sequence[int]) -> OutputChunk:
        first = [axis[i] for axis, i in zip(starts, index, strict=True)]
        sizes = [axis[i] for axis, i in zip(chunks, index, strict=True)]
        return OutputChunk(x.shape, shape, first, sizes)

    middle = box_at([(len(sizes) - 1) // 2 for sizes in chunks])
    x = _thickened(x, list(map(_span, reads(middle))))
    name, blocks = f"{call}-{tokenize(x, shape, chunks, make)}", keys_of(x)
    edges = [[0, *accumulate(sizes)] for sizes in x.chunks]

    # Slicing is a task of its own, so that margins travel between workers without their chunks.
    tasks: dict[Any, Any] = {}
    joined: dict[Any, Any] = {}
    for index in product(*(range(len(sizes)) for sizes in chunks)):
        box = box_at(index)
        window = tuple(map(tuple, reads(box)))
        read_key = joined.setdefault(window, (f"read-{name}", *index))
        tasks[name, *index] = partial(make, box), read_key
        if read_key in tasks:  # boxes that read all of an axis share it
            continue
        keys: list[Any] = []
        targets = []
        for cuts in product(*map(_cuts, window, edges)):
            chunk, source, target = zip(*cuts, strict=True)
            keys.append((f"cut-{name}", *index, len(keys)))
            targets.append(target)
            tasks[keys[-1]] = partial(getitem, index=source), blocks[chunk]
        tasks[read_key] = partial(_join, targets), *keys
    return from_tasks(name, tasks, x, chunks, meta)
