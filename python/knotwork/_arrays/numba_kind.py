"""Numba device arrays. Each carries its own stream."""

import numpy as np
from numba import cuda

from knotwork import _core
from knotwork._arrays.kind import Array, Dims, Kind, gpu_fields, in_bytes


class NumbaKind(Kind):
    name = "numba"

    def describe(self, array: Array, writing: bool) -> tuple[object, int]:
        interface = array.__cuda_array_interface__
        address = interface["data"][0]
        device = _core.device_of(address) if address else cuda.get_current_device().id
        return gpu_fields(array, address, device), interface.get("stream") or 0

    def empty(self, shape: Dims, strides: Dims, permuted: bool, dtype: str, device: int) -> Array:
        with cuda.gpus[device]:
            array = cuda.device_array(shape, dtype, in_bytes(strides, dtype) if permuted else None)
        return array, array.__cuda_array_interface__["data"][0], 0

    def has_gpu(self) -> bool:
        return bool(cuda.is_available())

    def wrap(self, owned: _core.OwnedArray) -> Array:
        dtype = np.dtype(owned.dtype)
        interface = {
            "version": 3,
            "data": (owned.lend(0), False),
            "typestr": dtype.str,
            "shape": owned.shape,
            "strides": tuple(stride * dtype.itemsize for stride in owned.strides),
        }
        with cuda.gpus[owned.device]:
            return cuda.from_cuda_array_interface(interface, owner=owned)


KIND = NumbaKind()
