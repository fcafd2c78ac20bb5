"""What the bindings need to know about an array library."""

import re
from abc import ABC, abstractmethod
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from knotwork import _core

# NumPy, CuPy, PyTorch, JAX or Numba. No static type covers them all without importing them.
Array: TypeAlias = Any
Dims: TypeAlias = tuple[int, ...]

HOST = -1
"""A device is a CUDA index, or this."""

DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
BFLOAT_CODE = 4


class ArrayTypeError(TypeError):
    """Its message completes a sentence that starts with the argument's name."""


class ArrayValueError(ValueError):
    """Likewise, for an array of a usable type."""


class GradientError(TypeError):
    """An argument is being differentiated, but the call that it has reached has no derivative."""


class Kind(ABC):
    name: str
    allocates = True
    """Whether results come from the library's allocator, in the order of its streams. If not,
    knotwork allocates them, and holds inputs until the GPU has read them."""

    donates = False
    """Whether holding an input would block JAX's buffer donation. A call then waits instead."""
    memory_error: type[MemoryError] = MemoryError
    """Raised when a GPU is full."""

    @abstractmethod
    def describe(self, array: Array, writing: bool) -> tuple[object, int]:
        """Return the memory of ``array``, and the stream on which it is ready.

        The memory is an aligned ndarray, a DLPack capsule, an ``OwnedArray`` or ``gpu_fields``.
        """

    def empty(self, shape: Dims, strides: Dims, permuted: bool, dtype: str, device: int) -> object:
        """Return a new array, its address and its stream.

        Strides count elements, and are those of C order unless ``permuted``. A NumPy array comes
        alone. None has knotwork allocate the memory, and ``wrap`` it later.
        """
        return None

    @abstractmethod
    def wrap(self, owned: _core.OwnedArray) -> Array:
        """Return an array that shares knotwork's memory."""

    def as_bytes(self, array: Array) -> Array:
        """Return a view with a further last axis over the bytes of each element."""
        return array[..., None].view(np.uint8)

    def converted(self, value: object, like: Array) -> Array:
        """Return ``value`` in the dtype of ``like``, if this library can cast to that."""
        return value

    def stack(self, parts: list[Any]) -> Array:
        """Join arrays and numbers along a new first axis."""
        return np.array(parts)

    def is_traced(self, array: Array) -> bool:
        """Return whether a call on it must become steps of a graph."""
        return False

    def framework(self, array: Array) -> Any:
        """Return the library's `Framework`, if it has one."""
        return None

    def has_gpu(self) -> bool:
        """Return whether this installation of the library can hold GPU arrays."""
        return False

    def free_idle_memory(self, device: int) -> None:  # noqa: B027 (most kinds have no cache)
        """Give the driver what the library's allocator has cached."""

    def stream(self, device: int) -> int:
        """Return the address of the caller's current stream."""
        return 0


@cache
def check_readable(dtype: object) -> None:
    """Raise for a dtype of PyTorch's or JAX's that kernels cannot read, such as float8."""
    name = str(dtype).removeprefix("torch.")
    if not re.fullmatch(r"bool|u?int(8|16|32|64)|b?float(16|32|64)|complex(64|128)", name):
        raise ArrayTypeError(f"has dtype {name}, which knotwork cannot read; convert it first")


def in_bytes(strides: Dims, dtype: str) -> Dims:
    return tuple(stride * np.dtype(dtype).itemsize for stride in strides)


@cache
def _gpu_dtype(dtype: np.dtype[Any]) -> tuple[int, int, int]:
    """Return the DLPack code, the size and the alignment."""
    code = BFLOAT_CODE if dtype.name == "bfloat16" else DLPACK_CODES.get(dtype.kind)
    if code is None:
        raise ArrayTypeError(f"must hold numbers, but has dtype {dtype}")
    if not dtype.isnative:
        raise ArrayTypeError("must be in native byte order on a GPU")
    return code, dtype.itemsize, dtype.alignment


def gpu_fields(array: Array, address: int, device: int) -> tuple[object, ...]:
    """Describe a GPU array that has NumPy's attributes."""
    code, size, alignment = _gpu_dtype(array.dtype)
    if address % alignment:
        raise ArrayTypeError("must be aligned on a GPU")
    return array, address, array.shape, array.strides, code, size, device


class DLPackExport:
    """Offers knotwork's memory to a library's ``from_dlpack``."""

    def __init__(self, owned: _core.OwnedArray) -> None:
        self._owned = owned

    def __dlpack__(self, *, stream: int | None = None, **_: object) -> object:
        self._owned.lend(max(stream or 0, 0))
        return self._owned.capsule()

    def __dlpack_device__(self) -> tuple[int, int]:
        cpu, cuda = 1, 2
        return (cpu, 0) if self._owned.device == HOST else (cuda, self._owned.device)
