"""From the arguments of `resize` to `ResizeOptions`."""

from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, dtypes, to_bool, to_number
from knotwork._choices import choose
from knotwork._filters import has_prefilter, read_filter
from knotwork._holes import least_weight, refuse_margin
from knotwork._steps import tracer_of


def read_options(
    call: str,
    x: Array,
    axes: Any,
    scale: Any,
    window: Any,
    method: Any,
    antialias: Any,
    align: Any,
    edge: Any,
    like: Any,
) -> tuple[_core.ResizeOptions, Array]:
    """Return the options that a resize shares with its adjoint, and any window for each item."""
    listed, windows = read_axes(call, axes), None
    if window is not None and _is_one_for_each_item(window):
        if not tracer_of(window):
            _arrays.refuse_gradient(call, "window", window)
        window, windows = None, window
        listed = listed or list(range(1, len(_arrays.shape_of(x))))
    factors = _core.to_floats(scale, call, "scale")
    if factors and not _core.is_sequence(scale):
        factors *= len(listed) or _count_scaled_axes(call, x, like)
    per_axis = []
    if isinstance(method, _LISTS) or isinstance(antialias, _LISTS) or isinstance(edge, _LISTS):
        per_axis = _for_each_axis(call, method, antialias, edge)
        method = antialias = edge = None
    method, antialias, edge = _read_axis(call, method, antialias, edge)
    options = _core.ResizeOptions(
        listed,
        factors,
        () if window is None else _read_windows(call, window),
        method,
        antialias,
        None if align is None else choose(call, "align", align, _core.Align),
        edge,
        0,
        None if like is None else choose(call, "like", like, _core.Like),
        per_axis,
        False,
        None,
        None,
        any(has_prefilter(own.method) for own in per_axis) if per_axis else has_prefilter(method),
    )
    return options, windows


_LISTS = list, tuple


def read_axes(call: str, axes: Any) -> list[int]:
    listed = _core.to_ints(axes, call, "axes")
    if axes is not None and not listed:
        raise ValueError(f"{call}: axes must name at least one axis")
    return listed


def read_scalar_fill(call: str, x: Array, fill: Any) -> complex:
    number = to_number(fill, call, "fill")
    if number.imag and not _is_complex(call, x):
        raise TypeError(f"{call}: fill must be real, as the input is, but is {number}")
    return number


def refuse_holey_margin(call: str, options: _core.ResizeOptions) -> None:
    """A spline filters a constant edge along with the samples."""
    every: list[Any] = [*options.per_axis] or [options]
    if any(own.edge is _core.Edge.constant and has_prefilter(own.method) for own in every):
        refuse_margin(call, "fill", options.fill, "another edge")


def read_outcome(
    call: str, options: _core.ResizeOptions, labels: Any, skipna: Any, argmax: Any
) -> _core.ResizeOptions:
    """Add the options that make a resize more than a weighted sum."""
    if isinstance(argmax, bool | np.bool_):
        raise TypeError(f"{call}: argmax must be an axis or None, but is {argmax}")
    return options.replace(
        labels=to_bool(labels, call, "labels"),
        skipna=least_weight(call, skipna),
        argmax=None if argmax is None else _core.to_int(argmax, call, "argmax"),
    )


def _is_complex(call: str, x: Array) -> bool:
    """Read the declared dtype where there is one, so that a lazy array is not computed."""
    is_declared = hasattr(x, "dtype") and str(x.dtype) != "object"
    return "complex" in (str(x.dtype) if is_declared else dtypes.held(x, call, "the input"))


def _for_each_axis(call: str, *given: Any) -> list[_core.AxisOptions]:
    lengths = {len(own) for own in given if isinstance(own, _LISTS)}
    if len(lengths) > 1 or 0 in lengths:
        raise ValueError(
            f"{call}: lists for method, antialias and edge must have one entry for each resized "
            f"axis, but their lengths are {sorted(lengths)}"
        )
    (count,) = lengths
    lists = (own if isinstance(own, _LISTS) else [own] * count for own in given)
    return [_core.AxisOptions(*_read_axis(call, *own)) for own in zip(*lists, strict=True)]


def _read_axis(call: str, method: Any, antialias: Any, edge: Any) -> tuple[Any, Any, Any]:
    return (
        None if method is None else read_filter(call, method),
        None if antialias is None else to_bool(antialias, call, "antialias"),
        None if edge is None else choose(call, "edge", edge, _core.Edge),
    )


def _is_one_for_each_item(window: Any) -> bool:
    depth = 0
    while isinstance(window, _LISTS) and window:
        window, depth = window[0], depth + 1
    return depth + len(getattr(window, "shape", ())) >= 3


def _count_scaled_axes(call: str, x: Array, like: Any) -> int:
    """For a single scale, with no ``axes``."""
    shape = _arrays.shape_of(x)
    # These libraries leave channels and batches alone, and only the caller knows which those are.
    if len(shape) > 2 and like in ("opencv", "pillow", "torch"):
        raise ValueError(
            f"{call}: like={like!r} scales only spatial axes, so `axes` must say which those are "
            f"in an array of shape {shape}"
        )
    return len(shape)


def _read_windows(call: str, given: Any) -> list[_core.Window]:
    _arrays.check_memory(given, call, "window")
    is_one = not _core.is_sequence(given) or (len(given) == 2 and not _core.is_sequence(given[0]))
    windows = []
    for pair in [given] if is_one else given:
        if not _core.is_sequence(pair) or len(pair) != 2:
            raise ValueError(f"{call}: a window must be a pair (low, high), but is {pair!r}")
        windows.append(_core.Window(*_core.to_floats(pair, call, "window")))
    return windows
