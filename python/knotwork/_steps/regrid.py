"""The steps of `Regrid`. Their operands are an array, and the source's and target's cells."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from knotwork._arrays import Array, dtypes
from knotwork._steps.grid import Held, digest_of
from knotwork._steps.linear import LinearStep
from knotwork._steps.step import (
    Arrays,
    Batch,
    Framework,
    Result,
    Step,
    floating_dtype,
    working_dtype,
)

_CALL = "Regrid"


@dataclass(frozen=True, eq=False, kw_only=True)
class _Regridding(Step):
    kernel = "regrid"
    axis: int

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        return None if any(has_batch[1:]) else Batch(replace(self, axis=self.axis + 1), operands, 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Regrid(_Regridding, LinearStep):
    """A cell that the source does not cover is NaN, and in the linear step zero."""

    def linear(self) -> Self:
        return self.with_options(is_linear=True)


class RegridSkippingNaN(_Regridding):
    def expanded(self, framework: Framework, operands: Arrays, results: Sequence[Result]) -> Arrays:
        (x, *cells), xp = operands, framework.xp
        wide = results[0]._replace(dtype=working_dtype(results[0].dtype))
        linear = Regrid(**self._fields()).with_options(skipna=None).linear()
        is_missing = xp.isnan(framework.apply(self, [framework.detached(x), *cells], results[0]))
        x = framework.astype(x, wide.dtype)
        sums = framework.apply(linear, [xp.where(xp.isnan(x), 0, x), *cells], wide)
        if not self.options["total"]:
            weights = framework.apply(
                linear, [framework.astype(~xp.isnan(x), wide.dtype), *cells], wide
            )
            sums = sums / xp.where(is_missing, 1, weights)
        return [framework.astype(xp.where(is_missing, 0, sums), results[0].dtype)]


class StepRegrid:
    def __init__(self, cells: Sequence[Sequence[Array]], options: dict[str, Any]) -> None:
        self._cells, self._options = cells, options
        self._held = [Held.of_numbers(axis) for side in cells for axis in side]
        self._digest = digest_of("", self._held)
        self.counts = [tuple(len(axis) - (axis.ndim == 1) for axis in side) for side in cells]

    def to_text(self) -> str:
        cells = [[(axis.tolist(), axis.dtype.name) for axis in side] for side in self._cells]
        return json.dumps([cells, self._options])

    @classmethod
    def from_text(cls, text: str) -> Self:
        cells, options = json.loads(text)
        return cls([[np.array(*axis) for axis in side] for side in cells], options)

    def apply(self, framework: Framework, array: Array, is_adjoint: bool) -> Array:
        options, shape = dict(self._options), tuple(array.shape)
        axis = options.pop("axis")
        axis += len(shape) if axis < 0 else 0
        before, after = self.counts[::-1] if is_adjoint else self.counts
        if axis < 0 or shape[axis : axis + len(before)] != before:
            raise ValueError(
                f"{_CALL}: the grid has {before} cells from axis {self._options['axis']} on, but "
                f"the array has shape {shape}"
            )
        options |= {"digest": self._digest, "node_kinds": [held.kind for held in self._held]}
        fields: dict[str, Any] = {"call": _CALL, "options": options, "axis": axis}
        if options["skipna"] is None:
            step: Step = Regrid(**fields, is_transposed=is_adjoint)
        elif is_adjoint:
            raise ValueError(f"{_CALL}: skipna is not linear in the values, so it has no adjoint")
        else:
            step = RegridSkippingNaN(**fields)
        result = Result(
            (*shape[:axis], *after, *shape[axis + len(before) :]),
            floating_dtype(framework, dtypes.name_of(array.dtype)),
        )
        return framework.apply(
            step, [array, *(held.placed(framework, True).array for held in self._held)], result
        )
