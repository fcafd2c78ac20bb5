"""Interpolation on a rectilinear grid."""

import warnings
from collections.abc import Mapping, Sequence
from types import GenericAlias, MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from knotwork import _arrays, _core, _pickling, slicing
from knotwork._arrays import Array, dtypes, to_bool, units
from knotwork._arrays.containers import columns_of
from knotwork._grid import GridSpec
from knotwork._times import as_array, as_times, of_unknown_zone
from knotwork.scipy.interpolate._nearby_nodes import nearby_nodes
from knotwork.scipy.interpolate._staged_values import StagedValues
from knotwork.scipy.interpolate._states import check_array

_CALL = "RegularGridInterpolator"
_WIDE = "float64", "complex128"
_FLOATS = "float16", "float32", "complex64", *_WIDE

_Spline: TypeAlias = _core.Interpolator | StagedValues


class _Method(NamedTuple):
    spline: str
    least_points: int
    keeps_dtype: bool = False
    has_derivatives: bool = False

    @property
    def has_fit(self) -> bool:
        return self.spline in ("cubic", "quintic")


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
    if isinstance(name, str) and name in _METHODS:
        return _METHODS[name]
    if isinstance(name, list | tuple | float) or _arrays.kind_of(name):
        raise TypeError(
            f"{_CALL}: method must be a name; coordinates go in one tuple, as in f((xs, ys))"
        )
    raise ValueError(f"{_CALL}: method must be one of {', '.join(_METHODS)}, but is {name!r}")


def _as_axis(given: Array) -> np.ndarray[Any, Any]:
    """A read-only copy, in float64 unless it holds times, or integers that float64 would round."""
    axis = as_times(given, _CALL)
    if axis is None:
        axis = _arrays.to_numpy(given, _CALL, "points")
        if axis.dtype.kind in "bf" or np.abs(axis.astype(complex)).max(initial=0) < 2**53:
            axis = axis.astype(np.result_type(axis, float))
    axis.flags.writeable = False
    return axis


def _flipped(values: Array, descending: list[bool]) -> Array:
    """Reverse the descending axes: as a view if the library has negative strides, else a copy."""
    whole, steps = [None] * len(descending), [-1 if descends else 1 for descends in descending]
    if _arrays.kind_of(values).name in ("numpy", "cupy"):
        return values[tuple(map(slice, whole, whole, steps))]
    return slicing.slice(values, whole, whole, steps)


def _suits_kernels(values: Array, dtype: str, rank: int, method: _Method) -> bool:
    """Whether reading the values in place gives exactly the results of a dense float64 copy."""
    if method.spline == "nearest":
        return dtype in ("float32", "complex64", *_WIDE)
    # The CPU's fastest linear kernels walk the last axis forward.
    is_reversed = isinstance(values, np.ndarray) and any(
        s < 0 for s in values.strides[rank - 1 : rank]
    )
    return dtype in _WIDE and not (is_reversed and method.spline == "linear")


