"""A piecewise tensor-product polynomial."""

from collections.abc import Sequence
from typing import Self

from knotwork import _core
from knotwork._arrays import Array, GradientError, to_float
from knotwork.scipy.interpolate._piecewise import EXTEND, NAN, Extrapolate, to_setting
from knotwork.scipy.interpolate._powers import Powers


def _limit(number: float) -> float:
    return to_float(number, "NdPPoly", "a limit")


class NdPPoly(Powers):
    """Stands in for ``scipy.interpolate.NdPPoly``, on the CPU or a GPU.

    Parameters
    ----------
    c
        Coefficients of shape (k_1..k_d, m_1..m_d, ...), highest power first.
    x
        A tuple of d arrays of ascending breakpoints, ``m_i + 1`` on axis ``i``.
    extrapolate
        True (the default) continues the end pieces and False gives NaN. As in SciPy,
        ``"periodic"`` means True.
    """

    _core_type = _core.NdPPoly

    def __init__(self, c: Array, x: Sequence[Array], extrapolate: Extrapolate = None) -> None:
        self._copy_in(c, tuple(x))
        self.extrapolate = bool(to_setting(extrapolate, "NdPPoly"))

    @classmethod
    def construct_fast(cls, c: Array, x: Sequence[Array], extrapolate: Extrapolate = None) -> Self:
        """Borrow ``c`` and ``x``, whose order is not checked."""
        self = cls._around(None, to_setting(extrapolate, "NdPPoly"))
        self._assign(c, list(x))
        return self

    @property
    def x(self) -> tuple[Array, ...]:
        """The breakpoints of each axis."""
        return tuple(self._show()[1:])

    @x.setter
    def x(self, x: Sequence[Array]) -> None:
        self._assign(self.c, list(x))

    def _rule(self, extrapolate: Extrapolate) -> _core.Extrapolate:
        return EXTEND if self._setting(extrapolate) else NAN

    def __call__(
        self, x: Array, nu: Sequence[int] | None = None, extrapolate: Extrapolate = None
    ) -> Array:
        """Evaluate at points of shape (..., d), or a tuple of d arrays that broadcast."""
        try:
            return self._compiled().evaluate(x, nu, self._rule(extrapolate))
        except GradientError:
            pass
        return self._differentiably(x, nu, self._rule(extrapolate))

    def derivative(self, nu: Sequence[int]) -> Self:
        """Differentiate ``nu[i]`` times along axis ``i``. A negative order integrates."""
        return self._around(self._compiled().derivative(nu, False), self.extrapolate)

    def antiderivative(self, nu: Sequence[int]) -> Self:
        """Integrate ``nu[i]`` times along axis ``i``, continuously from its first breakpoint."""
        return self._around(self._compiled().derivative(nu, True), self.extrapolate)

    def integrate_1d(
        self, a: float, b: float, axis: int, extrapolate: Extrapolate = None
    ) -> Self | Array:
        """Integrate ``axis`` from ``a`` to ``b``. The result is an array if no axis is left."""
        core = self._compiled()
        if core.rank == 1:
            return self.integrate([(a, b)], extrapolate)
        rule = self._rule(extrapolate)
        return self._around(core.integrate_1d(_limit(a), _limit(b), axis, rule), rule is EXTEND)

    def integrate(
        self, ranges: Sequence[tuple[float, float]], extrapolate: Extrapolate = None
    ) -> Array:
        """Integrate over a box, given as one pair (a, b) for each axis."""
        try:
            limits = [(_limit(a), _limit(b)) for a, b in ranges]
        except GradientError:
            raise
        except (TypeError, ValueError):
            raise ValueError(f"NdPPoly: ranges must be pairs of limits, not {ranges!r}") from None
        return self._compiled().integrate(limits, self._rule(extrapolate))
