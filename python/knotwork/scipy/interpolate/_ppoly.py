"""A piecewise polynomial in one variable."""

from typing import Any, Self

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, GradientError, to_bool, to_float
from knotwork.scipy.interpolate._piecewise import Extrapolate, derives_from, to_setting
from knotwork.scipy.interpolate._powers import Powers
from knotwork.scipy.interpolate._univariate import Univariate


class PPoly(Univariate, Powers):
    """A piecewise polynomial in one variable. Stands in for ``scipy.interpolate.PPoly``.

    At ``q``, piece ``i`` is ``sum(c[a, i] * (q - x[i]) ** (k - 1 - a) for a in range(k))``.
    It lives on the device of ``c``, and copies ``c`` and ``x``, which `construct_fast` does not.
    But a PyTorch ``c`` that requires a gradient is read afresh at each call, so it can be trained.

    Parameters
    ----------
    c
        Real or complex coefficients of shape (k, m, ...): k powers, highest first, for each of m
        pieces. Any further axes are value axes, which make the function array-valued.
    x
        The m + 1 finite breakpoints, ascending or descending.
    extrapolate
        Beyond the breakpoints, True or None continues the end pieces, False gives NaN, and
        ``"periodic"`` wraps.
    axis
        The position of the axes (k, m) in the given ``c``, and of the points' axes in results.

    Raises
    ------
    ValueError
        If ``x`` is not finite and sorted, the shapes disagree, or ``axis`` is out of range.
    TypeError
        If ``x`` is complex or requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import PPoly
    >>> p = PPoly([[1, -2], [0, 1]], [0, 1, 2])  # x, and then 1 - 2 * (x - 1)
    >>> p([0.5, 1, 1.5, 3]).tolist()
    [0.5, 1.0, 0.0, -3.0]
    """

    _core_type = _core.PPoly

    def __init__(self, c: Array, x: Array, extrapolate: Extrapolate = None, axis: int = 0) -> None:
        self._copy_in(c, (x,), axis)
        self.extrapolate = to_setting(extrapolate, "PPoly")
        self.axis = axis

    def __call__(self, x: Array, nu: int = 0, extrapolate: Extrapolate = None) -> Array:
        """Evaluate the polynomial, or a derivative, at every element of ``x``.

        PyTorch can differentiate the result in ``x`` and in ``c``.

        Parameters
        ----------
        x
            Real points, of any shape. A breakpoint belongs to the piece that starts there, except
            the last.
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
            If ``x`` is complex, or ``nu`` is not an integer.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import PPoly
        >>> square = PPoly([[1], [0], [0]], [0, 3])
        >>> square([1, 2, 4]).tolist(), square([1, 2, 4], nu=1, extrapolate=False).tolist()
        ([1.0, 4.0, 16.0], [2.0, 4.0, nan])
        """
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
        """Make a polynomial that shares ``c`` and ``x``, without checking the order of ``x``.

        The arguments are those of ``PPoly``, except that the axes (k, m) of ``c`` come first,
        whatever ``axis`` is. Arrays that must be converted, such as integers, are not shared.

        Returns
        -------
        PPoly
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
        >>> from knotwork.scipy.interpolate import PPoly
        >>> p = PPoly.construct_fast(c := np.array([[2.0], [0.0]]), np.array([0.0, 1.0]))
        >>> c[1] = 10  # 2 * x + 10
        >>> float(p(0.5))
        11.0
        """
        self = cls._derived(None, to_setting(extrapolate, "PPoly"), axis)
        self._assign(c, [x])
        return self

    @classmethod
    def from_spline(cls, tck: Any, extrapolate: Extrapolate = None) -> Self:
        """Convert a B-spline to a piecewise polynomial.

        Parameters
        ----------
        tck
            A `BSpline`, knotwork's or SciPy's, or a tuple of its knots, coefficients and degree.
        extrapolate
            As for `PPoly`. None takes the B-spline's setting, or True for a tuple.

        Returns
        -------
        PPoly
            The same function. Its breakpoints are all the knots, repeated ones included.

        Raises
        ------
        ValueError
            If the coefficients are too few for the knots, or the degree is not from 0 to 71.
        TypeError
            If the degree is not an integer.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import PPoly
        >>> line = PPoly.from_spline(([0, 0, 2, 2], [10, 30], 1))
        >>> line([0, 1, 2]).tolist()
        [10.0, 20.0, 30.0]
        """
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
        """Convert a piecewise polynomial from the Bernstein basis to powers.

        Parameters
        ----------
        bp
            A ``scipy.interpolate.BPoly``.
        extrapolate
            As for `PPoly`. None takes the setting of ``bp``.

        Returns
        -------
        PPoly
            The same function, on the same breakpoints.

        Raises
        ------
        TypeError
            If ``bp`` is not a ``BPoly``.

        Examples
        --------
        >>> from scipy.interpolate import BPoly
        >>> from knotwork.scipy.interpolate import PPoly
        >>> square = PPoly.from_bernstein_basis(BPoly([[0], [0], [1]], [0, 1]))
        >>> square([0.5, 3]).tolist()
        [0.25, 9.0]
        """
        if not derives_from(bp, "BPoly"):
            raise TypeError(f"PPoly: from_bernstein_basis takes a BPoly, not a {type(bp).__name__}")
        setting = to_setting(bp.extrapolate if extrapolate is None else extrapolate, "PPoly")
        return cls._derived(_core.PPoly.from_bernstein(bp.c, bp.x), setting, bp.axis)

    @property
    def x(self) -> Array:
        """The m + 1 breakpoints. Writing to them changes the function."""
        return self._show()[1]

    @x.setter
    def x(self, x: Array) -> None:
        self._assign(self.c, [x])

    def extend(self, c: Array, x: Array) -> None:
        """Add pieces in place, before or after the present ones.

        Parameters
        ----------
        c
            Their coefficients, of shape (k, m, ...). The degree may differ from the present one.
        x
            One new breakpoint for each of the m pieces: its end if the pieces come after the
            present ones, and its start if they come before.

        Raises
        ------
        ValueError
            If ``x`` is out of order or lies among the present breakpoints, or the shapes disagree.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import PPoly
        >>> steps = PPoly([[10]], [0, 1])
        >>> steps.extend([[20]], [2])
        >>> steps.x.tolist(), steps([0.5, 1.5]).tolist()
        ([0.0, 1.0, 2.0], [10.0, 20.0])
        """
        self._core, self._parameter = self._compiled().extend(c, x), None
        self._shown = None

    def solve(
        self, y: float = 0.0, discontinuity: bool = True, extrapolate: Extrapolate = None
    ) -> Array:
        """Find the real points at which the polynomial equals ``y``.

        Parameters
        ----------
        y
            One real number.
        discontinuity
            Whether a breakpoint counts if the function jumps across ``y`` there.
        extrapolate
            Whether to search beyond the breakpoints too. None takes the object's setting, and
            ``"periodic"`` counts as False.

        Returns
        -------
        array
            The solutions, piece by piece, with a repeated root given once. A piece that equals
            ``y`` throughout gives its start and then NaN. If there are value axes, the result is a
            NumPy object array of their shape, which holds one such array for each component.

        Raises
        ------
        ValueError
            If the coefficients are complex.
        TypeError
            If ``y`` is not a real number, or ``c`` requires a gradient.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import PPoly
        >>> square = PPoly([[1], [0], [0]], [0, 5])
        >>> square.solve(9).round(9).tolist(), square.solve(9, extrapolate=False).round(9).tolist()
        ([-3.0, 3.0], [3.0])
        """
        core = self._compiled()
        level, jumps = to_float(y, "PPoly", "y"), to_bool(discontinuity, "PPoly", "discontinuity")
        found = core.solve(level, jumps, self._rule(extrapolate))
        roots = np.empty(len(found), dtype=object)
        for i, component in enumerate(found):
            roots[i] = _core.move(np.array(component, dtype=np.float64), core.kind, core.device)
        return roots.reshape(core.value_shape)[()]

    def roots(self, discontinuity: bool = True, extrapolate: Extrapolate = None) -> Array:
        """Find the real points at which the polynomial is zero.

        Parameters
        ----------
        discontinuity
            Whether a breakpoint counts if the function jumps across zero there.
        extrapolate
            Whether to search beyond the breakpoints too. None takes the object's setting.

        Returns
        -------
        array
            The roots, in the form that `solve` gives.

        Raises
        ------
        ValueError
            If the coefficients are complex.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import PPoly
        >>> PPoly([[1], [0], [-4]], [0, 3]).roots().round(9).tolist()  # x^2 - 4
        [-2.0, 2.0]
        """
        return self.solve(0.0, discontinuity, extrapolate)
