"""PyTorch tensors."""

import torch
from torch.utils.dlpack import to_dlpack

from knotwork import _core
from knotwork._arrays.kind import HOST, Array, ArrayTypeError, DLPackExport, Dims, Kind


class TorchKind(Kind):
    name = "torch"

    def describe(self, array: Array, writing: bool) -> tuple[object, int]:
        if array.requires_grad and torch.is_grad_enabled():
            raise ArrayTypeError(
                "requires a gradient, which this call would drop; "
                "detach it, or call under torch.no_grad()"
            )
        if not (array.is_cuda or array.is_cpu):
            raise ArrayTypeError(f"must be on the CPU or a CUDA GPU, but is on {array.device}")
        if array.is_conj() or array.is_neg():
            if writing:
                raise ArrayTypeError("must not be a lazily conjugated or negated view")
            array = array.resolve_conj().resolve_neg()
        if writing:
            torch.autograd.graph.increment_version(array)
        # The detached twin keeps this storage alive even if `array.data` is later replaced.
        return to_dlpack(array.detach()), self.stream(array.get_device())

    def empty(self, shape: Dims, strides: Dims | None, dtype: str, device: int) -> Array:
        place, element = "cpu" if device == HOST else device, getattr(torch, dtype)
        if strides:
            array = torch.empty_strided(shape, strides, dtype=element, device=place)
        else:
            array = torch.empty(shape, dtype=element, device=place)
        return array, array.data_ptr(), self.stream(device)

    def has_gpu(self) -> bool:
        return bool(torch.cuda.is_available())

    def wrap(self, owned: _core.OwnedArray) -> Array:
        return torch.from_dlpack(DLPackExport(owned))

    def stream(self, device: int) -> int:
        # The public `current_stream` takes longer than a small call.
        return 0 if device == HOST else int(torch._C._cuda_getCurrentRawStream(device))


KIND = TorchKind()
