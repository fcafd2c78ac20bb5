"""``RectBivariateSpline``."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, to_bool, to_float, to_int
from knotwork._arrays.units import magnitude_of
from knotwork._interpolator import Interpolator
from knotwork._on_host import HostArray, Place, on_host, reals_on_host
from knotwork.scipy.interpolate._bspline import make_interp_spline
from knotwork.scipy.interpolate._outside import clipped, has_ends

_CALL = "RectBivariateSpline"


class RectBivariateSpline:
    """A spline through values on a 2-d grid. Stands in for SciPy's class of this name.

    The arguments are those of ``scipy.interpolate.RectBivariateSpline``, with ``s=0``. To smooth,
    use `knotwork.fit`. It lives on the device of ``z``.

    Raises
    ------
    ValueError
        If an axis does not increase or has too few nodes, or ``z`` does not match or is not finite.
    NotImplementedError
        If ``s`` is positive.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import RectBivariateSpline
    >>> RectBivariateSpline([0, 1], [0, 1], [[0, 1], [2, 3]], kx=1, ky=1)([0.5], [0, 1]).tolist()
    [[1.0, 2.0]]
    """

    fp = 0.0
    """The sum of the squares of the residuals."""

    def __init__(
        self,
        x: Array,
        y: Array,
        z: Array,
        bbox: Sequence[float | None] = (None,) * 4,
        kx: int = 3,
        ky: int = 3,
        s: float = 0,
        maxit: int = 20,
    ) -> None:
        axes = [reals_on_host(own, _CALL, name).ravel() for own, name in ((x, "x"), (y, "y"))]
        self.degrees, self._orders = (to_int(kx, _CALL, "kx"), to_int(ky, _CALL, "ky")), (0, 0)
        if not (s := 0 if s is None else to_float(s, _CALL, "s")) >= 0:
            raise ValueError(f"{_CALL}: s must not be negative, but is {s}")
        if s > 0:
            raise NotImplementedError(
                f"{_CALL}: s must be 0; to smooth, use knotwork.fit(grid, numpy.ix_(x, y), z)"
            )
        for name, nodes, degree in zip("xy", axes, self.degrees, strict=True):
            if not (1 <= degree <= 5 and degree < len(nodes) and (np.diff(nodes) > 0).all()):
                raise ValueError(
                    f"{_CALL}: {name} must be strictly increasing, with more nodes than k{name}, "
                    f"which is 1 to 5"
                )
        z = _arrays.filled(magnitude_of(z), _CALL, "z")
        if _arrays.shape_of(z) != (shape := (len(axes[0]), len(axes[1]))):
            raise ValueError(
                f"{_CALL}: z must have the shape of x and y, {shape}, but has {_arrays.shape_of(z)}"
            )
        z = _core.make_borrowable(z, None, _CALL, "z")
        if max(self.degrees) > 1:
            _core.check_finite(z, _CALL, "z")
        self._box = _read_box(bbox, axes)
        self._spline = Interpolator(axes, z, method=self.degrees, outside="extend")

    def __call__(self, x: Array, y: Array, dx: int = 0, dy: int = 0, grid: bool = True) -> Array:
        """Evaluate it, or a derivative.

        The arguments are those of ``RectBivariateSpline.__call__`` in SciPy.

        Returns
        -------
        array
            At every combination of ``x`` and ``y``, or without ``grid`` at each pair. A point
            beyond the box moves to its edge.

        Raises
        ------
        ValueError
            If an order is negative, or with ``grid`` if ``x`` or ``y`` descends.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import RectBivariateSpline
        >>> f = RectBivariateSpline([0, 1], [0, 1], [[0, 1], [2, 3]], kx=1, ky=1)
        >>> f([0.5, 9], [0, 1], grid=False).tolist()
        [1.0, 3.0]
        """
        nu = self._raised(dx, dy)
        if not to_bool(grid, _CALL, "grid"):
            return self._spline(
                tuple(
                    clipped(own, *ends, _CALL) for own, ends in zip((x, y), self._box, strict=True)
                ),
                nu,
            )
        lines = [reals_on_host(own, _CALL, "a point").ravel() for own in (x, y)]
        for name, line in zip("xy", lines, strict=True):
            if (line[1:] < line[:-1]).any():
                raise ValueError(f"{_CALL}: {name} must be strictly increasing when `grid` is True")
        inside = (
            _arrays.without_device(line.clip(*ends))
            for line, ends in zip(lines, self._box, strict=True)
        )
        return self._spline.on_grid(*inside, nu=nu)

    def _raised(self, dx: int, dy: int) -> tuple[int, int]:
        if min(to_int(dx, _CALL, "dx"), to_int(dy, _CALL, "dy")) < 0:
            raise ValueError(f"{_CALL}: the order of a derivative must be positive or zero")
        return self._orders[0] + dx, self._orders[1] + dy

    def ev(self, xi: Array, yi: Array, dx: int = 0, dy: int = 0) -> Array:
        """Evaluate at pairs of coordinates. The arguments are those of ``__call__``.

        Returns
        -------
        array

        Raises
        ------
        ValueError
            If the coordinates do not broadcast.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import RectBivariateSpline
        >>> float(RectBivariateSpline([0, 1], [0, 1], [[0, 1], [2, 3]], kx=1, ky=1).ev(0.5, 0.5))
        1.5
        """
        return self(xi, yi, dx, dy, False)

    def partial_derivative(self, dx: int, dy: int) -> Self:
        """Differentiate. The arguments are those of ``__call__``.

        Returns
        -------
        RectBivariateSpline
            One that can only be evaluated.

        Raises
        ------
        ValueError
            If an order is negative, or is not below the degree.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import RectBivariateSpline
        >>> f = RectBivariateSpline([0, 1, 2], [0, 1], [[0, 0], [1, 1], [4, 4]], kx=2, ky=1)
        >>> f.partial_derivative(1, 0)(1.5, 0).round(9).tolist()
        [[3.0]]
        """
        other = copy.copy(self)
        other._orders, other.degrees = (
            self._raised(dx, dy),
            (self.degrees[0] - dx, self.degrees[1] - dy),
        )
        if min(other.degrees) < 1:
            raise ValueError(f"{_CALL}: the order of a derivative must be less than the degree")
        return other

    def _check_not_derived(self) -> None:
        if any(self._orders):
            raise NotImplementedError(f"{_CALL}: a partial derivative can only be evaluated")

    def integral(self, xa: float, xb: float, ya: float, yb: float) -> float:
        """Integrate over a rectangle.

        The arguments are those of ``RectBivariateSpline.integral`` in SciPy.

        Returns
        -------
        float
            The spline counts as zero beyond its box.

        Raises
        ------
        ValueError
            If a limit is NaN.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import RectBivariateSpline
        >>> RectBivariateSpline([0, 1], [0, 1], [[0, 1], [2, 3]], kx=1, ky=1).integral(0, 9, 0, 1)
        1.5
        """
        self._check_not_derived()
        limits = np.reshape(
            [to_float(limit, _CALL, "a limit") for limit in (xa, xb, ya, yb)], (2, 2)
        )
        bounds = [tuple(pair.clip(*ends)) for pair, ends in zip(limits, self._box, strict=True)]
        total: float = on_host(self._spline.integrate(bounds), _CALL, "z").item()
        return total

    @property
    def tck(self) -> tuple[HostArray, HostArray, Array]:
        """The knots on each axis, and the flattened coefficients."""
        knots, values = self.get_knots(), self._spline.on_grid(None, None)
        c = on_host(values, _CALL, "z")
        for nodes, t, k in zip(self._spline.grid, knots, self.degrees, strict=True):
            c = make_interp_spline(nodes, c, k, t).c.T
        return *knots, Place.of(values, _CALL, "z").put(c.ravel())

    def get_knots(self) -> tuple[HostArray, HostArray]:
        """Return the knots on each axis.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import RectBivariateSpline
        >>> f = RectBivariateSpline([0, 1], [0, 2], [[0, 1], [2, 3]], kx=1, ky=1)
        >>> f.get_knots()[1].tolist()
        [0.0, 0.0, 2.0, 2.0]
        """
        self._check_not_derived()
        x, y = (
            np.r_[
                [low] * (k + 1),
                make_interp_spline(nodes, nodes, k).t[k + 1 : -k - 1],
                [high] * (k + 1),
            ]
            for nodes, k, (low, high) in zip(
                self._spline.grid, self.degrees, self._box, strict=True
            )
        )
        return x, y

    def get_coeffs(self) -> Array:
        """Return the B-spline coefficients, flattened.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import RectBivariateSpline
        >>> RectBivariateSpline([0, 1], [0, 2], [[0, 1], [2, 3]], kx=1, ky=1).get_coeffs().tolist()
        [0.0, 1.0, 2.0, 3.0]
        """
        return self.tck[2]

    def get_residual(self) -> float:
        """Return the sum of the squares of the residuals, which is zero.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import RectBivariateSpline
        >>> RectBivariateSpline([0, 1], [0, 2], [[0, 1], [2, 3]], kx=1, ky=1).get_residual()
        0.0
        """
        return self.fp

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.seal(
            spline=self._spline,
            box=[float(end) for ends in self._box for end in ends],
            orders=self._orders,
            attributes=_pickling.attributes_of(self, "_spline", "_box", "_orders"),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "spline", "box", "orders", "attributes")
        _pickling.check_fields(self, state["attributes"], "degrees")
        vars(self).update(state["attributes"])
        self._spline, self._orders = state["spline"], state["orders"]
        with _pickling.opening(self):
            self._box = _read_box(state["box"], list(self._spline.grid))


def _read_box(bbox: Any, axes: list[HostArray]) -> list[tuple[float, float]]:
    if not has_ends(bbox, 4):
        raise ValueError(f"{_CALL}: bbox must have shape (4,)")
    ends = np.concatenate([nodes[[0, -1]] for nodes in axes])
    box = np.array(
        [
            end if given is None else to_float(given, _CALL, "bbox")
            for given, end in zip(bbox, ends, strict=True)
        ]
    )
    if not ((box - ends) * [-1, 1, -1, 1] >= 0).all():
        raise ValueError(
            f"{_CALL}: bbox must hold the grid, {ends.tolist()}, but is {box.tolist()}"
        )
    return [(box[0], box[1]), (box[2], box[3])]
