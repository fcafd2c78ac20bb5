"""From the arguments of `warp` to a `Transform` and `WarpOptions`."""

from collections.abc import Sequence
from typing import Any

from numpy.exceptions import AxisError

from knotwork import _arrays, _core
from knotwork._arrays import Array, Dims, to_bool
from knotwork._choices import choose
from knotwork._filters import has_prefilter, read_filter
from knotwork._holes import refuse_margin
from knotwork._resize_options import read_axes, read_scalar_fill
from knotwork._steps import tracer_of

EDGES = {
    "fill": _core.Boundary.pixel_fill,
    "constant": _core.Boundary.constant,
    "clamp": _core.Boundary.clamp,
    "mirror": _core.Boundary.mirror,
    "reflect": _core.Boundary.reflect,
    "wrap": _core.Boundary.wrap,
}


_WARP_METHODS = dict.fromkeys(("nearest", "linear", "cubic", "lanczos", "spline"))


def read_options(
    call: str, method: Any, edge: Any, antialias: Any, labels: Any
) -> _core.WarpOptions:
    if isinstance(method, str) and method not in _core.FilterKind.__members__:
        choose(call, "method", method, _WARP_METHODS)  # raises, and offers only these
    chosen = read_filter(call, method)
    return _core.WarpOptions(
        boundary=choose(call, "edge", edge, EDGES),
        method=chosen,
        antialias=to_bool(antialias, call, "antialias"),
        labels=to_bool(labels, call, "labels"),
        check=has_prefilter(chosen),
    )


def read_mapping(
    call: str, x: Array, matrix: Any, coordinates: Any, displacement: Any, axes: Any
) -> _core.Transform:
    """Its axes are counted from the front, or are empty for all."""
    if (coordinates is None) == (matrix is None and displacement is None):
        raise ValueError(f"{call}: give either coordinates, or a matrix, a displacement or both")
    listed = read_axes(call, axes)
    rank = len(_arrays.shape_of(x)) if listed else 0
    for axis in listed:
        if not -rank <= axis < rank:
            raise AxisError(f"{call}: axis {axis} is out of range for an array with {rank} axes")
    return _core.Transform(
        [axis % rank for axis in listed],
        _arrays.unmasked(_as_array(matrix, call, "the matrix"), call, "the matrix"),
        _as_array(coordinates, call, "the coordinates"),
        _as_array(displacement, call, "the displacement"),
    )


def _as_array(given: Any, call: str, what: str) -> Array:
    """Lists may hold tensors, as a matrix does that is built from a trainable angle."""
    return _arrays.stacked(given, call, what) if _holds_tensor(given) else given


def _holds_tensor(given: Any) -> bool:
    return isinstance(given, list | tuple) and any(
        _arrays.is_tensor(item) or tracer_of(item) or _holds_tensor(item)
        for item in given
        if type(item) is not float
    )


def read_fill(
    call: str, x: Array, fill: Any, mapping: _core.Transform, options: _core.WarpOptions
) -> tuple[_core.Transform, _core.WarpOptions]:
    if type(fill) is int and fill == 0:
        return mapping, options
    if tracer_of(fill):
        return mapping.replace(fills=fill), options
    _arrays.refuse_gradient(call, "fill", fill)
    is_one = not _arrays.shape_of(fill)
    if is_one:
        options = options.replace(fill=read_scalar_fill(call, x, fill))
    else:
        mapping = mapping.replace(fills=fill)
    if options.check and options.boundary is _core.Boundary.constant:
        for number in [options.fill] if is_one else _arrays.to_numpy(fill, call, "fill").flat:
            refuse_margin(call, "fill", complex(number), "edge='fill'")
    return mapping, options


def sized(
    call: str, shape: Dims, axes: Sequence[int], size: Any, what: str, verb: str = "warp"
) -> Dims:
    """Return ``shape`` with these lengths on ``axes``, or on all if there are none."""
    sizes = list(size) if _core.is_sequence(size) else [size] * max(len(axes), 1)
    if len(sizes) != len(axes or shape):
        which = (
            f"{verb.rstrip('e')}ed axes"
            if axes
            else f"axes, or else `axes` must say which to {verb}"
        )
        raise ValueError(
            f"{call}: {what} must have one entry for each of the {len(axes or shape)} {which}, "
            f"but is {size!r}"
        )
    result = list(shape)
    for axis, length in zip(axes or range(len(shape)), sizes, strict=True):
        result[axis] = _arrays.to_length(length, call, what)
        if result[axis] < 0:
            raise ValueError(f"{call}: {what} must not be negative, but is {size!r}")
    return tuple(result)


def warped_shape(call: str, shape: Dims, mapping: _core.Transform, size: Any) -> Dims:
    field = mapping.displacement if mapping.coordinates is None else mapping.coordinates
    if size is None and field is not None:
        count, given = len(mapping.axes or shape), _arrays.shape_of(field)
        if len(given) <= count or given[-1] != count:
            what = "displacement" if mapping.coordinates is None else "coordinates"
            hint = "" if mapping.axes else "; `axes` says which to warp"
            raise ValueError(
                f"{call}: for {count} warped axes, the {what} must have shape (*size, {count}) "
                f"with {count} sizes, not {given}{hint}"
            )
        size = given[-count - 1 : -1]
    return shape if size is None else sized(call, shape, mapping.axes, size, "size")
