"""Cubic pieces through given points. The classes differ in how they choose the slopes there."""

from typing import Any, Literal, NoReturn

import numpy as np

from knotwork import _core
from knotwork._arrays import Array
from knotwork._arrays.units import magnitude_of
from knotwork.scipy.interpolate._ends import read_ends
from knotwork.scipy.interpolate._piecewise import Extrapolate
from knotwork.scipy.interpolate._ppoly import PPoly


class CubicHermiteSpline(PPoly):
    """The piecewise cubic with given values and slopes at its nodes.
    Stands in for ``scipy.interpolate.CubicHermiteSpline``.

    It is a `PPoly` on the device of ``y``, with one continuous derivative.

    Parameters
    ----------
    x
        At least 2 finite, strictly increasing nodes.
    y, dydx
        Finite values and slopes at the nodes, real or complex, and of one shape.
    axis
        The axis of ``y`` that runs along ``x``. In results, the points' axes take its place.
    extrapolate
        Beyond the nodes, True continues the end pieces, False gives NaN, and ``"periodic"`` wraps.
        None means True.

    Raises
    ------
    ValueError
        If ``x`` does not increase, an array is not finite, or the shapes disagree.
    numpy.exceptions.AxisError
        If ``axis`` is out of range.
    TypeError
        If an array holds times, or requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import CubicHermiteSpline
    >>> cube = CubicHermiteSpline([0, 2], y=[0, 8], dydx=[0, 12])
    >>> cube([0.5, 1]).tolist()
    [0.125, 1.0]
    """

    def __init__(
        self, x: Array, y: Array, dydx: Array, axis: int = 0, extrapolate: Extrapolate = None
    ) -> None:
        core = _core.fit_hermite(x, y, axis, dydx)
        self._adopt(core, extrapolate, core.axis)


