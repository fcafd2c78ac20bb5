"""SciPy's geometric transforms. Each maps the output's indices to coordinates in the input.

``output`` is a dtype or an array, and by default the result has the input's dtype, kind and device.
Tensors that require a gradient get one.
A Dask input gives a lazy result, except in `map_coordinates`.
"""

import warnings
from collections.abc import Sequence
from sys import modules
from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, Dims, to_bool, to_float
from knotwork._autograd import is_parameter
from knotwork._dask import check_known, is_lazy, refuse_out
from knotwork._holes import refuse_holes, refuse_margin
from knotwork._warp import Boundary, Options
from knotwork.scipy.ndimage._arguments import (
    asks_for_integers,
    boundary_of,
    degree_of,
    is_array,
    per_axis,
    result_of,
    samples_of,
)


def map_coordinates(
    input: Array,
    coordinates: Array,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Sample ``input`` at ``coordinates``, whose first axis runs over the input's axes."""
    call = "map_coordinates"
    rank = len(_shape_of(call, input))
    if type(given := coordinates) is not np.ndarray:
        coordinates = _arrays.stacked(coordinates, call, "the coordinates")
    shape = _arrays.shape_of(coordinates)
    if len(shape) < 2 or shape[0] != rank:
        raise RuntimeError(
            f"{call}: coordinates must have shape ({rank}, n, ...), but have {shape}"
        )
    mapping = "coordinates", coordinates
    return _warp(call, input, mapping, shape[1:], output, order, mode, cval, prefilter, given)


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

    ``matrix`` may be a diagonal. It may also hold the offset in a further column, with or without
    the bottom row of a homogeneous matrix.
    """
    call = "affine_transform"
    shape = _shape_of(call, input)
    rank = len(shape)
    if output_shape is not None:
        shape = tuple(_arrays.to_int(extent, call, "output_shape") for extent in output_shape)
    elif is_array(output):
        shape = _arrays.shape_of(output)
    if not shape:
        raise RuntimeError(f"{call}: the output must have at least one axis")

    transform = matrix, offset
    matrix = _arrays.stacked(matrix, call, "the matrix", _arrays.unmasked)
    if _arrays.kind_of(matrix) in (None, _arrays.NUMPY):
        matrix = np.asarray(matrix)
    given = _arrays.shape_of(matrix)
    if given in ((rank, rank + 1), (rank + 1, rank + 1)) and given != (rank, len(shape)):
        if given[0] > rank:
            _check_bottom_row(call, matrix[rank])
        matrix, offset = matrix[:rank, :rank], matrix[:rank, rank]
    if _arrays.shape_of(matrix) not in ((rank, len(shape)), (rank,) * (rank == len(shape))):
        raise RuntimeError(
            f"{call}: from {len(shape)} output axes to {rank} input axes, matrix must have shape "
            f"{(rank, len(shape))}, or be a diagonal or homogeneous, but has shape {given}"
        )
    if not is_array(offset) or _arrays.shape_of(offset) not in ((), (rank,)):
        offset = per_axis(call, "offset", offset, rank)
    offset = _arrays.stacked(offset, call, "offset", _arrays.unmasked)
    mapping = "affine", matrix, offset, ()
    return _warp(call, input, mapping, shape, output, order, mode, cval, prefilter, transform)


def shift(
    input: Array,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Move ``input`` by ``shift`` samples: one number, or one per axis."""
    call = "shift"
    shape = _shape_of(call, input)
    amounts = per_axis(call, "shift", shift, len(shape))
    mapping: tuple[Any, ...]
    if _arrays.wants_gradient(*amounts):
        mapping = "affine", np.ones(len(shape)), -_arrays.stacked(amounts, call, "shift"), ()
    else:
        mapping = "shift", [to_float(amount, call, "shift") for amount in amounts]
    return _warp(call, input, mapping, shape, output, order, mode, cval, prefilter, shift)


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
    """Resize ``input`` by the factor ``zoom``, or one per axis, with no antialiasing.

    The outer samples stay in place or, with ``grid_mode``, the outer edges of their pixels.
    """
    call = "zoom"
    shape = _shape_of(call, input)
    factors = per_axis(call, "zoom", zoom, len(shape))
    if _arrays.wants_gradient(*factors):
        raise TypeError(
            f"{call}: zoom sets only the shape, and has no gradient; use affine_transform"
        )
    if not all(0 <= factor < np.inf for factor in factors):
        raise ValueError(f"{call}: zoom must be finite and not negative, but is {zoom}")
    grid_mode = to_bool(grid_mode, call, "grid_mode")
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(
            f"It is recommended to use mode = grid-{mode} with grid_mode, whose outer samples "
            f"lie beyond the input's",
            stacklevel=2,
        )
    # A float32 factor is multiplied as one, which shows in the rounding.
    shape = tuple(round(float(n * factor)) for n, factor in zip(shape, factors, strict=True))
    mapping = "zoom", not grid_mode
    return _warp(call, input, mapping, shape, output, order, mode, cval, prefilter)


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
    """Turn the plane of two ``axes`` by ``angle`` degrees. With ``reshape``, none is cut off."""
    call = "rotate"
    check_known(call, input)
    shape = _arrays.shape_of(input)
    if len(shape) < 2:
        raise ValueError(f"{call}: the input must have at least 2 axes, but has shape {shape}")
    _arrays.refuse_gradient(call, "axes", axes)
    if len(axes) != 2 or any(axis not in range(-len(shape), len(shape)) for axis in axes):
        raise ValueError(f"{call}: axes must be two of the input's {len(shape)}, but is {axes}")
    plane = sorted(int(axis) % len(shape) for axis in axes)
    is_followed = _arrays.wants_gradient(angle)
    degrees = float(_arrays.detached(angle)) if is_followed else to_float(angle, call, "angle")
    whole = _core.rotated_shape(shape, degrees, plane)
    shape = whole if to_bool(reshape, call, "reshape") else shape
    mapping = "rotation", angle if is_followed else degrees, plane
    return _warp(call, input, mapping, shape, output, order, mode, cval, prefilter, angle)


def _shape_of(call: str, input: Array) -> Dims:
    check_known(call, input)
    if not (shape := _arrays.shape_of(input)):
        raise RuntimeError(f"{call}: the input must have at least one axis")
    return shape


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


def _warp(
    call: str,
    input: Array,
    mapping: tuple[Any, ...],
    shape: Dims,
    output: Any,
    order: int,
    mode: str,
    cval: complex,
    prefilter: bool,
    trainable: Any = None,
) -> Array:
    """``trainable`` is what the user gave for the mapping."""
    is_followed = _arrays.wants_gradient(input, cval, *mapping)
    if is_followed and _arrays.wants_gradient(cval):
        raise TypeError(f"{call}: cval requires a gradient, which this call would drop")
    degree, boundary = degree_of(call, order), boundary_of(call, mode)
    prefilter, cval = to_bool(prefilter, call, "prefilter"), _arrays.to_number(cval, call, "cval")
    has_filter = prefilter and degree > 1
    if has_filter and boundary is Boundary.CONSTANT:
        refuse_margin(call, "cval", cval, "mode='constant'")
    # The bindings take a bare tuple, which saves a small call a tenth of its time.
    options = degree, prefilter, None, boundary, cval, (), False
    if is_lazy(input) and mapping[0] != "coordinates":
        from knotwork._dask import pieces

        dtype, out = result_of(call, np.empty(0, input.dtype), output, shape)
        refuse_out(call, out)
        return pieces.warp(call, input, mapping, Options(*options), has_filter, shape, dtype)
    if type(input) is not np.ndarray:
        input = samples_of(call, input, output)
    dtype, out = result_of(call, input, output, shape)
    if has_filter:
        refuse_holes(call, input, "order 1", to_integers=asks_for_integers(call, output))
    if is_followed:
        if out is not None:
            raise TypeError(f"{call}: writing to an output array would drop the gradient")
        from knotwork.torch import _ndimage

        return _ndimage.warp(call, input, mapping, Options(*options), shape, dtype)
    result = _core.warp(call, input, mapping, options, shape, dtype, out)
    # As in training, so under no_grad.
    is_tensor = "torch" in modules and out is None and _has_parameter(trainable)
    return (
        modules["torch"].from_numpy(result) if is_tensor and type(result) is np.ndarray else result
    )


def _has_parameter(given: Any) -> bool:
    if not isinstance(given, list | tuple):
        return is_parameter(given)
    return any(_has_parameter(item) for item in given if type(item) is not float)
