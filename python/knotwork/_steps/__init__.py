"""The native calls as steps of a graph, which JAX or PyTorch traces, compiles and differentiates.

A step names a kernel, and gives its transpose, its derivatives and its form for a batch. It names
no framework: `knotwork._jax` and `knotwork._torch.steps` derive their rules from it.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from knotwork._arrays import Array, GradientError, is_tensor, kind_of, wants_gradient

if TYPE_CHECKING:
    from knotwork._steps.step import Framework

_PLAIN = frozenset((float, int, np.ndarray, type(None)))


def tracer_of(*arrays: Array) -> "Framework | None":
    """Return the framework that is tracing any of these, which may be within lists."""
    traced = _traced_among(arrays)
    return framework_of(*traced) if traced else None


def _traced_among(items: Sequence[Array]) -> list[Array]:
    found = []
    for item in items:
        if type(item) in _PLAIN:
            continue
        if isinstance(item, list | tuple):
            found += _traced_among(item)
        elif (kind := kind_of(item)) and kind.is_traced(item):
            found.append(item)
    return found


def framework_for(error: TypeError, *arrays: Array) -> "Framework":
    """For a call that the bindings refused: raise again, unless it is traced or differentiated."""
    if found := tracer_of(*arrays):
        return found
    if isinstance(error, GradientError) and wants_gradient(*arrays):
        return autograd_of(*arrays)
    raise error


def autograd_of(*arrays: Array) -> "Framework":
    """Return PyTorch, beside the tensors among these."""
    return framework_of(*filter(is_tensor, arrays))


def refuse_out(call: str, out: Array) -> None:
    if out is not None:
        raise TypeError(
            f"{call}: out must be None, since this result is traced or needs a gradient"
        )


def framework_of(*arrays: Array) -> "Framework":
    """Return that of these arrays, traced or not. If one is on a GPU, so are its new arrays."""
    placed = sorted(arrays, key=lambda array: getattr(array, "is_cpu", False))
    each = (kind.framework(array) for array in placed if (kind := kind_of(array)))
    found: Framework = next(filter(None, each))
    return found
