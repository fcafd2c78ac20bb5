"""PyTorch tensors.

Streams and new tensors come from the calls that ``torch.compile`` generates, since the public ones
take as long as a whole small call.
"""

import torch
from torch._C._dynamo.guards import _empty_strided_cpu, _empty_strided_cuda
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

    def empty(self, shape: Dims, strides: Dims, permuted: bool, dtype: str, device: int) -> Array:
        element = getattr(torch, dtype)
        if device == HOST:
            array = _empty_strided_cpu(shape, strides, element)
        elif device == torch._C._cuda_getDevice():
            array = _empty_strided_cuda(shape, strides, element)
        else:
            array = torch.empty_strided(shape, strides, dtype=element, device=device)
        return array, array.data_ptr(), self.stream(device)

    def has_gpu(self) -> bool:
        return bool(torch.cuda.is_available())

    def wrap(self, owned: _core.OwnedArray) -> Array:
        return torch.from_dlpack(DLPackExport(owned))

    def stream(self, device: int) -> int:
        return 0 if device == HOST else int(torch._C._cuda_getCurrentRawStream(device))


KIND = TorchKind()
if table := getattr(torch.Tensor, "__dlpack_c_exchange_api__", None):  # PyTorch 2.10 and later
    _core.install_tensor_hooks(torch.Tensor, KIND, table)
