"""A B-spline in one variable, and the one that passes through given points."""

from typing import Any, Self

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, to_bool, to_float, to_int
from knotwork._arrays.units import magnitude_of
from knotwork._on_host import reals_on_host
from knotwork.scipy.interpolate._design import design_matrix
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
"""Each insertion copies the spline, and 72 equal knots allow a jump at the highest degree, 71."""


def _to_setting(extrapolate: Extrapolate) -> Extrapolate:
    return to_setting(extrapolate, "BSpline", False)


class BSpline(Univariate):
    """A spline in one variable, as a sum of B-splines. Stands in for ``scipy.interpolate.BSpline``.

    It lives on the device of ``c``, and copies ``t`` and ``c``, which `construct_fast` does not.
    To fit one to data, use `make_interp_spline`. SciPy's own functions take this object's `tck`,
    but not the object.

    Parameters
    ----------
    t
        The ``n + k + 1`` finite, ascending knots, which may repeat. The domain runs from ``t[k]``
        to ``t[n]``.
    c
        Real or complex coefficients, at least ``n`` along ``axis``. Any more are ignored. Its other
        axes are value axes, which make the function array-valued.
    k
        The degree, from 0 to 71.
    extrapolate
        Beyond the domain, True continues the end pieces, False or None gives NaN, and
        ``"periodic"`` wraps.
    axis
        The axis of the given ``c`` that runs along the knots. In results, the points' axes take
        its place.

    Raises
    ------
    ValueError
        If ``t`` is not finite and sorted, ``t`` or ``c`` is too short, or ``k`` is out of range.
    numpy.exceptions.AxisError
        If ``axis`` is out of range.
    TypeError
        If ``k`` is not an integer, or an array requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import BSpline
    >>> square = BSpline([0, 0, 0, 1, 1, 1], [0, 0, 1], k=2)
    >>> square([0.5, 1, 3]).tolist()
    [0.25, 1.0, 9.0]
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
        """Make a spline that shares ``t`` and ``c``, without checking the order of ``t``.

        The arguments are those of ``BSpline``, except that the first axis of ``c`` runs along the
        knots, whatever ``axis`` is. Arrays that must be converted, such as integers, are not
        shared.

        Returns
        -------
        BSpline
            A spline that sees later writes to the arrays.

        Raises
        ------
        TypeError
            If an array does not hold numbers.
        ValueError
            At the first use, if the shapes disagree.

        Examples
        --------
        >>> import numpy as np
        >>> from knotwork.scipy.interpolate import BSpline
        >>> line = BSpline.construct_fast(np.array([0.0, 0, 1, 1]), c := np.zeros(2), k=1)
        >>> c[1] = 10
        >>> float(line(0.5))
        5.0
        """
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
        """Return the one B-spline of degree ``len(t) - 2`` that spans the knots ``t``.

        Parameters
        ----------
        t
            From 2 to 73 ascending knots.
        extrapolate
            As for `BSpline`. So by default the end pieces continue beyond ``t``, and are not zero.

        Returns
        -------
        BSpline
            Its domain runs from ``t[0]`` to ``t[-1]``.

        Raises
        ------
        ValueError
            If the knots are out of order, too few or too many.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BSpline
        >>> hat = BSpline.basis_element([0, 1, 2])
        >>> hat([0.5, 1, 1.5]).tolist()
        [0.5, 1.0, 0.5]
        """
        return cls._derived(_core.BSpline.basis_element(t), _to_setting(extrapolate), 0)

    @classmethod
    def from_power_basis(cls, pp: Any, bc_type: str = "not-a-knot") -> Self:
        """Convert a `CubicSpline` to the B-spline basis.

        Parameters
        ----------
        pp
            A ``CubicSpline``, knotwork's or SciPy's.
        bc_type
            The ends that ``pp`` was fitted with: ``"not-a-knot"``, ``"natural"``, ``"clamped"`` or
            ``"periodic"``. It chooses the knots, and any that the function needs are kept.

        Returns
        -------
        BSpline
            The same function, with the ``extrapolate`` and ``axis`` of ``pp``.

        Raises
        ------
        NotImplementedError
            If ``pp`` is not a ``CubicSpline``.
        TypeError
            If ``bc_type`` is none of those names.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BSpline, CubicSpline
        >>> cube = BSpline.from_power_basis(CubicSpline([0, 1, 2, 3, 5], [0, 1, 8, 27, 125]))
        >>> cube.k, cube([4]).round(9).tolist()
        (3, [64.0])
        """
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

    @classmethod
    def design_matrix(cls, x: Array, t: Array, k: int, extrapolate: Extrapolate = False) -> Any:
        """Evaluate every B-spline. The arguments are those of ``BSpline.design_matrix`` in SciPy.

        Returns
        -------
        scipy.sparse.csr_array
            On the host, with a row for each of ``x`` and a column for each B-spline.

        Raises
        ------
        ValueError
            If ``t`` does not suit ``k``, or without ``extrapolate`` a point is beyond the domain.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BSpline
        >>> BSpline.design_matrix([0.25], [0, 0, 1, 1], 1).toarray().tolist()
        [[0.75, 0.25]]
        """
        call = "BSpline"
        points, knots = np.atleast_1d(reals_on_host(x, call, "x")), reals_on_host(t, call, "t")
        if points.ndim != 1 or knots.ndim != 1:
            raise ValueError(f"{call}: x and t must be 1-d")
        return design_matrix(
            call, points[:, None], [knots], [to_int(k, call, "k")], _to_setting(extrapolate)
        )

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
        """Return the same function with ``m`` more knots at ``x``.

        Parameters
        ----------
        x
            A real number within the domain.
        m
            How many times to insert it, from 1 to 72.

        Returns
        -------
        BSpline
            A new spline, with ``m`` more coefficients.

        Raises
        ------
        ValueError
            If ``x`` or ``m`` is out of range.
        TypeError
            If ``m`` is not an integer.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BSpline
        >>> finer = BSpline([0, 0, 2, 2], [10, 30], k=1).insert_knot(1)
        >>> finer.t.tolist(), finer.c[:3].tolist()
        ([0.0, 0.0, 1.0, 2.0, 2.0], [10.0, 20.0, 30.0])
        """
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
    """Fit the B-spline of degree ``k`` through given points.
    Stands in for ``scipy.interpolate.make_interp_spline``.

    Parameters
    ----------
    x
        At least 2 finite, strictly increasing nodes.
    y
        Values at the nodes, real or complex.
    k
        The degree, from 0 to 15. The default ends need at least ``k + 1`` nodes.
    t
        The knots, if they are not to follow from ``x`` and ``bc_type``. Not for periodic ends.
    bc_type
        The end conditions. None or ``"not-a-knot"`` sets no derivative, and leaves out knots near
        the ends instead. ``"natural"`` makes the second derivative zero, and ``"clamped"`` the
        first. ``"periodic"`` joins the ends smoothly, and needs ``y`` to end as it starts.
        A pair (first, last) sets the ends apart: each is None, ``"natural"``, ``"clamped"`` or a
        list of pairs (order, derivative). Unless ``t`` is given, ends that set any derivative must
        set ``k - 1`` between them.
    axis
        The axis of ``y`` that runs along ``x``. In results, the points' axes take its place.
    check_finite
        If False, ``y`` and the derivatives may hold NaN and inf. ``x`` and ``t`` are still checked.

    Returns
    -------
    BSpline
        On the device of ``y``. It wraps if its ends are periodic, and else extrapolates.

    Raises
    ------
    ValueError
        If ``x`` does not increase, an array is not finite, ``k`` is out of range, or the nodes,
        knots and end conditions do not determine one spline.
    numpy.exceptions.AxisError
        If ``axis`` is out of range.
    TypeError
        If an array holds times, or requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import make_interp_spline
    >>> square = make_interp_spline([0, 1, 2, 4], [0, 1, 4, 16], k=2)
    >>> square([0.5, 3]).round(9).tolist()
    [0.25, 9.0]
    """
    bc_type = "not-a-knot" if bc_type is None else bc_type
    ends = read_ends("make_interp_spline", bc_type, takes_lists=True)
    checks = to_bool(check_finite, "make_interp_spline", "check_finite")
    core = _core.fit_bspline(x, magnitude_of(y), axis, k, t, ends, checks)
    return BSpline._derived(core, "periodic" if ends.periodic else True, core.axis)
