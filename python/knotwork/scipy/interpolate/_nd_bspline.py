"""A tensor-product B-spline."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, to_bool, to_int
from knotwork._on_host import reals_on_host
from knotwork.scipy.interpolate._design import design_matrix
from knotwork.scipy.interpolate._piecewise import EXTEND, NAN, Extrapolate, Piecewise, to_setting


class NdBSpline(Piecewise):
    """A tensor-product B-spline in d variables. Stands in for ``scipy.interpolate.NdBSpline``.

    It lives on the device of ``c``, and copies ``t`` and ``c``.

    Parameters
    ----------
    t
        A tuple of d arrays of finite, ascending knots, ``n_i + k_i + 1`` on axis ``i``.
    c
        Real or complex coefficients of shape (n_1, ..., n_d, ...). Any further axes are value
        axes, which make the function array-valued.
    k
        The degree, or one for each axis. The sum of ``k_i + 1`` over the axes is at most 72.
    extrapolate
        Beyond the domain, True or None continues the end pieces, and False gives NaN. As in SciPy,
        ``"periodic"`` means True, and does not wrap.

    Raises
    ------
    ValueError
        If ``t`` is not a tuple or list of sorted arrays, ``k`` is out of range, or ``t``, ``c`` and
        ``k`` disagree in size.
    TypeError
        If a degree is not an integer, or an array requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import NdBSpline
    >>> t = [0, 0, 1, 1]
    >>> spline = NdBSpline((t, t), [[0, 1], [10, 11]], k=1)  # 10 * x + y
    >>> spline([[0.5, 0.5], [1, 0.25]]).tolist()
    [5.5, 10.25]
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

    @classmethod
    def design_matrix(
        cls, xvals: Array, t: tuple[Array, ...], k: Any, extrapolate: bool = True
    ) -> Any:
        """Evaluate every B-spline. The arguments are those of ``NdBSpline.design_matrix`` in SciPy.

        Returns
        -------
        scipy.sparse.csr_array
            On the host, with a row for each point and a column for each coefficient, in C order.

        Raises
        ------
        ValueError
            If ``xvals`` does not have a column for each axis, or ``t`` does not suit ``k``.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import NdBSpline
        >>> NdBSpline.design_matrix([[0.5, 0]], ([0, 0, 1, 1],) * 2, 1).toarray().tolist()
        [[0.5, 0.0, 0.5, 0.0]]
        """
        call = "NdBSpline"
        points, knots = (
            reals_on_host(xvals, call, "xvals"),
            [reals_on_host(own, call, "t") for own in t],
        )
        degrees = [to_int(own, call, "k") for own in (k if np.ndim(k) else [k] * len(knots))]
        if points.ndim < 2 or points.shape[-1] != len(knots) or len(degrees) != len(knots):
            raise ValueError(
                f"{call}: each row of xvals, and k, must have {len(knots)} entries, as t has"
            )
        return design_matrix(
            call,
            points.reshape(-1, len(knots)),
            knots,
            degrees,
            to_bool(extrapolate, call, "extrapolate"),
        )

    def __call__(
        self, xi: Array, *, nu: Sequence[int] | None = None, extrapolate: Extrapolate = None
    ) -> Array:
        """Evaluate the spline, or a partial derivative, at points.

        Parameters
        ----------
        xi
            Real points, of shape (..., d).
        nu
            The order of the derivative along each of the d axes. None gives the values.
        extrapolate
            Overrides the object's ``extrapolate`` for this call, unless it is None.

        Returns
        -------
        array
            float64 or complex128, of shape ``xi.shape[:-1]`` followed by the value axes.

        Raises
        ------
        ValueError
            If ``xi`` or ``nu`` does not have d entries, or an order is negative.
        TypeError
            If ``xi`` is complex or requires a gradient.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import NdBSpline
        >>> t = [0, 0, 1, 1]
        >>> spline = NdBSpline((t, t), [[0, 1], [10, 11]], k=1)  # 10 * x + y
        >>> float(spline([0.5, 0.5])), float(spline([0.5, 0.5], nu=(1, 0)))
        (5.5, 10.0)
        """
        return self._compiled().evaluate(xi, nu, EXTEND if self._setting(extrapolate) else NAN)

    def derivative(self, nu: Sequence[int]) -> Self:
        """Return a partial derivative as a new spline.

        Parameters
        ----------
        nu
            Its order along each of the d axes. An order above the degree gives zero.

        Returns
        -------
        NdBSpline
            Its degrees are lower by ``nu``, but at least 0.

        Raises
        ------
        ValueError
            If ``nu`` does not have d entries, an order is negative, or an inner knot is repeated
            too often for that derivative to exist.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import NdBSpline
        >>> t = [0, 0, 1, 1]
        >>> spline = NdBSpline((t, t), [[0, 1], [10, 11]], k=1)  # 10 * x + y
        >>> slope = spline.derivative((1, 0))
        >>> slope.k, float(slope([0.5, 0.5]))
        ((0, 1), 10.0)
        """
        core = self._compiled().derivative(nu)
        result = self._around(core, self.extrapolate)
        result._degrees = core.degrees
        return result
