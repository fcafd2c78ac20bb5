"""Cubic pieces through given points. The classes differ in how they choose the slopes there."""

from typing import Any, Literal, NoReturn

from knotwork import _core
from knotwork._arrays import Array
from knotwork._arrays.units import magnitude_of
from knotwork.scipy.interpolate._ends import read_ends
from knotwork.scipy.interpolate._piecewise import Extrapolate
from knotwork.scipy.interpolate._ppoly import PPoly


class CubicHermiteSpline(PPoly):
    """Stands in for ``scipy.interpolate.CubicHermiteSpline``, on the device of ``y``.

    Parameters
    ----------
    x
        Strictly increasing nodes.
    y, dydx
        Finite values and slopes, which follow the nodes along ``axis``.
    extrapolate
        As for `PPoly`.
    """

    def __init__(
        self, x: Array, y: Array, dydx: Array, axis: int = 0, extrapolate: Extrapolate = None
    ) -> None:
        core = _core.fit_hermite(x, y, axis, dydx)
        self._adopt(core, extrapolate, core.axis)


class CubicSpline(CubicHermiteSpline):
    """Stands in for ``scipy.interpolate.CubicSpline``: it has two continuous derivatives.

    ``bc_type`` is ``"not-a-knot"``, ``"natural"``, ``"clamped"``, ``"periodic"`` or a pair of ends.
    An end is one of those names, or a pair (1, slope) or (2, second derivative). Periodic ends
    extrapolate periodically by default. The other arguments are those of `CubicHermiteSpline`.
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        axis: int = 0,
        bc_type: Any = "not-a-knot",
        extrapolate: Extrapolate = None,
    ) -> None:
        first, last, periodic = read_ends("CubicSpline", bc_type, takes_lists=False)
        core = _core.fit_cubic(x, magnitude_of(y), axis, (first, last, periodic))
        if periodic and extrapolate is None:
            extrapolate = "periodic"
        self._adopt(core, extrapolate, core.axis)


class PchipInterpolator(CubicHermiteSpline):
    """Stands in for ``scipy.interpolate.PchipInterpolator``: it is monotone between nodes.

    ``y`` is real. The arguments are otherwise those of `CubicHermiteSpline`.
    """

    def __init__(self, x: Array, y: Array, axis: int = 0, extrapolate: Extrapolate = None) -> None:
        core = _core.fit_pchip(x, magnitude_of(y), axis)
        self._adopt(core, extrapolate, core.axis)


class Akima1DInterpolator(CubicHermiteSpline):
    """Stands in for ``scipy.interpolate.Akima1DInterpolator``: slopes follow the straighter side.

    ``method="makima"`` does not overshoot beside a flat stretch. ``y`` is real, and by default
    there is no extrapolation. The arguments are otherwise those of `CubicHermiteSpline`.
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
        """Refused, as in SciPy."""
        _refuse("extend")

    @classmethod
    def from_spline(cls, tck: Any, extrapolate: Extrapolate = None) -> NoReturn:
        """Refused, as in SciPy."""
        _refuse("from_spline")

    @classmethod
    def from_bernstein_basis(cls, bp: Any, extrapolate: Extrapolate = None) -> NoReturn:
        """Refused, as in SciPy."""
        _refuse("from_bernstein_basis")


def _refuse(method: str) -> NoReturn:
    raise NotImplementedError(
        f"Akima1DInterpolator: {method} would not keep Akima's slopes; use PPoly.{method}"
    )
