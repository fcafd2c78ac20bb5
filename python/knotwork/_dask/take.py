"""Indexing along one axis, in about as many tasks as chunks, however the indices are ordered."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from dask.array.utils import meta_from_array
from dask.base import tokenize

from knotwork._arrays import Array
from knotwork._dask.graphs import Chunks, from_tasks, keys_of

Indices: TypeAlias = np.ndarray[Any, Any]

_FAN = 4
"""A stage of a shuffle sends parts of each chunk to about this many others."""


def take(array: Array, indices: Indices, axis: int, chunks: Chunks) -> Array:
    """Return ``numpy.take(array, indices, axis)``, with ``chunks`` along that axis.

    Where every chunk would read every other, elements travel in stages, as in a radix sort: each
    brings them into a narrower group of chunks around their goal.
    """
    goals = np.repeat(np.arange(len(chunks)), chunks)
    width = 1
    while width < len(chunks):
        width *= _FAN
    while width > 1:
        origins = homes_of(indices, array.chunks[axis])
        links = len(np.unique(origins * len(chunks) + goals))
        if links <= _FAN * max(array.numblocks[axis], len(chunks)):
            break
        width //= _FAN
        order = np.argsort(goals // width * array.numblocks[axis] + origins, kind="stable")
        array, indices = _gather(array, indices[order], axis, chunks), inverse(order)
    return _gather(array, indices, axis, chunks)


def homes_of(indices: Indices, chunks: Chunks) -> Indices:
    """Return the chunk that holds each index."""
    return np.searchsorted(np.cumsum(chunks), indices, side="right")


def inverse(order: Indices) -> Indices:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def _gather(array: Array, indices: Indices, axis: int, chunks: Chunks) -> Array:
    name, sizes = f"take-{tokenize(array, indices, axis, chunks)}", array.chunks[axis]
    starts, keys, ends = np.cumsum([0, *sizes]), keys_of(array), np.cumsum(chunks[:-1], dtype=int)
    lines = [(index[:axis], index[axis + 1 :]) for index in keys if index[axis] == 0]
    origins = np.split(homes_of(indices, sizes), ends)

    tasks: dict[Any, Any] = {}
    for goal, (wanted, own) in enumerate(zip(np.split(indices, ends), origins, strict=True)):
        order = np.argsort(own, kind="stable")
        sources, firsts = np.unique(own[order], return_index=True)
        picks = np.split((wanted - starts[own])[order], firsts[1:])
        # A small share of a chunk is cut out by a task of its own, so that it travels alone.
        cuts = [2 * _FAN * len(pick) < sizes[n] for n, pick in zip(sources, picks, strict=True)]
        rest = [None if is_cut else pick for is_cut, pick in zip(cuts, picks, strict=True)]
        join = partial(_join, axis, rest, inverse(order) if (np.diff(own) < 0).any() else None)
        for before, after in lines:
            index = *before, goal, *after
            parts = [keys[(*before, source, *after)] for source in sources.tolist()]
            for k in np.flatnonzero(cuts).tolist():
                key = f"share-{name}", *index, k
                tasks[key] = partial(np.take, indices=picks[k], axis=axis), parts[k]
                parts[k] = key
            tasks[name, *index] = join, *parts
    layout = (*array.chunks[:axis], chunks, *array.chunks[axis + 1 :])
    return from_tasks(name, tasks, array, layout, meta_from_array(array))


def _join(
    axis: int, picks: Sequence[Indices | None], order: Indices | None, *parts: Array
) -> Array:
    pairs = zip(parts, picks, strict=True)
    shares = [part if pick is None else part.take(pick, axis) for part, pick in pairs]
    joined = np.concatenate(shares, axis) if len(shares) > 1 else shares[0]
    return joined if order is None else joined.take(order, axis)
