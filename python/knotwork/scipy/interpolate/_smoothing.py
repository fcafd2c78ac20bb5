"""Curves that pass near their data."""

import warnings
from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, to_bool, to_float, to_int
from knotwork._arrays.units import magnitude_of
from knotwork._fit import fit
from knotwork._on_host import Place, on_host, reals_on_host
from knotwork.scipy.interpolate._bspline import BSpline, make_interp_spline

OUTCOMES = {
    -2: "one polynomial is within s",
    -1: "the spline interpolates",
    0: "the sum of squares is s, to 0.1%",
    1: "the sum of squares is above s, which needs more knots than nest",
    2: "s is too small: rounding, or points with one x, keep the sum of squares from it",
    3: "s is too small: 20 trials did not bring the sum of squares to it",
}
"""By FITPACK's codes. The positive ones are failures."""


def make_lsq_spline(
    x: Array,
    y: Array,
    t: Array,
    k: int = 3,
    w: Array | None = None,
    axis: int = 0,
    check_finite: bool = True,
    *,
    method: str = "qr",
) -> BSpline:
    """Fit the least-squares B-spline on knots ``t``.

    The arguments are those of ``scipy.interpolate.make_lsq_spline``. Either ``method`` uses QR.

    Returns
    -------
    BSpline
        On the device of ``y``.

    Raises
    ------
    ValueError
        If ``x`` descends or leaves the knots, or a B-spline has no point of its own.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import make_lsq_spline
    >>> make_lsq_spline([0, 1, 2, 3], [0, 2, 1, 3], [0, 0, 3, 3], k=1).c.round(6).tolist()
    [0.3, 2.7]
    """
    call = "make_lsq_spline"
    if method not in ("qr", "norm-eq"):
        raise ValueError(f"{call}: method must be 'qr' or 'norm-eq', but is {method!r}")
    core = _core.fit_lsq(
        x, magnitude_of(y), axis, t, k, w, to_bool(check_finite, call, "check_finite")
    )
    return BSpline._derived(core, True, core.axis)


def make_smoothing_spline(
    x: Array, y: Array, w: Array | None = None, lam: float | None = None, *, axis: int = 0
) -> BSpline:
    """Fit a cubic smoothing spline, as `knotwork.fit` does on a grid of the points themselves.

    The arguments are those of ``scipy.interpolate.make_smoothing_spline``.

    Returns
    -------
    BSpline
        On the device of ``y``.

    Raises
    ------
    ValueError
        If ``x`` does not increase or has under 5 points, ``y`` is not finite, or a weight or
        ``lam`` is negative.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import make_smoothing_spline
    >>> make_smoothing_spline(range(5), [0, 2, 1, 4, 3], lam=1e9)([0, 4]).round(6).tolist()
    [0.4, 3.6]
    """
    call = "make_smoothing_spline"
    nodes, values = reals_on_host(x, call, "x"), on_host(magnitude_of(y), call, "y")
    values = np.moveaxis(values, to_int(axis, call, "axis"), 0).astype(
        np.result_type(values, float)
    )
    weights = np.ones_like(nodes) if w is None else reals_on_host(w, call, "w")
    if nodes.ndim != 1 or len(nodes) < 5 or not (np.diff(nodes) > 0).all():
        raise ValueError(f"{call}: x must be 1-d and ascending, with a length of at least 5")
    if len(values) != len(nodes) or weights.shape != nodes.shape:
        raise ValueError(f"{call}: y and w must have the {len(nodes)} elements of x")
    if not (np.isfinite(values).all() and (weights > 0).all()):
        raise ValueError(f"{call}: y must be finite, and w positive")
    if lam is None:  # each curve gets its own
        for index in np.ndindex(values.shape[1:]):
            values[:, *index] = fit([nodes], nodes, values[:, *index], weights=weights)(nodes)
    elif (lam := to_float(lam, call, "lam")) != 0 and values.size:
        values = fit([nodes], nodes, values, weights=weights, smooth=lam)(nodes)
    smoothed = Place.of(y, call, "y").put(np.moveaxis(values, 0, axis))
    return make_interp_spline(nodes, smoothed, bc_type="natural", axis=axis)


