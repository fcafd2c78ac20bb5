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
    """A piecewise polynomial in d variables. Stands in for ``scipy.interpolate.NdPPoly``.

    As in `PPoly`, a cell's polynomial is in the distances from its first breakpoints. It lives on
    the device of ``c``, and copies ``c`` and ``x``, which `construct_fast` does not. But a PyTorch
    ``c`` that requires a gradient is read afresh at each call, so it can be trained.

    Parameters
    ----------
    c
        Real or complex coefficients of shape (k_1, ..., k_d, m_1, ..., m_d, ...): on axis ``i``,
        ``k_i`` powers, highest first, and ``m_i`` cells. Any further axes are value axes, which
        make the function array-valued.
    x
        A tuple of d arrays of finite, ascending breakpoints, ``m_i + 1`` on axis ``i``.
    extrapolate
        Beyond the breakpoints, True or None continues the end pieces, and False gives NaN. As in
        SciPy, ``"periodic"`` means True, and does not wrap.

    Raises
    ------
    ValueError
        If breakpoints are not finite and ascending, or the shapes disagree.
    TypeError
        If breakpoints are complex or require a gradient.

    Examples
    --------
    >>> import numpy as np
    >>> from knotwork.scipy.interpolate import NdPPoly
    >>> p = NdPPoly(np.reshape([1, 0, 0, 0], (2, 2, 1, 1)), ([0, 2], [0, 3]))  # x * y
    >>> p([[1, 2], [2, 3]]).tolist()
    [2.0, 6.0]
    """

    _core_type = _core.NdPPoly

    def __init__(self, c: Array, x: Sequence[Array], extrapolate: Extrapolate = None) -> None:
        self._copy_in(c, tuple(x))
        self.extrapolate = bool(to_setting(extrapolate, "NdPPoly"))

    @classmethod
    def construct_fast(cls, c: Array, x: Sequence[Array], extrapolate: Extrapolate = None) -> Self:
        """Make a polynomial that shares ``c`` and ``x``, without checking the order of ``x``.

        The arguments are those of ``NdPPoly``. Arrays that must be converted, such as integers, are
        not shared.

        Returns
        -------
        NdPPoly
            A polynomial that sees later writes to the arrays.

        Raises
        ------
        TypeError
            If an array does not hold numbers.
        ValueError
            At the first use, if the shapes disagree.

        Examples
        --------
        >>> import numpy as np
        >>> from knotwork.scipy.interpolate import NdPPoly
        >>> constant = NdPPoly.construct_fast(c := np.zeros((1, 1, 1, 1)), ([0, 1], [0, 1]))
        >>> c[...] = 7
        >>> float(constant((0.5, 0.5)))
        7.0
        """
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
        """Evaluate the polynomial, or a partial derivative, at points.

        PyTorch can differentiate the result in ``x`` and in ``c``.

        Parameters
        ----------
        x
            Real points of shape (n, ..., d), or a tuple of d arrays or numbers that broadcast.
        nu
            The order of the derivative along each of the d axes. None gives the values.
        extrapolate
            Overrides the object's ``extrapolate`` for this call, unless it is None.

        Returns
        -------
        array
            float64 or complex128, with one entry for each point, followed by the value axes.

        Raises
        ------
        ValueError
            If ``x`` has the wrong shape, ``nu`` does not have d entries, or an order is negative.
        TypeError
            If ``x`` is complex.

        Examples
        --------
        >>> import numpy as np
        >>> from knotwork.scipy.interpolate import NdPPoly
        >>> p = NdPPoly(np.reshape([1, 0, 0, 0], (2, 2, 1, 1)), ([0, 2], [0, 3]))  # x * y
        >>> p((2, [1, 3])).tolist(), p((2, [1, 3]), nu=(1, 0)).tolist()
        ([2.0, 6.0], [1.0, 3.0])
        """
        try:
            return self._compiled().evaluate(x, nu, self._rule(extrapolate))
        except GradientError:
            pass
        return self._differentiably(x, nu, self._rule(extrapolate))

    def derivative(self, nu: Sequence[int]) -> Self:
        """Return a partial derivative as a new polynomial.

        Parameters
        ----------
        nu
            Its order along each axis, from the first. A negative order integrates.

        Returns
        -------
        NdPPoly
            On the same breakpoints.

        Raises
        ------
        ValueError
            If ``nu`` has more than d entries.
        TypeError
            If an order is not an integer, or ``c`` requires a gradient.

        Examples
        --------
        >>> import numpy as np
        >>> from knotwork.scipy.interpolate import NdPPoly
        >>> p = NdPPoly(np.reshape([1, 0, 0, 0], (2, 2, 1, 1)), ([0, 2], [0, 3]))  # x * y
        >>> float(p.derivative((1, 0))((2, 3)))  # y
        3.0
        """
        return self._around(self._compiled().derivative(nu, False), self.extrapolate)

    def antiderivative(self, nu: Sequence[int]) -> Self:
        """Return an antiderivative as a new polynomial.

        Parameters
        ----------
        nu
            How many times to integrate along each axis, from the first. A negative number
            differentiates.

        Returns
        -------
        NdPPoly
            Along each integrated axis, it is continuous, and zero at the first breakpoint.

        Raises
        ------
        ValueError
            If ``nu`` has more than d entries, or one above 1024.
        TypeError
            If an order is not an integer, or ``c`` requires a gradient.

        Examples
        --------
        >>> import numpy as np
        >>> from knotwork.scipy.interpolate import NdPPoly
        >>> p = NdPPoly(np.reshape([1, 0, 0, 0], (2, 2, 1, 1)), ([0, 2], [0, 3]))  # x * y
        >>> float(p.antiderivative((0, 1))((2, 3)))  # x * y^2 / 2
        9.0
        """
        return self._around(self._compiled().derivative(nu, True), self.extrapolate)

    def integrate_1d(
        self, a: float, b: float, axis: int, extrapolate: Extrapolate = None
    ) -> Self | Array:
        """Integrate over one variable, and return a function of the others.

        Parameters
        ----------
        a, b
            The limits, as real numbers.
        axis
            The variable to integrate over. As in SciPy, it is taken modulo d.
        extrapolate
            Overrides the object's ``extrapolate`` for this call, unless it is None.
            Without extrapolation, a limit beyond the breakpoints gives NaN.

        Returns
        -------
        NdPPoly or array
            A polynomial in d - 1 variables or, if d is 1, the integral itself.

        Raises
        ------
        ValueError
            If a limit is NaN.
        TypeError
            If a limit is not a real number, or it or ``c`` requires a gradient.

        Examples
        --------
        >>> import numpy as np
        >>> from knotwork.scipy.interpolate import NdPPoly
        >>> p = NdPPoly(np.reshape([1, 0, 0, 0], (2, 2, 1, 1)), ([0, 2], [0, 3]))  # x * y
        >>> p.integrate_1d(0, 2, axis=0)([[1], [3]]).tolist()  # 2 * y
        [2.0, 6.0]
        """
        core = self._compiled()
        if core.rank == 1:
            return self.integrate([(a, b)], extrapolate)
        rule = self._rule(extrapolate)
        return self._around(core.integrate_1d(_limit(a), _limit(b), axis, rule), rule is EXTEND)

    def integrate(
        self, ranges: Sequence[tuple[float, float]], extrapolate: Extrapolate = None
    ) -> Array:
        """Return the integral over a box.

        Parameters
        ----------
        ranges
            One pair of limits (a, b) for each of the d axes.
        extrapolate
            Overrides the object's ``extrapolate`` for this call, unless it is None.
            Without extrapolation, a limit beyond the breakpoints gives NaN.

        Returns
        -------
        array
            It has the shape of the value axes, and so is 0-d for a scalar function.

        Raises
        ------
        ValueError
            If ``ranges`` is not d pairs of real numbers, or a limit is NaN.
        TypeError
            If a limit or ``c`` requires a gradient.

        Examples
        --------
        >>> import numpy as np
        >>> from knotwork.scipy.interpolate import NdPPoly
        >>> p = NdPPoly(np.reshape([1, 0, 0, 0], (2, 2, 1, 1)), ([0, 2], [0, 3]))  # x * y
        >>> float(p.integrate([(0, 2), (0, 3)]))
        9.0
        """
        try:
            limits = [(_limit(a), _limit(b)) for a, b in ranges]
        except GradientError:
            raise
        except (TypeError, ValueError):
            raise ValueError(f"NdPPoly: ranges must be pairs of limits, not {ranges!r}") from None
        return self._compiled().integrate(limits, self._rule(extrapolate))
