"""Whether a tensor has memory, and whether that is still where it was."""

import torch
from torch import Tensor
from torch.func import debug_unwrap

from knotwork._torch.internals import (
    is_all_zeros,
    is_traced,
    outside_transforms,
)

TRACED = (
    "is a tensor under a tracer or a dispatch mode, which cannot see into this call; "
    "call it outside, or pass a constant"
)


def memory_fault(tensor: Tensor) -> str | None:
    """Say why its numbers are not in memory, at its strides, if that is so."""
    if tensor.is_nested:
        return "is a nested tensor; pass its parts one by one"
    if tensor.layout is not torch.strided:
        return f"has layout {tensor.layout}; call to_dense() first"
    if tensor.is_quantized:
        return "is quantized; call dequantize() first"
    if tensor.is_meta:
        return "must be on the CPU or a CUDA GPU, but is on meta"
    if not tensor.numel() or is_all_zeros(tensor):
        return None
    held = _bytes_held(tensor)
    if held is None:
        return f"is a {type(tensor).__name__} with no memory of its own; pass a plain tensor"
    if tensor.is_contiguous():
        reach = tensor.numel()
    else:
        reach = 1 + sum((n - 1) * s for n, s in zip(tensor.shape, tensor.stride(), strict=True))
    if held < (needed := (tensor.storage_offset() + reach) * tensor.itemsize):
        return f"needs {needed} bytes, but its storage has been freed or shrunk to {held}"
    return None


def is_wrapper(tensor: Tensor) -> bool:
    """Return whether it is a subclass that serves operators by itself, as a ``DTensor`` does."""
    return hasattr(tensor, "__tensor_flatten__")


def check_memory(tensor: Tensor, call: str, what: str) -> None:
    """PyTorch's own operations crash on some of the tensors that the bindings would refuse."""
    if not (is_traced() or tensor.is_meta) and (fault := memory_fault(debug_unwrap(tensor))):
        raise TypeError(f"{call}: {what} {fault}")


def host_numbers(tensor: Tensor) -> Tensor | None:
    """Return what lies under autograd and torch.func, or None if the host cannot read that."""
    if is_traced() or not tensor.is_cpu or memory_fault(tensor := debug_unwrap(tensor)):
        return None
    with outside_transforms():
        return debug_unwrap(tensor.detach())


def _bytes_held(tensor: Tensor) -> int | None:
    """Return None for a wrapper or a fake, whose storage has a size and nothing else."""
    try:
        storage = tensor.untyped_storage()
        size = int(storage.nbytes())
        is_real = storage.device.type != "meta" and (not size or storage.data_ptr())
    except (RuntimeError, TypeError):
        return None
    return size if is_real else None


def place_of(tensor: Tensor) -> tuple[object, ...]:
    size = tensor.untyped_storage().nbytes()
    return tensor.data_ptr(), size, tensor.shape, tensor.stride(), tensor.dtype


class Loan:
    """A tensor that an object has borrowed. PyTorch may move its memory, so each call checks."""

    def __init__(self, tensor: Tensor, what: str) -> None:
        self._tensor, self._what, self._place = tensor, what, place_of(tensor)

    def check(self, call: str) -> None:
        if is_traced():
            raise TypeError(f"{call}: {self._what} {TRACED}")
        if place_of(self._tensor) != self._place:
            raise RuntimeError(
                f"{call}: the tensor borrowed as {self._what} has been moved, reshaped or freed, "
                f"as by share_memory_(), resize_() or set_(); make the object again"
            )
