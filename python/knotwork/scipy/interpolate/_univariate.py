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
        """Evaluate the spline, or a derivative, at every element of ``x``.

        Parameters
        ----------
        x
            Real points, of any shape.
        nu
            The order of the derivative.
        extrapolate
            Overrides the object's ``extrapolate`` for this call, unless it is None.

        Returns
        -------
        array
            float64 or complex128. Its shape is that of the value axes, with the shape of ``x``
            inserted at ``self.axis``.

        Raises
        ------
        ValueError
            If ``nu`` is negative.
        TypeError
            If ``x`` is complex or requires a gradient, or ``nu`` is not an integer.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BSpline
        >>> spline = BSpline([0, 0, 1, 2, 2], [0, 10, 40], k=1)
        >>> spline([0.5, 1.5]).tolist(), spline([0.5, 1.5], nu=1).tolist()
        ([5.0, 25.0], [10.0, 30.0])
        """
        return self._compiled().evaluate(x, nu, self._rule(extrapolate), self.axis)

    def derivative(self, nu: int = 1) -> Self:
        """Return a derivative as a new function.

        Parameters
        ----------
        nu
            Its order. A negative order gives the `antiderivative`.

        Returns
        -------
        PPoly or BSpline
            An object of this class, whose degree is lower by ``nu``, but at least 0.

        Raises
        ------
        ValueError
            For a `BSpline`, if ``nu`` exceeds the degree, or an inner knot is repeated too often
            for that derivative to exist.
        TypeError
            If ``nu`` is not an integer, or ``c`` requires a gradient.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import PPoly
        >>> square = PPoly([[1], [0], [0]], [0, 3])
        >>> square.derivative()([1, 2]).tolist()
        [2.0, 4.0]
        """
        core = self._compiled().derivative(nu)
        stops_repeating = nu < 0 and self.extrapolate == "periodic"
        return self._derived(core, False if stops_repeating else self.extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Self:
        """Return a continuous antiderivative as a new function.

        It is zero at the first breakpoint of a `PPoly`. That of a `BSpline` is zero at the first
        knot if that comes ``k + 1`` times; otherwise, rely only on differences of its values.

        Parameters
        ----------
        nu
            How many times to integrate. A negative number gives the `derivative`.

        Returns
        -------
        PPoly or BSpline
            An object of this class, whose degree is higher by ``nu``. If this one is periodic, it
            has ``extrapolate=False``, since the integral of a periodic function need not repeat.

        Raises
        ------
        ValueError
            If ``nu`` exceeds 1024 for a `PPoly`, or takes the degree of a `BSpline` past 71.
        TypeError
            If ``nu`` is not an integer, or ``c`` requires a gradient.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import PPoly
        >>> line = PPoly([[2], [0]], [0, 3])  # 2 * x
        >>> line.antiderivative()([0, 2, 3]).tolist()
        [0.0, 4.0, 9.0]
        """
        return self.derivative(-nu)

    def integrate(self, a: float, b: float, extrapolate: Extrapolate = None) -> Array:
        """Return the integral from ``a`` to ``b``.

        Parameters
        ----------
        a, b
            The limits, as real numbers. Swapping them changes the sign.
        extrapolate
            Overrides the object's ``extrapolate`` for this call, unless it is None.
            Without extrapolation, a limit beyond the domain gives NaN for a `PPoly`, while a
            `BSpline` counts as zero there.

        Returns
        -------
        array
            It has the shape of the value axes, and so is 0-d for a scalar function.

        Raises
        ------
        ValueError
            If a limit is NaN.
        TypeError
            If a limit is not a real number, or it or ``c`` requires a gradient.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import PPoly
        >>> float(PPoly([[2], [0]], [0, 3]).integrate(1, 3))  # of 2 * x
        8.0
        """
        limits = (to_float(limit, self._core_type.__name__, "a limit") for limit in (a, b))
        return self._compiled().integrate(*limits, self._rule(extrapolate))
