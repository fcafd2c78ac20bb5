"""CuPy arrays."""

import cupy
from cupy.cuda import get_current_stream
from cupy.cuda.runtime import getDevice

from knotwork import _core
from knotwork._arrays.kind import Array, Dims, DLPackExport, Kind, gpu_fields, in_bytes


class CuPyKind(Kind):
    name = "cupy"

    def describe(self, array: Array, writing: bool) -> tuple[object, int]:
        memory = array.data
        device = memory.device_id
        return gpu_fields(array, memory.ptr, device), get_current_stream(device).ptr

    def empty(self, shape: Dims, strides: Dims, permuted: bool, dtype: str, device: int) -> Array:
        if device != getDevice():
            with cupy.cuda.Device(device):
                return self.empty(shape, strides, permuted, dtype, device)
        array = cupy.ndarray(shape, dtype)
        if permuted:
            array = cupy.ndarray(shape, dtype, array.data, in_bytes(strides, dtype))
        return array, array.data.ptr, get_current_stream(device).ptr

    def stack(self, parts: list[Array]) -> Array:
        return cupy.stack([cupy.asarray(part) for part in parts])

    def has_gpu(self) -> bool:
        return True

    def free_idle_memory(self, device: int) -> None:
        with cupy.cuda.Device(device):
            cupy.get_default_memory_pool().free_all_blocks()

    def wrap(self, owned: _core.OwnedArray) -> Array:
        with cupy.cuda.Device(owned.device):
            return cupy.from_dlpack(DLPackExport(owned))

    def stream(self, device: int) -> int:
        return int(get_current_stream(device).ptr)


KIND = CuPyKind()
