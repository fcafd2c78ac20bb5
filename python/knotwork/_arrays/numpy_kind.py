"""NumPy arrays, and anything that NumPy can read."""

from typing import Any

import numpy as np

from knotwork import _core
from knotwork._arrays.containers import is_masked, unpack
from knotwork._arrays.kind import (
    DLPACK_CODES,
    Array,
    ArrayTypeError,
    ArrayValueError,
    Dims,
    Kind,
    in_bytes,
)


def tidy(array: Array) -> np.ndarray[Any, Any]:
    """Return the same numbers as an aligned, native array, copying only if that is needed.

    Masked ones become NaN.
    """
    array = unpack(array)
    result = np.asarray(array)
    dtype = result.dtype
    if dtype.kind not in DLPACK_CODES:
        result = _as_floats(result)
    elif dtype.char in "gG":
        result = result.astype(np.complex128 if dtype.kind == "c" else np.float64)
    elif not (dtype.isnative and result.flags.aligned) or dtype.byteorder in "<>":
        result = result.astype(dtype.name)
    elif dtype.kind == "c" and any(stride % dtype.itemsize for stride in result.strides):
        result = result.copy()
    return np.where(np.ma.getmask(array), np.nan, result) if is_masked(array) else result


def _as_floats(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Convert numbers that NumPy has no dtype of its own for, such as fractions and bfloat16."""
    if array.dtype == object and all(hasattr(item, "__float__") for item in array.flat):
        return array.astype(np.float64)
    if np.can_cast(array.dtype, np.float32):
        return array.astype(np.float32)
    raise ArrayTypeError(f"must hold numbers, but has dtype {array.dtype}")


class NumPyKind(Kind):
    name = "numpy"

    def describe(self, array: Array, writing: bool) -> tuple[object, int]:
        if not writing:
            return tidy(array), 0
        if not isinstance(array, np.ndarray):
            raise ArrayTypeError(f"must be an array, but is a {type(array).__name__}")
        if not array.flags.writeable:
            raise ArrayValueError("is read-only")
        if getattr(array, "hardmask", False) and is_masked(array):
            raise ArrayValueError("has a hard mask, which would hide results")
        # The bindings finish by assigning to the whole array, which clears its mask.
        return tidy(np.ma.getdata(array) if is_masked(array) else array), 0

    def empty(self, shape: Dims, strides: Dims, permuted: bool, dtype: str, device: int) -> Array:
        dtype = "float32" if dtype == "bfloat16" else dtype
        return np.ndarray(shape, dtype, strides=in_bytes(strides, dtype) if permuted else None)

    def as_bytes(self, array: Array) -> Array:
        return super().as_bytes(np.asarray(array))

    def converted(self, value: object, like: Array) -> Array:
        return np.asarray(value, like.dtype)

    def wrap(self, owned: _core.OwnedArray) -> Array:
        return owned.numpy()


KIND = NumPyKind()
