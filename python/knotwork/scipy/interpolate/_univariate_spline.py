"""The classes of FITPACK's interface for curves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from knotwork import _arrays, _pickling
from knotwork._arrays import Array, to_bool, to_float
from knotwork._arrays.units import magnitude_of
from knotwork._on_host import HostArray, Place, on_host, reals_on_host
from knotwork.scipy.interpolate._bspline import BSpline
from knotwork.scipy.interpolate._outside import has_ends
from knotwork.scipy.interpolate._ppoly import PPoly
from knotwork.scipy.interpolate._smoothing import fit_to_misfit
from knotwork.scipy.interpolate._states import check_array
from knotwork.scipy.interpolate._tck import check_curve, evaluate, with_ends

_EXTS = {"extrapolate": 0, "zeros": 1, "raise": 2, "const": 3} | {code: code for code in range(4)}


class UnivariateSpline:
    """A smoothing spline. Stands in for ``scipy.interpolate.UnivariateSpline``.

    The arguments are those of ``scipy.interpolate.UnivariateSpline``. It lives on the device of
    ``y``, which must be finite whatever ``check_finite`` is.

    Raises
    ------
    ValueError
        If ``x`` descends, the lengths differ, a number is not finite, or an option is out of range.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import UnivariateSpline
    >>> UnivariateSpline([0, 1, 2, 3], [0, 2, 1, 3], k=1)([0, 3]).round(6).tolist()
    [0.3, 2.7]
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        w: Array | None = None,
        bbox: Sequence[float | None] = (None, None),
        k: int = 3,
        s: float | None = None,
        ext: int | str = 0,
        check_finite: bool = False,
    ) -> None:
        self._read(x, y, w, bbox, k, ext, check_finite)
        self.set_smoothing_factor(len(self._data[0]) if s is None else s)

    @property
    def _call(self) -> str:
        return next(
            base.__name__
            for base in type(self).__mro__
            if base.__name__.endswith("UnivariateSpline")
        )

    def _read(
        self, x: Array, y: Array, w: Array, bbox: Any, k: int, ext: Any, check_finite: bool
    ) -> None:
        call = self._call
        to_bool(check_finite, call, "check_finite")
        if not has_ends(bbox, 2):
            raise ValueError(f"{call}: bbox must have shape (2,)")
        values = on_host(magnitude_of(y), call, "y").ravel()
        check_curve(call, values, k)
        weights = None if w is None else reals_on_host(w, call, "w").ravel()
        self.ext = self._ext(ext)
        self._data: tuple[Any, ...] = (
            reals_on_host(x, call, "x").ravel(),
            Place.of(y, call, "y").put(values),
            weights,
            tuple(bbox),
            k,
        )

    def _ext(self, ext: Any) -> int:
        if ext not in _EXTS:
            raise ValueError(f"{self._call}: ext must be one of {[*_EXTS]}, but is {ext!r}")
        return _EXTS[ext]

    def _fit(self, s: float, **options: Any) -> None:
        x, y, w, bbox, k = self._data
        self._spline, self._misfit, _ = fit_to_misfit(self._call, x, y, w, bbox, k, s, **options)

    @classmethod
    def _around(cls, spline: BSpline, ext: int) -> "UnivariateSpline":
        self = object.__new__(UnivariateSpline)
        self._spline, self.ext = spline, ext
        self._data, self._misfit = (), math.nan
        return self

    def set_smoothing_factor(self, s: float) -> None:
        """Fit the same data afresh.

        Parameters
        ----------
        s
            The sum of the squares of the weighted residuals.

        Raises
        ------
        ValueError
            If ``s`` is negative.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import UnivariateSpline
        >>> f = UnivariateSpline([0, 1, 2, 3], [0, 2, 1, 3], k=1)
        >>> f.set_smoothing_factor(0)
        >>> float(f(1))
        2.0
        """
        if not self._data:
            raise ValueError(f"{self._call}: a derivative or an integral has no data to fit")
        self._fit(s, pause_at=max(len(self._data[0]) // 2, 2 * self._data[-1] + 2))

    def __call__(self, x: Array, nu: int = 0, ext: int | str | None = None) -> Array:
        """Evaluate it, or a derivative.

        The arguments are those of ``splev``, with ``nu`` for ``der``.

        Returns
        -------
        array
            Shaped like ``x``.

        Raises
        ------
        ValueError
            If ``nu`` exceeds the degree, or under ``ext="raise"`` a point is beyond the knots.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import InterpolatedUnivariateSpline
        >>> InterpolatedUnivariateSpline([0, 1], [5, 7], k=1)([0.5, 2], ext="zeros").tolist()
        [6.0, 0.0]
        """
        return evaluate(
            self._call, self._spline, x, nu, self.ext if ext is None else self._ext(ext)
        )

    def get_knots(self) -> Array:
        """Return the knots, with each end once.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import UnivariateSpline
        >>> UnivariateSpline([0, 1, 2, 3], [0, 2, 1, 3], k=1).get_knots().tolist()
        [0.0, 3.0]
        """
        spline = self._spline
        return spline.t[spline.k : len(spline.t) - spline.k]

    def get_coeffs(self) -> Array:
        """Return the B-spline coefficients.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import UnivariateSpline
        >>> UnivariateSpline([0, 1, 2, 3], [0, 2, 1, 3], k=1).get_coeffs().round(6).tolist()
        [0.3, 2.7]
        """
        spline = self._spline
        return spline.c[: len(spline.t) - spline.k - 1]

    def get_residual(self) -> float:
        """Return the sum of the squares of the weighted residuals.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import UnivariateSpline
        >>> round(UnivariateSpline([0, 1, 2, 3], [0, 2, 1, 3], k=1).get_residual(), 6)
        1.8
        """
        return self._misfit

    def integral(self, a: float, b: float) -> float:
        """Integrate from ``a`` to ``b``. The arguments are those of ``splint``.

        Returns
        -------
        float
            The spline counts as zero beyond its knots.

        Raises
        ------
        ValueError
            If a limit is NaN.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import InterpolatedUnivariateSpline
        >>> InterpolatedUnivariateSpline([0, 1], [5, 7], k=1).integral(0, 9)
        6.0
        """
        total: float = on_host(self._spline.integrate(a, b, False), self._call, "c").item()
        return total

    def derivatives(self, x: float) -> HostArray:
        """Evaluate every derivative at one point.

        Parameters
        ----------
        x
            A number within the knots.

        Returns
        -------
        numpy.ndarray
            The value, and then the derivatives up to the degree.

        Raises
        ------
        ValueError
            If ``x`` is beyond the knots.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import InterpolatedUnivariateSpline
        >>> InterpolatedUnivariateSpline([0, 1], [5, 7], k=1).derivatives(0.5).tolist()
        [6.0, 2.0]
        """
        x = to_float(x, self._call, "x")
        return np.array(
            [_arrays.to_numpy(self(x, nu, "raise")) for nu in range(self._spline.k + 1)]
        )

    def roots(self) -> HostArray:
        """Return where it is zero, within the knots. Unlike SciPy's, it may have any degree.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import InterpolatedUnivariateSpline
        >>> InterpolatedUnivariateSpline([0, 1], [-1, 3], k=1).roots().tolist()
        [0.25]
        """
        found = on_host(PPoly.from_spline(self._spline).roots(False, False), self._call, "c")
        return np.unique(found[~np.isnan(found)])

    def derivative(self, n: int = 1) -> "UnivariateSpline":
        """Differentiate. The arguments are those of ``splder``.

        Returns
        -------
        UnivariateSpline

        Raises
        ------
        ValueError
            If ``n`` exceeds the degree.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import InterpolatedUnivariateSpline
        >>> float(InterpolatedUnivariateSpline([0, 1], [5, 7], k=1).derivative()(0.5))
        2.0
        """
        return self._around(self._spline.derivative(n), 1 if self.ext == 3 else self.ext)

    def antiderivative(self, n: int = 1) -> "UnivariateSpline":
        """Integrate from the first knot. The arguments are those of ``splantider``.

        Returns
        -------
        UnivariateSpline

        Raises
        ------
        ValueError
            If the degree would pass 71.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import InterpolatedUnivariateSpline
        >>> float(InterpolatedUnivariateSpline([0, 1], [5, 7], k=1).antiderivative()(1))
        6.0
        """
        return self._around(self._spline.antiderivative(n), self.ext)

    def __getstate__(self) -> dict[str, Any]:
        data = None
        if self._data:
            x, y, w, bbox, _ = self._data
            ends = [None if end is None else to_float(end, self._call, "bbox") for end in bbox]
            y = on_host(y, self._call, "y")
            data = [
                x,
                y.astype(np.result_type(y, float)),
                np.ones_like(x) if w is None else w,
                ends,
            ]
        attributes = _pickling.attributes_of(self, "_spline", "_misfit", "_data")
        return _pickling.seal(
            spline=self._spline, misfit=self._misfit, data=data, attributes=attributes
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "spline", "misfit", "data", "attributes")
        _pickling.check_fields(self, state["attributes"], "ext")
        vars(self).update(state["attributes"])
        self._spline, self._misfit, self._data = state["spline"], state["misfit"], ()
        if state["data"] is None:
            return
        with _pickling.opening(self):
            x, y, w, ends = state["data"]
            for own in x, y, w:
                check_array(own, "the data", "float64", *["complex128"] * (own is y))
                if own.shape != (x.size,):
                    raise ValueError("x, y and w must be 1-d, and of one length")
            place = Place.of(self._spline.c, self._call, "c")
            self._data = x, place.put(y), w, tuple(ends), self._spline.k


class InterpolatedUnivariateSpline(UnivariateSpline):
    """A spline through the points. Stands in for SciPy's class of this name.

    The arguments are those of ``UnivariateSpline``, without ``s``.

    Raises
    ------
    ValueError
        As for `UnivariateSpline`, or if ``x`` repeats.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import InterpolatedUnivariateSpline
    >>> InterpolatedUnivariateSpline([0, 1, 2, 4], [0, 1, 8, 64])([3]).round(9).tolist()
    [27.0]
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        w: Array | None = None,
        bbox: Sequence[float | None] = (None, None),
        k: int = 3,
        ext: int | str = 0,
        check_finite: bool = False,
    ) -> None:
        super().__init__(x, y, w, bbox, k, 0, ext, check_finite)


class LSQUnivariateSpline(UnivariateSpline):
    """The least-squares spline with inner knots ``t``. Stands in for SciPy's class of this name.

    The arguments are those of ``UnivariateSpline``, with ``t`` and without ``s``.

    Raises
    ------
    ValueError
        As for `UnivariateSpline`, or if a B-spline has no point of its own.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import LSQUnivariateSpline
    >>> LSQUnivariateSpline(range(5), [2, 1, 0, 1, 2], [2], k=1)([0.5]).round(9).tolist()
    [1.5]
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        t: Array,
        w: Array | None = None,
        bbox: Sequence[float | None] = (None, None),
        k: int = 3,
        ext: int | str = 0,
        check_finite: bool = False,
    ) -> None:
        self._read(x, y, w, bbox, k, ext, check_finite)
        self._fit(0, knots=with_ends(self._call, t, self._data[0], bbox, k))
