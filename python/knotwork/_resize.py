"""Resizing images, volumes and signals, and its transpose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, Dims, GradientError, dtypes, to_number, units
from knotwork._dask import is_lazy
from knotwork._holes import refuse_holes, refuse_margin
from knotwork._resize_options import Filter, has_prefilter, read_options


@dataclass(frozen=True)
class Nearest(Filter):
    """A ``method`` for `resize`: copy one sample, chosen by the rounding rule ``tie``.

    Parameters
    ----------
    tie : str
        ``"up"`` or ``"down"`` takes the closer sample, and at a tie the higher or the lower index.
        ``"floor"`` or ``"ceil"`` always rounds the position that way. ``"nearest"`` uses ``"up"``.

    Raises
    ------
    ValueError
        From `resize`, if ``tie`` is none of those.

    Examples
    --------
    >>> import knotwork as kw
    >>> x = [10, 20, 30, 40]  # the two outputs lie at indices 0.5 and 2.5
    >>> [kw.resize(x, 2, method=kw.Nearest(tie)).tolist() for tie in ("up", "down")]
    [[20, 40], [10, 30]]
    """

    tie: str
    _method, _parameter = "nearest", "tie"


@dataclass(frozen=True)
class Cubic(Filter):
    """A ``method`` for `resize`: Keys's cubic convolution, with the parameter ``a``.

    Parameters
    ----------
    a : float
        The filter's slope at a distance of one sample; more negative is sharper. ``"cubic"`` uses
        -0.5, which is Catmull-Rom. OpenCV and PyTorch use -0.75.

    Raises
    ------
    ValueError, TypeError
        From `resize`, if ``a`` is not finite, or not a real number.

    Examples
    --------
    >>> import knotwork as kw
    >>> step = [0.0, 0.0, 32.0, 32.0]
    >>> kw.resize(step, 7, method=kw.Cubic(-0.75), align="corners", edge="clamp").tolist()
    [0.0, -3.0, 0.0, 16.0, 32.0, 35.0, 32.0]
    """

    a: float
    _method, _parameter = "cubic", "a"


@dataclass(frozen=True)
class Lanczos(Filter):
    """A ``method`` for `resize`: the windowed sinc ``sinc(t) * sinc(t / lobes)``.

    Parameters
    ----------
    lobes : int
        The filter's radius, from 2 to 5. More lobes are sharper, ring more and take longer.
        ``"lanczos"`` uses 3, and OpenCV 4.

    Raises
    ------
    ValueError, TypeError
        From `resize`, if ``lobes`` is out of that range, or not an integer.

    Examples
    --------
    >>> import knotwork as kw
    >>> spike = [0.0, 0.0, 16.0, 0.0, 0.0]
    >>> y = kw.resize(spike, 9, method=kw.Lanczos(2), align="corners", edge="clamp")
    >>> y[1::2].round(6).tolist()  # halfway between the samples
    [-1.0, 9.0, 9.0, -1.0]
    """

    lobes: int
    _method, _parameter = "lanczos", "lobes"


@dataclass(frozen=True)
class Spline(Filter):
    """A ``method`` for `resize`: the B-spline through the samples, as in ``scipy.ndimage.zoom``.

    It defaults to ``edge="reflect"`` and no antialiasing. From degree 2, the input must be finite
    and ``edge`` cannot be ``"drop"``.

    Parameters
    ----------
    degree : int
        From 0 to 5. ``"spline"`` uses 3.

    Raises
    ------
    ValueError, TypeError
        From `resize`, if ``degree`` is out of that range, or not an integer.

    Examples
    --------
    >>> import knotwork as kw
    >>> y = kw.resize([1.0, 5.0, 2.0], 5, method=kw.Spline(5), align="corners")
    >>> y[::2].round(6).tolist()  # it passes through the samples
    [1.0, 5.0, 2.0]
    """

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
    """Resize some axes of an array, such as an image, a volume or a signal.

    PyTorch can differentiate the result in ``x``. The defaults below hold when ``like`` is None.

    Parameters
    ----------
    x : array
        Numbers; or with a nearest method, NumPy's text, dates or objects too.
    size : int or sequence of int, optional
        The new length of each resized axis. A single number stands for all of ``axes``, which must
        then be given unless ``x`` is 1-d.
    scale : float or sequence of float, optional
        In place of ``size``: n samples become ``floor(n * scale)``, spaced by ``1 / scale``.
    axes : int or sequence of int, optional
        The axes to resize. By default all are, so name them to leave a batch or channels alone.
    method : str, Nearest, Cubic, Lanczos or Spline, optional
        ``"linear"`` (the default), ``"nearest"``, ``"cubic"``, ``"lanczos"``, ``"area"``,
        ``"box"``, ``"hamming"`` or ``"spline"``. The classes set a filter's parameter. A spline
        defaults to ``edge="reflect"`` and no antialiasing.
    antialias : bool, optional
        Whether shrinking widens the filter, so that every sample counts. True by default.
    align : str, optional
        Where outputs lie: ``"centers"`` (the default: the outer edges of the pixels coincide),
        ``"corners"`` (the first and last samples do), ``"asymmetric"`` (the first samples do) or
        ``"symmetric"`` (the middles do).
    edge : str, optional
        What the filter reads before the samples ``a b c d``, and likewise after: ``"drop"`` (the
        default: nothing, and the other weights are rescaled), ``"clamp"`` (``a a``), ``"mirror"``
        (``c b``), ``"reflect"`` (``b a``), ``"wrap"`` (``c d``) or ``"constant"``.
    fill : number
        The value under ``edge="constant"``.
    window : pair or sequence of pairs, optional
        A fractional crop: one ``(low, high)`` for each resized axis, whose whole is ``(0, n)``.
    like : str, optional
        ``"torch"``, ``"pillow"``, ``"opencv"``, ``"onnx"`` or ``"jax"``: take that library's
        defaults for whatever is None, and its rounding and sizing. With the first three, a single
        ``scale`` needs ``axes`` if ``x`` has over two.
    out : array, optional
        To write to, of the input's dtype or a floating one, which gets integers unrounded. It must
        not overlap ``x``.

    Returns
    -------
    array
        With the library, device, dtype and order in memory of ``x``. Integers are rounded and
        saturated, but under ``like="jax"`` become floats. A Dask array gives a lazy one.

    Raises
    ------
    ValueError
        If not exactly one of ``size`` and ``scale`` is given, or it does not match ``axes``; an
        option is unknown; ``out`` has the wrong shape; or a spline meets NaN or inf on the CPU.
    TypeError
        If ``size`` is not made of integers, or ``x`` or ``out`` has an unsuitable dtype.

    Examples
    --------
    >>> import numpy as np
    >>> import knotwork as kw
    >>> kw.resize([0.0, 4.0], 4).tolist()
    [0.0, 1.0, 3.0, 4.0]
    >>> kw.resize(np.zeros((48, 64, 3), np.uint8), scale=0.5, axes=(0, 1), method="cubic").shape
    (24, 32, 3)
    """
    if (size is None) == (scale is None):
        raise ValueError("resize: give either size or scale")
    if type(x) is not np.ndarray:
        x = units.magnitude_of(x)
    given = "resize", x, axes, scale, window, method, antialias, align, edge, like
    is_opaque = isinstance(x, np.ndarray) and x.dtype.char not in _NUMBERS
    if is_opaque and (isinstance(method, Nearest) or method == "nearest"):
        return _pick(x, size, read_options(*given, fill=-1), fill, out)
    fill = to_number(fill, "resize", "fill")
    if fill.imag and not _is_complex(x):
        raise TypeError(f"resize: fill must be real, as the input is, but is {fill}")
    options = read_options(*given, fill)
    has_filter = has_prefilter(method)
    if has_filter and edge == "constant":
        refuse_margin("resize", "fill", fill, "another edge")
    if is_lazy(x):
        from knotwork._dask import chunks

        return chunks.resize(x, size, options, has_filter, out)
    if has_filter:
        x = _without_holes("resize", x)
    return _run(x, size, options, False, out)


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
    """Apply the transpose of `resize`, which is its backward pass, and not its inverse.

    Parameters
    ----------
    cotangent : array
        Shaped like the result of that resize: for example, the gradient of a loss in it.
    input_size : int or sequence of int
        The length of each resized axis before that resize.
    scale, axes, method, antialias, align, edge, fill, window, like
        Whatever `resize` was given. ``fill`` does not affect the result.
    out : array, optional
        To write to: of the result's shape, and floating, or complex if the result is.

    Returns
    -------
    array
        Shaped like the input of that resize, with the library, device and dtype of ``cotangent``.
        Integers give float32 up to 16 bits, and else float64.

    Raises
    ------
    ValueError
        If ``scale`` would not turn ``input_size`` into the shape of ``cotangent``.
    ValueError, TypeError
        For a bad option, as in `resize`.

    Examples
    --------
    >>> import knotwork as kw
    >>> kw.resize([1.0, 3.0, 5.0, 7.0], 2, method="area").tolist()  # the mean of each pair
    [2.0, 6.0]
    >>> kw.resize_adjoint([2.0, 6.0], 4, method="area").tolist()  # half goes to each of a pair
    [1.0, 1.0, 3.0, 3.0]
    """
    call = "resize_adjoint"
    fill = to_number(fill, call, "fill")
    options = read_options(
        call, cotangent, axes, scale, window, method, antialias, align, edge, like, fill
    )
    if has_prefilter(method):
        cotangent = _without_holes(call, cotangent)
    return _run(cotangent, input_size, options, True, out)


_NAMES = {False: "resize", True: "resize_adjoint"}


class _Resize(NamedTuple):
    """A `LinearCall`. ``size`` is that of the result, for the adjoint too."""

    size: Any
    options: _core.ResizeOptions
    is_adjoint: bool

    def apply(self, x: Array) -> Array:
        return _core.resize(
            _NAMES[self.is_adjoint], x, self.size, self.options, self.is_adjoint, None, False
        )

    def transposed(self, shape: Dims) -> "_Resize":
        size = [shape[axis] for axis in self.options.axes] or shape
        return _Resize(size, self.options.replace(fill=0), not self.is_adjoint)


def _run(x: Array, size: Any, options: _core.ResizeOptions, is_adjoint: bool, out: Array) -> Array:
    try:
        return _core.resize(_NAMES[is_adjoint], x, size, options, is_adjoint, out, False)
    except GradientError:
        if not _arrays.wants_gradient(x):
            raise
    from knotwork._torch.linear import apply_linear
    from knotwork._torch.tensors import refuse_out

    refuse_out(_NAMES[is_adjoint], out)
    return apply_linear(x, _Resize(size, options, is_adjoint))


def _is_complex(x: Array) -> bool:
    """Read the declared dtype where there is one, so that a lazy array is not computed."""
    is_declared = hasattr(x, "dtype") and str(x.dtype) != "object"
    return "complex" in (str(x.dtype) if is_declared else dtypes.held(x, "resize", "the input"))


def _without_holes(call: str, x: Array) -> Array:
    x = _arrays.filled(x, call, "the input")
    refuse_holes(call, x, "the linear method")
    return x


_NUMBERS = "?" + np.typecodes["AllInteger"] + "efdFD"


def _pick(x: Array, size: Any, options: _core.ResizeOptions, fill: Any, out: Array | None) -> Array:
    """Resize what kernels cannot hold, such as text and dates, by resizing its indices."""
    places = _run(np.arange(x.size).reshape(x.shape), size, options, False, None)
    if out is not None and out.shape != places.shape:
        raise ValueError(f"resize: out must have shape {places.shape}, but has {out.shape}")
    result = x.take(places, out=out)
    if (filled := places < 0).any():
        if _arrays.is_masked(fill) and not np.ma.isMaskedArray(result):
            raise TypeError(f"resize: a masked fill for {x.dtype} needs a masked array")
        result[filled] = fill
    return result
