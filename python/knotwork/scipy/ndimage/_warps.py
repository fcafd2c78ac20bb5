"""SciPy's geometric transforms. Each maps the output's indices to coordinates in the input."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, Dims, dtypes, to_bool, to_float
from knotwork._dask import check_known
from knotwork._steps import framework_of, tracer_of
from knotwork._steps.warp import rotation
from knotwork._torch import compilable
from knotwork.scipy.ndimage._arguments import (
    is_array,
    per_axis,
)
from knotwork.scipy.ndimage._dispatch import run_warp


@compilable
def map_coordinates(
    input: Array,
    coordinates: Array,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Sample an array at fractional indices. Stands in for ``scipy.ndimage.map_coordinates``.

    PyTorch and JAX can differentiate it in ``input`` and ``coordinates``.

    Parameters
    ----------
    input
        The samples, real or complex, with d axes.
    coordinates
        Indices of shape (d, n, ...): ``coordinates[i]`` holds those along axis ``i``.
    output
        The result's dtype, by default the input's, or an array to write to. Integers are rounded.
        The arithmetic is float32 if input and output are both float32, halves or integers of up to
        16 bits, so pass ``np.float64`` for SciPy's precision.
    order
        The degree of the B-spline, from 0 (nearest) and 1 (linear) to 5.
    mode
        What lies beyond the samples:

        - ``"constant"``: ``cval``, for any point past the outer samples.
        - ``"grid-constant"``: more samples of ``cval``, which are interpolated too.
        - ``"nearest"``: more samples of the edge's value.
        - ``"mirror"``: a reflection in which index -1 is index 1.
        - ``"reflect"`` or ``"grid-mirror"``: a reflection in which index -1 is index 0.
        - ``"grid-wrap"``: a repetition in which index -1 is the last sample.
        - ``"wrap"``: a repetition in which the first sample and the last are at one place.
    cval
        The number for the two constant modes.
    prefilter
        False takes ``input`` to be coefficients already, as from `spline_filter`. Orders 0 and 1
        need no filter.

    Returns
    -------
    array
        Of shape ``coordinates.shape[1:]``. It is ``output`` if that is an array.

    Raises
    ------
    RuntimeError
        If ``order`` or ``mode`` is unknown, or ``coordinates`` or ``output`` has the wrong shape.
    ValueError
        If ``input`` is empty, or the filter meets a NaN, inf or masked sample: fill it in, or use
        order 1. On a GPU, such a sample raises only for integer output, and else spreads NaN.
    TypeError
        If a gradient would be lost: in ``cval``, or through an integer result or ``output`` array.

    Examples
    --------
    >>> from knotwork.scipy.ndimage import map_coordinates
    >>> rows, columns = [0.5, 1, 5], [0.5, 0.25, 0]
    >>> map_coordinates([[0.0, 1], [10, 11]], [rows, columns], order=1, cval=-1).tolist()
    [5.5, 10.25, -1.0]
    """
    call = "map_coordinates"
    rank = len(_shape_of(call, input))
    if type(given := coordinates) is not np.ndarray:
        coordinates = _arrays.stacked(coordinates, call, "the coordinates")
    shape = _arrays.shape_of(coordinates)
    if len(shape) < 2 or shape[0] != rank:
        raise RuntimeError(
            f"{call}: coordinates must have shape ({rank}, n, ...), but have {shape}"
        )
    mapping = _core.Coordinates(coordinates)
    return run_warp(call, input, mapping, shape[1:], output, order, mode, cval, prefilter, given)


