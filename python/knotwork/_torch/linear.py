"""Operators for the linear functions of `knotwork.torch`, with derivatives of every order."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from torch import Tensor

from knotwork._arrays import Array, Dims
from knotwork._torch.operator import Operator, Rules, register, routed


class LinearCall(Protocol):
    """A call that is linear in one array, but for a constant such as a fill value.

    It is a named tuple of the call's other arguments. Transposing twice drops the constant, which
    gives the derivative in forward mode. So these two methods give derivatives of any order.
    """

    def apply(self, x: Array) -> Array: ...

    def transposed(self, shape: Dims) -> "LinearCall":
        """Return the call from a cotangent of the result to one of an input of this shape."""


Apply: TypeAlias = Callable[[Tensor, LinearCall], Tensor]


def _rules(apply: Apply, vmap: Operator) -> Rules:
    """For the arguments (x, call). A derivative is another call, which goes through ``apply``."""

    def remember(ctx: Any, inputs: tuple[Tensor, LinearCall], output: Tensor) -> None:
        x, call = inputs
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
