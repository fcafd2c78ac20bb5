"""A tensor-product B-spline."""

from collections.abc import Sequence
from typing import Any, Self

from knotwork import _core
from knotwork._arrays import Array
from knotwork.scipy.interpolate._piecewise import EXTEND, NAN, Extrapolate, Piecewise, to_setting


class NdBSpline(Piecewise):
    """Stands in for ``scipy.interpolate.NdBSpline``, on the CPU or a GPU.

    Parameters
    ----------
    t
        A tuple of d arrays of ascending knots, ``n_i + k_i + 1`` on axis ``i``.
    c
        Coefficients of shape (n_1..n_d, ...).
    k
        The degree, or one for each axis.
    extrapolate
        True (the default) continues the end pieces and False gives NaN. As in SciPy,
        ``"periodic"`` means True.
    """

    _core_type = _core.NdBSpline
    _axis_name = "t"
    _settings = "extrapolate", "_degrees"
    _degrees: tuple[int, ...]

    def __init__(
        self,
        t: Sequence[Array],
        c: Array,
        k: int | Sequence[int],
        *,
        extrapolate: Extrapolate = None,
    ) -> None:
        if not isinstance(t, tuple | list):
            raise ValueError(f"NdBSpline: t must be a tuple of arrays, not a {type(t).__name__}")
        core = _core.NdBSpline.make(c, tuple(t), False, k)
        self._core, self._shown = core, None
        self._degrees = core.degrees
        self.extrapolate = bool(to_setting(extrapolate, "NdBSpline"))

    def _borrowing(self, c: Array, x: tuple[Array, ...]) -> Any:
        return _core.NdBSpline.make(c, x, True, self._degrees)

    @property
    def t(self) -> tuple[Array, ...]:
        """The knots of each axis."""
        return tuple(self._show()[1:])

    @property
    def k(self) -> tuple[int, ...]:
        """The degree of each axis."""
        return self._degrees

    def __call__(
        self, xi: Array, *, nu: Sequence[int] | None = None, extrapolate: Extrapolate = None
    ) -> Array:
        """Evaluate at points of shape (..., d), with ``nu[i]`` derivatives along axis ``i``."""
        return self._compiled().evaluate(xi, nu, EXTEND if self._setting(extrapolate) else NAN)

    def derivative(self, nu: Sequence[int]) -> Self:
        """Differentiate ``nu[i]`` times along axis ``i``."""
        core = self._compiled().derivative(nu)
        result = self._around(core, self.extrapolate)
        result._degrees = core.degrees
        return result
