"""Turns a kernel and its derivatives into a call that every part of PyTorch can follow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from knotwork._torch.internals import direct_apply, set_forward_mode
from knotwork._torch.memory import memory_fault
from knotwork._torch.routes import route_of

Operator = Callable[..., Any]

# torch is not type-checked.
Function: Any = torch.autograd.Function


class Rules(NamedTuple):
    """A kernel, and its rules as in ``autograd.Function``, where ``remember`` is setup_context."""

    kernel: Operator
    remember: Operator
    backward: Operator
    jvp: Operator
    vmap: Operator


def empty_in_order_of(x: Tensor, shape: Any, dtype: Any, dropped: int | None = None) -> Tensor:
    """As in C++, axes that have no real stride keep their places. The result may lack one axis."""
    moving = [axis for axis in range(x.ndim) if x.shape[axis] > 1 and x.stride(axis) != 0]
    by_stride = iter(sorted(moving, key=lambda axis: -x.stride(axis)))
    order = [next(by_stride) if axis in moving else axis for axis in range(x.ndim)]
    if dropped is not None:
        order = [axis - (axis > dropped) for axis in order if axis != dropped]
    return torch.empty_permuted(shape, order, dtype=dtype, device=x.device)


@contextmanager
def primals_of(ctx: Any) -> Iterator[list[Tensor]]:
    """PyTorch turns forward mode off within ``jvp``, which would drop an outer level's tangents."""
    with set_forward_mode(True):
        yield [forward_ad.unpack_dual(saved).primal for saved in ctx.saved_tensors]


def _function(name: str, **methods: Operator) -> Any:
    statics = {key: staticmethod(method) for key, method in methods.items()}
    return type(name.title().replace("_", ""), (Function,), statics)


def recorder(name: str, forward: Operator, backward: Operator) -> Operator:
    """Return a call that autograd records, without what ``Function.apply`` adds for torch.func."""
    return direct_apply(_function(name, forward=forward, backward=backward))


def register(name: str, schema: str, rules: Rules, fake: Operator) -> Operator:
    """Define ``knotwork::name``. Its tensors come first, and reach the kernel detached."""
    count = schema.partition("->")[0].count("Tensor")

    def detached(*arguments: Any) -> Any:
        return rules.kernel(*(x.detach() for x in arguments[:count]), *arguments[count:])

    qualified = f"knotwork::{name}"
    torch.library.define(qualified, schema, tags=torch.Tag.pt2_compliant_tag)
    torch.library.impl(qualified, ("cpu", "cuda"), detached)
    torch.library.register_fake(qualified, fake)
    torch.library.register_autograd(qualified, rules.backward, setup_context=rules.remember)
    torch.library.register_vmap(qualified, rules.vmap)
    operator: Operator = getattr(torch.ops.knotwork, name).default
    return operator


TRANSFORMED: dict[str, Operator] = {}
"""Each operator's route for ``torch.func``, which takes its arguments as plain tuples."""


def routed(name: str, count: int, rules: Rules, operator: Operator, kind: Any = None) -> Operator:
    """Return a call that takes the shortest route that its first ``count`` arguments allow.

    ``name`` starts its errors. ``kind`` is the last argument's class, if that is a named tuple.
    """
    kernel, remember = rules.kernel, rules.remember

    def forward(ctx: Any, *arguments: Any) -> Any:
        output = kernel(*arguments)
        remember(ctx, arguments, output)
        return output

    # A registered operator cannot have forward mode.
    transformed = _function(
        name,
        forward=lambda *arguments: operator(*arguments),  # PyTorch reads its signature
        setup_context=remember,
        backward=rules.backward,
        vmap=rules.vmap,
        jvp=rules.jvp,
    ).apply

    key = f"{name} {len(TRANSFORMED)}"
    TRANSFORMED[key] = (
        transformed if kind is None else lambda x, fields: transformed(x, kind(*fields))
    )

    def compiled(*arguments: Any) -> Any:
        from knotwork._torch import compiling

        if compiling.is_in_forward_mode():
            return torch.compiler.disable(transformed)(*arguments)
        if compiling.is_transforming():
            return compiling.transformed(
                key, *(arguments if kind is None else (arguments[0], (*arguments[1],)))
            )
        return operator(*arguments)

    routes = {
        "direct": kernel,
        "autograd": recorder(name, forward, rules.backward),
        "dispatcher": _naming_faults(name, count, operator),
        "transform": transformed,
        "compiler": compiled,
    }
    return lambda *arguments: routes[route_of(arguments[:count])](*arguments)


def _naming_faults(name: str, count: int, operator: Operator) -> Operator:
    def call(*arguments: Any) -> Any:
        try:
            return operator(*arguments)
        except (AssertionError, NotImplementedError, TypeError) as error:
            # Fakes, layouts and subclasses each refuse an operator in their own way.
            for fault in filter(None, map(memory_fault, arguments[:count])):
                raise TypeError(f"{name}: an input {fault}") from error
            raise

    return call
