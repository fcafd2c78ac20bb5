"""Registers an operator with PyTorch, along with the forms of it that eager code needs."""

from collections.abc import Callable
from typing import Any

import torch

from knotwork import _core
from knotwork._arrays import torch_kind  # noqa: F401 (it opens the bindings' quick way)
from knotwork._arrays.torch_internals import bare_apply, may_transform
from knotwork._arrays.torch_memory import memory_fault

Operator = Callable[..., Any]

_CALLERS = {"resize": "interpolate", "warp": "grid_sample"}
"""Where an operator is not named after the public function."""


def _function(name: str, **methods: Operator) -> Any:
    statics = {key: staticmethod(method) for key, method in methods.items()}
    return type(name.title().replace("_", ""), (torch.autograd.Function,), statics)


def recorder(name: str, forward: Operator, backward: Operator) -> Operator:
    """Return a call that autograd records, without what ``Function.apply`` adds for torch.func."""
    return bare_apply(_function(name, forward=forward, backward=backward))


def define(
    name: str,
    schema: str,
    *,
    kernel: Operator,
    fake: Operator,
    remember: Operator,
    backward: Operator,
    jvp: Operator,
    vmap: Operator,
) -> tuple[Operator, Operator]:
    """Return the operator, for compiled code, and a form of it for eager code.

    Tensors come first in the schema, and autograd does not follow them into ``kernel``.
    """
    count = schema.partition("->")[0].count("Tensor")

    def detached(*arguments: Any) -> Any:
        return kernel(*(tensor.detach() for tensor in arguments[:count]), *arguments[count:])

    def forward(ctx: Any, *arguments: Any) -> Any:
        output = kernel(*arguments)
        remember(ctx, arguments, output)
        return output

    qualified = f"knotwork::{name}"
    torch.library.define(qualified, schema, tags=torch.Tag.pt2_compliant_tag)
    torch.library.impl(qualified, ("cpu", "cuda"), detached)
    torch.library.register_fake(qualified, fake)
    torch.library.register_autograd(qualified, backward, setup_context=remember)
    torch.library.register_vmap(qualified, vmap)
    operator = getattr(torch.ops.knotwork, name).default

    # Forward mode and torch.func, which a registered operator cannot have.
    transformed = _function(
        name,
        forward=lambda *arguments: operator(*arguments),
        setup_context=remember,
        backward=backward,
        vmap=vmap,
        jvp=jvp,
    ).apply

    def dispatched(*arguments: Any) -> Any:
        try:
            return operator(*arguments)
        except (AssertionError, NotImplementedError, TypeError) as error:
            # Fakes, layouts and subclasses each refuse an operator in their own way.
            for fault in filter(None, map(memory_fault, arguments[:count])):
                raise TypeError(f"{_CALLERS.get(name, name)}: an input {fault}") from error
            raise

    # The dispatcher would take longer than a small call.
    routes = {
        "nothing": kernel,
        "autograd": recorder(name, forward, backward),
        "dispatcher": dispatched,
    }

    def eager(*arguments: Any) -> Any:
        if may_transform():
            return transformed(*arguments)
        return routes[_core.needs_of_tensors(arguments[:count])](*arguments)

    return operator, eager
