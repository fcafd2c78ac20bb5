"""Registers a linear operator whose transpose is the same operator with other arguments.

So derivatives of any order, in both modes, come from the one kernel.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active
from torch.autograd import forward_ad

Operator = Callable[..., Tensor]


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

    qualified = f"knotwork::{name}"
    schema = f"(Tensor x, {parameters}) -> Tensor"
    torch.library.define(qualified, schema, tags=torch.Tag.pt2_compliant_tag)
    torch.library.impl(qualified, ("cpu", "cuda"), kernel)
    torch.library.register_fake(qualified, fake)
    torch.library.register_autograd(qualified, backward, setup_context=remember)
    torch.library.register_vmap(qualified, vmap)
    operator = getattr(torch.ops.knotwork, name).default

    # Forward mode and torch.func, which a registered operator cannot have.
    methods: dict[str, Callable[..., Any]] = {
        "forward": lambda *arguments: operator(*arguments),
        "setup_context": remember,
        "backward": backward,
        "vmap": vmap,
        "jvp": lambda ctx, tangent, *_: function(tangent, *ctx.arguments),
    }
    statics = {key: staticmethod(method) for key, method in methods.items()}
    transformable: Any = type(name.title(), (torch.autograd.Function,), statics)

    def eager(*arguments: Any) -> Tensor:
        is_transformed = forward_ad._current_level >= 0 or _are_functorch_transforms_active()
        return (transformable.apply if is_transformed else operator)(*arguments)

    return operator, eager
