"""A B-spline in one variable, and the one that passes through given points."""

from typing import Any, Self

from knotwork import _core
from knotwork._arrays import Array, to_bool, to_float, to_int
from knotwork._arrays.units import magnitude_of
from knotwork.scipy.interpolate._ends import read_ends
from knotwork.scipy.interpolate._piecewise import Extrapolate, derives_from, to_setting
from knotwork.scipy.interpolate._univariate import Univariate

_KNOTS_OF_ENDS = {
    "not-a-knot": _core.CubicKnots.not_a_knot,
    "natural": _core.CubicKnots.clamped,
    "clamped": _core.CubicKnots.clamped,
    "periodic": _core.CubicKnots.periodic,
}
_MOST_NEW_KNOTS = 72
"""Each costs a copy of the spline, and so many in one place already sever one of any degree."""


def _to_setting(extrapolate: Extrapolate) -> Extrapolate:
    return to_setting(extrapolate, "BSpline", False)


class BSpline(Univariate):
    """Stands in for ``scipy.interpolate.BSpline``, on the CPU or a GPU.

    Parameters
    ----------
    t
        The ``n + k + 1`` ascending knots. The domain runs from ``t[k]`` to ``t[n]``.
    c
        Coefficients, at least ``n`` along ``axis``. Any more are ignored.
    k
        The degree.
    extrapolate
        True continues the end pieces, False gives NaN, ``"periodic"`` wraps.
    axis
        In results, the shape of the query appears at this position.
    """

    _core_type = _core.BSpline
    _axis_name = "t"
    _settings = *Univariate._settings, "_degree"
    _degree: int

    def __init__(
        self, t: Array, c: Array, k: int, extrapolate: Extrapolate = True, axis: int = 0
    ) -> None:
        core = _core.BSpline.make(c, (t,), False, k, axis)
        self._core, self._shown = core, None
        self._degree, self.axis = core.degree, core.axis
        self.extrapolate = _to_setting(extrapolate)

    @classmethod
    def construct_fast(
        cls, t: Array, c: Array, k: int, extrapolate: Extrapolate = True, axis: int = 0
    ) -> Self:
        """Borrow ``t``, whose order is not checked, and ``c``, whose first axis runs along it."""
        self = cls._around(None, _to_setting(extrapolate))
        self._degree, self.axis = k, axis
        self._assign(c, [t])
        return self

    @classmethod
    def _derived(cls, core: Any, extrapolate: Extrapolate, axis: int) -> Self:
        self = super()._derived(core, extrapolate, axis)
        self._degree = core.degree
        return self

    def _borrowing(self, c: Array, x: tuple[Array, ...]) -> Any:
        return _core.BSpline.make(c, x, True, self._degree)

    @classmethod
    def basis_element(cls, t: Array, extrapolate: Extrapolate = True) -> Self:
        """Return the one B-spline of degree ``len(t) - 2`` that spans the knots ``t``."""
        return cls._derived(_core.BSpline.basis_element(t), _to_setting(extrapolate), 0)

    @classmethod
    def from_power_basis(cls, pp: Any, bc_type: str = "not-a-knot") -> Self:
        """Convert a ``CubicSpline``, ours or SciPy's, that was fitted with ``bc_type``."""
        if not derives_from(pp, "CubicSpline"):
            raise NotImplementedError(
                f"BSpline: from_power_basis takes a CubicSpline, not a {type(pp).__name__}"
            )
        if not isinstance(bc_type, str) or bc_type not in _KNOTS_OF_ENDS:
            known = ", ".join(map(repr, _KNOTS_OF_ENDS))
            raise TypeError(f"BSpline: bc_type must be one of {known}, but is {bc_type!r}")
        is_ours = isinstance(pp, Univariate)
        cubic = pp._compiled() if is_ours else _core.PPoly.make(pp.c, (pp.x,), True)
        core = _core.BSpline.from_power_basis(cubic, _KNOTS_OF_ENDS[bc_type])
        return cls._derived(core, pp.extrapolate, pp.axis)

    @property
    def t(self) -> Array:
        """The knots."""
        return self._show()[1]

    @t.setter
    def t(self, t: Array) -> None:
        self._assign(self.c, [t])

    @property
    def k(self) -> int:
        """The degree."""
        return self._degree

    @k.setter
    def k(self, k: int) -> None:
        self._assign(self.c, [self.t])
        self._degree = k

    @property
    def tck(self) -> tuple[Array, Array, int]:
        """The knots, the coefficients and the degree."""
        return self.t, self.c, self.k

    def insert_knot(self, x: float, m: int = 1) -> Self:
        """Return the same function with ``m`` more knots at ``x``."""
        if (m := to_int(m, "BSpline", "m")) > _MOST_NEW_KNOTS:
            raise ValueError(f"BSpline: m must be at most {_MOST_NEW_KNOTS}, but is {m}")
        core = self._compiled().insert_knot(to_float(x, "BSpline", "x"), m, self._rule(None))
        return self._derived(core, self.extrapolate, self.axis)


def make_interp_spline(
    x: Array,
    y: Array,
    k: int = 3,
    t: Array = None,
    bc_type: Any = None,
    axis: int = 0,
    check_finite: bool = True,
) -> BSpline:
    """Return the B-spline of degree ``k`` through the points, on the device of ``y``.

    Parameters
    ----------
    x, y
        Strictly increasing nodes, and values that follow them along ``axis``.
    t
        The knots, if they are not to follow from ``x`` and ``bc_type``.
    bc_type
        ``"not-a-knot"`` (the default), ``"periodic"``, ``"natural"``, ``"clamped"``, or a pair of
        ends. An end is None, one of the last two names, or a list of pairs (order, derivative).
    check_finite
        If False, ``y`` and the derivatives may hold NaN and inf.
    """
    bc_type = "not-a-knot" if bc_type is None else bc_type
    first, last, periodic = read_ends("make_interp_spline", bc_type, takes_lists=True)
    checks = to_bool(check_finite, "make_interp_spline", "check_finite")
    core = _core.fit_bspline(x, magnitude_of(y), axis, k, t, (first, last, periodic), checks)
    return BSpline._derived(core, "periodic" if periodic else True, core.axis)
