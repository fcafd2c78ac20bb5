"""A piecewise polynomial in Bernstein's basis, evaluated as a B-spline with repeated knots."""

import math
from types import GenericAlias
from typing import Any, Self

import numpy as np

from knotwork import _pickling
from knotwork._arrays import Array, to_float, to_int
from knotwork._arrays.units import magnitude_of
from knotwork._on_host import HostArray, Place, on_host, reals_on_host
from knotwork.scipy.interpolate._bspline import BSpline
from knotwork.scipy.interpolate._piecewise import Extrapolate, derives_from, to_setting
from knotwork.scipy.interpolate._states import check_array

_CALL = "BPoly"


class BPoly:
    """A piecewise polynomial in Bernstein's basis. Stands in for ``scipy.interpolate.BPoly``.

    The arguments are those of ``scipy.interpolate.BPoly``, for degrees up to 71. It copies them,
    and lives on the device of ``c``.

    Raises
    ------
    ValueError
        If the shapes disagree, or ``x`` is not finite and monotone.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import BPoly
    >>> BPoly([[0], [0], [4]], [0, 2])([1, 2]).tolist()  # x^2
    [1.0, 4.0]
    """

    def __init__(self, c: Array, x: Array, extrapolate: Extrapolate = None, axis: int = 0) -> None:
        points, self.axis = on_host(magnitude_of(c), _CALL, "c"), to_int(axis, _CALL, "axis")
        if not 0 <= self.axis < points.ndim - 1:
            raise ValueError(
                f"{_CALL}: c must have two axes from axis {axis} on, but has shape {points.shape}"
            )
        self.extrapolate = to_setting(extrapolate, _CALL)
        self._hold(
            np.moveaxis(points, (self.axis, self.axis + 1), (0, 1)),
            reals_on_host(x, _CALL, "x"),
            Place.of(c, _CALL, "c"),
        )

    def __getstate__(self) -> dict[str, Any]:
        attributes = _pickling.attributes_of(self, "_spline", "_x")
        return _pickling.seal(
            c=self._points(), x=self._x.copy(), attributes=attributes, **self._place().pickled()
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "c", "x", *_pickling.PLACEMENT)
        _pickling.check_fields(self, state["attributes"], "axis", "extrapolate")
        vars(self).update(state["attributes"])
        with _pickling.opening(self):
            check_array(state["c"], "c", "float64", "complex128")
            check_array(state["x"], "x", "float64")
            self._hold(state["c"], state["x"], Place.unpickled(state))

    def __class_getitem__(cls, item: object) -> GenericAlias:
        return GenericAlias(cls, item)

    def _hold(self, c: HostArray, x: HostArray, place: Place) -> None:
        if x.ndim != 1 or c.ndim < 2 or len(x) != c.shape[1] + 1 or 0 in c.shape[:2]:
            raise ValueError(
                f"{_CALL}: c must have shape (degree + 1, len(x) - 1, ...), but has {c.shape}, "
                f"and x has {x.shape}"
            )
        steps = np.diff(x) * (1 if x[-1] > x[0] else -1)
        if not ((steps >= 0).all() and 0 < steps.sum() < math.inf):
            raise ValueError(f"{_CALL}: x must be finite, and increasing or decreasing")
        self._x, order = x, slice(None, None, 1 if x[-1] > x[0] else -1)
        self._x.flags.writeable = False
        by_piece = np.swapaxes(c[order, order], 0, 1).reshape(c.shape[0] * c.shape[1], *c.shape[2:])
        self._spline = BSpline(np.repeat(x[order], len(c)), place.put(by_piece), len(c) - 1)

    def _with(self, c: HostArray, extrapolate: Extrapolate) -> Self:
        other = object.__new__(type(self))
        other.axis, other.extrapolate = self.axis, extrapolate
        other._hold(c, self._x, self._place())
        return other

    def _place(self) -> Place:
        return Place.of(self._spline.c, _CALL, "c")

    def _arranged(self, by_piece: HostArray) -> HostArray:
        c = np.swapaxes(
            by_piece.reshape(len(self._x) - 1, self._spline.k + 1, *by_piece.shape[1:]), 0, 1
        )
        return c if self._x[-1] > self._x[0] else c[::-1, ::-1]

    def _points(self) -> HostArray:
        return self._arranged(on_host(self._spline.c, _CALL, "c"))

    def _widths(self) -> HostArray:
        return np.diff(self._x).reshape(-1, *[1] * (self._spline.c.ndim - 1))

    @property
    def c(self) -> Array:
        """The coefficients, value axes last. NumPy's may be written to; others are copies."""
        own = self._spline.c
        return (
            self._arranged(own)
            if isinstance(own, np.ndarray)
            else self._place().put(self._points())
        )

    @c.setter
    def c(self, c: Array) -> None:
        self._hold(on_host(c, _CALL, "c"), self._x, Place.of(c, _CALL, "c"))

    @property
    def x(self) -> HostArray:
        """The breakpoints, as a read-only NumPy array."""
        return self._x

    @x.setter
    def x(self, x: Array) -> None:
        self._hold(self._points(), reals_on_host(x, _CALL, "x"), self._place())

    @classmethod
    def construct_fast(
        cls, c: Array, x: Array, extrapolate: Extrapolate = None, axis: int = 0
    ) -> Self:
        """The arguments are those of ``BPoly``, but the first axes of ``c`` are its own two.

        Returns
        -------
        BPoly

        Raises
        ------
        ValueError
            As for `BPoly`.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BPoly
        >>> float(BPoly.construct_fast([[1], [3]], [0, 1])(0.5))
        2.0
        """
        self = object.__new__(cls)
        BPoly.__init__(self, c, x, extrapolate)
        self.axis = axis
        return self

    def __call__(self, x: Array, nu: int = 0, extrapolate: Extrapolate = None) -> Array:
        """Evaluate it, or a derivative. The arguments are those of ``PPoly.__call__``.

        Returns
        -------
        array
            The value axes, with the shape of ``x`` inserted at ``self.axis``.

        Raises
        ------
        ValueError
            If ``nu`` is negative.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BPoly
        >>> BPoly([[0], [0], [4]], [0, 2])([1, 2], nu=1).tolist()
        [2.0, 4.0]
        """
        spline, nu = self._spline, to_int(nu, _CALL, "nu")
        return spline._compiled().evaluate(
            x, nu, spline._rule(self._setting(extrapolate)), self.axis
        )

    def _setting(self, extrapolate: Extrapolate) -> Extrapolate:
        return to_setting(self.extrapolate if extrapolate is None else extrapolate, _CALL, False)

    def derivative(self, nu: int = 1) -> Self:
        """Differentiate. The arguments are those of ``PPoly.derivative``.

        Returns
        -------
        BPoly

        Raises
        ------
        TypeError
            If ``nu`` is not an integer.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BPoly
        >>> BPoly([[0], [0], [4]], [0, 2]).derivative().c.tolist()
        [[0.0], [4.0]]
        """
        nu, c, widths = to_int(nu, _CALL, "nu"), self._points(), self._widths()
        if nu < -72:
            raise ValueError(f"{_CALL}: the degree is at most 71, so nu cannot be {-nu}")
        for _ in range(min(nu, len(c))):
            with np.errstate(divide="ignore", invalid="ignore"):  # in a piece of no width
                c = (
                    np.where(widths == 0, 0, (len(c) - 1) * np.diff(c, axis=0) / widths)
                    if len(c) > 1
                    else np.zeros_like(c)
                )
        for _ in range(-nu):
            c = np.concatenate([np.zeros_like(c[:1]), np.cumsum(c, 0)]) * widths / len(c)
            c[:, 1:] += np.cumsum(c[-1, :-1], 0)
        return self._with(
            c, False if nu < 0 and self.extrapolate == "periodic" else self.extrapolate
        )

    def antiderivative(self, nu: int = 1) -> Self:
        """Integrate from ``x[0]``. The arguments are those of ``PPoly.antiderivative``.

        Returns
        -------
        BPoly

        Raises
        ------
        ValueError
            If the degree would pass 71.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BPoly
        >>> float(BPoly([[0], [4]], [0, 2]).antiderivative()(2))
        4.0
        """
        return self.derivative(-nu)

    def integrate(self, a: float, b: float, extrapolate: Extrapolate = None) -> Array:
        """Integrate from ``a`` to ``b``. The arguments are those of ``PPoly.integrate``.

        Returns
        -------
        array
            With the shape of the value axes.

        Raises
        ------
        ValueError
            If a limit is NaN.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BPoly
        >>> float(BPoly([[0], [4]], [0, 2]).integrate(1, 2))
        3.0
        """
        setting, a, b = self._setting(extrapolate), to_float(a, _CALL, "a"), to_float(b, _CALL, "b")
        found = self._spline.integrate(a, b, setting)
        is_beyond = min(a, b) < self._x.min() or max(a, b) > self._x.max()
        return (
            found
            if setting or not is_beyond
            else self._place().put(np.asarray(on_host(found, _CALL, "c") * np.nan))
        )

    def extend(self, c: Array, x: Array) -> None:
        """Add pieces at one end. The arguments are those of ``PPoly.extend``.

        Raises
        ------
        ValueError
            If the shapes disagree, or ``x`` does not continue the breakpoints.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BPoly
        >>> p = BPoly([[1]], [0, 1])
        >>> p.extend([[1], [3]], [2])
        >>> p([0.5, 1.5]).tolist()
        [1.0, 2.0]
        """
        old, new, added = self._points(), on_host(c, _CALL, "c"), reals_on_host(x, _CALL, "x")
        if added.ndim != 1 or new.shape[1:] != (len(added), *old.shape[2:]):
            raise ValueError(
                f"{_CALL}: c of shape {new.shape} must have a piece for each of x, "
                f"like those of shape {old.shape}"
            )
        if not added.size:
            return
        count = max(len(old), len(new))
        parts = [(_raised(old, count), self._x), (_raised(new, count), added)]
        goes_after = (added[0] - self._x[-1]) * (self._x[-1] - self._x[0]) >= 0
        pieces, edges = zip(*parts[:: 1 if goes_after else -1], strict=True)
        self._hold(np.concatenate(pieces, 1), np.concatenate(edges), self._place())

    @classmethod
    def from_power_basis(cls, pp: Any, extrapolate: Extrapolate = None) -> Self:
        """Convert a `PPoly`. The arguments are those of ``BPoly.from_power_basis`` in SciPy.

        Returns
        -------
        BPoly

        Raises
        ------
        TypeError
            If ``pp`` is not a ``PPoly``, knotwork's or SciPy's.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BPoly, PPoly
        >>> BPoly.from_power_basis(PPoly([[1], [0], [0]], [0, 2])).c.tolist()
        [[0.0], [0.0], [4.0]]
        """
        if not derives_from(pp, "PPoly"):
            raise TypeError(f"{_CALL}: from_power_basis takes a PPoly, not a {type(pp).__name__}")
        powers, x = on_host(pp.c, _CALL, "c")[::-1], reals_on_host(pp.x, _CALL, "x")
        c = _from_taylor(powers, np.diff(x).reshape(-1, *[1] * (powers.ndim - 2)), len(powers) - 1)
        setting = pp.extrapolate if extrapolate is None else extrapolate
        return cls.construct_fast(Place.of(pp.c, _CALL, "c").put(c), x, setting, pp.axis)

    @classmethod
    def from_derivatives(
        cls, xi: Array, yi: Any, orders: Any = None, extrapolate: Extrapolate = None
    ) -> Self:
        """Make the pieces that have the value and derivatives ``yi[i]`` at each ``xi[i]``.

        The arguments are those of ``BPoly.from_derivatives`` in SciPy.

        Returns
        -------
        BPoly

        Raises
        ------
        ValueError
            If ``xi`` does not increase, the lengths differ, or ``orders`` needs more derivatives.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import BPoly
        >>> float(BPoly.from_derivatives([0, 1], [[0, 0], [1, 0]])(0.25))  # a smooth step
        0.15625
        """
        x = reals_on_host(xi, _CALL, "xi")
        is_ragged = isinstance(yi, list | tuple)
        rows = (
            [on_host(row, _CALL, "yi") for row in yi]
            if is_ragged
            else [*np.atleast_1d(on_host(yi, _CALL, "yi"))]
        )
        if (
            x.ndim != 1
            or len(rows) != len(x)
            or len(x) < 2
            or not (np.diff(x) > 0).all()
            or not all(row.ndim for row in rows)
        ):
            raise ValueError(
                f"{_CALL}: xi must increase, and yi have a list of derivatives for each, "
                f"as yi.reshape(-1, 1) has"
            )
        degrees = (
            [None] * len(x)
            if orders is None
            else np.broadcast_to(orders, len(x) - 1)
            if np.ndim(orders) == 0
            else orders
        )
        pieces = [
            _hermite(*ends) for ends in zip(np.diff(x), rows, rows[1:], degrees, strict=False)
        ]
        c = (
            np.stack([_raised(piece, max(map(len, pieces))) for piece in pieces], 1)
            if len({*map(len, pieces)}) > 1
            else np.stack(pieces, 1)
        )
        return cls(Place.of(yi, _CALL, "yi").put(c), x, extrapolate)


