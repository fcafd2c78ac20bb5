"""How a call reaches its kernel. The dispatcher takes longer than a small call, so few go by it."""

from collections.abc import Callable
from typing import Any

from torch.compiler import is_dynamo_compiling

from knotwork import _core
from knotwork._arrays import torch_kind  # noqa: F401 (it installs the bindings' tensor hooks)
from knotwork._torch.internals import may_transform


def route_of(tensors: tuple[Any, ...]) -> str:
    """Say who must see a call on these tensors.

    That is the "compiler"; a "transform", which is forward mode or torch.func; the "dispatcher",
    for subclasses, modes and tensors that are not simply memory; "autograd" alone; or nobody, which
    is "direct".
    """
    if is_dynamo_compiling():
        return "compiler"
    route = _core.route_of(tensors)
    return "transform" if route == "dispatcher" and may_transform() else route


def shortcut(binding: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap an ``*_if_direct`` binding to give None under torch.compile, which cannot trace it."""
    return lambda *arguments: None if is_dynamo_compiling() else binding(*arguments)
