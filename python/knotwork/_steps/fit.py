"""The step of `knotwork.fit`, whose smoothing is given."""

from collections.abc import Sequence
from dataclasses import dataclass

from knotwork._arrays import Array, dtypes
from knotwork._core import KnotRule
from knotwork._steps.grid import Held, StepGrid
from knotwork._steps.points import HeldPoints, hold, operands_of
from knotwork._steps.step import Arrays, Batch, Framework, Result, working_dtype
from knotwork._steps.tables import LinearOnGrid


@dataclass(frozen=True, eq=False, kw_only=True)
class Smooth(LinearOnGrid):
    """From values to a table. The points follow, the weights, and where values are NaN."""

    kernel = "smooth"
    is_packed: bool
    point_kinds: Sequence[int | None]
    """The last is that of the weights."""
    smooth: Sequence[float]

    def check_gradients(self, wanted: Sequence[bool]) -> None:
        if any(wanted[1:]):
            raise TypeError(
                f"{self.call}: only the values have a gradient; detach the other arrays"
            )

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        """A batch of values is one more axis of fields."""
        holes = 1 + len(self.point_kinds)
        if not has_batch[0] or any(has_batch[1:holes]) or any(has_batch[holes + 1 :]):
            return None
        moved = list(operands)
        moved[0] = framework.moveaxis(operands[0], 0, -1)
        mask = (
            framework.moveaxis(operands[holes], 0, -1)
            if has_batch[holes]
            else operands[holes][..., None]
        )
        moved[holes] = framework.xp.broadcast_to(mask, (*mask.shape[:-1], len(operands[0])))
        return Batch(self, moved, -1)


def fitted_table(
    framework: Framework,
    grid: StepGrid,
    axes: Sequence[Held],
    points: Array,
    values: Array,
    weights: Array,
    smooth: list[float],
) -> Array:
    call = grid.call
    values = framework.asarray(values, call, "values")
    values = framework.astype(
        values, framework.allowed(working_dtype(dtypes.name_of(values.dtype)))
    )
    held = HeldPoints.of(framework, points, grid.rank, call)
    fields = tuple(values.shape)[len(held.shape(framework, grid.rank)) :]
    weighed = held._replace(
        arrays=[*held.arrays, hold(framework, 1.0 if weights is None else weights, call, "weights")]
    )
    step = Smooth(**grid.fields(0, KnotRule.fitted), **weighed.fields(), smooth=smooth)
    where = [
        *operands_of(framework, weighed, ()),
        framework.xp.isnan(values),
        *operands_of(framework, None, axes),
    ]
    return framework.apply(
        step, [values, *where], Result.like(values)._replace(shape=(*grid.fitted_counts, *fields))
    )
