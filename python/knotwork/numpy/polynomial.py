"""Parts of ``numpy.polynomial.polynomial`` and ``polyutils``, for arrays on the CPU or a GPU.

`polyval` evaluates polynomials, and `polyvander` and `polycompanion` make their matrices.
`as_series`, `trimseq` and `trimcoef` tidy coefficients, which always run from the constant up:
``[5, 0, 1]`` is 5 + x^2.
"""

import operator
from collections.abc import Iterable

import numpy as np

from knotwork import _core
from knotwork._arrays import (
    Array,
    check_memory,
    dtypes,
    filled,
    shape_of,
    to_bool,
    to_float,
    unmasked,
)
from knotwork.numpy._routines import unwrapped

__all__ = ["as_series", "polycompanion", "polyval", "polyvander", "trimcoef", "trimseq"]


def polyval(x: Array, c: Array, tensor: bool = True) -> Array:
    """Evaluate polynomials whose coefficients run from the constant up.

    Parameters
    ----------
    x : array or number
        Where to evaluate. Masked elements give NaN.
    c : array
        The coefficients, along the first axis. Any other axes hold several polynomials.
    tensor : bool
        Whether each polynomial is evaluated at every ``x``. If False, the two are broadcast.

    Returns
    -------
    array or NumPy scalar
        Floating or complex, of shape ``c.shape[1:] + x.shape``, or without ``tensor`` their
        broadcast.

    Raises
    ------
    ValueError
        If there are no coefficients, or the shapes do not broadcast.
    TypeError
        If ``c`` has masked elements, or a tensor requires a gradient.

    Examples
    --------
    >>> from knotwork.numpy import polynomial
    >>> polynomial.polyval([0, 1, 10], [5, 0, 1]).tolist()  # 5 + x^2
    [5.0, 6.0, 105.0]
    """
    c, x = _at_least_1d(c, "polyval", "c"), filled(x, "polyval", "x")
    dtype = dtypes.inexact(dtypes.held(c, "polyval", "c"))
    if shape_of(c)[0] == 0:
        raise ValueError("polyval: c must have at least one coefficient")
    if type(x) is complex:
        dtype = dtypes.common(dtype, "complex64")
    elif type(x) not in (bool, int, float):  # a Python number takes the coefficients' precision
        # NumPy starts from x * 0, which makes integers of bools.
        dtype = dtypes.common(dtype, dtypes.held(x, "polyval", "x").replace("bool", "int64"))
    return unwrapped(_core.polyval(c, x, dtype, True, to_bool(tensor, "polyval", "tensor")))


def polyvander(x: Array, deg: int) -> Array:
    """Return the Vandermonde matrix: the powers of ``x`` from 0 to ``deg``.

    Parameters
    ----------
    x : array or number
        A number counts as an array of one.
    deg : int
        The highest power.

    Returns
    -------
    array
        Floating or complex, of shape ``x.shape + (deg + 1,)``.

    Raises
    ------
    ValueError
        If ``deg`` is negative.
    TypeError
        If ``deg`` is not an integer, or ``x`` has masked elements or requires a gradient.

    Examples
    --------
    >>> from knotwork.numpy import polynomial
    >>> polynomial.polyvander([2, 3], 2).tolist()
    [[1.0, 2.0, 4.0], [1.0, 3.0, 9.0]]
    """
    if not hasattr(deg, "__index__"):
        raise TypeError(f"polyvander: deg must be an integer, but is {deg!r}")
    if not 0 <= deg < 2**58:
        raise ValueError(f"polyvander: deg must be from 0 to 2^58, but is {deg}")
    x = _at_least_1d(x, "polyvander", "x")
    dtype = dtypes.inexact(dtypes.held(x, "polyvander", "x"))
    return _core.polyvander(x, operator.index(deg) + 1, dtype)


def polycompanion(c: Array) -> Array:
    """Return a polynomial's companion matrix, whose eigenvalues are its roots.

    Parameters
    ----------
    c : 1-d array
        The coefficients, from the constant up. Trailing zeros are ignored.

    Returns
    -------
    array
        Floating or complex, of shape (n, n) for degree n.

    Raises
    ------
    ValueError
        If ``c`` is not 1-d, holds bools, or has a degree below 1.
    TypeError
        If an element is masked, or a tensor requires a gradient.

    Examples
    --------
    >>> from knotwork.numpy import polynomial
    >>> polynomial.polycompanion([2, -3, 1]).tolist()  # (x - 1)(x - 2)
    [[0.0, -2.0], [1.0, 3.0]]
    """
    (series,) = _as_series("polycompanion", [c], trim=True)
    return _core.polycompanion(series)


