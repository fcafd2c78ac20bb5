"""Registers a linear operator whose transpose is the same operator with other arguments.

So derivatives of any order, in both modes, come from the one kernel.
"""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from knotwork.torch._operator import Operator, define


def register(
    name: str,
    parameters: str,
    *,
    function: Operator,
    kernel: Operator,
    fake: Operator,
    transposed: Callable[..., tuple[Any, ...]],
    batched: Operator,
) -> tuple[Operator, Operator]:
    """Return the operator, for compiled code, and a form of it for eager code.

    Each takes a tensor and then the ``parameters``, and so do the callbacks. ``function`` chooses
    between the two. ``transposed`` takes the tensor's shape in its place, and returns the
    transpose's arguments. ``batched`` gets a tensor with a further first axis.
    """

    def remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        x, *ctx.arguments = inputs
        ctx.shape = x.shape

    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        gradient = function(cotangent, *transposed(ctx.shape, *ctx.arguments))
        return gradient, *[None] * len(ctx.arguments)

    def vmap(info: Any, axes: Any, x: Tensor, *arguments: Any) -> tuple[Tensor, int]:
        return batched(x.movedim(axes[0], 0), *arguments), 0

    return define(
        name,
        f"(Tensor x, {parameters}) -> Tensor",
        kernel=kernel,
        fake=fake,
        remember=remember,
        backward=backward,
        jvp=lambda ctx, tangent, *_: function(tangent, *ctx.arguments),
        vmap=vmap,
    )
