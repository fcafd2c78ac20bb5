"""``interp1d``."""

import math
from typing import Any

import numpy as np

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, dtypes, to_bool, to_int
from knotwork._arrays.units import magnitude_of
from knotwork._core import first_outside
from knotwork._interpolator import Interpolator
from knotwork._on_host import HostArray, Place, on_host, parted, reals_on_host
from knotwork.scipy.interpolate._bspline import make_interp_spline
from knotwork.scipy.interpolate._ppoly import PPoly
from knotwork.scipy.interpolate._states import check_array

_CALL = "interp1d"
_DEGREES = {"zero": 0, "slinear": 1, "quadratic": 2, "cubic": 3}
_STEPS = "nearest", "nearest-up", "previous", "next"


class interp1d:
    """Interpolate along one axis. Stands in for ``scipy.interpolate.interp1d``.

    The arguments are those of ``scipy.interpolate.interp1d``, with every ``kind`` and
    ``fill_value``. The data are always copied, and it lives on the device of ``y``.

    Raises
    ------
    ValueError
        If the lengths differ, ``x`` is not finite, there are too few points for ``kind``, or
        ``fill_value`` does not broadcast.
    NotImplementedError
        If ``kind`` is unknown.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import interp1d
    >>> interp1d([0, 2, 1], [0, 40, 10], fill_value="extrapolate")([0.5, 3]).tolist()
    [5.0, 70.0]
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        kind: str | int = "linear",
        axis: int = -1,
        copy: bool = True,
        bounds_error: bool | None = None,
        fill_value: Any = math.nan,
        assume_sorted: bool = False,
    ) -> None:
        if not (
            kind in (*_DEGREES, *_STEPS, "linear")
            if isinstance(kind, str)
            else hasattr(kind, "__index__")
        ):
            raise NotImplementedError(f"{_CALL}: kind {kind!r} is unsupported")
        self.copy = to_bool(copy, _CALL, "copy")
        self._kind: Any = _DEGREES.get(kind, kind) if isinstance(kind, str) else kind
        self.axis = to_int(axis, _CALL, "axis")
        to_bool(assume_sorted, _CALL, "assume_sorted")
        self.bounds_error = (
            None if bounds_error is None else to_bool(bounds_error, _CALL, "bounds_error")
        )
        x = _arrays.filled(x, _CALL, "x")
        self._x_dtype = dtypes.held(x, _CALL, "x") if _arrays.kind_of(x) else "float64"
        self._place, self._fill_value = Place.of(y, _CALL, "y"), fill_value
        self._hold(x, y)

    def _hold(self, x: Array, y: Array) -> None:
        nodes, values = reals_on_host(x, _CALL, "x"), on_host(magnitude_of(y), _CALL, "y")
        if nodes.ndim != 1 or not values.ndim:
            raise ValueError(f"{_CALL}: x must have one dimension, and y at least one")
        self.axis %= values.ndim
        if len(nodes) != values.shape[self.axis] or not nodes.size:
            raise ValueError(
                f"{_CALL}: x and y must be equal in length along the axis, and not empty, but have "
                f"shapes {nodes.shape} and {values.shape}"
            )
        if not (nodes[1:] >= nodes[:-1]).all():
            order = np.argsort(nodes, kind="stable")
            nodes, values = nodes[order], values.take(order, self.axis)
        if not math.isfinite(nodes[-1] - nodes[0]):
            raise ValueError(f"{_CALL}: x must be finite; leave out the points where it is not")
        self._x, self._y = nodes, values if values.dtype.kind in "fc" else values.astype(float)
        self._function = self._interpolant()
        self._x.flags.writeable = self._y.flags.writeable = False
        self.fill_value = self._fill_value

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype that it computes in."""
        return np.result_type(self._y, float)

    @property
    def x(self) -> HostArray:
        """The sorted nodes, as a read-only NumPy array that may be replaced."""
        return self._x

    @x.setter
    def x(self, x: Array) -> None:
        self._hold(x, self._y)

    @property
    def y(self) -> HostArray:
        """Their values, likewise."""
        return self._y

    @y.setter
    def y(self, y: Array) -> None:
        self._hold(self._x, y)

    def _interpolant(self) -> Any:
        """Return a function that extrapolates."""
        place = self._place
        x, y, kind, axis = self.x, self.y.astype(self.dtype, copy=False), self._kind, self.axis
        if kind == "linear":
            # At a repeated node, SciPy gives the last value only where it can call numpy.interp.
            is_plain = (
                self._y.ndim == 1
                and self._y.dtype == float
                and self._x_dtype in ("float64", "int64")
            )
            nodes, kept = parted(x, first_wins=not is_plain or isinstance(self._fill_value, str))
            values = place.put(y[(slice(None),) * axis + (kept,)])
            return Interpolator([nodes], values, axis=axis, outside="linear", copy=False)
        if kind not in _STEPS:
            return make_interp_spline(x, place.put(y), kind, axis=axis, check_finite=False)
        # Each piece starts at the least point that has its value.
        middles = x[:-1] / 2 + x[1:] / 2
        starts = {
            "nearest": np.nextafter(middles, np.inf),
            "nearest-up": middles,
            "previous": x[1:],
            "next": np.nextafter(x[:-1], np.inf),
        }[kind]
        margin = 1 + abs(x[[0, -1]])
        edges = np.r_[x[0] - margin[0], starts, x[-1] + margin[1]]
        return PPoly(place.put(np.expand_dims(y, axis)), edges, axis=axis)

    @property
    def fill_value(self) -> Any:
        """What points beyond the data give: one value, a pair (below, above), or "extrapolate"."""
        return self._fill_value

    @fill_value.setter
    def fill_value(self, given: Any) -> None:
        self._fill_value = given
        self._fills: list[Any] = [None, None]
        extrapolates = isinstance(given, str) and given == "extrapolate"
        if extrapolates and self.bounds_error:
            raise ValueError(f"{_CALL}: cannot extrapolate and raise at the same time")
        if self.bounds_error is None:
            self.bounds_error = not extrapolates
        if extrapolates:
            # Beyond a jump at an end, a line has no slope.
            is_line = self._kind == "linear" and len(x := self._x) > 1
            jumps = (x[0] == x[1], x[-1] == x[-2]) if is_line else (False, False)
            ends = zip(("previous", "next"), jumps, strict=True)
            self._fills = [math.nan if self._kind == kind or jump else None for kind, jump in ends]
            return
        shape = self.y.shape[: self.axis] + self.y.shape[self.axis + 1 :] or (1,)
        for end, fill in enumerate(
            given if isinstance(given, tuple) and len(given) == 2 else [given] * 2
        ):
            numbers = on_host(math.nan if fill is None else fill, _CALL, "fill_value")
            if numbers.ndim > len(shape) or any(
                n not in (1, own) for n, own in zip(numbers.shape[::-1], shape[::-1], strict=False)
            ):
                raise ValueError(
                    f"{_CALL}: fill_value of shape {numbers.shape} must be able to broadcast "
                    f"up to {shape}"
                )
            self._fills[end] = numbers

    def __call__(self, x: Array) -> Array:
        """Evaluate at every element of ``x``.

        Parameters
        ----------
        x
            Real points, of any shape.

        Returns
        -------
        array
            Shaped like ``y``, with the shape of ``x`` in place of its axis.

        Raises
        ------
        ValueError
            If a point is beyond the data, under ``bounds_error``.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import interp1d
        >>> f = interp1d([0, 1], [5, 7], "previous", bounds_error=False, fill_value=(0, 9))
        >>> f([-1, 0.9, 2]).tolist()
        [0.0, 5.0, 9.0]
        """
        x, low, high = _arrays.filled(x, _CALL, "x"), self.x[0], self.x[-1]
        outlier = (
            first_outside(x, low, high, _CALL)
            if self.bounds_error or any(f is not None for f in self._fills)
            else None
        )
        if outlier is not None and self.bounds_error:
            side = (
                f"below the interpolation range's minimum value ({low})"
                if outlier < low
                else f"above the interpolation range's maximum value ({high})"
            )
            raise ValueError(f"{_CALL}: A value ({outlier}) in x_new is {side}.")
        found = self._function(x)
        if outlier is not None:
            found = Place.of(found, _CALL, "x").put(
                self._filled(on_host(found, _CALL, "x"), reals_on_host(x, _CALL, "x"))
            )
        dtype = self._result_dtype(x) if self.y.dtype != self.dtype else None
        return found if dtype is None else _core.cast(found, dtype, _CALL)

    def __getstate__(self) -> dict[str, Any]:
        private = "_x", "_y", "_kind", "_x_dtype", "_fill_value", "_place", "_function", "_fills"
        return _pickling.seal(
            x=self._x,
            y=self._y,
            degree=self._kind,
            x_dtype=self._x_dtype,
            fill_value=self._fill_value,
            attributes=_pickling.attributes_of(self, *private),
            **self._place.pickled(),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        fields = "x", "y", "degree", "x_dtype", "fill_value"
        _pickling.check_format(self, state, *fields, *_pickling.PLACEMENT)
        _pickling.check_fields(self, state["attributes"], "axis", "bounds_error", "copy")
        vars(self).update(state["attributes"])
        x, y, self._kind, self._x_dtype, self._fill_value = (state[name] for name in fields)
        self._place = Place.unpickled(state)
        with _pickling.opening(self):
            check_array(x, "x", "float64")
            check_array(y, "y", "float16", "float32", "float64", "complex64", "complex128")
            self._hold(x, y)

    def _result_dtype(self, x: Array) -> str | None:
        """For narrow values, follow the arithmetic that SciPy does."""
        if self._kind == "linear":
            return dtypes.common(self.y.dtype.name, self._x_dtype, dtypes.held(x, _CALL, "x"))
        return str(self.y.dtype.name) if self._kind in _STEPS else None

    def _filled(self, found: HostArray, x: HostArray) -> HostArray:
        by_point = np.moveaxis(found, range(self.axis, self.axis + x.ndim), range(x.ndim))
        for fill, is_beyond in zip(self._fills, (x < self.x[0], x > self.x[-1]), strict=True):
            if fill is not None:
                by_point[is_beyond] = fill
        return found