class RegularGridInterpolator:
    """Interpolates values on a rectilinear grid of d axes, on the CPU or a GPU.
    Stands in for ``scipy.interpolate.RegularGridInterpolator``.

    ``knotwork.Interpolator`` has more methods, end conditions and rules for points outside.

    Parameters
    ----------
    points
        The strictly ascending or descending nodes of each axis, as numbers or times.
    values
        Real or complex values, whose first d axes are the grid's. Any further axes are value axes,
        which make the function array-valued. Floats are in general shared and not copied, so later
        writes show, except in an object made with ``"slinear"``, ``"cubic"`` or ``"quintic"``.
    method
        ``"linear"`` or ``"nearest"``; ``"slinear"``, ``"cubic"`` or ``"quintic"``, the not-a-knot
        splines of degree 1, 3 and 5, which have derivatives and need 2, 4 and 6 nodes on each
        axis; or ``"pchip"``, which is monotone between nodes, and needs 4 nodes and real values.
        The splines' names may also end in ``_legacy``, and then have no derivatives.
    bounds_error
        Whether a point outside the grid, or a NaN, raises. The check waits for a GPU to finish.
    fill_value
        Otherwise, the one number that a point outside gives. None extrapolates.
    solver, solver_args
        Not used, since splines are fitted directly, to rounding error. As in SciPy, only
        ``"slinear"``, ``"cubic"`` and ``"quintic"`` accept them.

    Attributes
    ----------
    grid
        A read-only NumPy array for each axis. Descending axes are reversed, here and in ``values``.
    values, method, bounds_error, fill_value
        As above. These and ``grid`` may be assigned.

    Raises
    ------
    ValueError
        If an axis is not strictly monotone or is too short for ``method``, the shapes disagree,
        ``method`` is unknown, ``fill_value`` is not one number, or a cubic, quintic or PCHIP is
        given values that are not finite.
    TypeError
        If an array requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import RegularGridInterpolator
    >>> f = RegularGridInterpolator(([0, 1], [0, 2]), [[0, 2], [10, 12]])  # 10 * x + y
    >>> f([[0.5, 1], [1, 0.5]]).tolist()
    [6.0, 10.5]
    """

    grid: tuple[np.ndarray[Any, Any], ...]
    values: Array
    _units: Mapping[int, str] = MappingProxyType({})
    """The unit of each axis that was given as a quantity, by the index of the axis."""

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
        self.grid = tuple(points)
        axes = self.grid
        descending = [axis.ndim == 1 and axis.size > 1 and axis[-1] < axis[0] for axis in axes]
        self.method, self.bounds_error, self.fill_value = method, bounds_error, fill_value
        vars(self)["grid"] = tuple(
            np.flip(axis) if descends else axis
            for axis, descends in zip(axes, descending, strict=True)
        )
        self.values = values
        if any(descending) and len(_arrays.shape_of(self.values)) >= len(axes):
            vars(self)["values"] = _flipped(self.values, descending)
        self._spline_for(method)

    def __class_getitem__(cls, item: object) -> GenericAlias:
        return GenericAlias(cls, item)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "values":
            value = self._keep_values(value)
        if name == "grid":
            value = self._keep_grid(value)
        if name in ("grid", "values", "bounds_error", "fill_value"):
            self._splines: dict[str, tuple[GridSpec, _Spline]] = {}
        super().__setattr__(name, value)

    def _keep_values(self, given: Array) -> Array:
        values = _arrays.filled(units.magnitude_of(given), _CALL, "values")
        dtype, kind = dtypes.held(values, _CALL, "values"), _arrays.kind_of(values)
        self._given_dtype, self._shares_tensor = dtypes.inexact(dtype), _arrays.is_tensor(values)
        if kind is None or dtypes.is_exact(dtype) or kind.name == "jax":  # no need to share
            return _core.make_borrowable(values, None, _CALL, "values")
        return _arrays.to_tidy(values, _CALL, "values") if kind is _arrays.NUMPY else values

    def _keep_grid(self, given: Sequence[Array]) -> tuple[np.ndarray[Any, Any], ...]:
        parts = [units.split(axis) for axis in given]
        vars(self).pop("_units", None)
        if named := {index: unit for index, (_, unit) in enumerate(parts) if unit}:
            self._units = named
        return tuple(_as_axis(bare) for bare, _ in parts)

    def _spline_for(self, name: str) -> tuple[GridSpec, _Spline]:
        method = _method_named(name)
        if name in self._splines:
            return self._splines[name]
        for index, axis in enumerate(self.grid):
            if np.size(axis) < method.least_points:
                raise ValueError(
                    f"{_CALL}: method {name!r} needs {method.least_points} points in dimension "
                    f"{index}, but there are {np.size(axis)}"
                )
        spec = self._spec_for(method)
        # As in SciPy, the spline of the object's own method is built once, from a copy of the
        # values. Every other method sees later writes to them.
        is_snapshot = name == self.method and method.has_derivatives
        spline = self._new_spline(spec, method, is_snapshot)
        if is_snapshot or not method.has_fit:
            self._splines[name] = spec, spline
        return spec, spline

    def _new_spline(self, spec: GridSpec, method: _Method, is_snapshot: bool) -> _Spline:
        values, dtype = self.values, dtypes.held(self.values, _CALL, "values")
        result_dtype = self._given_dtype if method.keeps_dtype else dtypes.common(dtype, "float64")
        if method.has_fit or is_snapshot:
            values = _core.make_borrowable(values, None, _CALL, "values")
        elif not _suits_kernels(values, dtype, len(self.grid), method):
            return StagedValues(spec, values, result_dtype)
        axes = spec.axes(self.grid)
        spline = _core.Interpolator.make(axes, values, None, spec.compiled, copy=is_snapshot)
        spline.result_dtype = result_dtype
        return spline

    def _spec_for(self, method: _Method) -> GridSpec:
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
        refuses = self.bounds_error is not None and to_bool(
            self.bounds_error, _CALL, "bounds_error"
        )
        outside = "error" if refuses else "extend" if self.fill_value is None else "fill"
        return GridSpec(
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
        """Read ``xi`` as SciPy does: a flat array is rows of d coordinates, even if d is 1."""
        if self._units:
            xi = units.points_in(self._units, len(self.grid), xi, _CALL)
        if isinstance(xi, tuple):
            if len(xi) != 1:
                return xi if has_times else tuple(_arrays.filled(x, _CALL, "xi") for x in xi)
            xi = xi[0]
        is_placed = has_times or _arrays.kind_of(xi) is not None
        if has_times:
            xi = as_array(xi, _CALL)
        elif is_placed:
            xi = _arrays.filled(xi, _CALL, "xi")
        else:
            xi = _arrays.to_tidy(xi, _CALL, "xi")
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
        """Interpolate at points.

        Parameters
        ----------
        xi
            Points of shape (..., d), or a tuple of d arrays or numbers that broadcast. A 1-d array
            is read as rows of d coordinates, so one point given that way has a result of length 1.
        method
            Overrides the object's method for this call. A cubic or quintic that is not the
            object's own is fitted anew each time.
        nu
            The order of the derivative along each axis, for ``"slinear"``, ``"cubic"`` and
            ``"quintic"``.

        Returns
        -------
        array
            One entry for each point, followed by the value axes. It is float64 or complex128, but
            ``"nearest"``, ``"pchip"`` and the legacy methods keep the dtype of floating values.

        Raises
        ------
        ValueError
            If a point is outside the grid or NaN under ``bounds_error``, ``xi`` has the wrong
            shape, or ``method`` is unknown or does not suit the grid or ``nu``.
        TypeError
            If ``xi`` is complex or requires a gradient.

        Examples
        --------
        >>> from knotwork.scipy.interpolate import RegularGridInterpolator
        >>> f = RegularGridInterpolator(([0, 1], [0, 2]), [[0, 2], [10, 12]])  # 10 * x + y
        >>> f((0.5, [0, 1, 2])).tolist()
        [5.0, 6.0, 7.0]
        >>> f([[0.5, 1]], method="slinear", nu=(1, 0)).tolist()
        [10.0]
        """
        name = self.method if method is None else method
        if self._shares_tensor:
            _arrays.refuse_gradient(_CALL, "values", self.values)
        spec, spline = self._spline_for(name)
        if nu is not None and not _METHODS[name].has_derivatives:
            raise ValueError(f"{_CALL}: nu needs 'slinear', 'cubic' or 'quintic', not {name!r}")
        if spec.splits_rows and not self._units:
            xi = columns_of(xi, len(self.grid), least_axes=2)
        return spline.evaluate(spec.read_points(self._as_points(xi, bool(spec.clocks))), nu, None)

    def __copy__(self) -> "RegularGridInterpolator":
        other = object.__new__(type(self))
        vars(other).update(vars(self), _splines=dict(self._splines))
        return other

    def __getstate__(self) -> dict[str, Any]:
        kind, device = _core.placement_of((self.values,), _CALL, "values")
        hidden = ("values", "_splines", "_given_dtype", "_shares_tensor")
        return _pickling.seal(
            values=_arrays.to_numpy(self.values),
            given_dtype=self._given_dtype,
            kind=kind.name,
            device=device,
            attributes=_pickling.attributes_of(self, *hidden),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "values", "given_dtype", *_pickling.PLACEMENT)
        settings = "grid", "method", "bounds_error", "fill_value"
        _pickling.check_fields(self, state["attributes"], *settings)
        vars(self).update(state["attributes"])
        with _pickling.opening(self):
            check_array(state["values"], "values", *_FLOATS)
            if state["given_dtype"] not in (*_FLOATS, "bfloat16"):
                raise TypeError(f"values cannot have had dtype {state['given_dtype']!r}")
            grid = map(of_unknown_zone, self.grid) if state["format"] == 1 else self.grid
            vars(self)["grid"] = tuple(map(_as_axis, grid))
        self.values = _core.move(state["values"], *_pickling.placement(state))
        self._given_dtype = state["given_dtype"]
        with _pickling.opening(self):
            _method_named(self.method)
            self._spline_for("nearest")  # checks the shapes, with no fit


def interpn(
    points: Sequence[Array],
    values: Array,
    xi: Array,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: complex | None = np.nan,
) -> Array:
    """Interpolate values on a rectilinear grid, once. Stands in for ``scipy.interpolate.interpn``.

    For several calls on the same values, make a `RegularGridInterpolator`, which fits only once.

    Parameters
    ----------
    points
        The strictly ascending or descending nodes of each of the d axes.
    values
        Real or complex values, whose first d axes are the grid's.
    xi
        Points of shape (..., d), or a tuple of d arrays or numbers that broadcast.
    method
        ``"linear"``, ``"nearest"``, ``"slinear"``, ``"cubic"``, ``"quintic"`` or ``"pchip"``, as
        for `RegularGridInterpolator`. ``"splinef2d"`` is the cubic, for real 2-d values only, and
        does not extrapolate.
    bounds_error
        Whether a point outside the grid, or a NaN, raises.
    fill_value
        Otherwise, the one number that a point outside gives. None extrapolates.

    Returns
    -------
    array
        One entry for each point, followed by any further axes of ``values``.

    Raises
    ------
    ValueError
        If a point is outside the grid under ``bounds_error``, an axis is not strictly monotone,
        the shapes disagree, or ``method`` is unknown or does not suit the grid or the values.
    TypeError
        If ``xi`` is complex, or an array requires a gradient.

    Examples
    --------
    >>> from knotwork.scipy.interpolate import interpn
    >>> grid, values = ([0, 1], [0, 2]), [[0, 2], [10, 12]]  # 10 * x + y
    >>> interpn(grid, values, [[0.5, 1], [5, 5]], bounds_error=False).tolist()
    [6.0, nan]
    """
    if isinstance(method, str) and method == "splinef2d":
        values = _arrays.filled(units.magnitude_of(values), "interpn", "values")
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
    elif isinstance(method, str) and method in ("linear", "nearest"):
        points, values = nearby_nodes(tuple(points), values, xi)
    # An object made with "slinear" would copy the values, which a single call does not need.
    own = "linear" if isinstance(method, str) and method == "slinear" else method
    return RegularGridInterpolator(points, values, own, bounds_error, fill_value)(xi, method)
