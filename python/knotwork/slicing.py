"""Strided slices of NumPy, CuPy, PyTorch, JAX and Numba arrays, after MXNet's slice operators.

`slice`, `slice_axis` and `slice_like` copy a selection, and `slice_assign` overwrites one.
`slice_backward` and `slice_like_backward` are the transposes, for gradients.

``begin``, ``end`` and ``step`` have one entry, or None, for each leading axis, and stand for
``x[begin[0]:end[0]:step[0], ...]``. Elements of any fixed size are moved bit for bit, and a source
may overlap its destination. For PyTorch's autograd, use `knotwork.torch.slice`.
"""

import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from knotwork import _core
from knotwork._arrays import (
    Array,
    dtypes,
    is_masked,
    is_packed,
    kind_of,
    refuse_gradient,
    shape_of,
    to_bool,
    unmasked,
)

__all__ = [
    "slice",
    "slice_assign",
    "slice_axis",
    "slice_backward",
    "slice_like",
    "slice_like_backward",
]

_Entries: TypeAlias = Sequence[int | None]


def slice(
    x: Array,
    begin: _Entries,
    end: _Entries,
    step: _Entries | None = None,
    *,
    out: Array = None,
    accumulate: bool = False,
) -> Array:
    """Return a contiguous copy of ``x[begin[0]:end[0]:step[0], ...]``.

    Parameters
    ----------
    x : array
        Of any dtype of fixed size, with at least one axis.
    begin, end : sequence of int or None
        One entry for each leading axis, as in Python's ``begin:end``: a negative one counts from
        the back, and one beyond the axis is clamped.
    step : sequence of int or None, optional
        Likewise, and 1 by default. A negative step runs backwards.
    out : array, optional
        To write to. Its dtype may differ, if it is no lower among bool, integer, float and complex.
    accumulate : bool
        Whether to add to ``out`` instead of overwriting it.

    Returns
    -------
    array
        ``out``, or a new array in C order with the library, device and dtype of ``x``.

    Raises
    ------
    ValueError
        If the bounds differ in length or outnumber the axes, a step is 0, or ``out`` has the wrong
        shape or is missing under ``accumulate``.
    TypeError
        If a bound is not an integer, ``out`` cannot hold ``x``, or a tensor requires a gradient.

    Examples
    --------
    >>> from knotwork import slicing
    >>> x = [[0, 1, 2], [3, 4, 5]]
    >>> slicing.slice(x, [None, 1], [None, 3], [-1, 1]).tolist()  # x[::-1, 1:3]
    [[4, 5], [1, 2]]
    """
    bounds = begin, end, step
    accumulate = to_bool(accumulate, "slice", "accumulate")
    if accumulate or not _goes_as_bytes("slice", x, out):
        _check_exactly_writable("slice", "out", out if accumulate else None)
        return _core.slice(x, bounds, out, accumulate)
    _check_shape("slice", "out", out, _core.sliced_shape(x.shape, bounds))
    return _in_bytes(lambda source, target: _core.slice(source, bounds, target, False), x, out)


def slice_axis(
    x: Array, axis: int, begin: int, end: int | None, *, out: Array = None, accumulate: bool = False
) -> Array:
    """Return a copy of ``begin:end`` along one axis. The range is not clamped.

    Parameters
    ----------
    x : array
        As for `slice`.
    axis : int
        The axis to cut. The others stay whole.
    begin, end : int
        Negative ones count from the back, and ``end=None`` is the length of the axis.
    out : array, optional
        To write to. Its dtype may differ, if it is no lower among bool, integer, float and complex.
    accumulate : bool
        Whether to add to ``out`` instead of overwriting it.

    Returns
    -------
    array
        ``out``, or a new array in C order with the library, device and dtype of ``x``.

    Raises
    ------
    ValueError
        If ``axis`` is out of range, or ``begin:end`` is empty or reaches beyond the axis.
    ValueError, TypeError
        For a bad ``out``, or a tensor that requires a gradient, as in `slice`.

    Examples
    --------
    >>> from knotwork import slicing
    >>> slicing.slice_axis([[0, 1, 2], [3, 4, 5]], axis=1, begin=-2, end=None).tolist()
    [[1, 2], [4, 5]]
    """
    bounds = _core.along_axis(shape_of(x), axis, begin, end)
    return slice(x, *bounds, out=out, accumulate=accumulate)


