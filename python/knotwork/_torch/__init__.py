"""All of knotwork's private PyTorch code. Each submodule imports torch, so import it at first use.

A native call that meets a tensor under differentiation gets a `GradientError`, and only then comes
here. So calls that need no gradient pay nothing.
"""

from collections.abc import Callable
from functools import wraps
from sys import modules
from typing import Any, ParamSpec

from knotwork._arrays import Array, is_tensor, wants_gradient

_Arguments = ParamSpec("_Arguments")


def is_compiling() -> bool:
    """Return whether TorchDynamo is tracing this code."""
    torch = modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def compilable(function: Callable[_Arguments, Any]) -> Callable[_Arguments, Any]:
    """Let ``torch.compile`` take a public function into its graph."""

    @wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Any:
        if is_compiling():
            from knotwork._torch.compiling import call_function

            return call_function(function, arguments, options)
        return function(*arguments, **options)

    return call


def is_parameter(array: Array) -> bool:
    """Return whether an object that is made from this must follow it, whatever the grad mode."""
    return is_tensor(array) and (array.requires_grad or wants_gradient(array))
