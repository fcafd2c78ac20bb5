"""PyTorch tensors."""

import numpy as np
import torch
from torch._C import _are_functorch_transforms_active, _DisableFuncTorch
from torch._C._functorch import is_functorch_wrapped_tensor
from torch.autograd import forward_ad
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
)


class TorchKind(Kind):
    name = "torch"

    def is_transforming(self) -> bool:
        """Return whether a tensor may be differentiated without requiring a gradient."""
        return bool(forward_ad._current_level >= 0 or _are_functorch_transforms_active())

    def objection(self, array: Array) -> str | None:
        """Say why the numbers of ``array`` must not simply be read, if that is so."""
        if array.requires_grad and torch.is_grad_enabled():
            return (
                "requires a gradient, which this call would drop; "
                "detach it, or call under torch.no_grad()"
            )
        if not self.is_transforming():
            return None
        if is_functorch_wrapped_tensor(array):
            return (
                "belongs to a torch.func transform, which this call cannot follow; "
                "make it outside the transformed function"
            )
        with _DisableFuncTorch():
            has_tangent = forward_ad.unpack_dual(array).tangent is not None
        return "has a tangent, which this call would drop; detach it" if has_tangent else None

    def follows(self, arrays: tuple[Array, ...]) -> bool:
        """Return whether there is an objection to any of these."""
        is_transforming = self.is_transforming()
        for array in arrays:
            is_suspect = is_transforming or getattr(array, "requires_grad", False)
            if is_suspect and isinstance(array, torch.Tensor) and self.objection(array):
                return True
        return False

    def describe(self, array: Array, writing: bool) -> tuple[object, int]:
        if not (array.requires_grad or self.is_transforming()):
            return self._export(array, writing)
        if objection := self.objection(array):
            raise GradientError(objection)
        with _DisableFuncTorch():  # or else the detached twin would have no memory
            return self._export(array, writing)

    def _export(self, array: Array, writing: bool) -> tuple[object, int]:
        if not (array.is_cuda or array.is_cpu):
            raise ArrayTypeError(f"must be on the CPU or a CUDA GPU, but is on {array.device}")
        if array.is_conj() or array.is_neg():
            if writing:
                raise ArrayTypeError("must not be a lazily conjugated or negated view")
            array = array.resolve_conj().resolve_neg()
        if array._is_zerotensor():  # some gradients are these, and they have no memory
            if writing:
                raise ArrayValueError("is read-only")
            array = torch.zeros(array.shape, dtype=array.dtype, device=array.device)
        if writing:
            torch.autograd.graph.increment_version(array)
        # The detached twin keeps this storage alive even if `array.data` is later replaced.
        return to_dlpack(array.detach()), self.stream(array.get_device())

    def empty(self, shape: Dims, strides: Dims, permuted: bool, dtype: str, device: int) -> Array:
        place = "cpu" if device == HOST else device
        array = torch.empty_strided(shape, strides, dtype=getattr(torch, dtype), device=place)
        return array, array.data_ptr(), self.stream(device)

    def as_bytes(self, array: Array) -> Array:
        # Bytes would hide the need for a gradient from `describe`.
        return array[..., None] if self.objection(array) else array[..., None].view(torch.uint8)

    def converted(self, value: object, like: Array) -> Array:
        return torch.as_tensor(value, dtype=like.dtype, device=like.device)

    def stack(self, parts: list[Array]) -> Array:
        device = next(part.device for part in parts if isinstance(part, torch.Tensor))
        arrays = (part if isinstance(part, torch.Tensor) else np.array(part) for part in parts)
        return torch.stack([torch.as_tensor(array, device=device) for array in arrays])

    def has_gpu(self) -> bool:
        return bool(torch.cuda.is_available())

    def wrap(self, owned: _core.OwnedArray) -> Array:
        return torch.from_dlpack(DLPackExport(owned))

    def stream(self, device: int) -> int:
        return 0 if device == HOST else int(torch.cuda.current_stream(device).cuda_stream)


KIND = TorchKind()

# A recent PyTorch offers the bindings a quicker way. These allocators are the ones that compiled
# graphs call: the public one takes as long as the rest of a small call.
if table := getattr(torch.Tensor, "__dlpack_c_exchange_api__", None):
    _guards = torch._C._dynamo.guards
    _core.install_tensor_hooks(
        torch, KIND, table, _guards._empty_strided_cpu, _guards._empty_strided_cuda
    )
