"""The arguments of ``slice``."""

from collections.abc import Sequence
from typing import Any

from torch import SymInt, Tensor, contiguous_format
from torch.overrides import handle_torch_function, has_torch_function_unary

from knotwork import slicing
from knotwork._arrays import to_int
from knotwork._torch.portable import is_leaving, portable
from knotwork._torch.routes import route_of
from knotwork._torch.slice import FAR, Slice, forward_ranges, take_slice
from knotwork.torch._arguments import check_tensor


def _take(x: Tensor, *bounds: Any) -> Tensor:
    return take_slice(x, Slice(*bounds))


def _take_in_torch(x: Tensor, begin: Any, end: Any, step: Any) -> Tensor:
    backwards = [axis for axis, own in enumerate(step) if own < 0]
    return (x.flip(backwards) if backwards else x)[forward_ranges(begin, end, step)].clone(
        memory_format=contiguous_format
    )


_portable = portable(
    "slice", "Tensor x, SymInt[] begin, SymInt[] end, int[] step", _take, _take_in_torch
)


def slice(
    x: Tensor,
    begin: Sequence[int | None],
    end: Sequence[int | None],
    step: Sequence[int | None] | None = None,
) -> Tensor:
    """Return a contiguous, differentiable copy of ``x[begin[0]:end[0]:step[0], ...]``.

    Unlike PyTorch's indexing it takes negative steps, and never returns a view.

    Parameters
    ----------
    x : Tensor
        With at least one axis.
    begin, end : sequence of int or None
        One entry for each leading axis, as in Python's ``begin:end``: a negative one counts from
        the back, and one beyond the axis is clamped.
    step : sequence of int or None, optional
        Likewise, and 1 by default. A negative step runs backwards.

    Returns
    -------
    Tensor
        With the device and dtype of ``x``.

    Raises
    ------
    ValueError
        If the bounds differ in length or outnumber the axes, or a step is 0.
    TypeError
        If ``x`` is not a tensor, or a bound is not an integer.

    Examples
    --------
    >>> import torch
    >>> import knotwork.torch
    >>> knotwork.torch.slice(torch.arange(5), [None], [None], [-2]).tolist()  # x[::-2]
    [4, 2, 0]
    """
    if has_torch_function_unary(x):
        return handle_torch_function(slice, (x,), x, begin, end, step)
    if route_of((x,)) == "direct":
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
    ends = [_entry(e, FAR if s > 0 else -FAR) for e, s in zip(end, steps, strict=True)]
    return (_portable if is_leaving() else _take)(x, begins, ends, steps)


def _listed(given: Any) -> list[Any]:
    """Return plain integers and None. A narrow integer of another type would overflow."""
    given = given.tolist() if hasattr(given, "tolist") else given
    items = given if isinstance(given, Sequence) else [] if given is None else [given]
    return [
        n if n is None or isinstance(n, (int, SymInt)) else to_int(n, "slice", "a bound")
        for n in items
    ]


def _entry(given: Any, default: int) -> Any:
    return default if given is None else max(-FAR, min(given, FAR))