def _raised(c: HostArray, count: int) -> HostArray:
    """Return the same polynomials with ``count`` coefficients each."""
    for n in range(len(c), count):
        share = (np.arange(1, n) / n).reshape(-1, *[1] * (c.ndim - 1))
        c = np.concatenate([c[:1], share * c[:-1] + (1 - share) * c[1:], c[-1:]])
    return c


def _from_taylor(terms: HostArray, width: Any, degree: int) -> HostArray:
    """Return the first coefficients of a piece, from as many terms of its series."""
    scaled = [term * width**j / math.comb(degree, j) for j, term in enumerate(terms)]
    return np.array(
        [sum(math.comb(i, j) * scaled[j] for j in range(i + 1)) for i in range(len(terms))]
    )


def _hermite(width: float, first: HostArray, last: HostArray, degree: int | None) -> HostArray:
    counts = len(first), len(last)
    if degree is not None:
        if not 0 < degree < sum(counts):
            raise ValueError(
                f"{_CALL}: orders must be positive, and below the {sum(counts)} "
                f"derivatives of a piece"
            )
        later = min(degree + 1 - min((degree + 1) // 2, counts[0]), counts[1])
        counts = degree + 1 - later, later
    halves = [
        _from_taylor(
            np.array([own[j] / math.factorial(j) for j in range(count)]), step, sum(counts) - 1
        )
        for own, count, step in zip((first, last), counts, (width, -width), strict=True)
    ]
    return np.concatenate([own for own in (halves[0], halves[1][::-1]) if len(own)])
