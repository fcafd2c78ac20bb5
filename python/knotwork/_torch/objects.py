"""Interpolators and plans that a graph uses, but that were made outside it.

Each becomes a recipe of tensors and plain data. TorchDynamo takes the tensors as inputs of the
graph and guards on the rest, so a graph never holds stale numbers.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from knotwork import _arrays, _core
from knotwork._grid import GridSpec
from knotwork._steps import framework_of
from knotwork._steps.grid import Held, StepGrid, axes_of
from knotwork._steps.plan import StepPlan, offered_points
from knotwork._steps.points import HeldPoints
from knotwork._steps.spline import StepSpline
from knotwork._torch.followed import Followed
from knotwork._torch.internals import as_traced, outside_tracers
from knotwork._torch.tensors import TORCH

if TYPE_CHECKING:
    from knotwork import Interpolator, Plan


class GridRecipe(NamedTuple):
    text: str
    axes: tuple[tuple[Tensor, int | None], ...]

    @classmethod
    def of(cls, spec: GridSpec) -> "GridRecipe":
        axes = tuple((torch.from_numpy(nodes), kind) for nodes, kind in axes_of(spec, ()))
        return cls(StepGrid.of(spec).text, axes)


def grid_of(text: str, axes: Any) -> tuple[StepGrid, list[Held]]:
    return StepGrid.from_text(text), [Held(*axis) for axis in axes]


class SplineRecipe(NamedTuple):
    grid: GridRecipe
    data: Followed
    """The stored coefficients, or the very tensor that the object borrows or follows."""
    knots: int | None
    """None if that holds values."""
    result_dtype: str | None
    device: str | None
    """Where `Interpolator.to` has sent an object that follows a parameter."""


def spline_recipe(f: "Interpolator") -> SplineRecipe:
    if f._recipe is None:
        with outside_tracers():
            f._recipe = _spline_recipe(f._settled())
    recipe: SplineRecipe = f._recipe
    return recipe


def _spline_recipe(f: "Interpolator") -> SplineRecipe:
    spline: Any = f._spline
    grid = GridRecipe.of(f._spec)
    f._spec.is_compiled = not f._spec.clocks
    if not isinstance(spline, _core.Interpolator):
        device = None if spline.sent_to is None else _arrays.device_name(spline.sent_to)
        return SplineRecipe(
            grid, spline.followed, spline.knots and spline.knots.value, None, device
        )
    data = torch.as_tensor(f._lent) if spline.borrows else spline.stored(TORCH)
    return SplineRecipe(grid, Followed(data), spline.knots.value, spline.result_dtype, None)


def placed(data: Tensor, result_dtype: str | None, device: str | None) -> Tensor:
    """Only a parameter that is followed has a gradient. Its dtype may change, so that is None."""
    if result_dtype is not None:
        return data.detach()
    return data if device is None else data.to(device)


def traced_spline(f: "Interpolator") -> StepSpline:
    grid, data, knots, dtype, device = spline_recipe(f)
    data = placed(as_traced(data.now()), dtype, device)
    rule = None if knots is None else _core.KnotRule(knots)
    return StepSpline.of_data(
        framework_of(data), *grid_of(*grid), data, rule, checks=False, dtype=dtype
    )


class PlanRecipe(NamedTuple):
    grid: GridRecipe
    points: tuple[tuple[Followed, int | None], ...]
    is_packed: bool
    key: tuple[int, ...] | None


def plan_recipe(plan: "Plan") -> PlanRecipe:
    if plan._recipe is None:
        with outside_tracers():
            plan._recipe = _plan_recipe(plan._settled())
    recipe: PlanRecipe = plan._recipe
    return recipe


def _plan_recipe(plan: "Plan") -> PlanRecipe:
    grid, own = GridRecipe.of(plan._spec), plan._plan
    if not isinstance(own, _core.Plan):
        return PlanRecipe(grid, tuple((x, None) for x in own.followed), not own.is_tuple, None)
    points, key = offered_points(plan._spec, own, plan._points)
    tensors = tuple(
        (Followed(torch.from_numpy(data).to(plan.device)), kind) for data, kind in points.arrays
    )
    return PlanRecipe(grid, tensors, points.is_packed, tuple(key))


def plan_of(grid: tuple[StepGrid, list[Held]], points: Any, is_packed: bool, key: Any) -> StepPlan:
    held = [Held(as_traced(array), kind) for array, kind in points]
    return StepPlan(framework_of(held[0].array), *grid, HeldPoints(held, is_packed), key)


def traced_plan(plan: "Plan") -> StepPlan:
    grid, points, is_packed, key = plan_recipe(plan)
    return plan_of(grid_of(*grid), [(x.now(), kind) for x, kind in points], is_packed, key)
