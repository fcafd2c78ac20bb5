"""Routines that each wrap one call to the compiled library."""

from collections.abc import Sequence

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, dtypes, filled, shape_of, unmasked


def unwrapped(result: Array) -> Array:
    """Return a scalar in place of a NumPy array with no axes, as NumPy does."""
    return result[()] if type(result) is np.ndarray and result.ndim == 0 else result


def polyval(p: Array, x: Array) -> Array:
    """Evaluate a polynomial whose coefficients run from the highest power down.

    It stands in for ``numpy.polyval``. `polynomial.polyval` has the opposite order, both of
    coefficients and of arguments.

    Parameters
    ----------
    p : array
        The coefficients, along the first axis. Any other axes broadcast with ``x``.
    x : array or number
        Where to evaluate. Masked elements give NaN, and a ``poly1d`` is read as an array.

    Returns
    -------
    array or NumPy scalar
        Shaped like ``x`` if ``p`` is 1-d, in the common dtype of the two.

    Raises
    ------
    ValueError
        If ``p`` has no axes, or its other axes do not broadcast with ``x``.
    TypeError
        If ``p`` has masked elements, or a tensor requires a gradient.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.polyval([1, 0, 5], [0, 1, 10]).tolist()  # x^2 + 5
    [5, 6, 105]
    """
    p, x = unmasked(p, "polyval", "p"), filled(x, "polyval", "x")
    dtype = dtypes.held(x, "polyval", "x")
    own = dtypes.held(p, "polyval", "p")
    if shape_of(p)[:1] != (0,):
        dtype = dtypes.common(dtype, own)
    return unwrapped(_core.polyval(p, dtypes.typed(x), dtype, False, False))


def sort_complex(a: Array) -> Array:
    """Return a complex copy, sorted along the last axis by real and then imaginary part.

    It stands in for ``numpy.sort_complex``.

    Parameters
    ----------
    a : array
        Real or complex.

    Returns
    -------
    array
        With the library and shape of ``a``. A complex dtype is kept, integers of up to 16 bits give
        complex64, and the rest complex128.

    Raises
    ------
    ValueError
        If ``a`` has no axes.
    TypeError
        If an element is masked, or a tensor requires a gradient.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.sort_complex([2, 1 + 5j, 1 + 3j]).tolist()
    [(1+3j), (1+5j), (2+0j)]
    """
    return _core.sort_complex(unmasked(a, "sort_complex", "the array"))


def trim_zeros(filt: Array, trim: str = "fb", axis: int | Sequence[int] | None = None) -> Array:
    """Return a view without the zeros at the front, the back or both.

    It stands in for ``numpy.trim_zeros``.

    Parameters
    ----------
    filt : array or sequence
        With several axes, a row or a plane is dropped only if it is all zero.
    trim : str
        ``"f"`` for the front, ``"b"`` for the back, or ``"fb"``.
    axis : int or sequence of int, optional
        The axes to trim. By default, all.

    Returns
    -------
    array or sequence
        A slice of ``filt``, so a list gives a list.

    Raises
    ------
    ValueError
        If ``trim`` is none of those, or an axis is out of range.
    TypeError
        If an element is masked, or a tensor requires a gradient.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.trim_zeros([0, 1, 0, 2, 0]), knp.trim_zeros([0, 1, 0, 2, 0], "b")
    ([1, 0, 2], [0, 1, 0, 2])
    """
    sides = trim.lower()
    if sides not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim_zeros: trim must be 'f', 'b' or 'fb', but is {trim!r}")
    numbers = unmasked(filt, "trim_zeros", "the array")
    axes = None if axis is None else _core.to_ints(axis, "trim_zeros", "axis")
    box = _core.trim_zeros(
        "trim_zeros", numbers, _core.TrimOptions(axes, "f" in sides, "b" in sides)
    )
    ranges = tuple(slice(*bounds) for bounds in box)
    filt = getattr(filt, "iloc", filt)  # pandas would look for labels
    if len(ranges) <= 1:
        return filt[ranges[0]] if ranges else filt
    return filt[ranges] if hasattr(filt, "shape") else np.asarray(numbers)[ranges].tolist()
