"""Argument checks, for the calls that do not take a fast path."""

from typing import Any

from torch import Tensor

from knotwork._arrays import to_bool


def check_tensor(given: object, call: str, what: str) -> None:
    if not isinstance(given, Tensor):
        raise TypeError(f"{call}: {what} must be a tensor, but is a {type(given).__name__}")


def to_switch(given: Any, call: str, what: str) -> bool:
    """As in PyTorch, None is off."""
    return given is not None and to_bool(given, call, what)
