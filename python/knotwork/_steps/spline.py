"""`Interpolator`, for a table that a framework holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, Dims, dtypes
from knotwork._core import KnotRule
from knotwork._grid import GridSpec, Uniform, needs_float64
from knotwork._steps import refuse_out
from knotwork._steps.calculus import Integrate, Solve
from knotwork._steps.grid import Held, StepGrid, settled_spec
from knotwork._steps.points import HeldPoints, hold, operands_of
from knotwork._steps.step import Framework, Result, fits_options, floating_dtype, working_dtype
from knotwork._steps.tables import ContinueKnots, Fit, Jet, Sample

_CALL = "Interpolator"
EVALUATIONS = (
    "evaluate",
    "value_and_gradient",
    "hessian",
    "on_grid",
    "integrate",
    "solve",
    "coefficients",
)
"""The methods of `_core.Interpolator` that give arrays."""


def result_dtype(framework: Framework, grid: StepGrid, values: str) -> str:
    return values if grid.is_nearest else floating_dtype(framework, values)


def table_dtype(framework: Framework, grid: StepGrid, result: str) -> str:
    """Return the dtype of fitted coefficients."""
    own = result if dtypes.is_exact(result) else working_dtype(result)
    return framework.allowed(dtypes.common(own, "float64")) if grid.needs_float64 else own


@dataclass(frozen=True, eq=False)
class StepSpline:
    """Has the methods of `_core.Interpolator`. ``table`` has the grid's axes first."""

    framework: Framework
    grid: StepGrid
    axes: Sequence[Held]
    table: Array
    leading: int
    knots: KnotRule
    result_dtype: str
    table_rank: int | None = None
    """For a pytree, whose leaf may have gained the axes of a batch."""

    @classmethod
    def of_data(
        cls,
        framework: Framework,
        grid: StepGrid,
        axes: Sequence[Held],
        data: Array,
        knots: KnotRule | None,
        checks: bool = True,
        copy: bool = False,
        dtype: str | None = None,
    ) -> Self:
        """From coefficients on these ``knots``, or else from values. Results have ``dtype``."""
        what = "values" if knots is None else "coefficients"
        data = framework.asarray(data, grid.call, what)
        shape, own = tuple(data.shape), result_dtype(framework, grid, dtypes.name_of(data.dtype))
        counts = grid.node_counts
        if knots is not None:
            counts = grid.fitted_counts if knots is KnotRule.fitted else grid.continued_counts
            is_bound = knots is KnotRule.fitted or any(grid.options["period"])
            if grid.is_traced and is_bound:  # the kernel checks these
                counts = shape[grid.axis :][: grid.rank]
        leading = grid.leading(shape, counts, what)
        if knots is None and (grid.needs_fit or grid.has_pchip):
            fit = (grid if checks else grid.unchecked).step(Fit, leading, KnotRule.fitted)
            others = *shape[:leading], *shape[leading + grid.rank :]
            made = Result((*grid.fitted_counts, *others), table_dtype(framework, grid, own))
            table = framework.apply(fit, [data, *operands_of(framework, None, axes)], made)
        else:
            table = framework.astype(data, own if dtypes.is_exact(own) else working_dtype(own))
            table = framework.moveaxis(table, *_grid_axes(grid.rank, leading)) if leading else table
            table = framework.copy(table) if copy else table
        return cls(framework, grid, axes, table, leading, knots or KnotRule.fitted, dtype or own)

    def _check_single(self) -> None:
        if self.table_rank not in (None, self.table.ndim):
            raise ValueError(f"{_CALL}: this is a batch of interpolators; use it under jax.vmap")

    def settled(self, spec: GridSpec) -> tuple[GridSpec, _core.Interpolator]:
        """Return an ordinary spline, if none of the arrays is being traced."""
        self._check_single()
        spec, table = settled_spec(spec, self.axes), self.table
        if self.knots is KnotRule.fitted:
            table = table[*map(slice, StepGrid.of(spec).fitted_counts)]
        table = self.framework.moveaxis(table, *_grid_axes(self.grid.rank, self.leading)[::-1])
        spline = _core.Interpolator.make(
            spec.axes(spec.grid), table, self.knots, spec.compiled, True
        )
        spline.result_dtype = self.result_dtype
        return spec, spline

    def at(
        self,
        kind: Any,
        points: HeldPoints,
        extras: Sequence[tuple[int, ...]],
        dtype: str | None = None,
        **fields: Any,
    ) -> list[Array]:
        """Make a result for each of ``extras``, which are axes that follow those of a value."""
        self._check_single()
        framework, rank = self.framework, self.grid.rank
        step = self.grid.step(kind, self.leading, self.knots, **points.fields(), **fields)
        values = tuple(self.table.shape)[rank:]
        shape = *values[: self.leading], *points.shape(framework, rank), *values[self.leading :]
        results = (Result((*shape, *extra), dtype or self.result_dtype) for extra in extras)
        return framework.run(
            step, [self.table, *operands_of(framework, points, self.axes)], *results
        )

    def _points(self, points: Array) -> HeldPoints:
        return HeldPoints.of(self.framework, points, self.grid.rank, _CALL)

    def evaluate(self, points: Array, nu: Any, out: Array) -> Array:
        refuse_out(_CALL, out)
        orders = tuple(_core.to_orders(nu, self.grid.rank, _CALL))
        return self.at(Sample, self._points(points), [()], nu=orders)[0]

    def value_and_gradient(self, points: Array) -> tuple[Array, Array]:
        value, gradient = self.at(Jet, self._points(points), [(), (self.grid.rank,)])
        return value, gradient

    def hessian(self, points: Array) -> Array:
        return self.at(Jet, self._points(points), [(self.grid.rank,) * 2])[0]

    def on_grid(self, axes: list[Array], nu: Any, out: Array) -> Array:
        refuse_out(_CALL, out)
        rank = self.grid.rank
        if len(axes) != rank:
            raise ValueError(f"{_CALL}: on_grid takes {rank} axes, but got {len(axes)}")
        mesh: list[Held] = []
        for index, axis in enumerate(axes):
            line = (
                self._nodes(index)
                if axis is None
                else hold(self.framework, axis, _CALL, "the axes of on_grid")
            )
            own = line.array.ndim - (line.kind is not None)
            if own > 1:
                raise ValueError(
                    f"{_CALL}: axis {index} of on_grid must be 1-d, "
                    f"but has shape {tuple(line.array.shape[:own])}"
                )
            if own:
                mesh = [_with_later_axis(earlier) for earlier in mesh]
            mesh.append(line)
        orders, (spline, lines) = tuple(_core.to_orders(nu, rank, _CALL)), self._with_lines(mesh)
        return spline.at(Sample, lines, [()], nu=orders, is_mesh=True)[0]

    def _with_lines(self, lines: Sequence[Held]) -> tuple[Self, HeldPoints]:
        """A kernel reads these on the host, so constants stay there, and it need not wait."""
        constants = {k: x for k, x in enumerate(lines) if isinstance(x.array, np.ndarray)}
        if self.framework.has_host_operands and len(constants) == len(lines):
            return self, HeldPoints(lines, False, on_host=True)
        numbers = ((k, held.to_numbers()) for k, held in constants.items())
        options = {
            f"line_{k}": x.astype(float).ravel().tolist() for k, x in numbers if fits_options(x)
        }
        return replace(self, grid=self.grid.with_options(**options)), HeldPoints(lines, False)

    def axis(self, index: int) -> Uniform | Held:
        described = self.grid.options["axes"]
        first, last, count, log = described[4 * index : 4 * index + 4]
        return (
            Uniform(first, last, count, log)
            if count
            else self.axes[described[2 : 4 * index : 4].count(0)]
        )

    def _nodes(self, index: int) -> Held:
        if isinstance(axis := self.axis(index), Uniform):
            return Held.of_numbers(axis.nodes)
        return axis._replace(array=self.framework.beside(axis.placed(self.framework).array))

    def integrate(self, bounds: list[Array]) -> Array:
        self._check_single()
        framework, rank, shape = self.framework, self.grid.rank, tuple(self.table.shape)
        limits = [hold(framework, pair, _CALL, "bounds") for pair in bounds if pair is not None]
        spline, held = self._with_lines(limits)
        step = spline.grid.step(
            Integrate,
            self.leading,
            self.knots,
            keeps=tuple(pair is None for pair in bounds),
            point_kinds=tuple(pair.kind for pair in limits),
            nu=(0, 0) * len(limits),
        )
        kept = [n for n, pair in zip(shape, bounds, strict=False) if pair is None]
        values, own = shape[rank:], dtypes.name_of(self.table.dtype) if kept else self.result_dtype
        result = Result(
            (*values[: self.leading], *kept, *values[self.leading :]),
            floating_dtype(framework, own),
        )
        operands = operands_of(framework, held, self.axes)
        return framework.apply(step, [self.table, *operands], result)

    def solve(self, points: tuple[Array, ...], unknown: int, is_wide: bool | None) -> Array:
        if "complex" in self.result_dtype:
            raise TypeError(f"{_CALL}: the values of a table that is solved must hold real numbers")
        if is_wide is None:
            axis = self.axis(unknown)
            is_wide = needs_float64(axis if isinstance(axis, Uniform) else axis.dtype())
        dtype = self.framework.allowed("float64" if is_wide else working_dtype(self.result_dtype))
        if is_wide and dtype == "float32":
            self._check_float32_resolves(unknown)
        has_fields = self.table.ndim > self.grid.rank
        return self.at(
            Solve, self._points(points), [()], dtype, unknown=unknown, has_fields=has_fields
        )[0]

    def _check_float32_resolves(self, index: int) -> None:
        axis = self.axis(index)
        if not (isinstance(axis, Uniform) or isinstance(axis.array, np.ndarray)):
            return
        ends = (
            (axis.first, axis.last)
            if isinstance(axis, Uniform)
            else axis.to_numbers()[[0, -1]].tolist()
        )
        if (
            np.spacing(np.float32(max(map(abs, ends)))) * 100 * self.grid.node_counts[index]
            > abs(ends[1] - ends[0])
            > 0
        ):
            raise ValueError(
                f"{_CALL}: float32 is too coarse for the cells of grid axis {index}; "
                f"turn on jax_enable_x64, or measure that axis from a nearer origin"
            )

    def coefficients(self) -> Array:
        self._check_single()
        grid, framework = self.grid, self.framework
        counts = tuple(self.table.shape)[: grid.rank]
        if self.knots is KnotRule.fitted:
            if grid.is_traced and any(grid.options["period"]):
                raise TypeError(
                    f"{_CALL}: with a period, the number of coefficients depends on the nodes, so "
                    f"those must not be traced"
                )
            counts = grid.continued_counts
        values = tuple(self.table.shape)[grid.rank :]
        shape = *values[: self.leading], *counts, *values[self.leading :]
        step = grid.step(ContinueKnots, self.leading, self.knots)
        operands = [self.table, *operands_of(framework, None, self.axes)]
        return framework.apply(step, operands, Result.like(self.table)._replace(shape=shape))

    def with_values(self, values: Array) -> Self:
        return self.of_data(self.framework, self.grid, self.axes, values, None, copy=True)


def _grid_axes(rank: int, leading: int) -> tuple[Dims, Dims]:
    """Return where they stand among values, and in a table."""
    return tuple(range(leading, leading + rank)), tuple(range(rank))


def _with_later_axis(line: Held) -> Held:
    is_number = line.array.ndim == (line.kind is not None)
    return line if is_number else line._replace(array=line.array[:, None])
