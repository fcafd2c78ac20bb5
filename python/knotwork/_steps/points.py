"""Points on their way into a step."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array, as_tuple
from knotwork._arrays.kind import DLPACK_CODES
from knotwork._steps.grid import Held
from knotwork._steps.step import Framework


def hold(framework: Framework | None, given: Array, call: str, what: str) -> Held:
    """With no framework, the result is a constant on the host."""
    if framework and (framework.owns(given) or framework.may_vary(given)):
        held = Held(framework.asarray(given, call, what), None)
    else:
        held = Held.of_numbers(_arrays.to_numpy(_arrays.filled(given, call, what), call, what))
    if held.kind == DLPACK_CODES["c"] or "complex" in str(held.array.dtype):
        raise TypeError(f"{call}: {what} must be real, but are complex")
    return held


def _check_broadcast(xp: Any, shapes: Sequence[tuple[Any, ...]], call: str) -> None:
    try:
        xp.broadcast_shapes(*shapes)
    except (ValueError, RuntimeError):
        raise ValueError(
            f"{call}: coordinate arrays must broadcast together, but have shapes "
            f"{' and '.join(map(str, shapes))}"
        ) from None


class HeldPoints(NamedTuple):
    arrays: Sequence[Held]
    is_packed: bool
    on_host: bool = False
    """Whether constants may stay there."""

    @classmethod
    def of(cls, framework: Framework | None, points: Array, rank: int, call: str) -> Self:
        arrays = [hold(framework, item, call, "points") for item in as_tuple(points)]
        self = cls(arrays, not isinstance(points, tuple))
        if not self.is_packed and len(arrays) != rank:
            raise ValueError(
                f"{call}: points must have {rank} coordinates, but {len(arrays)} arrays were given"
            )
        if self.is_packed and rank > 1 and (shape := self._shapes()[0])[-1:] != (rank,):
            raise ValueError(
                f"{call}: points must have shape (..., {rank}), but have shape {shape}"
            )
        if not self.is_packed:
            _check_broadcast(framework.xp if framework else np, self._shapes(), call)
        return self

    def _shapes(self) -> list[tuple[Any, ...]]:
        return [tuple(x.shape)[: x.ndim - (kind is not None)] for x, kind in self.arrays]

    def shape(self, framework: Framework, rank: int) -> tuple[Any, ...]:
        shapes = self._shapes()
        if self.is_packed:
            return shapes[0][:-1] if rank > 1 else shapes[0]
        return tuple(framework.xp.broadcast_shapes(*shapes))

    def copy(self, framework: Framework) -> Self:
        own = (
            x if x.kind is not None else Held(framework.copy(x.array), None) for x in self.arrays
        )
        return self._replace(arrays=list(own))

    def fields(self) -> dict[str, Any]:
        return {"is_packed": self.is_packed, "point_kinds": tuple(x.kind for x in self.arrays)}


def operands_of(
    framework: Framework, points: HeldPoints | None, axes: Sequence[Held]
) -> list[Array]:
    """Return what follows the first operand of a step on a grid."""
    placed = [held.placed(framework, points.on_host) for held in points.arrays] if points else []
    return [held.array for held in (*placed, *(axis.placed(framework, True) for axis in axes))]