def _least_misfit(call: str, x: Array, y: Array, w: Array) -> float:
    """Return the sum of squares that no curve can go below: the scatter of points with one x."""
    site = np.unique(on_host(x, call, "x"), return_inverse=True)[1]
    values = on_host(y, call, "y")
    squares = np.ones(len(site)) if w is None else reals_on_host(w, call, "w") ** 2
    totals = np.bincount(site, squares)[site]
    means = np.bincount(site, squares * values)[site] / np.where(totals > 0, totals, 1)
    is_shared = np.bincount(site)[site] > 1
    return float(np.sum(squares * (values - means) ** 2, where=is_shared))


def fit_to_misfit(
    call: str, x: Array, y: Array, w: Array, ends: Any, k: int, s: float, **options: Any
) -> tuple[BSpline, float, int]:
    """Return the spline, its sum of squares, and one of the `OUTCOMES`. A failure warns."""
    begin, end = (None if own is None else to_float(own, call, "an end") for own in ends)
    is_quiet, degree, misfit = (
        options.pop("is_quiet", False),
        to_int(k, call, "k"),
        to_float(s, call, "s"),
    )
    given = _core.SplrepOptions(
        name=call, degree=degree, weights=w, misfit=misfit, begin=begin, end=end, **options
    )
    core, found, outcome = _core.fit_splrep(x, magnitude_of(y), 0, given)
    if outcome > 1 and call == "make_splrep" and misfit < (least := _least_misfit(call, x, y, w)):
        raise ValueError(f"{call}: s must be at least {least:.6g}, since points with one x differ")
    if outcome > 0 and not is_quiet:
        category = UserWarning if call.endswith("Spline") else RuntimeWarning
        warnings.warn(f"{call}: {OUTCOMES[outcome]}", category, stacklevel=3)
    return (
        BSpline._derived(core, "periodic" if options.get("periodic") else True, 0),
        found,
        outcome,
    )


def make_splrep(
    x: Array,
    y: Array,
    *,
    w: Array | None = None,
    xb: float | None = None,
    xe: float | None = None,
    k: int = 3,
    s: float = 0,
    t: Array | None = None,
    nest: int | None = None,
    bc_type: str | None = None,
) -> BSpline:
    """Fit the smoothest B-spline whose weighted residuals have a sum of squares of ``s``.

    The arguments are those of ``scipy.interpolate.make_splrep``.

    Returns
    -------
    BSpline
        On the device of ``y``.

    Raises
    ------
    ValueError
        If ``x`` descends, ``y`` is not 1-d and finite, ``s`` or a weight is negative, or the
        scatter of points with one ``x`` is above ``s``.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import make_splrep
    >>> make_splrep([0, 1, 2, 3], [0, 2, 1, 3], k=1, s=4)([0, 3]).round(6).tolist()
    [0.3, 2.7]
    """
    call = "make_splrep"
    if bc_type not in (None, "not-a-knot", "periodic"):
        raise ValueError(
            f"{call}: bc_type must be None, 'not-a-knot' or 'periodic', but is {bc_type!r}"
        )
    y = _arrays.filled(magnitude_of(y), call, "y")
    values, k = on_host(y, call, "y"), to_int(k, call, "k")
    if (
        bc_type == "periodic"
        and values.ndim
        and values.size
        and not np.allclose(values[0], values[-1], atol=1e-15)
    ):
        raise ValueError(f"{call}: a periodic y must end as it starts")
    if to_float(s, call, "s") == 0:
        if not (t is None and w is None and nest is None):
            raise ValueError(f"{call}: s = 0 interpolates, and takes no t, w or nest")
        return make_interp_spline(x, y, k, bc_type=bc_type)
    if values.ndim != 1 or (t is not None and nest is not None):
        raise ValueError(f"{call}: y must be 1-d, and only one of t and nest may be given")
    limit = {} if nest is None else {"most_knots": to_int(nest, call, "nest")}
    options = {"knots": t, "periodic": bc_type == "periodic", "refits_at_each_knot": True}
    return fit_to_misfit(call, x, y, w, (xb, xe), k, s, **options, **limit)[0]
