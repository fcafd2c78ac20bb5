"""Interpolation on a rectilinear grid."""

import warnings
from collections.abc import Sequence
from types import GenericAlias
from typing import Any, NamedTuple

import numpy as np

from knotwork import _arrays, _core, _pickling, slicing
from knotwork._arrays import Array, dtypes
from knotwork._arrays.numpy_kind import tidy
from knotwork._grid import Space
from knotwork._times import as_times

_CALL = "RegularGridInterpolator"


class _Method(NamedTuple):
    spline: str
    least_points: int
    keeps_dtype: bool = False
    has_derivatives: bool = False


_METHODS = {
    "linear": _Method("linear", 1),
    "nearest": _Method("nearest", 1, keeps_dtype=True),
    "slinear": _Method("linear", 2, has_derivatives=True),
    "cubic": _Method("cubic", 4, has_derivatives=True),
    "quintic": _Method("quintic", 6, has_derivatives=True),
    "pchip": _Method("pchip", 4, keeps_dtype=True),
    "slinear_legacy": _Method("linear", 2, keeps_dtype=True),
    "cubic_legacy": _Method("cubic", 4, keeps_dtype=True),
    "quintic_legacy": _Method("quintic", 6, keeps_dtype=True),
}


def _method_named(name: str) -> _Method:
    if name not in list(_METHODS):
        raise ValueError(f"{_CALL}: method must be one of {', '.join(_METHODS)}, but is {name!r}")
    return _METHODS[name]


def _as_axis(given: Array) -> np.ndarray[Any, Any]:
    """A read-only copy, in float64 unless it holds times, or integers that float64 would round."""
    axis = as_times(given)
    if axis is None:
        axis = _arrays.to_numpy(given, _CALL, "points")
        if axis.dtype.kind in "bf" or np.abs(axis.astype(complex)).max(initial=0) < 2**53:
            axis = axis.astype(np.result_type(axis, float))
    axis.flags.writeable = False
    return axis


