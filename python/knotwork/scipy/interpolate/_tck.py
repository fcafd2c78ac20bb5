"""The functions of FITPACK's interface, whose splines are tuples (knots, coefficients, degree)."""

import math
from typing import Any

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array, to_bool, to_float, to_int
from knotwork._core import first_outside
from knotwork._on_host import Place, on_host, reals_on_host
from knotwork.scipy.interpolate._bspline import BSpline
from knotwork.scipy.interpolate._outside import clipped
from knotwork.scipy.interpolate._piecewise import derives_from
from knotwork.scipy.interpolate._smoothing import OUTCOMES, fit_to_misfit


def with_ends(call: str, inner: Array, x: Array, ends: Any, k: int) -> Array:
    """Return all the knots. An end that is None is that of ``x``."""
    nodes = reals_on_host(x, call, "x").ravel()
    defaults = nodes[[0, -1]] if nodes.size else (0, 1)
    low, high = (
        x if end is None else to_float(end, call, "an end")
        for end, x in zip(ends, defaults, strict=True)
    )
    return np.r_[[low] * (k + 1), reals_on_host(inner, call, "t"), [high] * (k + 1)]


def check_curve(call: str, y: Array, k: int) -> None:
    if not 1 <= to_int(k, call, "k") <= 5:
        raise (ValueError if call.endswith("Spline") else TypeError)(
            f"{call}: k must be 1 to 5, but is {k}"
        )
    if len(_arrays.shape_of(y)) != 1:
        raise ValueError(f"{call}: y must be 1-d, but has shape {_arrays.shape_of(y)}")


def as_tck(spline: BSpline) -> tuple[Array, Array, int]:
    """There is a coefficient for each knot, of which the last are zeros."""
    c = on_host(spline.c, "splrep", "c")
    padded = np.zeros((len(spline.t), *c.shape[1:]), c.dtype)
    padded[: len(c)] = c
    return spline.t, Place.of(spline.c, "splrep", "c").put(padded), spline.k


def splrep(
    x: Array,
    y: Array,
    w: Array | None = None,
    xb: float | None = None,
    xe: float | None = None,
    k: int = 3,
    task: int = 0,
    s: float | None = None,
    t: Array | None = None,
    full_output: bool = False,
    per: bool = False,
    quiet: int = 1,
) -> Any:
    """Fit a smoothing spline, or with inner knots ``t`` a least-squares one.

    The arguments are those of ``scipy.interpolate.splrep``. ``task=1`` starts afresh, as 0 does.

    Returns
    -------
    tuple
        ``(t, c, k)``. With ``full_output``: that, the sum of squares, FITPACK's code and its
        meaning.

    Raises
    ------
    ValueError
        If ``x`` descends, the lengths differ, or the data do not determine the spline.
    TypeError
        If ``k`` or ``task`` is out of range, or there are too few points.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import splrep
    >>> t, c, k = splrep([0, 1, 2, 3], [0, 2, 1, 3], k=1, s=4)
    >>> t.tolist(), c.round(6).tolist()
    ([0.0, 0.0, 3.0, 3.0], [0.3, 2.7, 0.0, 0.0])
    """
    call = "splrep"
    y = _arrays.filled(y, call, "y")
    if _arrays.shape_of(y)[1:] == (1,):
        y = Place.of(y, call, "y").put(on_host(y, call, "y")[:, 0])
    check_curve(call, y, k)
    count, tells = _arrays.shape_of(y)[0], to_bool(full_output, call, "full_output")
    if task not in (-1, 0, 1) or (task == -1 and t is None):
        raise TypeError(f"{call}: task must be 0 or 1, or -1 with the knots t")
    if count <= k:
        raise TypeError(f"{call}: m > k must hold, but there are {count} points")
    if s is None:
        s = 0 if w is None else count - math.sqrt(2 * count)
    x = _arrays.filled(x, call, "x")
    knots = None if t is None else with_ends(call, t, x, (xb, xe), k)
    spline, misfit, outcome = fit_to_misfit(
        call,
        x,
        y,
        w,
        (xb, xe),
        k,
        s if t is None else 0,
        knots=knots,
        periodic=to_bool(per, call, "per"),
        check_finite=False,
        is_quiet=tells,
    )
    return (as_tck(spline), misfit, outcome, OUTCOMES[outcome]) if tells else as_tck(spline)


def _spline_of(tck: Any) -> BSpline:
    if isinstance(tck, BSpline):
        return tck
    t, c, k = tck.tck if derives_from(tck, "BSpline") else tck
    return BSpline(t, c, k)


def _curves_of(call: str, tck: Any) -> list[tuple[Array, Array, int]] | None:
    """Return the coordinates of a parametric curve, if that is what it is."""
    if derives_from(tck, "BSpline"):
        if len(tck.c.shape) > 1:
            raise ValueError(
                f"{call}: a BSpline with several values is not allowed; use its methods"
            )
        return None
    t, c, k = tck
    is_parametric = len(_arrays.shape_of(c[0] if isinstance(c, list | tuple) and c else c)) > (
        not isinstance(c, list | tuple)
    )
    return [(t, own, k) for own in c] if is_parametric else None


