"""Turns a kernel and its derivatives into a call that every part of PyTorch can follow."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from knotwork._torch.internals import direct_apply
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


def one_by_one(
    function: Callable[..., Tensor], count: int, axes: tuple[Any, ...], *arguments: Any
) -> tuple[Tensor, int]:
    """A rule for `torch.vmap` that suits any function."""

    def item(index: int) -> Tensor:
        pairs = zip(arguments, axes, strict=True)
        return function(*(x.select(axis, index) if type(axis) is int else x for x, axis in pairs))

    return torch.stack([item(index) for index in range(count)]), 0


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


def routed(name: str, count: int, rules: Rules, operator: Operator | None) -> Operator:
    """Return a call that takes the shortest route that its first ``count`` arguments allow.

    ``name`` starts its errors. With no registered ``operator``, the kernel gets every tensor, and
    must itself refuse those that it cannot read.
    """
    kernel, remember = rules.kernel, rules.remember

    def forward(ctx: Any, *arguments: Any) -> Any:
        output = kernel(*arguments)
        remember(ctx, arguments, output)
        return output

    # A registered operator cannot have forward mode.
    transformed = _function(
        name,
        forward=lambda *arguments: (operator or kernel)(*arguments),
        setup_context=remember,
        backward=rules.backward,
        vmap=rules.vmap,
        jvp=rules.jvp,
    ).apply

    routes = {
        "direct": kernel,
        "autograd": recorder(name, forward, rules.backward),
        "dispatcher": _naming_faults(name, count, operator) if operator else transformed,
        "transform": transformed,
        "compiler": operator or transformed,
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