def slice_like(
    x: Array,
    like: Array,
    axes: Sequence[int] | None = None,
    *,
    out: Array = None,
    accumulate: bool = False,
) -> Array:
    """Return a copy of ``x`` cropped to the shape of ``like``, from index 0 of each axis.

    Parameters
    ----------
    x : array
        As for `slice`.
    like : array
        Only its shape is read.
    axes : sequence of int, optional
        Each axis ``a`` of these is cut to ``0:like.shape[a]``. A negative one counts from the back
        of ``x``, for ``like`` too. None or an empty sequence stands for all.
    out : array, optional
        To write to. Its dtype may differ, if it is no lower among bool, integer, float and complex.
    accumulate : bool
        Whether to add to ``out`` instead of overwriting it.

    Returns
    -------
    array
        ``out``, or a new array in C order with the library, device and dtype of ``x``.

    Raises
    ------
    ValueError
        If ``like`` is longer than ``x`` along such an axis, or an axis is out of range; or if there
        are no ``axes`` and the two differ in their number of axes.
    ValueError, TypeError
        For a bad ``out``, or a tensor that requires a gradient, as in `slice`.

    Examples
    --------
    >>> from knotwork import slicing
    >>> x, like = [[0, 1, 2], [3, 4, 5]], [[9, 9]]
    >>> slicing.slice_like(x, like).tolist(), slicing.slice_like(x, like, axes=[1]).tolist()
    ([[0, 1]], [[0, 1], [3, 4]])
    """
    bounds = _core.shaped_like(shape_of(x), shape_of(like), axes)
    return slice(x, *bounds, out=out, accumulate=accumulate)


def slice_assign(
    x: Array, value: Array, begin: _Entries, end: _Entries, step: _Entries | None = None
) -> Array:
    """Overwrite ``x[begin[0]:end[0]:step[0], ...]`` with ``value``, in place.

    Parameters
    ----------
    x : array
        A writable array, and so not a list or one from JAX.
    value : scalar or array
        An array must have exactly the selection's shape, and may overlap ``x``. It is cast to the
        dtype of ``x``.
    begin, end : sequence of int or None
        One entry for each leading axis, as in Python's ``begin:end``: a negative one counts from
        the back, and one beyond the axis is clamped.
    step : sequence of int or None, optional
        Likewise, and 1 by default. A negative step runs backwards.

    Returns
    -------
    array
        ``x`` itself.

    Raises
    ------
    ValueError
        If ``x`` is read-only, ``value`` has the wrong shape, or the bounds are bad as in `slice`.
    TypeError
        If ``value`` is complex and ``x`` is real, or a tensor requires a gradient.
    OverflowError
        If ``value`` is a Python integer that the dtype cannot hold.

    Examples
    --------
    >>> import numpy as np
    >>> from knotwork import slicing
    >>> slicing.slice_assign(np.zeros(5, int), 7, [1], [None], [2]).tolist()  # x[1::2] = 7
    [0, 7, 0, 7, 0]
    """
    bounds = begin, end, step
    if not dtypes.is_opaque(x):
        _check_exactly_writable("slice_assign", "x", x)
        if (kind_of(value) is None or is_packed(value)) and hasattr(x, "dtype"):
            value = dtypes.assignable(value, dtypes.name_of(x.dtype), "slice_assign")
        _core.slice_assign(x, value, bounds, False)
        return x

    shape = _core.sliced_shape(x.shape, bounds)
    refuse_gradient("slice_assign", "the value", value)
    value = unmasked(value, "slice_assign", f"a value for {x.dtype}")
    value = kind_of(x).converted(value, x)
    if getattr(value, "dtype", None) != x.dtype:
        raise TypeError(f"slice_assign: the value must be an array of dtype {x.dtype}")
    repeats = value.ndim == 0
    _check_shape("slice_assign", "the value", None if repeats else value, shape)
    return _in_bytes(lambda v, target: _core.slice_assign(target, v, bounds, repeats), value, x)


