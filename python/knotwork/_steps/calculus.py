"""The steps of a table's integral and of its inverse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from knotwork._arrays import Array
from knotwork._steps.step import Arrays, Batch, Framework, Result
from knotwork._steps.tables import AtPoints, LinearOnGrid, Sample


@dataclass(frozen=True, eq=False, kw_only=True)
class Integrate(LinearOnGrid):
    """From a table to its integral. An operand (low, high) follows for each axis that goes."""

    kernel = "integrate"
    keeps: Sequence[bool]
    point_kinds: Sequence[int | None]
    nu: Sequence[int]
    """An order of derivative in each limit."""

    def check_gradients(self, wanted: Sequence[bool]) -> None:
        super().check_gradients(wanted)
        fill = complex(*self.options["fill"][:2])
        if any(wanted[1:]) and fill != 0 and not math.isnan(fill.real):
            raise TypeError(f"{self.call}: bounds have a gradient only if fill is 0 or NaN")

    def coordinates(self, framework: Framework, where: Arrays, shape: Sequence[Any]) -> Arrays:
        pairs = zip(where, self.point_kinds, strict=False)
        each = [x if kind is None else framework.arange(2, "float32") for x, kind in pairs]
        return [framework.beside(pair[end]) for pair in each for end in (0, 1)]

    def along(self, axis: int) -> Self:
        return replace(self.linear(), nu=[n + (k == axis) for k, n in enumerate(self.nu)])

    def gradients(
        self, framework: Framework, operands: Arrays, cotangent: Array, wanted: Sequence[bool]
    ) -> Arrays:
        def of_limit(k: int) -> Array:
            slope = framework.apply(self.along(k), operands, Result.like(cotangent))
            return framework.product(cotangent, slope.conj()).real.sum()

        pairs = (
            framework.xp.stack([of_limit(2 * k), of_limit(2 * k + 1)]) if own else None
            for k, own in enumerate(wanted[1:])
        )
        return [None, *pairs]


@dataclass(frozen=True, eq=False, kw_only=True)
class Solve(AtPoints):
    """Its points have the target in the place of coordinate ``unknown``.

    At a root, f(x) - target stays zero. So x changes by the change in the target, less that in f,
    over the slope. That rule uses this step again, which gives derivatives of any order.
    """

    kernel = "solve"
    unknown: int
    has_fields: bool

    def check_gradients(self, wanted: Sequence[bool]) -> None:
        super().check_gradients(wanted)
        if self.has_fields and any(wanted):
            raise TypeError(
                f"{self.call}: solve has a gradient only for one value at each node; make an "
                f"Interpolator for each field"
            )

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        return None if has_batch[0] else super().batched(framework, operands, has_batch)

    def _at_root(
        self, framework: Framework, operands: Arrays, result: Result
    ) -> tuple[Sample, Arrays, Array]:
        """Return the step that samples at the root, its operands, and 1 / slope or else 0."""
        root, where = framework.apply(self, operands, result), framework.xp.where
        kinds = _with_item(self.point_kinds, self.unknown, None)
        sample = self.as_step(Sample, nu=[0] * self.rank, is_linear=True, point_kinds=kinds)
        located = _with_item(operands, 1 + self.unknown, root)
        slope = framework.apply(sample.along(self.unknown), located, result)
        is_lost = framework.xp.isnan(root)
        return sample, located, where(is_lost, 0, 1 / where(is_lost, 1, slope))

    def push_forward(
        self, framework: Framework, operands: Arrays, results: Sequence[Result], tangents: Arrays
    ) -> Arrays:
        sample, located, rate = self._at_root(framework, operands, results[0])
        of_target, others = tangents[1 + self.unknown], _with_item(tangents, 1 + self.unknown, None)
        terms = [] if of_target is None else [of_target]
        if any(tangent is not None for tangent in others):
            terms.append(-sample.push_forward(framework, located, results, others)[0])
        return [
            framework.product(rate, framework.astype(sum(terms[1:], terms[0]), results[0].dtype))
        ]

    def pull_back(
        self,
        framework: Framework,
        operands: Arrays,
        results: Sequence[Result],
        cotangents: Arrays,
        wanted: Sequence[bool],
    ) -> Arrays:
        sample, located, rate = self._at_root(framework, operands, results[0])
        of_target, target = framework.product(cotangents[0], rate), 1 + self.unknown
        others = _with_item(wanted, target, False)
        found = sample.pull_back(framework, located, results, [-of_target], others)
        return _with_item(found, target, of_target if wanted[target] else None)


def _with_item(items: Sequence[Any], index: int, item: Any) -> list[Any]:
    return [*items[:index], item, *items[index + 1 :]]