class RegularGridInterpolator:
    """Stands in for ``scipy.interpolate.RegularGridInterpolator``, on the CPU or a GPU.

    Parameters
    ----------
    points
        The strictly monotone nodes of each of the d axes.
    values
        An array whose first d axes are the grid's. It is borrowed if it is float64 or complex128,
        and every axis ascends.
    method
        ``"linear"``, ``"nearest"``, ``"slinear"``, ``"cubic"``, ``"quintic"`` or ``"pchip"``.
    bounds_error
        Whether a point outside the grid, or a NaN, raises. On a GPU, the check waits.
    fill_value
        Otherwise, what a point outside gives. None extrapolates.
    solver, solver_args
        Accepted and not used: splines are fitted directly, to rounding error.
    """

    grid: tuple[np.ndarray[Any, Any], ...]
    values: Array

    def __init__(
        self,
        points: Sequence[Array],
        values: Array,
        method: str = "linear",
        bounds_error: bool = True,
        fill_value: complex | None = np.nan,
        *,
        solver: object = None,
        solver_args: object = None,
    ) -> None:
        if not _method_named(method).has_derivatives and (solver is not None or solver_args):
            raise ValueError(f"{_CALL}: method {method!r} takes no solver")
        axes = [_as_axis(axis) for axis in points]
        descending = [axis.ndim == 1 and axis.size > 1 and axis[-1] < axis[0] for axis in axes]
        self.method, self.bounds_error, self.fill_value = method, bounds_error, fill_value
        self.grid = tuple(
            np.flip(axis) if descends else axis
            for axis, descends in zip(axes, descending, strict=True)
        )
        self.values = values
        if any(descending) and len(_arrays.shape_of(self.values)) >= len(axes):
            whole, steps = [None] * len(axes), [-1 if descends else 1 for descends in descending]
            vars(self)["values"] = slicing.slice(self.values, whole, whole, steps)
        self._spline_for(method)

    def __class_getitem__(cls, item: object) -> GenericAlias:
        return GenericAlias(cls, item)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "values":
            self._given_dtype = dtypes.inexact(dtypes.held(value, _CALL, name))
            value = _core.make_borrowable(value, None, _CALL, name)
            self._shares_tensor = _arrays.is_tensor(value)
        if name == "grid":
            value = tuple(map(_as_axis, value))
        if name in ("grid", "values", "bounds_error", "fill_value"):
            self._splines: dict[str, tuple[Space, _core.Interpolator]] = {}
        super().__setattr__(name, value)

    def _spline_for(self, name: str) -> tuple[Space, _core.Interpolator]:
        method = _method_named(name)
        if name in self._splines:
            return self._splines[name]
        for index, axis in enumerate(self.grid):
            if np.size(axis) < method.least_points:
                raise ValueError(
                    f"{_CALL}: method {name!r} needs {method.least_points} points in dimension "
                    f"{index}, but there are {np.size(axis)}"
                )
        space = self._space_for(method)
        axes = space.axes(self.grid)
        spline = _core.Interpolator.make(axes, self.values, False, space.compiled, copy=False)
        if method.keeps_dtype:
            spline.result_dtype = self._given_dtype
        # As in SciPy, only the fit of the object's own method is kept, and others see later writes.
        if method.spline not in ("cubic", "quintic") or name == self.method == method.spline:
            self._splines[name] = space, spline
        return space, spline

    def _space_for(self, method: _Method) -> Space:
        is_complex = self._given_dtype.startswith("complex")
        if method.spline == "pchip" and is_complex:
            raise ValueError(f"{_CALL}: method 'pchip' needs real values")
        fill: Any = np.nan if self.fill_value is None else self.fill_value
        fills = _arrays.to_numpy(fill, _CALL, "fill_value")
        if fills.size != 1 or (np.iscomplexobj(fills) and not is_complex):
            raise ValueError(
                f"{_CALL}: fill_value must be None, or one number that {self._given_dtype} can "
                f"hold, but is {fill!r}"
            )
        outside = "error" if self.bounds_error else "extend" if self.fill_value is None else "fill"
        return Space(
            _CALL,
            self.grid,
            method.spline,
            "not-a-knot",
            outside,
            fills.item(),
            period=None,
            skipna=False,
            axis=0,
            check=True,
            like_scipy=True,
        )

    def _as_points(self, xi: Array, has_times: bool) -> Array:
        """A flat array is rows of d coordinates, and with d = 1 a row is still needed."""
        if isinstance(xi, tuple):
            if len(xi) != 1:
                return xi
            xi = xi[0]
        is_placed = has_times or _arrays.kind_of(xi) is not None
        if has_times:
            xi = np.asanyarray(xi)
        elif not is_placed or (isinstance(xi, np.ndarray) and type(xi) is not np.ndarray):
            _arrays.refuse_tangents(_CALL, "xi", xi)
            xi = tidy(xi)
        elif not hasattr(xi, "reshape"):
            xi = np.asarray(xi)
        rank, shape = len(self.grid), xi.shape
        if len(shape) == 1 and shape[0] % rank == 0:
            xi = xi.reshape(shape[0] // rank, rank) if rank > 1 else xi
        elif rank == 1 and shape and shape[-1] == 1:
            xi = xi[(slice(None),) * (len(shape) - 1) + (0,)]  # Numba takes no ellipsis
        elif shape and shape[-1] != rank:
            raise ValueError(f"{_CALL}: xi must have shape (..., {rank}), but has {tuple(shape)}")
        return xi if is_placed else _arrays.without_device(xi)

    def __call__(
        self, xi: Array, method: str | None = None, *, nu: Sequence[int] | None = None
    ) -> Array:
        """Evaluate at points of shape (..., d), or a tuple of d arrays that broadcast."""
        name = self.method if method is None else method
        if self._shares_tensor:
            _arrays.refuse_gradient(_CALL, "values", self.values)
        space, spline = self._spline_for(name)
        if nu is not None and not _METHODS[name].has_derivatives:
            raise ValueError(f"{_CALL}: nu needs 'slinear', 'cubic' or 'quintic', not {name!r}")
        return spline.evaluate(space.read_points(self._as_points(xi, bool(space.clocks))), nu, None)

    def __copy__(self) -> "RegularGridInterpolator":
        other = object.__new__(type(self))
        vars(other).update(vars(self), _splines=dict(self._splines))
        return other

    def __getstate__(self) -> dict[str, Any]:
        kind, device = _core.home_of((self.values,), _CALL, "values")
        hidden = ("values", "_splines", "_given_dtype", "_shares_tensor")
        return _pickling.seal(
            values=_arrays.to_numpy(self.values),
            given_dtype=self._given_dtype,
            kind=kind.name,
            device=device,
            attributes={name: value for name, value in vars(self).items() if name not in hidden},
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "values", "given_dtype", *_pickling.PLACEMENT)
        settings = "grid", "method", "bounds_error", "fill_value"
        _pickling.check_fields(self, state["attributes"], *settings)
        vars(self).update(state["attributes"])
        self.grid = state["attributes"]["grid"]
        kind = _arrays.kind_named(state["kind"])
        self.values = _core.move(state["values"], kind, state["device"])
        self._given_dtype = state["given_dtype"]


def interpn(
    points: Sequence[Array],
    values: Array,
    xi: Array,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: complex | None = np.nan,
) -> Array:
    """Stands in for ``scipy.interpolate.interpn``: one call of `RegularGridInterpolator`.

    The further method ``"splinef2d"`` is the cubic, for real scalar values on two axes.
    """
    if method == "splinef2d":
        shape = _arrays.shape_of(values)
        if len(shape) != 2 or len(points) != 2:
            raise ValueError(f"interpn: splinef2d needs 2 axes, but values have shape {shape}")
        if fill_value is None and not bounds_error:
            raise ValueError("interpn: splinef2d does not extrapolate, so it needs a fill_value")
        if dtypes.held(values, "interpn", "values").startswith("complex"):
            message = "interpn: splinef2d drops the imaginary part"
            warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=2)
            values = np.real(values)
        method = "cubic"
    return RegularGridInterpolator(points, values, method, bounds_error, fill_value)(xi)
