"""PyTorch's derivatives of any `LinearCall`: of every order, in both modes."""

from collections.abc import Callable
from typing import Any, TypeAlias

from torch import Tensor

from knotwork._linear import LinearCall
from knotwork._torch.operator import Operator, Rules, one_by_one, register, routed

Apply: TypeAlias = Callable[[Tensor, LinearCall], Tensor]


def _rules(apply: Apply, vmap: Operator) -> Rules:
    """For the arguments (x, call). A derivative is another call, which goes through ``apply``."""

    def remember(ctx: Any, inputs: tuple[Tensor, LinearCall], output: Tensor) -> None:
        x, call = inputs
        # Not the call itself, which may hold on to a whole table.
        ctx.transposed, ctx.shape, ctx.dtype = call.transposed(x.shape), output.shape, output.dtype

    def jvp(ctx: Any, tangent: Tensor, _: Any) -> Tensor:
        return apply(tangent, ctx.transposed.transposed(ctx.shape)).to(ctx.dtype)

    return Rules(
        kernel=lambda x, call: call.apply(x),
        remember=remember,
        backward=lambda ctx, cotangent: (apply(cotangent, ctx.transposed), None),
        jvp=jvp,
        vmap=vmap,
    )


def _one_by_one(info: Any, axes: Any, x: Tensor, call: LinearCall) -> tuple[Tensor, int]:
    return one_by_one(apply_linear, info.batch_size, axes, x, call)


apply_linear: Apply = routed(
    "linear", 1, _rules(lambda x, call: apply_linear(x, call), _one_by_one), None
)
"""Applies a `LinearCall` that has no registered operator, differentiably."""


def linear_operator(
    name: str,
    kind: Any,
    parameters: str,
    *,
    fake: Operator,
    batched: Operator,
    caller: str | None = None,
) -> Apply:
    """Register the calls of one ``kind`` as an operator, and return what applies them.

    ``parameters`` is the schema of their fields. ``fake`` and ``batched`` take a tensor and a call,
    and the latter's tensor has a further first axis. ``caller`` is the public function, if that has
    another name.
    """

    def vmap(info: Any, axes: Any, x: Tensor, call: LinearCall) -> tuple[Tensor, int]:
        return batched(x.movedim(axes[0], 0), call), 0

    rules = _rules(lambda x, call: apply(x, call), vmap)
    # An operator takes the fields one by one.
    unpacked = rules._replace(
        kernel=lambda x, *fields: kind(*fields).apply(x),
        remember=lambda ctx, inputs, output: rules.remember(
            ctx, (inputs[0], kind(*inputs[1:])), output
        ),
        backward=lambda ctx, cotangent: (
            rules.backward(ctx, cotangent)[0],
            *[None] * len(kind._fields),
        ),
        vmap=lambda info, axes, x, *fields: vmap(info, axes, x, kind(*fields)),
    )
    schema = f"(Tensor x, {parameters}) -> Tensor"
    operator = register(name, schema, unpacked, lambda x, *fields: fake(x, kind(*fields)))
    apply: Apply = routed(caller or name, 1, rules, lambda x, call: operator(x, *call), kind)
    return apply
