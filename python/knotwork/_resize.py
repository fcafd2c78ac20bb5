"""Resizing images, volumes and signals, and its transpose."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, to_number, units
from knotwork._dask import is_lazy
from knotwork._filters import Method
from knotwork._holes import refuse_holes
from knotwork._picking import needs_picking, pick
from knotwork._resize_options import (
    read_options,
    read_outcome,
    read_scalar_fill,
    refuse_holey_margin,
)
from knotwork._steps import framework_for, refuse_out, tracer_of
from knotwork._steps import resize as steps
from knotwork._torch import compilable


@compilable
def resize(
    x: Array,
    size: int | Sequence[int] | None = None,
    *,
    scale: float | Sequence[float] | None = None,
    axes: int | Sequence[int] | None = None,
    method: Method | Sequence[Method | None] | None = None,
    antialias: bool | Sequence[bool | None] | None = None,
    align: str | None = None,
    edge: str | Sequence[str | None] | None = None,
    fill: complex = 0,
    window: Sequence[Sequence[float]] | Sequence[float] | Array | None = None,
    like: str | None = None,
    labels: bool = False,
    skipna: bool | float = False,
    argmax: int | None = None,
    out: Array | None = None,
) -> Array:
    """Resize some axes of an array, such as an image, a volume or a signal.

    PyTorch and JAX can differentiate it in ``x``. The defaults below hold when ``like`` is None.
    ``method``, ``antialias`` and ``edge`` may each be a list, with one for each resized axis.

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
    window : pair, sequence of pairs or array, optional
        A fractional crop: one ``(low, high)`` for each resized axis, whose whole is ``(0, n)``.
        With ``low > high``, the result is flipped. Shape (N, d, 2) gives each item of the first
        axis its own, and may be on the host, wherever ``x`` is.
    like : str, optional
        ``"torch"``, ``"pillow"``, ``"opencv"``, ``"onnx"`` or ``"jax"``: take that library's
        defaults for whatever is None, and its rounding and sizing. With the first three, a single
        ``scale`` needs ``axes`` if ``x`` has over two.
    labels : bool
        Whether ``x`` holds integer labels. Each output is then the one whose taps weigh most, and
        a tie goes to the lowest. The method must have no negative weights, as linear and area do.
    skipna : bool or float
        Whether to leave out NaNs, and divide by the weight that is left. A number from 0 to 1 is
        the least such weight, below which the result is NaN. It needs the same methods.
    argmax : int, optional
        An axis of classes. The result is then the index of the greatest resized value along it, as
        the narrowest unsigned integer that fits, and the resized array is never made.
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
    call = "resize"
    options, windows = read_options(
        call, x, axes, scale, window, method, antialias, align, edge, like
    )
    if needs_picking(x, method):
        picks = size, options.replace(fill=-1), False, windows, None
        return pick(call, x, lambda indices: _run(indices, *picks), fill, out)
    if type(fill) is not int or fill != 0:
        options = options.replace(fill=read_scalar_fill(call, x, fill))
        refuse_holey_margin(call, options)
    if labels is not False or skipna is not False or argmax is not None:
        options = read_outcome(call, options, labels, skipna, argmax)
    if is_lazy(x):
        from knotwork._dask import chunks

        return chunks.resize(x, size, options, windows, out)
    if options.labels:
        x = _arrays.unmasked(x, call, "the input")
    if argmax is not None:
        x = _arrays.detached(x)
    return _run(x, size, options, False, windows, out)


@compilable
def resize_adjoint(
    cotangent: Array,
    input_size: int | Sequence[int],
    *,
    scale: float | Sequence[float] | None = None,
    axes: int | Sequence[int] | None = None,
    method: Method | Sequence[Method | None] | None = None,
    antialias: bool | Sequence[bool | None] | None = None,
    align: str | None = None,
    edge: str | Sequence[str | None] | None = None,
    fill: complex = 0,
    window: Sequence[Sequence[float]] | Sequence[float] | Array | None = None,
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
    to_number(fill, call, "fill")
    options, windows = read_options(
        call, cotangent, axes, scale, window, method, antialias, align, edge, like
    )
    if options.check:
        cotangent = _arrays.filled(cotangent, call, "the input")
        refuse_holes(call, cotangent, "the linear method")
    return _run(cotangent, input_size, options, True, windows, out)


def _run(
    x: Array, size: Any, options: _core.ResizeOptions, is_adjoint: bool, windows: Array, out: Array
) -> Array:
    call = "resize_adjoint" if is_adjoint else "resize"
    try:
        return _core.resize(call, x, size, options, is_adjoint, out, False, windows)
    except TypeError as error:
        framework = framework_for(error, x, windows)
    refuse_out(call, out)
    if windows is not None and not tracer_of(windows):
        windows = _arrays.to_numpy(windows, call, "window")  # the caller may change its own
    return steps.resize(framework, x, size, options, is_adjoint, windows)
