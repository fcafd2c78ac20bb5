"""Resizes and warps, a chunk at a time. C++ says which excerpt of the input each one reads."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import accumulate, product
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import dask.array as da
import numpy as np
from dask.array.chunk import getitem
from dask.array.core import normalize_chunks
from dask.array.utils import meta_from_array
from dask.base import tokenize

from knotwork import _arrays, _core
from knotwork._arrays import Array, Dims
from knotwork._dask import check_known, refuse_out
from knotwork._dask.graphs import from_tasks, keys_of, unmasked
from knotwork._holes import refuse_holes

if TYPE_CHECKING:
    from knotwork._core import Piece, Runs

Excerpts: TypeAlias = Callable[["Piece"], list["Runs"]]

_ROOMY_CHUNK_BYTES = 16 << 20
"""Enlarging and merging make chunks no larger than this, or than those of the input."""


def resize(x: Array, size: Any, options: tuple[Any, ...], has_filter: bool, out: Array) -> Array:
    refuse_out("resize", out)
    check_known("resize", x)
    if x.dtype.kind == "O":
        raise TypeError("resize: a Dask array must hold numbers, but its dtype is object")
    shape, options = _core.resized_shape(x.shape, size, options), deepcopy(options)
    if not shape:
        return x
    excerpts, make = partial(_core.resize_excerpts, options), partial(_resize_piece, options)
    if has_filter:
        make = partial(_without_holes, "resize", "the linear method", make)
    return _in_pieces("resize", x, shape, excerpts, make)


def warp(
    call: str,
    x: Array,
    mapping: tuple[Any, ...],
    options: tuple[Any, ...],
    has_filter: bool,
    shape: Dims,
    dtype: str | None,
) -> Array:
    if mapping[0] == "affine":
        kind, matrix, offset, axes = mapping
        matrix = _arrays.to_numpy(matrix, call, "the matrix")
        mapping = kind, matrix, _arrays.to_numpy(offset, call, "the offset"), axes
    excerpts = partial(_core.warp_excerpts, call, mapping, options)
    make = partial(_warp_piece, call, mapping, tuple(options), dtype)
    if has_filter:
        make = partial(_without_holes, call, "order 1", make)
    return _in_pieces(call, x, shape, excerpts, make)


def _without_holes(
    call: str, linear: str, make: Callable[..., Array], piece: "Piece", excerpt: Array
) -> Array:
    refuse_holes(call, excerpt, linear, is_excerpt=True)
    return make(piece, excerpt)


# Unlike those of the extension, these functions can be pickled.
def _resize_piece(*arguments: Any) -> Array:
    return _core.resize_piece(*arguments)


def _warp_piece(*arguments: Any) -> Array:
    return _core.warp_piece(*arguments)


class _Cut(NamedTuple):
    """Along one axis, what one chunk of the input gives to an excerpt."""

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
    excerpt = np.empty_like(parts[0], shape=[axis.stop for axis in targets[-1]], order="C")
    for target, part in zip(targets, parts, strict=True):
        excerpt[target] = part
    return excerpt


def _span(runs: "Runs") -> int:
    return sum(end - begin for begin, end in runs)


def _chunks_for(x: Array, shape: Dims, itemsize: int, excerpts: Excerpts) -> Any:
    """Return chunks that each read about one of the input's, or more if those are thin."""

    def spans(along: int | None) -> list[int]:
        first = [0 if axis == along else n // 2 for axis, n in enumerate(shape)]
        line = [n if axis == along else 1 for axis, n in enumerate(shape)]
        return list(map(_span, excerpts((x.shape, shape, first, line))))

    largest = list(map(max, x.chunks))
    of_point, sizes = spans(None), []
    for axis, n in enumerate(shape):
        # A chunk that is thinner than the window of one point would be mostly margin.
        triples = zip(largest, spans(axis), of_point, strict=True)
        shares = [max(chunk, least) / span for chunk, span, least in triples if span > least]
        sizes.append(max(round(n * min([1, *shares])), 1))
    room = max(math.prod(largest) * x.dtype.itemsize, _ROOMY_CHUNK_BYTES) // itemsize
    # A turn makes the chunks as thin along every axis as the input's are along one.
    while math.prod(shape) > 2 * math.prod(x.numblocks) * math.prod(sizes):
        _, thinnest = min((size, axis) for axis, size in enumerate(sizes) if size < shape[axis])
        sizes[thinnest] = min(2 * sizes[thinnest], shape[thinnest])
    while math.prod(sizes) > room:
        sizes[sizes.index(max(sizes))] -= max(sizes) // 2
    kept = {(axis, sum(own), max(own)): own for axis, own in enumerate(x.chunks) if min(own) > 0}
    chunks = [kept.get((axis, shape[axis], size), size) for axis, size in enumerate(sizes)]
    return normalize_chunks(tuple(chunks), shape)


def _thickened(x: Array, window: list[int]) -> Array:
    """Merge chunks that are much thinner than a window, or each would be cut up for many."""
    chunks = list(x.chunks)
    for axis, (sizes, span) in enumerate(zip(x.chunks, window, strict=True)):
        room = _ROOMY_CHUNK_BYTES // max(math.prod(map(max, chunks)) * x.dtype.itemsize, 1)
        if (count := min(span // max(2 * max(sizes), 1), room)) > 2:
            chunks[axis] = tuple(sum(sizes[i : i + count]) for i in range(0, len(sizes), count))
    return x.rechunk(tuple(chunks))


def _in_pieces(
    call: str, x: Array, shape: Dims, excerpts: Excerpts, make: Callable[..., Array]
) -> Array:
    x, nowhere = unmasked(call, x), (0,) * len(shape)
    meta = make((x.shape, shape, nowhere, nowhere), meta_from_array(x))
    if math.prod(shape) == 0:
        return da.from_array(meta.reshape(shape), asarray=False)
    chunks = _chunks_for(x, shape, meta.itemsize, excerpts)
    starts = [[0, *accumulate(sizes)] for sizes in chunks]

    def piece_at(index: Sequence[int]) -> "Piece":
        first = [axis[i] for axis, i in zip(starts, index, strict=True)]
        return x.shape, shape, first, [axis[i] for axis, i in zip(chunks, index, strict=True)]

    middle = piece_at([(len(sizes) - 1) // 2 for sizes in chunks])
    x = _thickened(x, list(map(_span, excerpts(middle))))
    name, blocks = f"{call}-{tokenize(x, shape, chunks, make)}", keys_of(x)
    edges = [[0, *accumulate(sizes)] for sizes in x.chunks]

    # Slicing is a task of its own, so that margins travel between workers without their chunks.
    tasks: dict[Any, Any] = {}
    joined: dict[Any, Any] = {}
    for index in product(*(range(len(sizes)) for sizes in chunks)):
        piece = piece_at(index)
        window = tuple(map(tuple, excerpts(piece)))
        excerpt = joined.setdefault(window, (f"excerpt-{name}", *index))
        tasks[name, *index] = partial(make, piece), excerpt
        if excerpt in tasks:  # pieces that read all of an axis share it
            continue
        keys: list[Any] = []
        targets = []
        for cuts in product(*map(_cuts, window, edges)):
            chunk, source, target = zip(*cuts, strict=True)
            keys.append((f"cut-{name}", *index, len(keys)))
            targets.append(target)
            tasks[keys[-1]] = partial(getitem, index=source), blocks[chunk]
        tasks[excerpt] = partial(_join, targets), *keys
    return from_tasks(name, tasks, x, chunks, meta)
