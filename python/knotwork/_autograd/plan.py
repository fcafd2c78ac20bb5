"""`Plan`, differentiable in its values, its cotangent and its points."""

from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import Array, as_tuple, wants_gradient
from knotwork._autograd.sampling import Basis, Orders, Points, Stencils
from knotwork._autograd.spline_basis import SplineBasis, refuse_nonlinear
from knotwork._autograd.tensors import Origin, as_tensor, coordinates_of, refuse_out
from knotwork._grid import Space

_CALL = "Plan"


class _FittedBasis(Basis):
    """Its tables are values, and its points are those of the plan."""

    def __init__(self, plan: _core.Plan, splines: SplineBasis) -> None:
        self._plan, self._splines, self.leading = plan, splines, splines.leading

    def sample(self, table: Tensor, points: Points, nu: Orders) -> Tensor:
        return self._splines.sample(self._splines.fit(table), points, nu)

    def gradient(self, table: Tensor, points: Points) -> Tensor:
        return self._splines.gradient(self._splines.fit(table), points)

    def splat(self, cotangent: Tensor, points: Points, nu: Orders) -> Tensor:
        if not any(nu):
            return self._plan.adjoint(cotangent, True)
        return self._splines.fit_transposed(self._splines.splat(cotangent, points, nu))


class TrackedPlan:
    """Has the methods of a compiled plan, and ties its results to a copy of ``points``."""

    def __init__(self, space: Space, plan: _core.Plan, points: Array, device: int) -> None:
        self._space, self._plan, self._device = space, plan, device
        self._rank = len(space.grid)
        coordinates = coordinates_of(points, self._rank, self._rank == 1, device, _CALL)
        self._origins = [
            Origin(item, _CALL, "points") for item in as_tuple(points) if wants_gradient(item)
        ]
        self._points = tuple(x.clone() for x in coordinates) if self._origins else coordinates

    def refuse_gradient(self) -> None:
        if self._origins:
            _arrays.refuse_gradient(_CALL, "points", self._points)

    def _wants_gradient(self, array: Array) -> bool:
        if not (self._origins and wants_gradient(*self._points)):
            return wants_gradient(array)
        for origin in self._origins:
            origin.check()
        return True

    def _basis(self, values_rank: int) -> Basis:
        return _FittedBasis(self._plan, SplineBasis(self._space, self._device, values_rank))

    def apply(self, values: Array, out: Array) -> Array:
        if not self._wants_gradient(values):
            return self._plan.apply(values, out)
        refuse_out(_CALL, out)
        if wants_gradient(values):
            refuse_nonlinear(self._space)
        values = as_tensor(values, self._device, _CALL, "values")
        return Stencils(
            self._basis(values.ndim), (0,) * self._rank, lambda x, _: self._plan.apply(x, None)
        ).sample(values, self._points)

    def adjoint(self, cotangent: Array, deterministic: bool) -> Array:
        if not self._wants_gradient(cotangent):
            return self._plan.adjoint(cotangent, deterministic)
        cotangent = as_tensor(cotangent, self._device, _CALL, "the cotangent")
        basis = self._basis(cotangent.ndim - max(x.ndim for x in self._points) + self._rank)
        return Stencils(
            basis, (0,) * self._rank, lambda x, _: self._plan.adjoint(x, deterministic)
        ).splat(cotangent, self._points)
