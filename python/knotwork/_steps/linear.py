"""Steps that are linear in one array, and their derivatives in both modes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from knotwork._arrays import Array
from knotwork._steps.step import Arrays, Framework, Result, Step


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearStep(Step):
    """A step that is linear in its first operand, but for a constant such as a fill value.

    The other operands, ``where``, matter only through the coordinates at which it samples. Its
    derivative in a coordinate is the same step at a higher order, so there are those of any order.
    """

    is_transposed: bool = False

    def linear(self) -> Self:
        """Return the step without its constant and its checks."""
        return self.with_options(fill=None, check=None)

    @cached_property
    def transposed(self) -> Self:
        return replace(self.linear(), is_transposed=not self.is_transposed)

    def coordinates(self, framework: Framework, where: Arrays, shape: Sequence[Any]) -> Arrays:
        """Return each coordinate, shaped to broadcast against samples of this shape."""
        raise NotImplementedError

    def along(self, axis: int) -> Self:
        """Return the derivative in one coordinate."""
        raise NotImplementedError

    def gradients(
        self, framework: Framework, operands: Arrays, cotangent: Array, wanted: Sequence[bool]
    ) -> Arrays:
        """As `pull_back`, but it may leave out the first operand if that takes its own pass."""
        raise NotImplementedError

    def push_forward(
        self, framework: Framework, operands: Arrays, results: Sequence[Result], tangents: Arrays
    ) -> Arrays:
        (x, *where), (result,), terms = operands, results, []
        if tangents[0] is not None:
            terms.append(framework.apply(self.linear(), [tangents[0], *where], result))
        if any(tangent is not None for tangent in tangents[1:]):
            shape = x.shape if self.is_transposed else result.shape
            moves = framework.jvp(
                lambda own: self.coordinates(framework, own, shape), where, tangents[1:]
            )
            if self.is_transposed:
                for axis, move in enumerate(moves):
                    scaled = framework.product(framework.astype(x, result.dtype), move)
                    terms.append(framework.apply(self.along(axis), [scaled, *where], result))
            else:
                slopes = self.slopes(framework, operands, result, len(moves))
                terms += map(framework.product, slopes, moves)
        return [sum(terms[1:], terms[0])]

    def pull_back(
        self,
        framework: Framework,
        operands: Arrays,
        results: Sequence[Result],
        cotangents: Arrays,
        wanted: Sequence[bool],
    ) -> Arrays:
        """Unless ``where`` is wanted, the first operand may be just a `Result`."""
        (x, *where), (cotangent,) = operands, cotangents
        found: Arrays = [None] * len(operands)
        if any(wanted[1:]) and self.is_transposed:  # the same sum of products, from its other side
            weights = framework.astype(x, results[0].dtype)
            own = [False, *wanted[1:]]
            found = self.transposed.gradients(framework, [cotangent, *where], weights, own)
        elif any(wanted[1:]):
            found = self.gradients(framework, operands, cotangent, wanted)
        if wanted[0] and found[0] is None:
            transposed = framework.apply(self.transposed, [cotangent, *where], Result.like(x))
            return [transposed, *found[1:]]
        return found

    def slopes(self, framework: Framework, operands: Arrays, result: Result, count: int) -> Arrays:
        """Apply the derivative in each coordinate."""
        return [framework.apply(self.along(axis), operands, result) for axis in range(count)]
