"""An interpolator at Dask points, a chunk at a time."""

import operator
from copy import deepcopy
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.base import tokenize

from knotwork._arrays import NUMPY, Array, as_tuple, kind_of, shape_of, to_numpy
from knotwork._dask import is_lazy
from knotwork._times import as_times


def evaluate(f: Any, method: str, points: Array, rank: int, axis: int, **options: Any) -> Any:
    """Call a method of ``f``, whose grid has ``rank`` axes and starts at ``axis`` of its values."""
    is_tuple = isinstance(points, tuple)
    items = [_in_chunks(x) if is_lazy(x) or shape_of(x) else x for x in as_tuple(points)]
    try:
        da.core.broadcast_shapes(*map(shape_of, items))
    except ValueError:
        shapes = ", ".join(str(shape_of(x)) for x in items)
        raise ValueError(f"Interpolator: coordinates must broadcast, but are {shapes}") from None
    has_rows = not is_tuple and rank > 1
    if has_rows and (items[0].ndim == 0 or items[0].shape[-1] != rank):
        raise ValueError(
            f"Interpolator: points must have shape (..., {rank}), but have shape {points.shape}"
        )
    if has_rows:
        items = [items[0].rechunk({-1: -1})]
    run = partial(_run, method, is_tuple, deepcopy(options))
    boxed = np.array(f, object)

    # A call on no points checks the arguments, and shows the other axes of the results.
    nothing = (0, rank) if has_rows else (0,)
    probes = [meta_from_array(x, 1).reshape(nothing) if is_lazy(x) else x for x in items]
    models = as_tuple(run(boxed, *probes))
    leading = axis % (models[0].ndim - (method == "hessian") * 2 - 1 + rank)

    count = max(len(shape_of(x)) for x in items) - has_rows
    own = tuple(f"point {k}" for k in range(count))
    arguments = []
    for x in items:
        labels = (*own, "coordinate") if has_rows else own[count - len(shape_of(x)) :]
        arguments += [x, labels if is_lazy(x) else None]

    def blocks(function: Any, model: Array, known: tuple[Any, ...], *arguments: Any) -> Any:
        others = {f"value {k}": n for k, n in enumerate(model.shape) if k != leading}
        labels = (*list(others)[:leading], *own, *list(others)[leading:])
        added = {label: n for label, n in others.items() if label not in known}
        meta = meta_from_array(model, len(labels))
        result = da.blockwise(
            function,
            labels,
            *arguments,
            new_axes=added,
            concatenate=True,
            meta=meta,
            token="interpolate",
        )
        return result, labels

    # As a node of the graph, and not a part of every task, it goes to each worker once.
    node = da.from_array(boxed, (), name=f"Interpolator-{tokenize(f)}")
    results, labels = blocks(run, models[0], (), node, (), *arguments)
    if len(models) == 1:
        return results
    return tuple(
        blocks(operator.getitem, model, labels, results, labels, k, None)[0]
        for k, model in enumerate(models)
    )


def _in_chunks(array: Array) -> Array:
    """Dask broadcasts an axis of length 1 only if it has no empty chunks."""
    lazy = array if is_lazy(array) else da.from_array(_in_memory(array), -1, asarray=False)
    return lazy.rechunk({axis: -1 for axis, n in enumerate(lazy.shape) if n == 1})


def _in_memory(given: Array) -> Array:
    """Dask would read lists and pandas' arrays without their masks, units and time zones."""
    if (times := as_times(given, "Interpolator")) is not None:
        return times
    if kind_of(given) not in (None, NUMPY):
        return given
    is_text = np.asarray(given).dtype.kind in "OUT"
    return np.asanyarray(given) if is_text else to_numpy(given, "Interpolator", "points")


def _run(method: str, is_tuple: bool, options: dict[str, Any], boxed: Array, *items: Array) -> Any:
    return getattr(boxed.item(), method)(items if is_tuple else items[0], **options)
