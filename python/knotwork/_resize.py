"""Resizing images, volumes and signals, and its transpose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from knotwork import _core, _pickling
from knotwork._arrays import Array, GradientError
from knotwork._dask import is_lazy


class _Filter:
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


@dataclass(frozen=True)
class Nearest(_Filter):
    """The closer sample with ties going ``"up"`` or ``"down"``, or ``"floor"`` or ``"ceil"``."""

    tie: str
    _method, _parameter = "nearest", "tie"


@dataclass(frozen=True)
class Cubic(_Filter):
    """Keys's cubic. Catmull-Rom has ``a = -0.5``; OpenCV and PyTorch use -0.75."""

    a: float
    _method, _parameter = "cubic", "a"


@dataclass(frozen=True)
class Lanczos(_Filter):
    """A windowed sinc with 2 to 5 lobes."""

    lobes: int
    _method, _parameter = "lanczos", "lobes"


@dataclass(frozen=True)
class Spline(_Filter):
    """The B-spline of degree 0 to 5 through the samples."""

    degree: int
    _method, _parameter = "spline", "degree"


Method: TypeAlias = str | Nearest | Cubic | Lanczos | Spline


def resize(
    x: Array,
    size: int | Sequence[int] | None = None,
    *,
    scale: float | Sequence[float] | None = None,
    axes: int | Sequence[int] | None = None,
    method: Method | None = None,
    antialias: bool | None = None,
    align: str | None = None,
    edge: str | None = None,
    fill: float = 0,
    window: Sequence[Sequence[float]] | Sequence[float] | None = None,
    like: str | None = None,
    out: Array | None = None,
) -> Array:
    """Resize some axes of an array. The result has its kind, device, dtype and order in memory.

    A Dask array gives a lazy one.

    Parameters
    ----------
    size, scale
        One of these, for each resized axis. A single number stands for all of ``axes``. A scale
        gives ``floor(n * scale)`` samples, spaced by its inverse.
    axes
        Required unless ``size`` or ``scale`` covers every axis, as a single scale does.
    method
        ``"linear"`` (the default), ``"nearest"``, ``"cubic"``, ``"lanczos"``, ``"area"``,
        ``"box"``, ``"hamming"`` or ``"spline"``; or `Nearest`, `Cubic`, `Lanczos` or `Spline`. A
        spline defaults to ``edge="reflect"`` and no antialiasing.
    antialias
        Whether shrinking widens the filter. True by default.
    align
        ``"centers"`` (the default), ``"corners"``, ``"asymmetric"`` or ``"symmetric"``.
    edge
        What a tap beyond the input reads: ``"drop"`` (the default), ``"clamp"``, ``"mirror"``,
        ``"reflect"``, ``"wrap"``, or ``"constant"``, which is ``fill``.
    window
        A fractional crop: one ``(low, high)`` for each resized axis, in pixel edges.
    like
        ``"torch"``, ``"pillow"``, ``"opencv"``, ``"onnx"`` or ``"jax"``: take that library's
        defaults for whatever is None, and its rounding and sizing.
    out
        An array of the input's dtype or a floating one, which gets integers unrounded.
    """
    if (size is None) == (scale is None):
        raise ValueError("resize: give either size or scale")
    name, parameter = method._parts() if isinstance(method, _Filter) else (method, None)
    if name == "nearest" and isinstance(x, np.ndarray) and x.dtype.char not in _NUMBERS:
        return _pick(
            x, size, (axes, scale, window, name, parameter, False, align, edge, -1, like), fill, out
        )
    options = axes, scale, window, name, parameter, antialias, align, edge, fill, like
    if is_lazy(x):
        from knotwork._dask import pieces

        return pieces.resize(x, size, options, out)
    try:
        return _core.resize(x, size, options, False, out, False)
    except GradientError:
        pass
    return _differentiably(x, size, axes, options, False, out)


def resize_adjoint(
    cotangent: Array,
    input_size: int | Sequence[int],
    *,
    scale: float | Sequence[float] | None = None,
    axes: int | Sequence[int] | None = None,
    method: Method | None = None,
    antialias: bool | None = None,
    align: str | None = None,
    edge: str | None = None,
    fill: float = 0,
    window: Sequence[Sequence[float]] | Sequence[float] | None = None,
    like: str | None = None,
    out: Array | None = None,
) -> Array:
    """Apply the transpose of `resize`, which is its backward pass. The result is floating.

    ``input_size`` is the size of each resized axis before that resize, and the other options are
    the ones that it was given. ``fill`` plays no part.
    """
    name, parameter = method._parts() if isinstance(method, _Filter) else (method, None)
    options = axes, scale, window, name, parameter, antialias, align, edge, fill, like
    try:
        return _core.resize(cotangent, input_size, options, True, out, False)
    except GradientError:
        pass
    return _differentiably(cotangent, input_size, axes, options, True, out)


def _differentiably(
    x: Array, size: Any, axes: Any, options: tuple[Any, ...], is_adjoint: bool, out: Array | None
) -> Array:
    from knotwork._autograd import resize

    *others, _fill, like = options
    return resize.resize(x, size, axes, options, (*others, 0, like), is_adjoint, out)


_NUMBERS = "?" + np.typecodes["AllInteger"] + "efdFD"


def _pick(x: Array, size: Any, options: tuple[Any, ...], fill: Any, out: Array | None) -> Array:
    """Resize what kernels cannot hold, such as text and dates, by resizing its indices."""
    places = _core.resize(np.arange(x.size).reshape(x.shape), size, options, False, None, False)
    if out is not None and out.shape != places.shape:
        raise ValueError(f"resize: out must have shape {places.shape}, but has {out.shape}")
    result = x.take(places, out=out)
    if (filled := places < 0).any():
        result[filled] = fill
    return result
