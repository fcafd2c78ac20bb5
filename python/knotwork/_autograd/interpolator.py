"""`Interpolator`, differentiable in its values and its points."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import Array, as_tuple, wants_gradient
from knotwork._autograd.linear import Linear
from knotwork._autograd.sampling import Orders, Points, Stencils
from knotwork._autograd.spline_basis import SplineBasis, refuse_nonlinear, working_dtype
from knotwork._autograd.tensors import TORCH, Origin, as_tensor, coordinates_of, plain, refuse_out
from knotwork._grid import Space, Uniform

_CALL = "Interpolator"


class TrackedSpline:
    """Has the methods of a compiled spline, and ties its results to ``table``, its coefficients."""

    def __init__(
        self, space: Space, spline: _core.Interpolator, table: Tensor, origin: Origin | None = None
    ) -> None:
        self._space, self._spline, self._table, self._origin = space, spline, table, origin
        self._basis = SplineBasis(space, spline.device, table.ndim)
        self._rank = len(space.grid)
        self.kind, self.device, self.result_dtype = spline.kind, spline.device, spline.result_dtype

    @classmethod
    def of_data(
        cls,
        space: Space,
        make: Callable[[Tensor], _core.Interpolator],
        data: Tensor,
        is_fitted: bool,
        copy: bool,
    ) -> "TrackedSpline":
        """For values or coefficients that want a gradient."""
        refuse_nonlinear(space)
        spline = make(plain(data))
        basis = SplineBasis(space, spline.device, data.ndim)
        what = "coefficients" if is_fitted else "values"
        if not copy and _can_borrow(basis, data):
            return cls(space, spline, data, Origin(data, _CALL, what, is_borrowed=True))
        if basis.changes_shape(data):
            table = Linear(lambda _: spline.coefficients(), basis.fit, basis.fit_transposed)(data)
        else:
            table = data.to(working_dtype(data.dtype), copy=True)
        return cls(space, spline, table, Origin(data, _CALL, what))

    @classmethod
    def of_constant(cls, space: Space, spline: _core.Interpolator, lent: Array) -> "TrackedSpline":
        """For gradients in points alone. ``lent`` is None, or what the spline may have borrowed."""
        # Autograd notices a write to a tensor before the backward pass. Other arrays are copied.
        if isinstance(lent, Tensor) and _can_borrow(
            SplineBasis(space, spline.device, lent.ndim), lent
        ):
            return cls(space, spline, lent)
        return cls(space, spline, spline.coefficients(TORCH))

    def _wants_gradient(self, *points: Array) -> bool:
        is_wanted = wants_gradient(self._table)
        if is_wanted and self._origin:
            self._origin.check()
        return is_wanted or wants_gradient(*points)

    def _coordinates(self, points: Array) -> Points:
        return coordinates_of(points, self._rank, self._rank == 1, self.device, _CALL)

    def _sample(self, points: Points, nu: Orders) -> Tensor:
        stencils = Stencils(self._basis, nu, lambda _, at: self._spline.evaluate(at, nu, None))
        return stencils.sample(self._table, points)

    def _derivative(self, points: Points, *axes: int) -> Tensor:
        return self._sample(points, tuple(axes.count(a) for a in range(self._rank)))

    def evaluate(self, points: Array, nu: Any, out: Array) -> Array:
        if not self._wants_gradient(*as_tuple(points)):
            return self._spline.evaluate(points, nu, out)
        refuse_out(_CALL, out)
        return self._sample(self._coordinates(points), _core.to_orders(nu, self._rank, _CALL))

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
            line = as_tensor(given, self.device, _CALL, "an axis of on_grid")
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

    def with_values(self, values: Array) -> _core.Interpolator:
        return self._spline.with_values(values)

    def to(self, kind: Any, device: int) -> Any:
        moved = self._spline.to(kind, device)
        if not self._wants_gradient():
            return moved
        if kind is not TORCH:  # for a pickle
            _arrays.refuse_gradient(_CALL, "a pickle's data", self._table)
        table = self._table.to(_arrays.device_name(device), copy=True)
        return TrackedSpline(self._space, moved, table, self._origin and self._origin.of_copy())

    def coefficients(self) -> Array:
        return self._table.clone() if self._wants_gradient() else self._spline.coefficients()


def _can_borrow(basis: SplineBasis, data: Tensor) -> bool:
    is_converted = data.dtype != working_dtype(data.dtype) or data.is_conj() or data.is_neg()
    return not (is_converted or basis.changes_shape(data))
