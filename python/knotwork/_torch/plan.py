"""`Plan`, differentiable in its values, its cotangent and its points."""

from functools import partial

from torch import Tensor

from knotwork import _core
from knotwork._arrays import Array, as_tuple, wants_gradient
from knotwork._grid import GridSpec
from knotwork._steps import refuse_out
from knotwork._torch import is_parameter
from knotwork._torch.following import Follower
from knotwork._torch.sampling import Basis, Orders, Points, Stencils
from knotwork._torch.spline_basis import SplineBasis, refuse_nonlinear
from knotwork._torch.tensors import TORCH, as_tensor, coordinates_of, plain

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
    """Has the methods of `_core.Plan`, with gradients in a copy of ``points``."""

    def __init__(self, spec: GridSpec, plan: _core.Plan, points: Array, device: int) -> None:
        self._spec, self._plan, self._device = spec, plan, device
        self._rank = len(spec.grid)
        coordinates = coordinates_of(points, self._rank, self._rank == 1, device, _CALL)
        self._points = tuple(x.clone() if wants_gradient(x) else x for x in coordinates)

    def _wants_gradient(self, array: Array) -> bool:
        return wants_gradient(array, *self._points)

    def _basis(self, values_rank: int) -> Basis:
        splines = SplineBasis(self._spec, self._device, values_rank, _core.KnotRule.fitted)
        return _FittedBasis(self._plan, splines)

    def apply(self, values: Array, out: Array) -> Array:
        if not self._wants_gradient(values):
            return self._plan.apply(values, out)
        refuse_out(_CALL, out)
        if wants_gradient(values):
            refuse_nonlinear(self._spec)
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


class FollowingPlan:
    """Has the methods of `_core.Plan`, for wherever its points are at the time."""

    kind = TORCH

    def __init__(self, spec: GridSpec, points: Array) -> None:
        locate = partial(_locate, spec, isinstance(points, tuple))
        items = as_tuple(points)
        first = locate(*(plain(x) if is_parameter(x) else x for x in items))
        tensors = tuple(x if is_parameter(x) else _core.move(x, TORCH, first.device) for x in items)
        self._spec, self.points = spec, tensors if isinstance(points, tuple) else tensors[0]
        self._follower = Follower(_CALL, "points", tensors, locate, first)

    @property
    def device(self) -> int:
        return max(int(tensor.get_device()) for tensor in as_tuple(self.points))

    def _now(self, array: Array) -> _core.Plan | TrackedPlan:
        plan = self._follower.current()
        if not wants_gradient(array, *as_tuple(self.points)):
            return plan
        return TrackedPlan(self._spec, plan, self.points, plan.device)

    def apply(self, values: Array, out: Array) -> Array:
        return self._now(values).apply(values, out)

    def adjoint(self, cotangent: Array, deterministic: bool) -> Array:
        return self._now(cotangent).adjoint(cotangent, deterministic)

    def constant_points(self) -> Array:
        """Return the points, unless reading them would drop a gradient."""
        self._follower.refuse_gradient()
        return self.points


def _locate(spec: GridSpec, is_tuple: bool, *items: Array) -> _core.Plan:
    _, device = _core.placement_of(items, _CALL, "points")
    points = items if is_tuple else items[0]
    plan = _core.Plan.make(spec.axes(spec.grid), points, spec.compiled, TORCH, device)
    plan.keep_kind()
    return plan
