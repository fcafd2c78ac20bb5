"""`Interpolator`, differentiable in its values and its points."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import Array, as_tuple, wants_gradient
from knotwork._autograd.following import Follower
from knotwork._autograd.linear import Linear
from knotwork._autograd.sampling import Orders, Points, Stencils
from knotwork._autograd.spline_basis import SplineBasis, refuse_nonlinear, working_dtype
from knotwork._autograd.tensors import TORCH, as_tensor, coordinates_of, plain, refuse_out
from knotwork._grid import Space, Uniform

_CALL = "Interpolator"


class TrackedSpline:
    """Has the methods of a compiled spline, and ties its results to ``table``, its coefficients."""

    def __init__(self, space: Space, spline: _core.Interpolator, table: Tensor) -> None:
        self._space, self._spline, self._table = space, spline, table
        self._basis = SplineBasis(space, spline.device, table.ndim, spline.knots)
        self._rank, self._device = len(space.grid), spline.device

    @classmethod
    def of_data(
        cls, space: Space, spline: _core.Interpolator, data: Tensor, is_fitted: bool
    ) -> "TrackedSpline":
        """For the values or coefficients that ``spline`` was made from."""
        basis = SplineBasis(space, spline.device, data.ndim, spline.knots)
        if basis.needs_fit and not is_fitted:
            table = Linear(lambda _: spline.stored(TORCH), basis.fit, basis.fit_transposed)(data)
        else:
            table = data.to(working_dtype(data.dtype))
        return cls(space, spline, table)

    @classmethod
    def of_constant(cls, space: Space, spline: _core.Interpolator, lent: Array) -> "TrackedSpline":
        """For gradients in points alone. ``lent`` is None, or what the spline may have borrowed."""
        # Autograd notices a write to a tensor before the backward pass. Other arrays are copied.
        if spline.borrows_tensor and not (lent.is_conj() or lent.is_neg()):
            return cls(space, spline, lent)
        return cls(space, spline, spline.stored(TORCH))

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
        return Linear(
            lambda _: self._spline.on_grid(lines, None),
            partial(self._basis.on_grid, lines),
            partial(self._basis.on_grid_transposed, lines),
        )(self._table)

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
        axis = self._space.grid[index]
        if isinstance(axis, Uniform):
            return (np.geomspace if axis.log else np.linspace)(axis.first, axis.last, axis.count)
        return axis["bfloat16"] if isinstance(axis, dict) else self._space.read(index, axis)

    def coefficients(self) -> Array:
        basis = self._basis
        return Linear(
            lambda _: self._spline.coefficients(), basis.continued, basis.continued_transposed
        )(self._table)


class FollowingSpline:
    """Has the methods of a compiled spline, for whatever ``parameter`` holds at the time.

    ``first`` was made from it. ``device`` is None, or where `to` has sent this spline.
    """

    kind = TORCH

    def __init__(
        self,
        space: Space,
        first: _core.Interpolator,
        parameter: Tensor,
        knots: _core.KnotRule | None,
        device: int | None = None,
    ) -> None:
        if wants_gradient(parameter):
            refuse_nonlinear(space)
        self._space, self._first, self.parameter = space, first, parameter
        self._knots, self._device = knots, device
        what = "values" if knots is None else "coefficients"
        refit = partial(_refit, space, knots, device)
        self._follower = Follower(_CALL, what, (parameter,), refit, first)

    @property
    def device(self) -> int:
        return self.parameter.get_device() if self._device is None else self._device

    @property
    def result_dtype(self) -> str:
        return self._follower.current().result_dtype

    def _now(self, *points: Array) -> _core.Interpolator | TrackedSpline:
        spline = self._follower.current()
        spline.keep_kind()
        if not wants_gradient(self.parameter, *points):
            return spline
        if wants_gradient(self.parameter):
            refuse_nonlinear(self._space)
        data = self.parameter
        if self._device is not None:
            data = data.to(_arrays.device_name(self._device))
        return TrackedSpline.of_data(self._space, spline, data, self._knots is not None)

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
        is_at_home = self._first.device == self.device
        return (self._first if is_at_home else self._follower.current()).with_values(values)

    def to(self, kind: Any, device: int) -> "FollowingSpline":
        moved = self._follower.current().to(kind, device)
        return FollowingSpline(self._space, moved, self.parameter, self._knots, device)

    def following(self, parameter: Tensor) -> "FollowingSpline":
        """Return the same kind of spline for another tensor."""
        first = _refit(self._space, self._knots, self._device, plain(parameter))
        return FollowingSpline(self._space, first, parameter, self._knots, self._device)

    def constant(self) -> _core.Interpolator:
        """Return a copy of the spline as it is, unless that would drop a gradient."""
        self._follower.refuse_gradient()
        return self._follower.current().to(TORCH, self.device)


_REFITS: WeakKeyDictionary[Space, _core.Interpolator] = WeakKeyDictionary()
"""The last one on each grid. The next shares its factorisations."""


def _refit(
    space: Space, knots: _core.KnotRule | None, device: int | None, data: Tensor
) -> _core.Interpolator:
    """Borrow the data if it needs no fit. Do not look for NaN, which would wait for a GPU."""
    last = _REFITS.get(space)
    if last and knots is None and last.device == data.get_device():
        spline = last.with_values(data)
    else:
        unchecked: dict[str, Any] = space.options | {"check": False}
        options = Space(_CALL, space.grid, **unchecked).compiled
        spline = _core.Interpolator.make(space.axes(space.grid), data, knots, options, False)
    if not spline.borrows_tensor:
        _REFITS[space] = spline
    return spline if device is None else spline.to(TORCH, device)
