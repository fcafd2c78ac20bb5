"""The steps of a spline on a grid.

Their operands are an array, any points, and the grid's array axes. A table has the grid's axes
first, and then the value axes. Values and samples have ``leading`` of those in front.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from knotwork._arrays import Array
from knotwork._steps.linear import LinearStep
from knotwork._steps.step import (
    Arrays,
    Batch,
    Framework,
    Result,
    Step,
    summed,
    working_dtype,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class _OnGrid(Step):
    rank: int
    leading: int
    knots: int = 0
    is_padded: bool = False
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
                f"{self.call}: values requires a gradient, but pchip and skipna have one only in "
                f"the points; detach the values"
            )

    def as_step(self, kind: Any, **changes: Any) -> Any:
        """Return a step of another class, with the fields that they share."""
        shared = {k: v for k, v in self._fields().items() if k in kind.__dataclass_fields__}
        return kind(**shared | changes)

    def _more_fields(self, framework: Framework, operands: Arrays, reads_table: bool) -> Batch:
        """A batch of arrays is one more value axis."""
        array, *where = operands
        if reads_table:
            array = framework.moveaxis(array, 0, self.rank)
        step = replace(self, leading=self.leading + 1)
        return Batch(step, [array, *where], 0 if reads_table else self.rank)


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearOnGrid(_OnGrid, LinearStep):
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


class Fit(LinearOnGrid):
    """From values to a table."""

    kernel = "fit"
    reads_table = False


class ContinueKnots(LinearOnGrid):
    """From a table to the coefficients that users see."""

    kernel = "continue_knots"


@dataclass(frozen=True, eq=False, kw_only=True)
class AtPoints(_OnGrid):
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
class Sample(AtPoints, LinearOnGrid):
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

    @cached_property
    def _jet(self) -> "Jet | None":
        """The step that gives all the slopes in one pass, if there is one."""
        has_one = self.rank > 1 and not any(self.nu)
        return self.as_step(Jet, is_linear=True, is_mesh=False) if has_one else None

    def _gradient(self, framework: Framework, operands: Arrays, result: Result) -> Array:
        """Return the slopes on a last axis."""
        if self._jet is None:
            return framework.xp.stack(super().slopes(framework, operands, result, self.rank), -1)
        gradient = result.with_axis(len(result.shape), self.rank)
        return framework.run(self._jet, operands, result, gradient)[1]

    def slopes(self, framework: Framework, operands: Arrays, result: Result, count: int) -> Arrays:
        if self._jet is None:
            return super().slopes(framework, operands, result, count)
        gradient = self._gradient(framework, operands, result)
        return [gradient[..., axis] for axis in range(count)]

    def gradients(
        self, framework: Framework, operands: Arrays, cotangent: Array, wanted: Sequence[bool]
    ) -> Arrays:
        weights = framework.astype(cotangent, working_dtype(Result.like(cotangent).dtype))
        slopes = self._gradient(framework, operands, Result.like(weights))
        last = self.leading + max(map(len, self.point_shapes(operands[1:])))
        value_axes = *range(self.leading), *range(last, weights.ndim)
        rows = summed(framework.product(weights[..., None], slopes.conj()).real, value_axes)
        is_whole = self.is_packed and self.rank > 1
        return [
            None if not own else rows if is_whole else rows[..., k - 1]
            for k, own in enumerate([False, *wanted[1:]])
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class SamplePieces(Sample):
    """The same for a piecewise polynomial. Its table is ``c``, and its axes are the breakpoints."""

    kernel = "sample_pieces"
    _jet = None

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        return super().batched(framework, operands, has_batch) if any(has_batch[1:]) else None


class Jet(AtPoints):
    """The value and the gradient, or with one result the Hessian, in one pass."""

    kernel = "jet"

    def _derivative(self, *along: int) -> Sample:
        nu = [along.count(axis) for axis in range(self.rank)]
        step: Sample = self.as_step(Sample, nu=nu, is_linear=True)
        return step

    def expanded(self, framework: Framework, operands: Arrays, results: Sequence[Result]) -> Arrays:
        stack, axes, is_hessian = framework.xp.stack, range(self.rank), len(results) == 1
        value = results[0]._replace(shape=results[0].shape[:-2]) if is_hessian else results[0]

        def derivative(*along: int) -> Any:
            return framework.apply(self._derivative(*along), operands, value)

        if not is_hessian:
            return [derivative(), stack([derivative(a) for a in axes], -1)]
        upper = {(a, b): derivative(a, b) for a in axes for b in axes[a:]}
        return [stack([stack([upper[min(a, b), max(a, b)] for b in axes], -1) for a in axes], -2)]

    def pull_back(
        self,
        framework: Framework,
        operands: Arrays,
        results: Sequence[Result],
        cotangents: Arrays,
        wanted: Sequence[bool],
    ) -> Arrays:
        """As that of `expanded`, without making its results again."""
        axes, last = range(self.rank), cotangents[-1]
        parts: dict[tuple[int, ...], Array]
        if len(results) == 1:
            parts = {(a, a): last[..., a, a] for a in axes}
            parts |= {(a, b): last[..., a, b] + last[..., b, a] for a in axes for b in axes[:a]}
        else:
            parts = {} if cotangents[0] is None else {(): cotangents[0]}
            parts |= {} if last is None else {(a,): last[..., a] for a in axes}
        terms = (
            self._derivative(*along).pull_back(
                framework, operands, [Result.like(part)], [part], wanted
            )
            for along, part in parts.items()
        )
        return [
            None if first is None else sum(rest, first) for first, *rest in zip(*terms, strict=True)
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class Planned(AtPoints, LinearStep):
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
        moved = framework.moveaxis(operands[0], 0, axis)
        return Batch(self, [moved, *operands[1:]], 0 if self.leading < 0 else -1)
