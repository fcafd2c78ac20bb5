"""A piecewise polynomial in one variable."""

from typing import Any, Self

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, GradientError, to_bool, to_float
from knotwork.scipy.interpolate._piecewise import Extrapolate, derives_from, to_setting
from knotwork.scipy.interpolate._powers import Powers
from knotwork.scipy.interpolate._univariate import Univariate


class PPoly(Univariate, Powers):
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

    def __init__(self, c: Array, x: Array, extrapolate: Extrapolate = None, axis: int = 0) -> None:
        self._copy_in(c, (x,), axis)
        self.extrapolate = to_setting(extrapolate, "PPoly")
        self.axis = axis

    def __call__(self, x: Array, nu: int = 0, extrapolate: Extrapolate = None) -> Array:
        """Evaluate derivative ``nu`` at every element of ``x``."""
        try:
            return self._compiled().evaluate(x, nu, self._rule(extrapolate), self.axis)
        except GradientError:
            pass
        return self._differentiably(x, nu, self._rule(extrapolate), self.axis)

    def _adopt(self, core: Any, extrapolate: Extrapolate, axis: int) -> None:
        self._core = core
        self._shown = None
        self.extrapolate = to_setting(extrapolate, type(self).__name__)
        self.axis = axis

    @classmethod
    def construct_fast(
        cls, c: Array, x: Array, extrapolate: Extrapolate = None, axis: int = 0
    ) -> Self:
        """Borrow ``c``, with its axes (k, m) first, and ``x``, whose order is not checked."""
        self = cls._derived(None, to_setting(extrapolate, "PPoly"), axis)
        self._assign(c, [x])
        return self

    @classmethod
    def from_spline(cls, tck: Any, extrapolate: Extrapolate = None) -> Self:
        """Convert a tuple (t, c, k), or a B-spline object that has those attributes."""
        if hasattr(tck, "t"):
            extrapolate = tck.extrapolate if extrapolate is None else extrapolate
            (t, c, k), axis = (tck.t, tck.c, tck.k), getattr(tck, "axis", 0)
        else:
            (t, c, k), axis = tck, 0
        return cls._derived(
            _core.PPoly.from_spline(t, c, k), to_setting(extrapolate, "PPoly"), axis
        )

    @classmethod
    def from_bernstein_basis(cls, bp: Any, extrapolate: Extrapolate = None) -> Self:
        """Convert a ``BPoly``."""
        if not derives_from(bp, "BPoly"):
            raise TypeError(f"PPoly: from_bernstein_basis takes a BPoly, not a {type(bp).__name__}")
        setting = to_setting(bp.extrapolate if extrapolate is None else extrapolate, "PPoly")
        return cls._derived(_core.PPoly.from_bernstein(bp.c, bp.x), setting, bp.axis)

    @property
    def x(self) -> Array:
        """The breakpoints."""
        return self._show()[1]

    @x.setter
    def x(self, x: Array) -> None:
        self._assign(self.c, [x])

    def extend(self, c: Array, x: Array) -> None:
        """Add pieces in place, before or after these, with one new breakpoint for each."""
        self._core, self._parameter = self._compiled().extend(c, x), None
        self._shown = None

    def solve(
        self, y: float = 0.0, discontinuity: bool = True, extrapolate: Extrapolate = None
    ) -> Array:
        """Return the real solutions of ``self(x) == y``; for vector values, an array of arrays.

        A jump across ``y`` counts if ``discontinuity`` is true. A piece that equals ``y``
        throughout gives its start and then NaN.
        """
        core = self._compiled()
        level, jumps = to_float(y, "PPoly", "y"), to_bool(discontinuity, "PPoly", "discontinuity")
        found = core.solve(level, jumps, self._rule(extrapolate))
        roots = np.empty(len(found), dtype=object)
        for i, component in enumerate(found):
            roots[i] = _core.move(np.array(component, dtype=np.float64), core.kind, core.device)
        return roots.reshape(core.value_shape)[()]

    def roots(self, discontinuity: bool = True, extrapolate: Extrapolate = None) -> Array:
        """Return the real roots, as `solve` does."""
        return self.solve(0.0, discontinuity, extrapolate)
