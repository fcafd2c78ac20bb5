"""Reductions. An index is counted in C order over the reduced axes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, dtypes, shape_of, to_bool, unmasked
from knotwork.numpy._routines import unwrapped

_Axes: TypeAlias = int | Sequence[int] | None


def _has_missing(a: np.ndarray[Any, Any]) -> bool:
    return a.dtype.kind == "O" or (a.dtype.kind in "fc" and bool(np.isnan(a).any()))


def _reduce(name: str, a: Array, axis: _Axes, dtype: Any, out: Array, keepdims: bool) -> Array:
    dtype = None if dtype is None else _core.to_dtype(dtypes.name_of(dtype), name)
    # For pandas and xarray, NumPy's own reductions would skip what is missing.
    skips_missing = hasattr(type(a), "isnull")
    a = unmasked(a, name, "the array")
    if skips_missing and isinstance(a, np.ndarray) and _has_missing(a):
        raise TypeError(f"{name}: the array must not have missing entries; fill or drop them first")
    a = dtypes.typed(a)
    axes = None if axis is None else _core.to_ints(axis, name, "axis")
    # As in NumPy, a 0-d input accepts axis=0 or axis=-1, except in `mean`.
    if axes in ([0], [-1]) and name != "mean" and not (shape_of(a) or _core.is_sequence(axis)):
        axes = None
    options = _core.ReduceOptions(axes, to_bool(keepdims, name, "keepdims"), dtype)
    result = _core.reduce(name, _core.Reduction[name], a, options, out)
    return unwrapped(result) if out is None else result


def sum(
    a: Array, axis: _Axes = None, dtype: Any = None, out: Array = None, keepdims: bool = False
) -> Array:
    """Return the sum of all elements, or along some axes.

    The arguments are those of ``numpy.sum``, without ``initial`` and ``where``. Floats are added in
    float64, so the last bits can differ from NumPy's.

    Returns
    -------
    array or NumPy scalar
        From the library of ``a``, and of its dtype unless ``dtype`` is given; but bools and signed
        integers give int64, and unsigned ones uint64. The sum of no elements is 0.

    Raises
    ------
    ValueError
        If an axis is out of range or repeated, or ``out`` has the wrong shape.
    TypeError
        If ``a`` has masked elements or requires a gradient, or ``out`` cannot hold the result, as
        an integer array cannot hold floats.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.sum([[1, 2], [3, 4]], axis=0).tolist()
    [4, 6]
    """
    return _reduce("sum", a, axis, dtype, out, keepdims)


def prod(
    a: Array, axis: _Axes = None, dtype: Any = None, out: Array = None, keepdims: bool = False
) -> Array:
    """Return the product of all elements, or along some axes.

    The arguments are those of ``numpy.prod``, without ``initial`` and ``where``. Floats are
    multiplied in float64, so the last bits can differ from NumPy's.

    Returns
    -------
    array or NumPy scalar
        From the library of ``a``, and of its dtype unless ``dtype`` is given; but bools and signed
        integers give int64, and unsigned ones uint64. The product of no elements is 1.

    Raises
    ------
    ValueError
        If an axis is out of range or repeated, or ``out`` has the wrong shape.
    TypeError
        If ``a`` has masked elements or requires a gradient, or ``out`` cannot hold the result, as
        an integer array cannot hold floats.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.prod([[1, 2], [3, 4]], axis=1).tolist()
    [2, 12]
    """
    return _reduce("prod", a, axis, dtype, out, keepdims)


def mean(
    a: Array, axis: _Axes = None, dtype: Any = None, out: Array = None, keepdims: bool = False
) -> Array:
    """Return the mean of all elements, or along some axes.

    The arguments are those of ``numpy.mean``, without ``where``. Floats are added in float64, so
    the last bits can differ from NumPy's.

    Returns
    -------
    array or NumPy scalar
        From the library of ``a``, and of its dtype unless ``dtype`` is given; but bools and
        integers give float64. The mean of no elements is NaN, with no warning.

    Raises
    ------
    ValueError
        If an axis is out of range or repeated, or ``out`` has the wrong shape.
    TypeError
        If ``a`` has masked elements or requires a gradient, or ``out`` cannot hold the result, as
        an integer array cannot hold floats.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.mean([[1, 2], [3, 4]], axis=1).tolist()
    [1.5, 3.5]
    """
    return _reduce("mean", a, axis, dtype, out, keepdims)


def min(a: Array, axis: _Axes = None, out: Array = None, keepdims: bool = False) -> Array:
    """Return the smallest of all elements, or along some axes. A NaN among them gives NaN.

    The arguments are those of ``numpy.min``, without ``initial`` and ``where``.

    Returns
    -------
    array or NumPy scalar
        With the library and dtype of ``a``. Complex numbers compare by real, then imaginary part.

    Raises
    ------
    ValueError
        If a reduced axis is empty, out of range or repeated, or ``out`` has the wrong shape.
    TypeError
        If ``a`` has masked elements or requires a gradient, or ``out`` cannot hold the result, as
        an integer array cannot hold floats.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.min([[3, 1], [2, float("nan")]], axis=1).tolist()
    [1.0, nan]
    """
    return _reduce("min", a, axis, None, out, keepdims)


def max(a: Array, axis: _Axes = None, out: Array = None, keepdims: bool = False) -> Array:
    """Return the largest of all elements, or along some axes. A NaN among them gives NaN.

    The arguments are those of ``numpy.max``, without ``initial`` and ``where``.

    Returns
    -------
    array or NumPy scalar
        With the library and dtype of ``a``. Complex numbers compare by real, then imaginary part.

    Raises
    ------
    ValueError
        If a reduced axis is empty, out of range or repeated, or ``out`` has the wrong shape.
    TypeError
        If ``a`` has masked elements or requires a gradient, or ``out`` cannot hold the result, as
        an integer array cannot hold floats.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.max([[3, 1], [2, float("nan")]], axis=1).tolist()
    [3.0, nan]
    """
    return _reduce("max", a, axis, None, out, keepdims)


def argmin(a: Array, axis: _Axes = None, out: Array = None, *, keepdims: bool = False) -> Array:
    """Return the index of the first NaN, or else of the first smallest element.

    The arguments are those of ``numpy.argmin``, and ``axis`` may also name several axes.

    Returns
    -------
    array or NumPy scalar
        Of int64, from the library of ``a``. Over several axes, an index counts in C order.

    Raises
    ------
    ValueError
        If a reduced axis is empty, out of range or repeated, or ``out`` has the wrong shape.
    TypeError
        If ``a`` has masked elements or requires a gradient, or ``out`` cannot hold the result, as
        an integer array cannot hold floats.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> a = [[5, 2, 2], [4, 1, 6]]
    >>> print(knp.argmin(a, axis=1).tolist(), knp.argmin(a, axis=(0, 1)))
    [1, 1] 4
    """
    return _reduce("argmin", a, axis, None, out, keepdims)


def argmax(a: Array, axis: _Axes = None, out: Array = None, *, keepdims: bool = False) -> Array:
    """Return the index of the first NaN, or else of the first largest element.

    The arguments are those of ``numpy.argmax``, and ``axis`` may also name several axes.

    Returns
    -------
    array or NumPy scalar
        Of int64, from the library of ``a``. Over several axes, an index counts in C order.

    Raises
    ------
    ValueError
        If a reduced axis is empty, out of range or repeated, or ``out`` has the wrong shape.
    TypeError
        If ``a`` has masked elements or requires a gradient, or ``out`` cannot hold the result, as
        an integer array cannot hold floats.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> a = [[5, 5, 2], [4, 1, 6]]
    >>> print(knp.argmax(a, axis=1).tolist(), knp.argmax(a, axis=(0, 1)))
    [0, 2] 5
    """
    return _reduce("argmax", a, axis, None, out, keepdims)
