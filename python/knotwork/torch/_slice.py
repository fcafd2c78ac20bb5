"""``slice``, and its operator ``knotwork::slice``."""

import builtins
from collections.abc import Sequence
from typing import Any

from torch import SymInt, Tensor
from torch.compiler import is_dynamo_compiling
from torch.overrides import handle_torch_function, has_torch_function_unary

from knotwork import _core, slicing
from knotwork._arrays import to_int
from knotwork.torch._arguments import check_tensor
from knotwork.torch._linear_op import register

_FAR = 2**60
"""A bound past the end of any axis. An operator's lists cannot hold None."""


def slice(
    x: Tensor,
    begin: Sequence[int | None],
    end: Sequence[int | None],
    step: Sequence[int | None] | None = None,
) -> Tensor:
    """Return a dense copy of ``x[begin[0]:end[0]:step[0], ...]``. Steps may be negative."""
    if has_torch_function_unary(x):
        return handle_torch_function(slice, (x,), x, begin, end, step)
    if _is_plain(x):
        return slicing.slice(x, begin, end, step)
    check_tensor(x, "slice", "x")
    begin, end, step = _listed(begin), _listed(end), _listed(step)
    if not step:
        step = [1] * len(begin)
    if not len(begin) == len(end) == len(step) <= x.ndim or x.ndim == 0 or 0 in step:
        raise ValueError(
            f"slice: begin, end and step must be equally long, with at most one entry for each of "
            f"{x.ndim} axes and no step of 0, but are {begin}, {end} and {step}"
        )
    steps = [_entry(s, 1) for s in step]
    begins = [_entry(b, 0 if s > 0 else -1) for b, s in zip(begin, steps, strict=True)]
    ends = [_entry(e, _FAR if s > 0 else -_FAR) for e, s in zip(end, steps, strict=True)]
    return _apply(x, begins, ends, steps, None)


def _listed(given: Any) -> list[Any]:
    """Return plain integers and None. A narrow integer of another type would overflow."""
    given = given.tolist() if hasattr(given, "tolist") else given
    items = given if isinstance(given, Sequence) else [] if given is None else [given]
    return [
        n if n is None or isinstance(n, (int, SymInt)) else to_int(n, "slice", "a bound")
        for n in items
    ]


def _entry(given: Any, default: int) -> Any:
    return default if given is None else max(-_FAR, min(given, _FAR))


def _is_plain(x: Tensor) -> bool:
    """Return whether the dispatcher, which is slow, would have nothing to do."""
    return not is_dynamo_compiling() and _core.needs_of_tensors((x,)) == "nothing"


def _apply(x: Tensor, *arguments: Any) -> Tensor:
    if _is_plain(x):
        return _kernel(x, *arguments)
    return (_operator if is_dynamo_compiling() else _eager)(x, *arguments)


def _kernel(x: Tensor, begin: Any, end: Any, step: Any, shape: Any) -> Tensor:
    """With a shape, this is the transpose of the slice of a tensor that has it."""
    if shape is None:
        return slicing.slice(x, begin, end, step)
    return slicing.slice_backward(x, shape, begin, end, step)


def _fake(x: Tensor, begin: Any, end: Any, step: Any, shape: Any) -> Tensor:
    if shape is None:
        # A range that runs backwards is as long as its mirror image.
        ranges = (
            builtins.slice(b, e, s) if s > 0 else builtins.slice(-1 - b, -1 - e, -s)
            for b, e, s in zip(begin, end, step, strict=True)
        )
        shape = x[tuple(ranges)].shape
    return x.new_empty(shape)


def _transposed(x_shape: Any, begin: Any, end: Any, step: Any, shape: Any) -> tuple[Any, ...]:
    return begin, end, step, x_shape if shape is None else None


def _batched(x: Tensor, begin: Any, end: Any, step: Any, shape: Any) -> Tensor:
    return _apply(x, [0, *begin], [_FAR, *end], [1, *step], shape and [x.shape[0], *shape])


_operator, _eager = register(
    "slice",
    "SymInt[] begin, SymInt[] end, int[] step, SymInt[]? shape",
    function=_apply,
    kernel=_kernel,
    fake=_fake,
    transposed=_transposed,
    batched=_batched,
)