class CubicSpline(CubicHermiteSpline):
    """The piecewise cubic through given points that has two continuous derivatives.
    Stands in for ``scipy.interpolate.CubicSpline``.

    It is a `PPoly` on the device of ``y``.

    Parameters
    ----------
    x
        At least 2 finite, strictly increasing nodes.
    y
        Finite values at the nodes, real or complex.
    axis
        The axis of ``y`` that runs along ``x``. In results, the points' axes take its place.
    bc_type
        The end conditions. ``"not-a-knot"`` makes the two outermost pieces one cubic,
        ``"natural"`` makes the second derivative zero, and ``"clamped"`` the first.
        ``"periodic"`` joins the ends smoothly, and needs ``y`` to end as it starts.
        A pair (first, last) sets the ends apart: each is one of the first three names,
        ``(1, slope)`` or ``(2, second derivative)``, with the shape of ``y`` less its ``axis``.
    extrapolate
        Beyond the nodes, True continues the end pieces, False gives NaN, and ``"periodic"`` wraps.
        None means ``"periodic"`` with periodic ends, and else True.

    Raises
    ------
    ValueError
        If ``x`` does not increase, an array is not finite, the shapes disagree, ``bc_type`` is
        none of the above, or the ends of a periodic ``y`` differ.
    numpy.exceptions.AxisError
        If ``axis`` is out of range.
    TypeError
        If an array holds times, or requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import CubicSpline
    >>> cube = CubicSpline([0, 1, 2, 4], [0, 1, 8, 64])
    >>> cube([0.5, 3]).round(9).tolist()
    [0.125, 27.0]
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        axis: int = 0,
        bc_type: Any = "not-a-knot",
        extrapolate: Extrapolate = None,
    ) -> None:
        ends = read_ends("CubicSpline", bc_type, takes_lists=False)
        core = _core.fit_cubic(x, magnitude_of(y), axis, ends)
        if ends.periodic and extrapolate is None:
            extrapolate = "periodic"
        self._adopt(core, extrapolate, core.axis)


class PchipInterpolator(CubicHermiteSpline):
    """The piecewise cubic through given points that is monotone between them, so never overshoots.
    Stands in for ``scipy.interpolate.PchipInterpolator``.

    It is a `PPoly` on the device of ``y``, with one continuous derivative.

    Parameters
    ----------
    x
        At least 2 finite, strictly increasing nodes.
    y
        Finite, real values at the nodes.
    axis
        The axis of ``y`` that runs along ``x``. In results, the points' axes take its place.
    extrapolate
        Beyond the nodes, True continues the end pieces, False gives NaN, and ``"periodic"`` wraps.
        None means True.

    Raises
    ------
    ValueError
        If ``x`` does not increase, an array is not finite and real, or the shapes disagree.
    numpy.exceptions.AxisError
        If ``axis`` is out of range.
    TypeError
        If an array holds times, or requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import PchipInterpolator
    >>> step = PchipInterpolator([0, 1, 2, 3], [1, 1, 5, 5])
    >>> step([0.5, 1.5, 2.5]).tolist()
    [1.0, 3.0, 5.0]
    """

    def __init__(self, x: Array, y: Array, axis: int = 0, extrapolate: Extrapolate = None) -> None:
        core = _core.fit_pchip(x, magnitude_of(y), axis)
        self._adopt(core, extrapolate, core.axis)


class Akima1DInterpolator(CubicHermiteSpline):
    """The piecewise cubic through given points whose slope at each follows the straighter side.
    Stands in for ``scipy.interpolate.Akima1DInterpolator``.

    It is a `PPoly` on the device of ``y``, with one continuous derivative. A slope depends only on
    the two nodes to either side, so an outlier has a local effect.

    Parameters
    ----------
    x
        At least 2 finite, strictly increasing nodes.
    y
        Finite, real values at the nodes.
    axis
        The axis of ``y`` that runs along ``x``. In results, the points' axes take its place.
    method
        ``"akima"``, or ``"makima"``, whose modified weights avoid overshoot beside a flat stretch.
    extrapolate
        Beyond the nodes, True continues the end pieces, False gives NaN, and ``"periodic"`` wraps.
        None means False, unlike in the other cubics.

    Raises
    ------
    ValueError
        If ``x`` does not increase, an array is not finite and real, or the shapes disagree.
    NotImplementedError
        If ``method`` is unknown.
    numpy.exceptions.AxisError
        If ``axis`` is out of range.
    TypeError
        If an array holds times, or requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import Akima1DInterpolator
    >>> ramp = Akima1DInterpolator(range(7), [1, 1, 1, 2, 3, 3, 3], method="makima")
    >>> ramp([1.5, 3, 4.5, 7]).tolist()
    [1.0, 2.0, 3.0, nan]
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        axis: int = 0,
        *,
        method: Literal["akima", "makima"] = "akima",
        extrapolate: Extrapolate = None,
    ) -> None:
        if method not in ("akima", "makima"):
            raise NotImplementedError(
                f"Akima1DInterpolator: method must be 'akima' or 'makima', but is {method!r}"
            )
        core = _core.fit_akima(x, magnitude_of(y), axis, method == "makima")
        self._adopt(core, False if extrapolate is None else extrapolate, core.axis)

    def extend(self, c: Array, x: Array, right: bool = True) -> NoReturn:
        """Raise ``NotImplementedError``, as in SciPy. Use a plain `PPoly` for this."""
        _refuse("extend")

    @classmethod
    def from_spline(cls, tck: Any, extrapolate: Extrapolate = None) -> NoReturn:
        """Raise ``NotImplementedError``, as in SciPy. Use `PPoly.from_spline`."""
        _refuse("from_spline")

    @classmethod
    def from_bernstein_basis(cls, bp: Any, extrapolate: Extrapolate = None) -> NoReturn:
        """Raise ``NotImplementedError``, as in SciPy. Use `PPoly.from_bernstein_basis`."""
        _refuse("from_bernstein_basis")


def _refuse(method: str) -> NoReturn:
    raise NotImplementedError(
        f"Akima1DInterpolator: {method} would not keep Akima's slopes; use PPoly.{method}"
    )


def pchip_interpolate(xi: Array, yi: Array, x: Array, der: Any = 0, axis: int = 0) -> Array:
    """Evaluate a `PchipInterpolator` once.

    The arguments are those of ``scipy.interpolate.pchip_interpolate``.

    Returns
    -------
    array
        Or a list of them, for a list of orders ``der``.

    Raises
    ------
    ValueError
        As for `PchipInterpolator`.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import pchip_interpolate
    >>> pchip_interpolate([0, 1, 2, 3], [0, 0, 1, 1], [0.5, 1.5]).tolist()
    [0.0, 0.5]
    """
    f = PchipInterpolator(xi, yi, axis)
    return [f(x, order) for order in der] if np.ndim(der) else f(x, der)
