"""Calls that are linear in one tensor, but for a constant such as the fill value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from torch import Tensor

from knotwork._autograd.function import Function, one_by_one

Map: TypeAlias = Callable[[Tensor], Tensor]


@dataclass(frozen=True, slots=True)
class Linear:
    """``call`` is ``linear`` plus a constant. Derivatives of any order follow from these three."""

    call: Map
    linear: Map
    transposed: Map

    def __call__(self, x: Tensor) -> Tensor:
        return _Apply.apply(self, x)


class _Apply(Function):  # type: ignore[misc]
    @staticmethod
    def forward(maps: Linear, x: Tensor) -> Tensor:
        return maps.call(x)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Linear, Tensor], output: Tensor) -> None:
        # Not `call`, which may hold on to a whole table.
        ctx.linear, ctx.transposed = inputs[0].linear, inputs[0].transposed
        ctx.dtype = output.dtype

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[None, Tensor]:
        return None, Linear(ctx.transposed, ctx.transposed, ctx.linear)(cotangent)

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> Tensor:
        return Linear(ctx.linear, ctx.linear, ctx.transposed)(tangent).to(ctx.dtype)

    @staticmethod
    def vmap(info: Any, axes: Any, maps: Linear, x: Tensor) -> tuple[Tensor, int]:
        return one_by_one(maps, info.batch_size, axes[1:], x)
