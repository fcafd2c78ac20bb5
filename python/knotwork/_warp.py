"""Warping images, volumes and maps of labels, and its transpose."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from knotwork import _arrays, _core, _dask
from knotwork._arrays import Array, Dims, units
from knotwork._dask import is_lazy
from knotwork._filters import Method
from knotwork._mappings import arrays_of
from knotwork._picking import needs_picking, pick
from knotwork._steps import framework_for, refuse_out
from knotwork._steps import warp as steps
from knotwork._steps.step import Framework
from knotwork._torch import compilable
from knotwork._warp_options import read_fill, read_mapping, read_options, sized, warped_shape


@compilable
def warp(
    x: Array,
    *,
    matrix: Array | None = None,
    coordinates: Array | None = None,
    displacement: Array | None = None,
    size: int | Sequence[int] | None = None,
    axes: int | Sequence[int] | None = None,
    method: Method = "linear",
    edge: str = "fill",
    fill: complex | Array = 0,
    antialias: bool = False,
    labels: bool = False,
    out: Array | None = None,
) -> Array:
    """Warp some axes of an array, such as an image, a batch of frames or a volume.

    A mapping says where each output reads ``x``, as indices: sample ``i`` lies at ``i``. Further
    leading axes of a mapping run over the first axes of ``x``, and give each sample its own.
    PyTorch and JAX can differentiate it in ``x`` and, without ``antialias``, in the mapping.

    Parameters
    ----------
    x : array
        Numbers; or with a nearest method, NumPy's text, dates or objects too.
    matrix : array, optional
        Output index ``o`` reads at ``matrix @ [o, 1]``. With d warped axes, shape (d, d + 1) is
        affine. Shape (d + 1, d + 1) divides by its last row, and gives ``fill`` where that is 0.
        It may be on the host, wherever ``x`` is.
    coordinates : array, optional
        In place of the other two: where each output reads, with shape (*size, d).
    displacement : array, optional
        Added to ``o``, before any ``matrix``, with shape (*size, d).
    size : int or sequence of int, optional
        The output's length on each of ``axes``. By default it is that of the coordinates or the
        displacement, or else that of ``x``.
    axes : int or sequence of int, optional
        The axes to warp, in the order that every coordinate uses. By default all are, so name them
        to leave a batch or channels alone. ``(1, 0)`` gives an image OpenCV's (x, y).
    method : str, Nearest, Cubic, Lanczos or Spline
        ``"linear"``, ``"nearest"``, ``"cubic"``, ``"lanczos"`` or ``"spline"``, as in `resize`.
    edge : str
        What lies beyond the samples: `resize`'s ``"clamp"``, ``"mirror"``, ``"reflect"``,
        ``"wrap"`` or ``"constant"``; or ``"fill"``, which is as ``"clamp"`` (for a spline,
        ``"mirror"``) from -1/2 up to but not including n - 1/2, and ``fill`` beyond.
    fill : number or array
        An array broadcasts against the axes that are not warped, as a colour does.
    antialias : bool
        Whether the filter widens where the mapping shrinks ``x``: by up to 64 on one or two axes
        and 16 on three. One diagonal matrix on the host has no limit, given one ``fill``.
    labels : bool
        Whether ``x`` holds integer labels. Each output is then the one whose linear taps weigh
        most, and a tie goes to the lowest.
    out : array, optional
        To write to, of the input's dtype or a floating one, which gets integers unrounded. It must
        not overlap ``x`` or the mapping.

    Returns
    -------
    array
        With the library, device, dtype and order in memory of ``x``. Integers are rounded and
        saturated. A Dask array and a matrix give a lazy one.

    Raises
    ------
    ValueError
        If the mapping does not fit ``axes``, ``size`` or the batch; an option is unknown; ``out``
        has the wrong shape, or overlaps; or a spline reads NaN or inf on the CPU.
    TypeError
        If ``x``, ``fill`` or ``out`` has an unsuitable dtype, such as floats with ``labels``.

    Examples
    --------
    >>> import numpy as np
    >>> import knotwork as kw
    >>> kw.warp([0.0, 10.0, 20.0], matrix=[[1, 0.75]], fill=-1).tolist()
    [7.5, 17.5, -1.0]
    >>> frame, turn = np.zeros((48, 64, 3), np.uint8), [[0.8, -0.6, 20], [0.6, 0.8, -8]]
    >>> kw.warp(frame, matrix=turn, axes=(0, 1), fill=(255, 0, 0))[0, 0].tolist()
    [255, 0, 0]
    """
    call = "warp"
    if type(x) is not np.ndarray:
        x = units.magnitude_of(x)
    options = read_options(call, method, edge, antialias, labels)
    if not is_lazy(x):
        x = (_arrays.unmasked if options.labels else _arrays.unpacked)(x, call, "the input")
    mapping = read_mapping(call, x, matrix, coordinates, displacement, axes)
    shape = warped_shape(call, _arrays.shape_of(x), mapping, size)
    if needs_picking(x, method):
        picks = mapping, options.replace(fill=-1), shape, None, None
        return pick(call, x, lambda indices: _core.warp(call, indices, *picks), fill, out)
    mapping, options = read_fill(call, x, fill, mapping, options)
    if is_lazy(x) and coordinates is None and displacement is None:
        from knotwork._dask import chunks

        _dask.refuse_out(call, out)
        return chunks.warp(call, x, mapping, options, shape, None)
    try:
        return _core.warp(call, x, mapping, options, shape, None, out)
    except TypeError as error:
        framework = framework_for(error, x, *arrays_of(mapping), mapping.fills)
    return _follow(framework, call, x, mapping, options, shape, out)


@compilable
def warp_adjoint(
    cotangent: Array,
    input_size: int | Sequence[int],
    *,
    matrix: Array | None = None,
    coordinates: Array | None = None,
    displacement: Array | None = None,
    size: int | Sequence[int] | None = None,
    axes: int | Sequence[int] | None = None,
    method: Method = "linear",
    edge: str = "fill",
    fill: Any = 0,
    antialias: bool = False,
    labels: bool = False,
    out: Array | None = None,
) -> Array:
    """Apply the transpose of `warp`, which is its backward pass, and not its inverse.

    It adds each element of ``cotangent`` to the samples that the warp read there, and gives the
    same bits at every run.

    Parameters
    ----------
    cotangent : array
        Shaped like the result of that warp: for example, the gradient of a loss in it.
    input_size : int or sequence of int
        The length of each of ``axes`` before that warp.
    matrix, coordinates, displacement, size, axes, method, edge, fill, antialias, labels
        Whatever `warp` was given. ``fill`` does not affect the result.
    out : array, optional
        To write to: of the result's shape, and floating, or complex if the result is.

    Returns
    -------
    array
        Shaped like the input of that warp, with the library, device and dtype of ``cotangent``.
        Integers give float32 up to 16 bits, and else float64.

    Raises
    ------
    ValueError
        With ``labels``, which is not linear, or if ``size`` is not that of ``cotangent``.
    ValueError, TypeError
        For a bad mapping or option, as in `warp`.

    Examples
    --------
    >>> import knotwork as kw
    >>> kw.warp_adjoint([8.0], 3, coordinates=[[1.25]]).tolist()  # shared by two samples
    [0.0, 6.0, 2.0]
    """
    call = "warp_adjoint"
    options = read_options(call, method, edge, antialias, labels)
    cotangent = _arrays.unpacked(cotangent, call, "the cotangent")
    mapping = read_mapping(call, cotangent, matrix, coordinates, displacement, axes)
    given = _arrays.shape_of(cotangent)
    if size is not None and sized(call, given, mapping.axes, size, "size") != given:
        raise ValueError(f"{call}: size is {size}, but the cotangent has shape {given}")
    shape = sized(call, given, mapping.axes, input_size, "input_size")
    try:
        return _core.warp_adjoint(cotangent, mapping, options, shape, out)
    except TypeError as error:
        framework = framework_for(error, cotangent, *arrays_of(mapping))
    return _follow(framework, call, cotangent, mapping, options, shape, out)


def _follow(
    framework: Framework,
    call: str,
    x: Array,
    mapping: _core.Transform,
    options: _core.WarpOptions,
    shape: Dims,
    out: Array,
) -> Array:
    """Run a warp that is traced or differentiated."""
    refuse_out(call, out)
    return steps.warp(framework, call, x, mapping, options, shape)
