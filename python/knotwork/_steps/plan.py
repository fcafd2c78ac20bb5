"""`Plan`, for values or points that a framework holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from knotwork import _core
from knotwork._arrays import Array, dtypes
from knotwork._core import KnotRule
from knotwork._grid import GridSpec
from knotwork._steps import refuse_out
from knotwork._steps.grid import Held, StepGrid, digest_of
from knotwork._steps.points import HeldPoints, operands_of
from knotwork._steps.spline import StepSpline, result_dtype, table_dtype
from knotwork._steps.step import Framework, Result, floating_dtype
from knotwork._steps.tables import Fit, Planned, Sample

_CALL = "Plan"


def offered_points(spec: GridSpec, plan: _core.Plan, points: Array) -> tuple[HeldPoints, list[int]]:
    """Let steps find a plan. Return its points as constants, and its key."""
    held = HeldPoints.of(None, points, len(spec.grid), _CALL)
    key = digest_of(f"{StepGrid.of(spec).text} {held.is_packed}", held.arrays)
    plan.offer(key)
    return held, key


@dataclass(frozen=True, eq=False)
class StepPlan:
    """Has the methods of `_core.Plan`."""

    framework: Framework
    grid: StepGrid
    axes: Sequence[Held]
    points: HeldPoints
    key: Sequence[int] | None = None
    """For constant points, the name under which steps find the plan that has located them."""

    def __post_init__(self) -> None:
        if self.grid.has_pchip:
            raise ValueError(f"{_CALL}: pchip is not linear in the values, so it cannot be planned")

    def constant_points(self) -> Array:
        arrays = tuple(held.to_numbers() for held in self.points.arrays)
        return arrays[0] if self.points.is_packed else arrays

    @cached_property
    def _step(self) -> Planned:
        shared = self.grid.fields(self.grid.axis, KnotRule.fitted) | self.points.fields()
        return Planned(plan=self.key or (), **shared)

    def _planned(self, step: Planned, array: Array, result: Result) -> Array:
        operands = [array, *operands_of(self.framework, self.points, self.axes)]
        return self.framework.apply(step, operands, result)

    def apply(self, values: Array, out: Array) -> Array:
        refuse_out(_CALL, out)
        framework, grid = self.framework, self.grid
        if self.key is None:
            spline = StepSpline.of_data(framework, grid, self.axes, values, None)
            return spline.at(Sample, self.points, [()], nu=(0,) * grid.rank)[0]
        values = framework.asarray(values, _CALL, "values")
        shape = tuple(values.shape)
        first = grid.leading(shape, grid.node_counts, "values")
        shape = (
            *shape[:first],
            *self.points.shape(framework, grid.rank),
            *shape[first + grid.rank :],
        )
        return self._planned(
            self._step,
            values,
            Result(shape, result_dtype(framework, grid, dtypes.name_of(values.dtype))),
        )

    def adjoint(self, cotangent: Array, deterministic: bool) -> Array:
        framework, grid = self.framework, self.grid
        if grid.options["skipna"] is not None:
            raise ValueError(f"{_CALL}: skipna is not linear in the values, so it has no adjoint")
        cotangent = framework.asarray(cotangent, _CALL, "the cotangent")
        shape, counts = tuple(cotangent.shape), self.points.shape(framework, grid.rank)
        first = grid.leading(shape, counts, "the cotangent")
        before, after = shape[:first], shape[first + len(counts) :]
        dtype = floating_dtype(framework, dtypes.name_of(cotangent.dtype))
        values = Result((*before, *grid.node_counts, *after), dtype)
        transposed: dict[str, Any] = {
            "is_linear": True,
            "is_transposed": True,
            "options": grid.options | {"is_repeatable": deterministic},
        }
        if self.key is not None:
            return self._planned(replace(self._step, **transposed), cotangent, values)
        fields = grid.fields(first, KnotRule.fitted) | transposed
        table = framework.apply(
            Sample(**fields, **self.points.fields(), nu=[0] * grid.rank),
            [cotangent, *operands_of(framework, self.points, self.axes)],
            Result((*grid.fitted_counts, *before, *after), table_dtype(framework, grid, dtype)),
        )
        return framework.apply(
            Fit(**fields), [table, *operands_of(framework, None, self.axes)], values
        )