def evaluate(call: str, spline: BSpline, x: Array, order: int, ext: int) -> Array:
    """Beyond the knots, ``ext`` extrapolates (0), gives zero (1), raises (2) or clamps (3)."""
    if ext not in range(4):
        raise ValueError(f"{call}: ext must be 0 to 3, but is {ext!r}")
    if not 0 <= to_int(order, call, "the order") <= spline.k:
        raise ValueError(
            f"{call}: the order of a derivative must be 0 to {spline.k}, but is {order}"
        )
    if ext == 0:
        return spline(x, order, True)
    x, (low, high) = (
        _arrays.filled(x, call, "x"),
        (float(spline.t[end]) for end in (spline.k, -spline.k - 1)),
    )
    if ext == 3 and order == 0:
        return spline(clipped(x, low, high, call), 0, True)
    found = spline(x, order, True)
    if ext == 3 or (outlier := first_outside(x, low, high, call)) is None:
        return found
    if ext == 2:
        raise ValueError(f"{call}: x has {outlier}, which is not in [{low}, {high}]")
    points = reals_on_host(x, call, "x")
    return Place.of(found, call, "x").put(
        np.where((points < low) | (points > high), 0, on_host(found, call, "x"))
    )


def splev(x: Array, tck: Any, der: int = 0, ext: int = 0) -> Any:
    """Evaluate a spline, or a derivative. The arguments are those of ``scipy.interpolate.splev``.

    Returns
    -------
    array
        Shaped like ``x``; or for a parametric curve, a list with one for each coordinate.

    Raises
    ------
    ValueError
        If ``der`` or ``ext`` is out of range, or under ``ext=2`` a point is beyond the knots.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import splev
    >>> splev([1, 3], ([0, 0, 2, 2], [10, 30], 1), ext=3).tolist()
    [20.0, 30.0]
    """
    if curves := _curves_of("splev", tck):
        return [splev(x, own, der, ext) for own in curves]
    if derives_from(tck, "BSpline") and ext != 0:
        raise ValueError("splev: a BSpline takes only ext=0; pass its tck")
    return evaluate("splev", _spline_of(tck), x, der, ext)


def splder(tck: Any, n: int = 1) -> Any:
    """Differentiate a spline. The arguments are those of ``scipy.interpolate.splder``.

    Returns
    -------
    tuple or BSpline
        Whichever ``tck`` is.

    Raises
    ------
    ValueError
        If ``n`` exceeds the degree, or a knot is repeated too often for that derivative.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import splder, splev
    >>> float(splev(1, splder(([0, 0, 2, 2], [10, 30], 1))))
    10.0
    """
    derived = _spline_of(tck).derivative(n)
    return derived if derives_from(tck, "BSpline") else derived.tck


def splantider(tck: Any, n: int = 1) -> Any:
    """Integrate a spline. The arguments are those of ``scipy.interpolate.splantider``.

    Returns
    -------
    tuple or BSpline
        Whichever ``tck`` is.

    Raises
    ------
    ValueError
        If the degree would pass 71.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import splantider, splev
    >>> float(splev(2, splantider(([0, 0, 2, 2], [10, 30], 1))))
    40.0
    """
    return splder(tck, -n)


def splint(a: float, b: float, tck: Any, full_output: bool = False) -> Any:
    """Integrate from ``a`` to ``b``. The arguments are those of ``scipy.interpolate.splint``.

    Returns
    -------
    float
        The spline counts as zero beyond its knots. A parametric curve gives a list, and
        ``full_output`` adds the integral of each B-spline.

    Raises
    ------
    ValueError
        If a limit is NaN.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import splint
    >>> splint(0, 5, ([0, 0, 2, 2], [10, 30], 1))
    40.0
    """
    call, tells = "splint", to_bool(full_output, "splint", "full_output")
    if curves := _curves_of(call, tck):
        return [splint(a, b, own, tells) for own in curves]
    spline = _spline_of(tck)
    found = spline.integrate(a, b, False)
    if derives_from(tck, "BSpline"):
        return found
    total = on_host(found, call, "c").item()
    if not tells:
        return total
    # A B-spline's integral is its width over k + 1, times the sum of later ones of degree k + 1.
    t, k = reals_on_host(spline.t, call, "t"), spline.k
    limits = np.clip([to_float(x, call, "a limit") for x in (a, b)], t[k], t[-k - 1])
    at_limits = BSpline.design_matrix(limits, np.r_[t[0], t, t[-1]], k + 1).toarray()
    later = np.cumsum((at_limits[1] - at_limits[0])[::-1])[::-1][1:]
    return total, np.r_[later * (t[k + 1 :] - t[: -k - 1]) / (k + 1), np.zeros(k + 1)]
