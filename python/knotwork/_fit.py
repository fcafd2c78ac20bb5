"""Smooth splines through noisy and scattered data."""

import math
from collections.abc import Sequence
from typing import Any

from knotwork import _arrays, _core
from knotwork._arrays import Array, as_tuple, to_float, units, wants_gradient
from knotwork._grid import Grid, GridSpec, Methods, Names, Periods
from knotwork._interpolator import Interpolator
from knotwork._jax import register_tree
from knotwork._steps import autograd_of, tracer_of
from knotwork._steps.fit import fitted_table
from knotwork._steps.grid import StepGrid, axes_of, traced_grid
from knotwork._torch import compilable, is_compiling

_CALL = "fit"
_FITTED = _core.KnotRule.fitted.value


def fit(
    grid: Grid,
    points: Array,
    values: Array,
    *,
    weights: Array | None = None,
    smooth: str | float | Sequence[float] = "auto",
    method: Methods = "cubic",
    period: Periods = None,
    outside: Names = "fill",
    fill: complex = math.nan,
) -> Interpolator:
    """Fit a smooth spline on ``grid`` to noisy values at any points.

    It minimises the sum of ``weights * (f(points) - values) ** 2``, plus ``smooth`` times the
    integral of the square of the second derivative along each axis, or if linear of the first.

    Parameters
    ----------
    grid : sequence of axes
        1 to 6 axes, as for `Interpolator`, which cover the points.
    points : array or tuple of arrays
        As in a call of an `Interpolator`. An open mesh, from ``numpy.ix_``, gives gridded data,
        which is solved sooner.
    values : array
        With the shape of the points, and then any axes of fields. NaN values are left out. The fit
        runs on its device.
    weights : array, optional
        Not negative. They broadcast to the shape of the points.
    smooth : "auto", number or sequence of numbers
        One for all the axes, or one for each. ``"auto"`` chooses it by generalised
        cross-validation, and `Interpolator.smooth` tells what was used.
    method : str or int
        ``"cubic"`` or ``"linear"``, or one for each axis.
    period, outside, fill
        As for `Interpolator`.

    Returns
    -------
    Interpolator
        With ``smooth`` given, PyTorch and JAX can differentiate it in ``values``.

    Raises
    ------
    ValueError
        If a point is outside the grid, a weight is negative, the grid is too large, or the data do
        not determine the fit.
    TypeError
        If ``smooth`` is ``"auto"`` and an array is traced or needs a gradient.

    Examples
    --------
    >>> import knotwork as kw
    >>> line = kw.fit([[0, 3]], [0, 1, 2, 3], [0, 2, 1, 3], smooth=0, method="linear")
    >>> line([0, 3]).round(6).tolist(), line.smooth
    ([0.3, 2.7], (0.0,))
    """
    options = method, "natural", outside, fill, period, False, 0, False
    amounts, f = _read_smooth(smooth), object.__new__(Interpolator)
    shape: Any = getattr(points, "shape", ())
    if len(shape) > 1 and shape[-1] == 1 == len(grid):
        has_column = tuple(_arrays.shape_of(values)[: len(shape)]) == tuple(shape)
        points = points if has_column else _arrays.filled(points, _CALL, "points")[..., 0]
    arrays = *as_tuple(points), values, weights
    if is_compiling() or tracer_of(grid, *arrays) or wants_gradient(*arrays):
        if amounts is None:
            raise TypeError(
                f"{_CALL}: smooth must be given if an array is traced or needs a gradient; "
                f"fit once on constants, and pass that result's smooth"
            )
        f._make(
            grid, options, _table(grid, options, points, values, weights, amounts), _FITTED, False
        )
        f._smooth = tuple(amounts * len(grid) if len(amounts) == 1 else amounts)
        return f
    register_tree()
    spec = GridSpec(_CALL, grid, *options)
    spline, used = _core.Interpolator.fit(
        spec.axes(grid),
        spec.read_points(points),
        units.magnitude_of(values),
        weights,
        amounts,
        spec.compiled,
    )
    checking: dict[str, Any] = spec.options | {"check": True}
    f._adopt(GridSpec("Interpolator", spec.grid, **checking), spline)
    f._smooth = tuple(used)
    return f


def _read_smooth(smooth: Any) -> list[float] | None:
    if smooth is None or isinstance(smooth, str):
        if smooth != "auto":
            raise ValueError(f"{_CALL}: smooth must be 'auto' or numbers, but is {smooth!r}")
        return None
    if type(smooth) in (float, int):
        return [float(smooth)]
    if not isinstance(smooth, list | tuple):
        smooth = _arrays.to_numpy(
            _arrays.unmasked(smooth, _CALL, "smooth"), _CALL, "smooth"
        ).ravel()
    return [own if type(own) is float else to_float(own, _CALL, "smooth") for own in smooth]


@compilable
def _table(
    grid: Grid, options: Any, points: Array, values: Array, weights: Array, smooth: list[float]
) -> Array:
    """Return the coefficients, for arrays that a framework follows."""
    arrays = *as_tuple(points), values, weights
    if framework := tracer_of(grid, *arrays):
        spec, axes = traced_grid(framework, _CALL, grid, options)
    else:
        framework, spec = autograd_of(*arrays), GridSpec(_CALL, grid, *options)
        axes = axes_of(spec, ())
    return fitted_table(
        framework, StepGrid.of(spec), axes, spec.read_points(points), values, weights, smooth
    )
