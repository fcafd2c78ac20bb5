"""A piecewise polynomial in one variable."""

from typing import Any, Self

import numpy as np

from knotwork import _core
from knotwork._arrays import Array
from knotwork.scipy.interpolate._piecewise import EXTEND, NAN, PERIODIC, Extrapolate, Piecewise


def _setting(extrapolate: Extrapolate) -> Extrapolate:
    return "periodic" if extrapolate == "periodic" else extrapolate is None or bool(extrapolate)


class PPoly(Piecewise):
    """Stands in for ``scipy.interpolate.PPoly``, on the CPU or a GPU.

    Piece ``i`` is ``sum(c[a, i] * (q - x[i]) ** (k - 1 - a) for a in range(k))``.

    Parameters
    ----------
    c
        Coefficients, with axes (k, m) at positions ``axis`` and ``axis + 1``.
    x
        The m + 1 breakpoints, ascending or descending.
    extrapolate
        True (the default) continues the end pieces, False gives NaN, ``"periodic"`` wraps.
    axis
        In results, the shape of the query appears at this position.
    """

    _core_type = _core.PPoly
    axis: int

    def __init__(self, c: Array, x: Array, extrapolate: Extrapolate = None, axis: int = 0) -> None:
        self._core = _core.PPoly.make(c, (x,), False, axis)
        self._shown = None
        self.extrapolate = _setting(extrapolate)
        self.axis = axis

    @classmethod
    def construct_fast(
        cls, c: Array, x: Array, extrapolate: Extrapolate = None, axis: int = 0
    ) -> Self:
        """Borrow ``c``, with its axes (k, m) first, and ``x``, whose order is not checked."""
        self = cls._derived(None, _setting(extrapolate), axis)
        self._assign(c, [x])
        return self

    @classmethod
    def _derived(cls, core: Any, extrapolate: Extrapolate, axis: int) -> Self:
        self = cls._around(core, extrapolate)
        self.axis = axis
        return self

    @classmethod
    def from_spline(cls, tck: Any, extrapolate: Extrapolate = None) -> Self:
        """Convert a tuple (t, c, k), or a B-spline object that has those attributes."""
        if hasattr(tck, "t"):
            extrapolate = tck.extrapolate if extrapolate is None else extrapolate
            (t, c, k), axis = (tck.t, tck.c, tck.k), getattr(tck, "axis", 0)
        else:
            (t, c, k), axis = tck, 0
        return cls._derived(_core.PPoly.from_spline(t, c, k), _setting(extrapolate), axis)

    @classmethod
    def from_bernstein_basis(cls, bp: Any, extrapolate: Extrapolate = None) -> Self:
        """Convert a ``BPoly``."""
        if not any(base.__name__ == "BPoly" for base in type(bp).__mro__):
            raise TypeError(f"PPoly: from_bernstein_basis takes a BPoly, not a {type(bp).__name__}")
        setting = _setting(bp.extrapolate if extrapolate is None else extrapolate)
        return cls._derived(_core.PPoly.from_bernstein(bp.c, bp.x), setting, bp.axis)

    @property
    def x(self) -> Array:
        """The breakpoints."""
        return self._show()[1]

    @x.setter
    def x(self, x: Array) -> None:
        self._assign(self.c, [x])

    def _rule(self, extrapolate: Extrapolate) -> _core.Extrapolate:
        if extrapolate is None:
            extrapolate = self.extrapolate
        return PERIODIC if extrapolate == "periodic" else EXTEND if extrapolate else NAN

    def __call__(self, x: Array, nu: int = 0, extrapolate: Extrapolate = None) -> Array:
        """Evaluate derivative ``nu`` at every element of ``x``."""
        return self._compiled().evaluate(x, nu, self._rule(extrapolate), self.axis)

    def derivative(self, nu: int = 1) -> Self:
        """Return derivative ``nu``. A negative order integrates."""
        stops_repeating = nu < 0 and self.extrapolate == "periodic"
        extrapolate = False if stops_repeating else self.extrapolate
        return self._derived(self._compiled().derivative(nu), extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Self:
        """Return the continuous antiderivative that is zero at ``x[0]``."""
        return self.derivative(-nu)

    def integrate(self, a: float, b: float, extrapolate: Extrapolate = None) -> Array:
        """Return the integral from ``a`` to ``b``."""
        return self._compiled().integrate(float(a), float(b), self._rule(extrapolate))

    def extend(self, c: Array, x: Array) -> None:
        """Add pieces in place, before or after these, with one new breakpoint for each."""
        self._core = self._compiled().extend(c, x)
        self._shown = None

    def solve(
        self, y: float = 0.0, discontinuity: bool = True, extrapolate: Extrapolate = None
    ) -> Array:
        """Return the real solutions of ``self(x) == y``; for vector values, an array of arrays.

        A jump across ``y`` counts if ``discontinuity`` is true. A piece that equals ``y``
        throughout gives its start and then NaN.
        """
        core = self._compiled()
        found = core.solve(float(y), bool(discontinuity), self._rule(extrapolate))
        roots = np.empty(len(found), dtype=object)
        for i, component in enumerate(found):
            roots[i] = _core.move(np.array(component, dtype=np.float64), core.kind, core.device)
        return roots.reshape(core.value_shape)[()]

    def roots(self, discontinuity: bool = True, extrapolate: Extrapolate = None) -> Array:
        """Return the real roots, as `solve` does."""
        return self.solve(0.0, discontinuity, extrapolate)
