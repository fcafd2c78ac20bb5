"""`Interpolator`, differentiable in its values and its points."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import Array, as_tuple, wants_gradient
from knotwork._grid import GridSpec, Uniform
from knotwork._linear import MapPair
from knotwork._steps import refuse_out
from knotwork._torch.following import Follower
from knotwork._torch.linear import apply_linear
from knotwork._torch.memory import place_of
from knotwork._torch.sampling import Orders, Points, Stencils
from knotwork._torch.spline_basis import SplineBasis, refuse_nonlinear, working_dtype
from knotwork._torch.tensors import TORCH, as_tensor, coordinates_of, plain

_CALL = "Interpolator"


class TrackedSpline:
    """Has the methods of `_core.Interpolator`, with gradients in ``table``, its coefficients."""

    def __init__(self, spec: GridSpec, spline: _core.Interpolator, table: Tensor) -> None:
        self._spec, self._spline, self._table = spec, spline, table
        self._basis = SplineBasis(spec, spline.device, table.ndim, spline.knots)
        self._rank, self._device = len(spec.grid), spline.device

    @classmethod
    def of_data(
        cls, spec: GridSpec, spline: _core.Interpolator, data: Tensor, is_fitted: bool
    ) -> "TrackedSpline":
        """For the values or coefficients that ``spline`` was made from."""
        basis = SplineBasis(spec, spline.device, data.ndim, spline.knots)
        if basis.needs_fit and not is_fitted:
            fit = MapPair(lambda _: spline.stored(TORCH), basis.fit, basis.fit_transposed)
            table = apply_linear(data, fit)
        else:
            table = data.to(working_dtype(data.dtype))
        return cls(spec, spline, table)

    @classmethod
    def of_constant(
        cls, spec: GridSpec, spline: _core.Interpolator, lent: Array
    ) -> "TrackedSpline":
        """For gradients in points alone. ``lent`` is None, or what the spline may have borrowed."""
        # Autograd notices a write to a tensor before the backward pass. Other arrays are copied.
        if spline.borrows_tensor and not (lent.is_conj() or lent.is_neg()):
            return cls(spec, spline, lent)
        return cls(spec, spline, spline.stored(TORCH))

    def _wants_gradient(self, *points: Array) -> bool:
        return wants_gradient(self._table, *points)

    def _coordinates(self, points: Array) -> Points:
        return coordinates_of(points, self._rank, self._rank == 1, self._device, _CALL)

    def _sample(self, points: Points, nu: Orders) -> Tensor:
        stencils = Stencils(self._basis, nu, lambda _, at: self._spline.evaluate(at, nu, None))
        return stencils.sample(self._table, points)

    def _derivative(self, points: Points, *axes: int) -> Tensor:
        return self._sample(points, tuple(axes.count(a) for a in range(self._rank)))

    def evaluate(self, points: Array, nu: Any, out: Array) -> Array:
        if not self._wants_gradient(*as_tuple(points)):
            return self._spline.evaluate(points, nu, out)
        refuse_out(_CALL, out)
        orders = _core.to_orders(nu, self._rank, _CALL)
        return self._sample(self._coordinates(points), orders)

    def value_and_gradient(self, points: Array) -> tuple[Array, Array]:
        if not self._wants_gradient(*as_tuple(points)):
            return self._spline.value_and_gradient(points)
        at = self._coordinates(points)
        slopes = [self._derivative(at, a) for a in range(self._rank)]
        return self._derivative(at), torch.stack(slopes, -1)

    def hessian(self, points: Array) -> Array:
        if not self._wants_gradient(*as_tuple(points)):
            return self._spline.hessian(points)
        at, axes = self._coordinates(points), range(self._rank)
        upper = {(a, b): self._derivative(at, a, b) for a in axes for b in axes[a:]}
        entries = [upper[min(a, b), max(a, b)] for a in axes for b in axes]
        return torch.stack(entries, -1).unflatten(-1, (self._rank, self._rank))

    def on_grid(self, axes: list[Array], out: Array) -> Array:
        if not self._wants_gradient(*axes):
            return self._spline.on_grid(axes, out)
        refuse_out(_CALL, out)
        if len(axes) != self._rank:
            raise ValueError(f"{_CALL}: on_grid takes {self._rank} axes, but got {len(axes)}")
        if wants_gradient(*axes) or (self._rank == 1 and axes[0] is not None):
            return self._derivative(self._open_mesh(axes))
        lines = [
            axis if axis is None else _arrays.to_numpy(axis, _CALL, "an axis of on_grid")
            for axis in axes
        ]
        regrid = MapPair(
            lambda _: self._spline.on_grid(lines, None),
            partial(self._basis.on_grid, lines),
            partial(self._basis.on_grid_transposed, lines),
        )
        return apply_linear(self._table, regrid)

    def _open_mesh(self, axes: list[Array]) -> Points:
        """Return coordinates that broadcast to every combination."""
        mesh: list[Tensor] = []
        for index, axis in enumerate(axes):
            given = self._nodes(index) if axis is None else axis
            line = as_tensor(given, self._device, _CALL, "an axis of on_grid")
            if line.ndim > 1:
                raise ValueError(
                    f"{_CALL}: axis {index} of on_grid must be 1-d, "
                    f"but has shape {tuple(line.shape)}"
                )
            mesh = [earlier[..., None] for earlier in mesh] if line.ndim else mesh
            mesh.append(line.to(self._table.device))
        return tuple(mesh)

    def _nodes(self, index: int) -> Array:
        axis = self._spec.grid[index]
        if isinstance(axis, Uniform):
            return (np.geomspace if axis.log else np.linspace)(axis.first, axis.last, axis.count)
        return axis["bfloat16"] if isinstance(axis, dict) else self._spec.read(index, axis)

    def coefficients(self) -> Array:
        basis = self._basis
        change = MapPair(
            lambda _: self._spline.coefficients(), basis.continued, basis.continued_transposed
        )
        return apply_linear(self._table, change)


class FollowingSpline:
    """Has the methods of `_core.Interpolator`, for whatever ``parameter`` holds at the time.

    ``first`` was made from it. ``device`` is None, or where `to` has sent this spline.
    """

    kind = TORCH

    def __init__(
        self,
        spec: GridSpec,
        first: _core.Interpolator,
        parameter: Tensor,
        knots: _core.KnotRule | None,
        device: int | None = None,
    ) -> None:
        if wants_gradient(parameter):
            refuse_nonlinear(spec)
        self._spec, self._first, self.parameter = spec, first, parameter
        self.knots, self.sent_to = knots, device
        what = "values" if knots is None else "coefficients"
        refit = partial(_refit, spec, knots, device)
        self._follower = Follower(_CALL, what, (parameter,), refit, first)

    @property
    def device(self) -> int:
        return self.parameter.get_device() if self.sent_to is None else self.sent_to

    @property
    def result_dtype(self) -> str:
        return self._follower.current().result_dtype

    def _now(self, *points: Array) -> _core.Interpolator | TrackedSpline:
        spline = self._follower.current()
        spline.keep_kind()
        if not wants_gradient(self.parameter, *points):
            return spline
        if wants_gradient(self.parameter):
            refuse_nonlinear(self._spec)
        data = self.parameter
        if self.sent_to is not None:
            data = data.to(_arrays.device_name(self.sent_to))
        return TrackedSpline.of_data(self._spec, spline, data, self.knots is not None)

    def evaluate(self, points: Array, nu: Any, out: Array) -> Array:
        return self._now(*as_tuple(points)).evaluate(points, nu, out)

    def value_and_gradient(self, points: Array) -> tuple[Array, Array]:
        return self._now(*as_tuple(points)).value_and_gradient(points)

    def hessian(self, points: Array) -> Array:
        return self._now(*as_tuple(points)).hessian(points)

    def on_grid(self, axes: list[Array], out: Array) -> Array:
        return self._now(*axes).on_grid(axes, out)

    def coefficients(self) -> Array:
        return self._now().coefficients()

    def with_values(self, values: Array) -> _core.Interpolator:
        is_on_own_device = self._first.device == self.device
        return (self._first if is_on_own_device else self._follower.current()).with_values(values)

    def to(self, kind: Any, device: int) -> "FollowingSpline":
        moved = self._follower.current().to(kind, device)
        return FollowingSpline(self._spec, moved, self.parameter, self.knots, device)

    def following(self, parameter: Tensor) -> "FollowingSpline":
        """Return the same kind of spline for another tensor."""
        first = _refit(self._spec, self.knots, self.sent_to, plain(parameter))
        return FollowingSpline(self._spec, first, parameter, self.knots, self.sent_to)

    def constant(self) -> _core.Interpolator:
        """Return a copy of the spline as it is, unless that would drop a gradient."""
        self._follower.refuse_gradient()
        return self._follower.current().to(TORCH, self.device)


_REFITS: WeakKeyDictionary[GridSpec, tuple[_core.Interpolator, object]] = WeakKeyDictionary()
"""The last refit on each grid, and what it borrows. The next reuses it, or its factorisations."""


def _refit(
    spec: GridSpec, knots: _core.KnotRule | None, device: int | None, data: Tensor
) -> _core.Interpolator:
    """Borrow the data if it needs no fit. Do not look for NaN, which would wait for a GPU."""
    (last, lent), source = _REFITS.get(spec, (None, None)), (knots, place_of(data))
    if last and lent == source:
        spline = last
    elif last and not lent and knots is None and last.device == data.get_device():
        spline = last.with_values(data)
    else:
        unchecked: dict[str, Any] = spec.options | {"check": False}
        options = GridSpec(_CALL, spec.grid, **unchecked).compiled
        spline = _core.Interpolator.make(spec.axes(spec.grid), data, knots, options, False)
    _REFITS[spec] = spline, source if spline.borrows_tensor else None
    return spline if device is None else spline.to(TORCH, device)