def slice_backward(
    cotangent: Array,
    shape: Sequence[int],
    begin: _Entries,
    end: _Entries,
    step: _Entries | None = None,
    *,
    out: Array = None,
    accumulate: bool = False,
) -> Array:
    """Return the transpose of `slice`: zeros of ``shape``, with ``cotangent`` in the selection.

    Parameters
    ----------
    cotangent : array
        Shaped like the result of `slice`: for example, the gradient of a loss in it.
    shape : sequence of int
        The shape of the array that was sliced.
    begin, end, step : sequence of int or None
        Whatever `slice` was given.
    out : array, optional
        To write to, as for `slice`.
    accumulate : bool
        Whether to add ``cotangent`` to the selection of ``out``, and leave the rest alone.

    Returns
    -------
    array
        ``out``, or a new array of ``shape`` with the library, device and dtype of ``cotangent``.

    Raises
    ------
    ValueError
        If ``cotangent`` does not have the selection's shape, or the bounds are bad as in `slice`.
    ValueError, TypeError
        For a bad ``out``, or a tensor that requires a gradient, as in `slice`.

    Examples
    --------
    >>> from knotwork import slicing
    >>> slicing.slice_backward([7, 8], (5,), [1], [None], [2]).tolist()
    [0, 7, 0, 8, 0]
    """
    bounds = begin, end, step
    accumulate = to_bool(accumulate, "slice_backward", "accumulate")
    # np.zeros gets pages that the system zeroes on demand, so only the selection needs writing.
    has_free_zeros = out is None and type(cotangent) is np.ndarray and cotangent.dtype != object
    if accumulate or not (has_free_zeros or _goes_as_bytes("slice_backward", cotangent, out)):
        _check_exactly_writable("slice_backward", "out", out if accumulate else None)
        return _core.slice_backward(cotangent, shape, bounds, out, accumulate)
    shape = _core.sliced_shape(shape, (None, None, None))
    _check_shape("slice_backward", "the cotangent", cotangent, _core.sliced_shape(shape, bounds))
    _check_shape("slice_backward", "out", out, shape)
    if has_free_zeros:
        return slice_assign(np.zeros(shape, cotangent.dtype), cotangent, *bounds)

    def move(source: Array, target: Array) -> Array:
        return _core.slice_backward(source, (*shape, source.shape[-1]), bounds, target, False)

    return _in_bytes(move, cotangent, out)


def slice_like_backward(
    cotangent: Array, shape: Sequence[int], *, out: Array = None, accumulate: bool = False
) -> Array:
    """Return the transpose of `slice_like`: ``cotangent``, padded with zeros up to ``shape``.

    Parameters
    ----------
    cotangent : array
        Shaped like the result of `slice_like`. Its shape implies ``like`` and ``axes``.
    shape : sequence of int
        The shape of the array that was sliced.
    out : array, optional
        To write to, as for `slice`.
    accumulate : bool
        Whether to add ``cotangent`` to the selection of ``out``, and leave the rest alone.

    Returns
    -------
    array
        ``out``, or a new array of ``shape`` with the library, device and dtype of ``cotangent``.

    Raises
    ------
    ValueError
        If ``cotangent`` has another number of axes than ``shape``, or is longer along one.
    ValueError, TypeError
        For a bad ``out``, or a tensor that requires a gradient, as in `slice`.

    Examples
    --------
    >>> from knotwork import slicing
    >>> slicing.slice_like_backward([[7, 8]], (2, 3)).tolist()
    [[7, 8, 0], [0, 0, 0]]
    """
    corner, whole = shape_of(cotangent), _core.sliced_shape(shape, (None, None, None))
    if len(corner) != len(whole) or any(map(operator.gt, corner, whole)):
        raise ValueError(
            f"slice_like_backward: a cotangent of shape {corner} is no corner of shape {whole}"
        )
    bounds = _core.shaped_like(shape, corner, None)
    return slice_backward(cotangent, shape, *bounds, out=out, accumulate=accumulate)


def _goes_as_bytes(call: str, source: Array, out: Array) -> bool:
    if not dtypes.is_opaque(source):
        return False
    wanted = getattr(out, "dtype", source.dtype)
    if wanted != source.dtype and getattr(source.dtype, "kind", "") in [*"SUMm"]:
        raise TypeError(f"{call}: out must have dtype {source.dtype}, but has {wanted}")
    if is_masked(out) and wanted == source.dtype:
        raise TypeError(f"{call}: out of dtype {wanted} must not have masked elements")
    return bool(wanted == source.dtype) and (out is None or kind_of(out) is not None)


def _in_bytes(move: Callable[[Array, Array], Array], source: Array, out: Array) -> Array:
    """Call ``move(source, out)`` on views that have a further axis over each element's bytes."""
    raw = kind_of(source).as_bytes(source)
    if out is None:
        return move(raw, None).view(source.dtype)[..., 0]
    target = kind_of(out).as_bytes(out)
    for begin, end in dtypes.byte_ranges(out.dtype):
        move(raw[..., begin:end], target[..., begin:end])
    return out


def _check_exactly_writable(call: str, what: str, array: Array) -> None:
    """Refuse to update part of an array that would be converted, and so changed, as a whole."""
    if not isinstance(array, np.ndarray):
        return
    if array.dtype.char in "gGO":
        raise TypeError(f"{call}: cannot update {what} in dtype {array.dtype}")
    if is_masked(array):
        raise TypeError(f"{call}: {what} must not have masked elements; pass its .data")


def _check_shape(call: str, what: str, array: Array, shape: tuple[int, ...]) -> None:
    if array is not None and shape_of(array) != shape:
        raise ValueError(f"{call}: {what} must have shape {shape}, but has {shape_of(array)}")
