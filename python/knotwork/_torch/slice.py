"""The operator ``knotwork::slice``: a dense copy of a slice, or the transpose."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from knotwork import slicing
from knotwork._arrays import Dims
from knotwork._torch.linear import linear_operator

FAR = 2**60
"""A bound past the end of any axis. An operator's lists cannot hold None."""


class Slice(NamedTuple):
    """A `LinearCall`. With a ``shape``, it is the transpose of the slice of such an array."""

    begin: Sequence[int]
    end: Sequence[int]
    step: Sequence[int]
    shape: Sequence[int] | None = None

    def apply(self, x: Tensor) -> Tensor:
        if self.shape is None:
            return slicing.slice(x, self.begin, self.end, self.step)
        return slicing.slice_backward(x, self.shape, self.begin, self.end, self.step)

    def transposed(self, shape: Dims) -> "Slice":
        return Slice(self.begin, self.end, self.step, shape if self.shape is None else None)


def forward_ranges(
    begin: Sequence[int], end: Sequence[int], step: Sequence[int]
) -> tuple[slice, ...]:
    """Return a range that runs backwards as its mirror image."""
    ranges = zip(begin, end, step, strict=True)
    return tuple(slice(b, e, s) if s > 0 else slice(-1 - b, -1 - e, -s) for b, e, s in ranges)


def _fake(x: Tensor, call: Slice) -> Tensor:
    if call.shape is not None:
        return x.new_empty(call.shape)
    return x.new_empty(x[forward_ranges(call.begin, call.end, call.step)].shape)


def _batched(x: Tensor, call: Slice) -> Tensor:
    begin, end, step, shape = call
    return take_slice(
        x, Slice([0, *begin], [FAR, *end], [1, *step], shape and [x.shape[0], *shape])
    )


take_slice = linear_operator(
    "slice",
    Slice,
    "SymInt[] begin, SymInt[] end, int[] step, SymInt[]? shape",
    fake=_fake,
    batched=_batched,
)
