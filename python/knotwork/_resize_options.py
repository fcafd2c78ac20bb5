"""From the arguments of `resize` to `ResizeOptions`."""

from typing import Any, ClassVar

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, to_bool
from knotwork._choices import choose


class Filter:
    """A method with its one parameter."""

    _method: ClassVar[str]
    _parameter: ClassVar[str]

    def _parts(self) -> tuple[str, Any]:
        return self._method, getattr(self, self._parameter)

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.seal(parameter=self._parts()[1])

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "parameter")
        self.__init__(state["parameter"])  # type: ignore[misc]


def has_prefilter(method: Any) -> bool:
    if isinstance(method, Filter):
        return method._parts()[0] == "spline" and method._parts()[1] not in (0, 1)
    return bool(method == "spline")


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
    fill: complex,
) -> _core.ResizeOptions:
    listed = _core.to_ints(axes, call, "axes")
    if axes is not None and not listed:
        raise ValueError(f"{call}: axes must name at least one axis")
    factors = _core.to_floats(scale, call, "scale")
    if factors and not _core.is_sequence(scale):
        factors *= len(listed) or _count_scaled_axes(call, x, like)
    return _core.ResizeOptions(
        listed,
        factors,
        () if window is None else _read_windows(call, window),
        None if method is None else _read_filter(call, method),
        None if antialias is None else to_bool(antialias, call, "antialias"),
        None if align is None else choose(call, "align", align, _core.Align),
        None if edge is None else choose(call, "edge", edge, _core.Edge),
        fill,
        None if like is None else choose(call, "like", like, _core.Like),
    )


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


def _read_filter(call: str, method: Any) -> _core.Filter:
    name, given = method._parts() if isinstance(method, Filter) else (method, None)
    kind = choose(call, "method", name, _core.FilterKind)
    if given is None:
        return _core.Filter(kind)
    what = method._parameter
    if what == "tie":
        return _core.Filter(kind, tie=choose(call, what, given, _core.Tie))
    read = _core.to_float if what == "a" else _core.to_int
    parameter: dict[str, Any] = {what: read(given, call, what)}
    return _core.Filter(kind, **parameter)
