"""Resizing images, volumes and signals, and its transpose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, GradientError, dtypes, to_bool, to_number, units
from knotwork._dask import is_lazy
from knotwork._holes import refuse_holes, refuse_margin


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
    fill: complex = 0,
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
        Like an image library, a single scale needs them for an array of over two axes.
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
    if antialias is not None:
        antialias = to_bool(antialias, "resize", "antialias")
    if like is not None and axes is None:
        _refuse_scaled_channels("resize", x, scale, like)
    if type(x) is not np.ndarray:
        x = units.magnitude_of(x)
    if name == "nearest" and isinstance(x, np.ndarray) and x.dtype.char not in _NUMBERS:
        return _pick(
            x, size, (axes, scale, window, name, parameter, False, align, edge, -1, like), fill, out
        )
    fill = to_number(fill, "resize", "fill")
    if fill.imag and not _is_complex(x):
        raise TypeError(f"resize: fill must be real, as the input is, but is {fill}")
    options = axes, scale, window, name, parameter, antialias, align, edge, fill, like
    has_filter = name == "spline" and parameter not in (0, 1)
    if has_filter and edge == "constant":
        refuse_margin("resize", "fill", fill, "another edge")
    if is_lazy(x):
        from knotwork._dask import pieces

        return pieces.resize(x, size, options, has_filter, out)
    if has_filter:
        x = _without_holes("resize", x)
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
    fill: complex = 0,
    window: Sequence[Sequence[float]] | Sequence[float] | None = None,
    like: str | None = None,
    out: Array | None = None,
) -> Array:
    """Apply the transpose of `resize`, which is its backward pass. The result is floating.

    ``input_size`` is the size of each resized axis before that resize, and the other options are
    the ones that it was given. ``fill`` plays no part.
    """
    name, parameter = method._parts() if isinstance(method, _Filter) else (method, None)
    call = "resize_adjoint"
    if antialias is not None:
        antialias = to_bool(antialias, call, "antialias")
    if like is not None and axes is None:
        _refuse_scaled_channels(call, cotangent, scale, like)
    if name == "spline" and parameter not in (0, 1):
        cotangent = _without_holes(call, cotangent)
    fill = to_number(fill, call, "fill")
    options = axes, scale, window, name, parameter, antialias, align, edge, fill, like
    try:
        return _core.resize(cotangent, input_size, options, True, out, False)
    except GradientError:
        pass
    return _differentiably(cotangent, input_size, axes, options, True, out)


def _refuse_scaled_channels(call: str, x: Array, scale: Any, like: str) -> None:
    """These libraries leave channels and batches alone, and only the caller knows which are."""
    is_single = scale is not None and not _arrays.shape_of(scale)
    if (
        is_single
        and like in ("opencv", "pillow", "torch")
        and len(shape := _arrays.shape_of(x)) > 2
    ):
        raise ValueError(
            f"{call}: like={like!r} scales only spatial axes, so `axes` must say which those are "
            f"in an array of shape {shape}"
        )


def _is_complex(x: Array) -> bool:
    """Computes nothing that declares a dtype of numbers."""
    is_declared = hasattr(x, "dtype") and str(x.dtype) != "object"
    return "complex" in (str(x.dtype) if is_declared else dtypes.held(x, "resize", "the input"))


def _without_holes(call: str, x: Array) -> Array:
    x = _arrays.filled(x, call, "the input")
    refuse_holes(call, x, "the linear method")
    return x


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
        if _arrays.is_masked(fill) and not np.ma.isMaskedArray(result):
            raise TypeError(f"resize: a masked fill for {x.dtype} needs a masked array")
        result[filled] = fill
    return result