@compilable
def affine_transform(
    input: Array,
    matrix: Array,
    offset: Any = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Make each output index ``o`` from the input at ``matrix @ o + offset``.
    Stands in for ``scipy.ndimage.affine_transform``.

    So the matrix is the inverse of the motion that the image undergoes. PyTorch and JAX can
    differentiate it in ``input``, ``matrix`` and ``offset``.

    Parameters
    ----------
    input
        The samples, real or complex, with d axes.
    matrix
        Of shape (d, number of output axes), or (d,) for a diagonal. Shape (d, d + 1), or the
        homogeneous (d + 1, d + 1), holds the offset in its last column, and overrides ``offset``.
    offset
        One number, or one for each input axis.
    output_shape
        By default, the shape of ``output`` if that is an array, and else of ``input``.
    output
        The result's dtype, by default the input's, or an array to write to.
    order
        The degree of the B-spline, from 0 (nearest) and 1 (linear) to 5.
    mode, cval
        What lies beyond the samples: by default, the number ``cval``. See `map_coordinates`.
    prefilter
        False takes ``input`` to be coefficients already, as from `spline_filter`.

    Returns
    -------
    array
        Of shape ``output_shape``. It is lazy for a Dask input.

    Raises
    ------
    RuntimeError
        If ``order`` or ``mode`` is unknown, or the shapes disagree.
    ValueError
        If a homogeneous matrix does not end in the row (0, ..., 0, 1), or the filter for an order
        from 2 meets a NaN or inf.
    TypeError
        If a gradient would be lost: in ``cval``, or through an integer result or ``output`` array.

    Examples
    --------
    >>> from knotwork.scipy.ndimage import affine_transform
    >>> affine_transform([0.0, 10, 20, 30], [[0.5]], offset=1, order=1).tolist()
    [10.0, 15.0, 20.0, 25.0]
    """
    call = "affine_transform"
    shape = _shape_of(call, input)
    rank = len(shape)
    if output_shape is not None:
        shape = tuple(_arrays.to_length(extent, call, "output_shape") for extent in output_shape)
    elif is_array(output):
        shape = _arrays.shape_of(output)
    if not shape:
        raise RuntimeError(f"{call}: the output must have at least one axis")

    transform, bottom_row = (matrix, offset), None
    matrix = _arrays.stacked(matrix, call, "the matrix", _arrays.unmasked)
    if _arrays.kind_of(matrix) in (None, _arrays.NUMPY):
        matrix = np.asarray(matrix)
    given = _arrays.shape_of(matrix)
    if given in ((rank, rank + 1), (rank + 1, rank + 1)) and given != (rank, len(shape)):
        if given[0] > rank:
            bottom_row = matrix[rank]
        matrix, offset = matrix[:rank, :rank], matrix[:rank, rank]
    if _arrays.shape_of(matrix) not in ((rank, len(shape)), (rank,) * (rank == len(shape))):
        raise RuntimeError(
            f"{call}: from {len(shape)} output axes to {rank} input axes, matrix must have shape "
            f"{(rank, len(shape))}, or be a diagonal or homogeneous, but has shape {given}"
        )
    if not is_array(offset) or _arrays.shape_of(offset) not in ((), (rank,)):
        offset = per_axis(call, "offset", offset, rank)
    offset = _arrays.stacked(offset, call, "offset", _arrays.unmasked)
    mapping = _core.Affine(matrix, offset)
    is_row_traced = tracer_of(bottom_row)
    if bottom_row is not None and not is_row_traced:
        _check_bottom_row(call, bottom_row)
    result = run_warp(call, input, mapping, shape, output, order, mode, cval, prefilter, transform)
    return _unless_row_is_wrong(call, bottom_row, result) if is_row_traced else result


@compilable
def shift(
    input: Array,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Move an array by any distance along each axis. Stands in for ``scipy.ndimage.shift``.

    PyTorch and JAX can differentiate it in ``input`` and ``shift``.

    Parameters
    ----------
    input
        The samples, real or complex.
    shift
        The distance in samples, towards higher indices: one number, or one for each axis.
    output
        The result's dtype, by default the input's, or an array to write to.
    order
        The degree of the B-spline, from 0 (nearest) and 1 (linear) to 5.
    mode, cval
        What lies beyond the samples: by default, the number ``cval``. See `map_coordinates`.
    prefilter
        False takes ``input`` to be coefficients already, as from `spline_filter`.

    Returns
    -------
    array
        Of the input's shape. It is lazy for a Dask input.

    Raises
    ------
    RuntimeError
        If ``order`` or ``mode`` is unknown, or ``shift`` or ``output`` has the wrong shape.
    ValueError
        If the filter for an order from 2 meets a NaN or inf.
    TypeError
        If a gradient would be lost: in ``cval``, or through an integer result or ``output`` array.

    Examples
    --------
    >>> from knotwork.scipy.ndimage import shift
    >>> shift([10.0, 20, 30, 40], 0.5, order=1, mode="nearest").tolist()
    [10.0, 15.0, 25.0, 35.0]
    """
    call = "shift"
    shape = _shape_of(call, input)
    amounts = per_axis(call, "shift", shift, len(shape))
    mapping: _core.Mapping
    if _arrays.wants_gradient(*amounts) or tracer_of(amounts):
        mapping = _core.Affine(np.ones(len(shape)), -_arrays.stacked(amounts, call, "shift"))
    else:
        mapping = _core.Shift([to_float(amount, call, "shift") for amount in amounts])
    return run_warp(call, input, mapping, shape, output, order, mode, cval, prefilter, shift)


@compilable
def zoom(
    input: Array,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """Resize an array by a factor, with no antialiasing. Stands in for ``scipy.ndimage.zoom``.

    PyTorch and JAX can differentiate it in ``input``. For antialiasing, see ``knotwork.resize``.

    Parameters
    ----------
    input
        The samples, real or complex.
    zoom
        The factor: one number, or one for each axis.
    output
        The result's dtype, by default the input's, or an array to write to.
    order
        The degree of the B-spline, from 0 (nearest) and 1 (linear) to 5.
    mode, cval
        What lies beyond the samples: by default, the number ``cval``. See `map_coordinates`.
    prefilter
        False takes ``input`` to be coefficients already, as from `spline_filter`.
    grid_mode
        False keeps the outer samples in place, and True the outer edges of their pixels. True warns
        under ``"constant"`` and ``"wrap"``, whose ``"grid-"`` forms suit it better.

    Returns
    -------
    array
        An axis of ``n`` samples gets ``round(n * zoom)``. It is lazy for a Dask input.

    Raises
    ------
    RuntimeError
        If ``order`` or ``mode`` is unknown, or ``zoom`` or ``output`` has the wrong shape.
    ValueError
        If a factor is negative or not finite, or the filter for an order from 2 meets a NaN or inf.
    TypeError
        If a gradient would be lost: in ``zoom`` or ``cval``, or through an integer result or
        ``output`` array.

    Examples
    --------
    >>> from knotwork.scipy.ndimage import zoom
    >>> zoom([0.0, 8], 2.5, order=1).tolist()
    [0.0, 2.0, 4.0, 6.0, 8.0]
    >>> zoom([0.0, 8], 2, order=1, mode="nearest", grid_mode=True).tolist()
    [0.0, 2.0, 6.0, 8.0]
    """
    call = "zoom"
    shape = _shape_of(call, input)
    factors = per_axis(call, "zoom", zoom, len(shape))
    if _arrays.wants_gradient(*factors) or tracer_of(factors):
        raise TypeError(
            f"{call}: zoom sets only the shape, so it has no gradient and cannot be traced; "
            f"use affine_transform"
        )
    if not all(0 <= factor < np.inf for factor in factors):
        raise ValueError(f"{call}: zoom must be finite and not negative, but is {zoom}")
    grid_mode = to_bool(grid_mode, call, "grid_mode")
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(
            f"It is recommended to use mode = grid-{mode} with grid_mode, whose outer samples "
            f"lie beyond the input's",
            stacklevel=3,
        )
    # As in SciPy, a float32 factor is multiplied in float32, which can change the rounded size.
    shape = tuple(
        round(n * factor if _arrays.is_symbol(n) else float(n * factor))
        for n, factor in zip(shape, factors, strict=True)
    )
    mapping = _core.Zoom(_core.Align.centers if grid_mode else _core.Align.corners)
    return run_warp(call, input, mapping, shape, output, order, mode, cval, prefilter)


@compilable
def rotate(
    input: Array,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Turn an array about its centre. Stands in for ``scipy.ndimage.rotate``.

    PyTorch and JAX can differentiate it in ``input`` and ``angle``.

    Parameters
    ----------
    input
        The samples, real or complex, with at least 2 axes.
    angle
        In degrees, anticlockwise for an image whose first row is at the top.
    axes
        The two axes of the plane that turns. Their order does not matter.
    reshape
        True sizes the result to hold the whole turned array, and False keeps the input's shape.
    output
        The result's dtype, by default the input's, or an array to write to.
    order
        The degree of the B-spline, from 0 (nearest) and 1 (linear) to 5.
    mode, cval
        What lies beyond the samples: by default, the number ``cval``. See `map_coordinates`.
    prefilter
        False takes ``input`` to be coefficients already, as from `spline_filter`.

    Returns
    -------
    array
        The turned array. It is lazy for a Dask input.

    Raises
    ------
    RuntimeError
        If ``order`` or ``mode`` is unknown, or ``output`` has the wrong shape.
    ValueError
        If ``axes`` are not two different axes of the input, ``angle`` is not finite, or the filter
        for an order from 2 meets a NaN or inf.
    TypeError
        If a gradient would be lost: in ``cval``, or through an integer result or ``output`` array.

    Examples
    --------
    >>> from knotwork.scipy.ndimage import rotate
    >>> rotate([[1, 2, 3], [4, 5, 6]], 90, order=1).tolist()
    [[3, 6], [2, 5], [1, 4]]
    """
    call = "rotate"
    check_known(call, input)
    shape = _arrays.shape_of(input)
    if len(shape) < 2:
        raise ValueError(f"{call}: the input must have at least 2 axes, but has shape {shape}")
    _arrays.refuse_gradient(call, "axes", axes)
    if len(axes) != 2 or any(axis not in range(-len(shape), len(shape)) for axis in axes):
        raise ValueError(f"{call}: axes must be two of the input's {len(shape)}, but is {axes}")
    plane = sorted(int(axis) % len(shape) for axis in axes)
    reshape, framework = to_bool(reshape, call, "reshape"), tracer_of(angle)
    if framework and reshape:
        raise TypeError(f"{call}: with reshape, the angle sets the shape, so it cannot be traced")
    is_followed = bool(framework) or _arrays.wants_gradient(angle)
    mapping: _core.Mapping
    turned = shape
    if not framework:
        degrees = float(_arrays.detached(angle)) if is_followed else to_float(angle, call, "angle")
        mapping = _core.Rotation(degrees, plane)
        # Only the plane's lengths are read, so the others may stay symbols.
        whole = _core.rotated_shape(
            [n if a in plane and reshape else 1 for a, n in enumerate(shape)], mapping
        )
        turned = tuple(whole[a] if a in plane and reshape else n for a, n in enumerate(shape))
    if is_followed:
        mapping = rotation(framework_of(angle), angle, plane, shape, turned)
    return run_warp(call, input, mapping, turned, output, order, mode, cval, prefilter, angle)


def _shape_of(call: str, input: Array) -> Dims:
    check_known(call, input)
    if not (shape := _arrays.shape_of(input)):
        raise RuntimeError(f"{call}: the input must have at least one axis")
    return shape


def _unless_row_is_wrong(call: str, row: Array, result: Array) -> Array:
    """A bottom row that is traced cannot raise, so it makes the result NaN."""
    if dtypes.is_exact(dtypes.name_of(result.dtype)):
        raise TypeError(
            f"{call}: integers could not show that a traced bottom row is wrong; leave that row out"
        )
    is_right = (row[:-1] == 0).all() & (row[-1] == 1)
    return framework_of(result).xp.where(is_right, result, math.nan)


def _check_bottom_row(call: str, row: Array) -> None:
    found = (
        [float(x) for x in _arrays.detached(row)]
        if _arrays.is_tensor(row)
        else _arrays.to_numpy(row, call, "the matrix").tolist()
    )
    if found != (expected := [0] * (len(found) - 1) + [1]):
        raise ValueError(
            f"{call}: the bottom row of a homogeneous matrix must be {expected}, but is {found}"
        )
