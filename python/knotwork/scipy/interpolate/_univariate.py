"""What PPoly and BSpline share: the calculus of a function of one variable."""

from typing import Any, ClassVar, Self

from knotwork import _core
from knotwork._arrays import Array, to_float
from knotwork.scipy.interpolate._piecewise import EXTEND, NAN, PERIODIC, Extrapolate, Piecewise


class Univariate(Piecewise):
    _settings: ClassVar[tuple[str, ...]] = "extrapolate", "axis"
    _has_one_axis = True
    axis: int

    @classmethod
    def _derived(cls, core: Any, extrapolate: Extrapolate, axis: int) -> Self:
        self = cls._around(core, extrapolate)
        self.axis = axis
        return self

    def _rule(self, extrapolate: Extrapolate) -> _core.Extrapolate:
        setting = self._setting(extrapolate)
        return PERIODIC if setting == "periodic" else EXTEND if setting else NAN

    def __call__(self, x: Array, nu: int = 0, extrapolate: Extrapolate = None) -> Array:
        """Evaluate derivative ``nu`` at every element of ``x``."""
        return self._compiled().evaluate(x, nu, self._rule(extrapolate), self.axis)

    def derivative(self, nu: int = 1) -> Self:
        """Return derivative ``nu``. A negative order integrates."""
        core = self._compiled().derivative(nu)
        stops_repeating = nu < 0 and self.extrapolate == "periodic"
        return self._derived(core, False if stops_repeating else self.extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Self:
        """Return the continuous antiderivative that is zero at the first breakpoint or knot."""
        return self.derivative(-nu)

    def integrate(self, a: float, b: float, extrapolate: Extrapolate = None) -> Array:
        """Return the integral from ``a`` to ``b``."""
        limits = (to_float(limit, self._core_type.__name__, "a limit") for limit in (a, b))
        return self._compiled().integrate(*limits, self._rule(extrapolate))
