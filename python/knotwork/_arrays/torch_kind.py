"""PyTorch tensors."""

from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.func import debug_unwrap
from torch.utils.dlpack import to_dlpack

from knotwork import _core
from knotwork._arrays.kind import (
    HOST,
    Array,
    ArrayTypeError,
    ArrayValueError,
    Dims,
    DLPackExport,
    GradientError,
    Kind,
    check_readable,
)
from knotwork._torch import internals
from knotwork._torch.internals import is_traced, may_transform
from knotwork._torch.memory import TRACED, Loan, check_memory, memory_fault


def _unwrapped(made: torch.Tensor) -> torch.Tensor:
    """Under torch.func, even a new constant comes in a wrapper that has no memory."""
    return debug_unwrap(made) if may_transform() else made


def _gradient_fault(tensor: torch.Tensor) -> str | None:
    """Say how it is being differentiated, if it is."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return (
            "requires a gradient, which this call would drop; "
            "detach it, or call under torch.no_grad()"
        )
    if not may_transform():
        return None
    if internals.is_wrapped(tensor):
        return (
            "belongs to a torch.func transform, which this call cannot follow; "
            "make it outside the transformed function"
        )
    if internals.is_below_autograd():
        return None
    with internals.outside_transforms():
        has_tangent = forward_ad.unpack_dual(tensor).tangent is not None
    return "has a tangent, which this call would drop; detach it" if has_tangent else None


def may_be_differentiated(tensor: torch.Tensor) -> bool:
    """A constant under torch.func is not, though it comes in a wrapper too."""
    if internals.may_have_tangents() and (tensor.is_floating_point() or tensor.is_complex()):
        return _gradient_fault(tensor) is not None
    return bool(torch.is_grad_enabled() and internals.requires_gradient(tensor))


class OutOfMemoryError(torch.cuda.OutOfMemoryError, MemoryError):  # type: ignore[misc]
    """Also PyTorch's own error, which code that searches for a batch size catches."""


class TorchKind(Kind):
    name = "torch"
    memory_error = OutOfMemoryError
    loan = Loan
    check_memory = staticmethod(check_memory)

    def objection(self, array: Array) -> str | None:
        """Say why the numbers of ``array`` must not simply be read, if that is so."""
        return TRACED if is_traced() else _gradient_fault(array) or memory_fault(array)

    def follows(self, arrays: tuple[Array, ...]) -> bool:
        """Return whether autograd, torch.func or a tracer follows any of these."""
        if is_traced():
            return any(isinstance(array, torch.Tensor) for array in arrays)
        is_transforming = may_transform()
        for array in arrays:
            is_suspect = is_transforming or getattr(array, "requires_grad", False)
            if is_suspect and isinstance(array, torch.Tensor) and _gradient_fault(array):
                return True
        return False

    def describe(self, array: Array, writing: bool) -> tuple[object, int]:
        if is_traced():
            raise ArrayTypeError(TRACED)
        if fault := _gradient_fault(array):
            raise GradientError(fault)
        if fault := memory_fault(array):
            raise ArrayTypeError(fault)
        if not (array.is_cuda or array.is_cpu):
            raise ArrayTypeError(f"must be on the CPU or a CUDA GPU, but is on {array.device}")
        check_readable(array.dtype)
        if array.is_conj() or array.is_neg():
            if writing:
                raise ArrayTypeError("must not be a lazily conjugated or negated view")
            array = array.resolve_conj().resolve_neg()
        if internals.is_all_zeros(array):
            if writing:
                raise ArrayValueError("is read-only")
            array = torch.zeros(array.shape, dtype=array.dtype, device=array.device)
        if writing:
            torch.autograd.graph.increment_version(array)
        # The detached alias keeps this storage alive even if `array.data` is later replaced.
        return to_dlpack(_unwrapped(array.detach())), self.stream(array.get_device())

    def empty(self, shape: Dims, strides: Dims, permuted: bool, dtype: str, device: int) -> Array:
        if is_traced():
            raise TypeError(f"knotwork: the result {TRACED}")
        place = "cpu" if device == HOST else device
        array = torch.empty_strided(shape, strides, dtype=getattr(torch, dtype), device=place)
        array = _unwrapped(array)
        return array, array.data_ptr(), self.stream(device)

    def as_bytes(self, array: Array) -> Array:
        # A view as bytes would lose the gradient or fault for which `describe` must refuse it.
        return array if self.objection(array) else array[..., None].view(torch.uint8)

    def converted(self, value: object, like: Array) -> Array:
        return torch.as_tensor(value, dtype=like.dtype, device=like.device)

    def stack(self, parts: list[Array]) -> Array:
        tensors = [part for part in parts if isinstance(part, torch.Tensor)]
        for tensor in tensors:
            check_memory(tensor, "knotwork", "an item of a list")
        device = tensors[0].device
        arrays = (part if isinstance(part, torch.Tensor) else np.array(part) for part in parts)
        return torch.stack([torch.as_tensor(array, device=device) for array in arrays])

    def is_traced(self, array: Array) -> bool:
        """A tensor that `torch.vmap` has batched has no memory either, so steps serve it."""
        return is_traced() or (
            array is not None and may_transform() and internals.is_batched(array)
        )

    def framework(self, array: Array) -> Any:
        from knotwork._torch.framework import TorchFramework

        return TorchFramework(getattr(array, "device", "cpu"))

    def has_gpu(self) -> bool:
        return bool(torch.cuda.is_available())

    def wrap(self, owned: _core.OwnedArray) -> Array:
        return torch.from_dlpack(DLPackExport(owned))

    def free_idle_memory(self, device: int) -> None:
        torch.cuda.empty_cache()

    def stream(self, device: int) -> int:
        if is_dynamo_compiling():  # after a graph break, which would give another class of stream
            return int(torch.compiler.disable(self.stream)(device))
        return 0 if device == HOST else int(torch.cuda.current_stream(device).cuda_stream)


KIND = TorchKind()

_core.install_tensor_hooks(
    torch,
    KIND,
    internals.is_watched,
    internals.exchange_table,
    internals.empty_on_cpu,
    internals.empty_on_gpu,
)