def as_series(alist: Iterable[Array], trim: bool = True) -> list[Array]:
    """Return 1-d copies of several arrays of coefficients, in one floating or complex dtype.

    Parameters
    ----------
    alist : iterable of 1-d arrays or numbers
        A number becomes an array of one. So a 1-d array is split into its elements, and a 2-d one
        into its rows.
    trim : bool
        Whether to drop trailing zeros, as `trimseq` does.

    Returns
    -------
    list of arrays
        One for each item, on that item's device.

    Raises
    ------
    ValueError
        If an item is empty, has several axes, or holds bools.
    TypeError
        If an element is masked, or a tensor requires a gradient.

    Examples
    --------
    >>> from knotwork.numpy import polynomial
    >>> [series.tolist() for series in polynomial.as_series([[1, 2, 0], 3])]
    [[1.0, 2.0], [3.0]]
    """
    check_memory(alist, "as_series", "alist")
    return _as_series("as_series", alist, to_bool(trim, "as_series", "trim"))


def trimseq(seq: Array) -> Array:
    """Return the sequence without its trailing zeros, but with at least its first element.

    Parameters
    ----------
    seq : 1-d array or sequence
        Of numbers. It may be empty.

    Returns
    -------
    array or sequence
        ``seq`` itself if it does not end in zero, and else a slice of it.

    Raises
    ------
    ValueError
        If ``seq`` is not 1-d.
    TypeError
        If an element is masked, or a tensor requires a gradient.

    Examples
    --------
    >>> from knotwork.numpy import polynomial
    >>> polynomial.trimseq([0, 1, 0, 0]), polynomial.trimseq([0, 0])
    ([0, 1], [0])
    """
    length = _length("trimseq", unmasked(seq, "trimseq", "a series"), 0)
    return seq if length == len(seq) else seq[: max(length, 1)]


def trimcoef(c: Array, tol: float = 0) -> Array:
    """Return a copy of the coefficients without the trailing ones that are within ``tol`` of 0.

    Parameters
    ----------
    c : 1-d array
        The coefficients, from the constant up. Unlike in NumPy, a trailing NaN is kept.
    tol : float
        The largest magnitude that is dropped.

    Returns
    -------
    array
        Floating or complex. If every coefficient is dropped, it holds a single 0.

    Raises
    ------
    ValueError
        If ``tol`` is negative, or ``c`` is empty, has several axes, or holds bools.
    TypeError
        If an element is masked, or a tensor requires a gradient.

    Examples
    --------
    >>> from knotwork.numpy import polynomial
    >>> polynomial.trimcoef([1, 0, 2, 0.001, 0], tol=0.01).tolist()
    [1.0, 0.0, 2.0]
    """
    if not (tol := to_float(tol, "trimcoef", "tol")) >= 0:
        raise ValueError(f"trimcoef: tol must not be negative, but is {tol}")
    (series,) = _as_series("trimcoef", [c], trim=False)
    dtype = dtypes.name_of(series.dtype)
    with np.errstate(over="ignore"):
        tol = float(np.array(tol, dtypes.common(dtype, "float16")).real)  # as precise as the series
    if length := _length("trimcoef", series, tol):
        return _core.cast(series[:length], dtype, "trimcoef")
    return _core.piecewise(series[:1], 1, [], [], 0, dtype)


def _at_least_1d(array: Array, call: str, what: str) -> Array:
    array = unmasked(array, call, what)
    if shape_of(array):
        return array
    return array.reshape(1) if hasattr(array, "reshape") and not np.isscalar(array) else [array]


def _length(call: str, series: Array, tolerance: float) -> int:
    if len(shape_of(series)) != 1:
        raise ValueError(f"{call}: a series must be 1-d, but has shape {shape_of(series)}")
    return _core.trim_zeros(call, series, _core.TrimOptions(front=False, tolerance=tolerance))[0][1]


def _as_series(call: str, alist: Iterable[Array], trim: bool) -> list[Array]:
    is_array = hasattr(alist, "shape") and len(alist.shape) == 1
    # Indexing one element of a Numba array would bring it to the host.
    items: Array = unmasked(alist, call, "a series") if hasattr(alist, "shape") else alist
    parts = (items[k : k + 1] for k in range(len(items))) if is_array else items
    arrays = [_at_least_1d(part, call, "a series") for part in parts]
    names = [dtypes.held(array, call, "a series") for array in arrays]
    for array, name in zip(arrays, names, strict=True):
        if len(shape := shape_of(array)) != 1 or shape == (0,) or name == "bool":
            raise ValueError(
                f"{call}: a series must be 1-d, and neither empty nor bool, "
                f"but has shape {shape} and dtype {name}"
            )
    if trim:
        arrays = [trimseq(array) for array in arrays]
    floating = {dtypes.inexact(name) for name in names}
    return [_core.cast(array, dtypes.common(*floating), call) for array in arrays]
