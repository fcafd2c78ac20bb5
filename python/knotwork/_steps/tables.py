"""The steps of a spline on a grid.

Their operands are an array, any points, and the grid's array axes. A table has the grid's axes
first, and then the value axes. Values and samples have ``leading`` of those in front.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from knotwork._steps.step import Arrays, Batch, Framework, LinearStep, Result, Step


@dataclass(frozen=True, eq=False, kw_only=True)
class _OnGrid(Step):
    rank: int
    leading: int
    knots: int
    is_padded: bool
    """Whether the table may have more coefficients than the grid turns out to need."""
    is_linear: bool = False
    """Whether a point that has no value gives zero, and a fit checks nothing."""
    is_linear_in_values: bool = True

    def check_gradients(self, wanted: Sequence[bool]) -> None:
        if any(wanted[len(wanted) - len(self.options.get("node_kinds", ())) :]):
            raise TypeError(
                f"{self.call}: a grid axis has no gradient, but is being differentiated"
            )
        if wanted[0] and not self.is_linear_in_values:
            raise TypeError(
                f"{self.call}: pchip and skipna have a gradient only in the points, but the "
                f"values are being differentiated"
            )

    def as_step(self, kind: Any, **changes: Any) -> Any:
        """Return a step of another class, with the fields that they share."""
        shared = {k: v for k, v in self._fields().items() if k in kind.__dataclass_fields__}
        return kind(**shared | changes)

    def _more_fields(self, framework: Framework, operands: Arrays, reads_table: bool) -> Batch:
        """A batch of arrays is one more value axis."""
        array, *where = operands
        if reads_table:
            array = framework.xp.moveaxis(array, 0, self.rank)
        step = replace(self, leading=self.leading + 1)
        return Batch(step, [array, *where], 0 if reads_table else self.rank)


@dataclass(frozen=True, eq=False, kw_only=True)
class _LinearOnGrid(_OnGrid, LinearStep):
    reads_table: ClassVar[bool] = True
    """Whether it does so before it is transposed. If not, it makes one."""

    def linear(self) -> Self:
        return replace(self, is_linear=True)

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        if any(has_batch[1:]):
            return None
        return self._more_fields(framework, operands, self.reads_table != self.is_transposed)


class Fit(_LinearOnGrid):
    """From values to a table."""

    kernel = "fit"
    reads_table = False


class ContinueKnots(_LinearOnGrid):
    """From a table to the coefficients that users see."""

    kernel = "continue_knots"


@dataclass(frozen=True, eq=False, kw_only=True)
class _AtPoints(_OnGrid):
    is_packed: bool
    """Whether the points are one array, and not one for each axis."""
    point_kinds: Sequence[int | None]
    """For each array of points that is held as bytes, its kind of dtype."""
    is_mesh: bool = False
    """Whether each coordinate varies along its own axis alone, as in ``on_grid``."""

    def point_shapes(self, points: Arrays) -> list[tuple[Any, ...]]:
        """Return the shape of each array, without the axes within one point."""
        rows = self.is_packed and self.rank > 1
        pairs = zip(points, self.point_kinds, strict=False)
        return [tuple(x.shape)[: x.ndim - rows - (kind is not None)] for x, kind in pairs]

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        is_transposed = getattr(self, "is_transposed", False)
        if not any(has_batch[1:]):
            return self._more_fields(framework, operands, not is_transposed)
        if is_transposed or has_batch[0] or any(has_batch[1 + len(self.point_kinds) :]):
            return None
        # A batch of points is more points.
        shapes, aligned = self.point_shapes(operands[1:]), list(operands)
        most = max(
            len(shape) + (not own) for shape, own in zip(shapes, has_batch[1:], strict=False)
        )
        for k, shape in enumerate(shapes, 1):
            if has_batch[k]:
                aligned[k] = operands[k][:, *[None] * (most - len(shape))]
        return Batch(replace(self, is_mesh=False), aligned, self.leading)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(_AtPoints, _LinearOnGrid):
    """From a table to derivative ``nu`` at the points."""

    kernel = "sample"
    nu: Sequence[int]

    def coordinates(self, framework: Framework, where: Arrays, shape: Sequence[Any]) -> Arrays:
        trailing = len(shape) - self.leading - max(map(len, self.point_shapes(where)))
        pairs = zip(where, self.point_kinds, strict=False)
        each = [x if kind is None else framework.arange(1, "float32")[0] for x, kind in pairs]
        if self.is_packed and self.rank > 1:
            each = [each[0][..., axis] for axis in range(self.rank)]
        return [coordinate[..., *[None] * trailing] for coordinate in each]

    def along(self, axis: int) -> Self:
        nu = [order + (own == axis) for own, order in enumerate(self.nu)]
        return replace(self.linear(), nu=nu, is_mesh=False)

    def slopes(self, framework: Framework, operands: Arrays, result: Result, count: int) -> Arrays:
        if any(self.nu) or count == 1:
            return super().slopes(framework, operands, result, count)
        jet = self.as_step(Jet, is_linear=True, is_mesh=False)
        gradient = framework.run(
            jet, operands, result, result._replace(shape=(*result.shape, count))
        )[1]
        return [gradient[..., axis] for axis in range(count)]


class Jet(_AtPoints):
    """The value and the gradient, or with one result the Hessian, in one pass."""

    kernel = "jet"

    def expanded(self, framework: Framework, operands: Arrays, results: Sequence[Result]) -> Arrays:
        stack, axes, is_hessian = framework.xp.stack, range(self.rank), len(results) == 1
        value = results[0]._replace(shape=results[0].shape[:-2]) if is_hessian else results[0]

        def derivative(*along: int) -> Any:
            step = self.as_step(Sample, nu=[along.count(axis) for axis in axes], is_linear=True)
            return framework.apply(step, operands, value)

        if not is_hessian:
            return [derivative(), stack([derivative(a) for a in axes], -1)]
        upper = {(a, b): derivative(a, b) for a in axes for b in axes[a:]}
        return [stack([stack([upper[min(a, b), max(a, b)] for b in axes], -1) for a in axes], -2)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Planned(_AtPoints, LinearStep):
    """From values to their samples at constant points, by the `Plan` that ``plan`` names.

    ``leading`` is that plan's ``axis``, so it may count from the back.
    """

    kernel = "plan"
    plan: Sequence[int]

    def linear(self) -> Self:
        return replace(self, is_linear=True)

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        if any(has_batch[1:]):
            return None
        axis = 0 if self.leading < 0 else operands[0].ndim - 1
        moved = framework.xp.moveaxis(operands[0], 0, axis)
        return Batch(self, [moved, *operands[1:]], 0 if self.leading < 0 else -1)
