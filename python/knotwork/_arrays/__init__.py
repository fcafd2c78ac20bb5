"""Recognises each library's arrays, without importing a library that is not in use."""

import operator
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

import numpy as np

from knotwork import _core
from knotwork._arrays.containers import holds_containers, is_masked, unpack
from knotwork._arrays.kind import (
    DLPACK_CODES,
    HOST,
    Array,
    ArrayTypeError,
    ArrayValueError,
    Dims,
    GradientError,
    Kind,
)
from knotwork._arrays.numpy_kind import KIND as NUMPY

__all__ = ["HOST", "NUMPY", "Array", "Dims", "GradientError", "Kind", "is_masked"]

_KIND_OF_PACKAGE = {
    "cupy": "cupy",
    "torch": "torch",
    "jax": "jax",
    "jaxlib": "jax",
    "numba": "numba",
    "knotwork": "owned",
}
_GPU_LIBRARIES = ("cupy", "torch", "jax", "numba")
_SCALARS = float, int, complex, np.inexact


class _FirstGpuKind:
    """For an object moved to a GPU from NumPy: whichever library is at hand when one is needed."""

    name = "first_gpu"

    def stream(self, device: int) -> int:
        loaded = (name for name in ("cupy", "torch") if name in sys.modules and _has_gpu(name))
        return next((int(kind_named(name).stream(device)) for name in loaded), 0)

    def __getattr__(self, attribute: str) -> Any:
        for name in sorted(_GPU_LIBRARIES, key=lambda name: name not in sys.modules):
            if _has_gpu(name):
                return getattr(kind_named(name), attribute)
        raise ImportError("a GPU result needs CuPy, or PyTorch, JAX or Numba with CUDA support")


@cache
def _has_gpu(name: str) -> bool:
    return bool(find_spec(name) and kind_named(name).has_gpu())


@cache
def kind_named(name: str) -> Any:
    if name == _FirstGpuKind.name:
        return _FirstGpuKind()
    return import_module(f"{__name__}.{name}_kind").KIND


def kind_on(device: int, kind: Kind) -> Any:
    """Return the kind that an object's results take once it has moved to ``device``."""
    if kind.name in ("torch", "jax"):
        return kind
    if device == HOST:
        return NUMPY
    return kind_named(_FirstGpuKind.name) if kind is NUMPY else kind


@cache
def _kind_of_type(array_type: type) -> Any:
    for base in array_type.__mro__:
        name = _KIND_OF_PACKAGE.get(base.__module__.partition(".")[0])
        # A package has other classes too, such as torch.Size.
        if name and hasattr(array_type, "__cuda_array_interface__" if name == "numba" else "shape"):
            return kind_named(name)
    is_array = hasattr(array_type, "__array__") and not issubclass(array_type, np.generic)
    return NUMPY if is_array else None


def kind_of(array: Array) -> Any:
    """Return None for numbers and lists, which belong to no library or device."""
    return _kind_of_type(type(array))  # type: ignore[arg-type]


def is_tensor(array: object) -> bool:
    return hasattr(array, "requires_grad") and (kind_of(array) or NUMPY).name == "torch"


def wants_gradient(*arrays: object) -> bool:
    """Return whether PyTorch's autograd, in either mode, or torch.func follows any of these."""
    for array in arrays:
        if hasattr(array, "requires_grad") and "torch" in sys.modules:
            return bool(kind_named("torch").follows(arrays))
    return False


def refuse_gradient(call: str, what: str, given: object) -> None:
    """Raise for such a tensor, or one within lists, before it is read as a constant."""
    if isinstance(given, list | tuple):
        for item in given:
            refuse_gradient(call, what, item)
    elif is_tensor(given) and (objection := kind_of(given).objection(given)):
        raise GradientError(f"{call}: {what} {objection}")


def check_memory(given: object, call: str, what: str) -> None:
    """Raise for a tensor that has no memory, before its own methods fail obscurely."""
    if is_tensor(given):
        kind_of(given).check_memory(given, call, what)


def _as_number(number: Any, call: str, what: str) -> complex | None:
    """Read one number of any library. A masked one is NaN."""
    if isinstance(number, _SCALARS):
        return complex(number)
    refuse_gradient(call, what, number)
    if not isinstance(number, str | bytes):
        numbers = filled(number, call, what)
        with suppress(TypeError, ValueError):
            return complex(numbers.item() if isinstance(numbers, np.ndarray) else numbers)
    return None


def to_number(number: Any, call: str, what: str) -> complex:
    """Read a complex number, or an int, which keeps the bits that a float would lose."""
    if type(number) is int:
        return number
    if (value := _as_number(number, call, what)) is None:
        raise TypeError(f"{call}: {what} must be a number, but is {number!r}")
    is_rounded = abs(value.real) >= 2**53 and "int" in str(getattr(number, "dtype", ""))
    return int(number.item()) if is_rounded else value


def to_float(number: Any, call: str, what: str) -> float:
    if type(number) is float:
        return number
    if (value := _as_number(number, call, what)) is None or value.imag:
        raise TypeError(f"{call}: {what} takes real numbers, not {number!r}")
    return value.real


def to_bool(switch: Any, call: str, what: str) -> bool:
    """Read True or False, or the 1 or 0 of any library. ``bool()`` would take "no" for yes."""
    if switch is True or switch is False:
        return switch
    check_memory(switch, call, what)
    is_number = hasattr(switch, "__float__") and not getattr(switch, "shape", ())
    if not (is_number and switch in (0, 1)):
        raise TypeError(f"{call}: {what} must be True or False, but is {switch!r}")
    return bool(switch)


def to_int(number: Any, call: str, what: str) -> int:
    """Read an integer that compiled code can take."""
    if type(number) is not int:
        check_memory(number, call, what)
    try:
        integer = operator.index(number)
    except TypeError:
        raise TypeError(f"{call}: {what} takes integers, not {number!r}") from None
    if not -(2**63) <= integer < 2**63:
        raise OverflowError(f"{call}: {what} takes integers of 64 bits, not {integer}")
    return integer


def is_symbol(length: object) -> bool:
    """Return whether it is a length that a graph leaves open, which reading it would fix."""
    return type(length).__name__ in ("SymInt", "_DimExpr")


def to_length(number: Any, call: str, what: str) -> Any:
    return number if is_symbol(number) else to_int(number, call, what)


def as_tuple(points: Array) -> tuple[Array, ...]:
    return points if isinstance(points, tuple) else (points,)


def detached(array: Array) -> Array:
    return array.detach() if hasattr(array, "requires_grad") else array


def is_packed(array: Array) -> bool:
    """Return whether NumPy can read it, but it may hide a mask, a unit or a computation."""
    if type(array) is np.ndarray:
        return bool(array.dtype.hasobject)
    kind = kind_of(array)
    return holds_containers(array) if kind is None else kind is NUMPY


def unpacked(array: Array, call: str, what: str) -> Array:
    """Read a file's variable, a lazy array or the like, so that no later step reads it again.

    The result may be a masked array. Lists of numbers, and arrays of other kinds, stay as they are.
    """
    if not is_packed(array):
        return array
    is_placed = kind_of(array) is not None
    try:
        result = unpack(array)
    except _ERRORS_WITHOUT_NAME as error:
        _raise_by_name(error, array, call, what)
    if is_masked(result):
        return result
    result = np.asarray(result)
    return result if is_placed or result.dtype.kind not in DLPACK_CODES else without_device(result)


def filled(array: Array, call: str, what: str) -> Array:
    """Likewise, with NaN where it is masked."""
    if not is_packed(array):
        return array
    array = unpacked(array, call, what)
    return to_tidy(array, call, what) if is_masked(array) else array


def filled_points(points: Array, call: str) -> Array:
    """Likewise, for one array or a tuple with one per axis."""
    if isinstance(points, tuple):
        return tuple(filled(item, call, "points") for item in points)
    return filled(points, call, "points")


def unmasked(array: Array, call: str, what: str) -> Array:
    """Likewise, where NaN could not stand for a masked element."""
    if is_packed(array) and is_masked(array := unpacked(array, call, what)):
        raise TypeError(f"{call}: {what} must not have masked elements; fill or drop them first")
    return array


def stacked(
    items: Any, call: str, what: str, read: Callable[[Array, str, str], Array] = filled
) -> Array:
    """Make one array of nested lists, in the library of any tensor or GPU array among them."""
    if not isinstance(items, list | tuple):
        return read(items, call, what)
    if all(type(item) in (float, int) for item in items):
        return without_device(np.array(items, float))
    parts = [stacked(item, call, what, read) for item in items]
    kind = next((kind for kind in map(kind_of, parts) if kind not in (None, NUMPY)), NUMPY)
    whole = kind.stack(parts)
    return whole if any(map(kind_of, parts)) else without_device(whole)


def shape_of(array: Array) -> Dims:
    """Read no more than the metadata of anything that has a shape."""
    if hasattr(array, "shape"):
        return tuple(array.shape)
    if holds_containers(array) and len(shapes := set(map(shape_of, array))) == 1:
        return len(array), *shapes.pop()
    return np.shape(array)


_ERRORS_WITHOUT_NAME = GradientError, ArrayTypeError, ArrayValueError


def _raise_by_name(error: Exception, array: Array, call: str, what: str) -> NoReturn:
    if isinstance(error, GradientError) and isinstance(array, list | tuple):
        what = f"an item of {what}"
    public = {ArrayTypeError: TypeError, ArrayValueError: ValueError}.get(type(error), type(error))
    raise public(f"{call}: {what} {error}") from None


def _describe(array: Array, writing: bool, call: str, what: str) -> tuple[Any, object, int]:
    kind = kind_of(array)
    try:
        memory, stream = (kind or NUMPY).describe(array, writing)
    except _ERRORS_WITHOUT_NAME as error:
        _raise_by_name(error, array, call, what)
    return kind, memory, stream


def to_tidy(array: Array, call: str, what: str) -> Array:
    """Return anything that NumPy can read as an aligned, native ndarray, which may be itself."""
    return _describe(array, False, call, what)[1]


def is_on_host(array: Array, call: str, what: str) -> bool:
    return kind_of(array) in (None, NUMPY) or _core.placement_of((array,), call, what)[1] == HOST


def free_idle_memory(device: int) -> None:
    """Have the libraries that are in use give a GPU's cached memory back to the driver."""
    for name in ("cupy", "torch"):
        if name in sys.modules:
            kind_named(name).free_idle_memory(device)


def to_numpy(array: Array, call: str = "knotwork", what: str = "an array") -> np.ndarray[Any, Any]:
    """Return a host copy."""
    result: np.ndarray[Any, Any] = _core.move(array, NUMPY, HOST, call, what)
    return result


def without_device(array: np.ndarray[Any, Any]) -> Array:
    """Return the same numbers in a form that, like a list, goes wherever it is needed."""
    return array.data if array.ndim else array[()]


def parse_device(device: object, call: str) -> int:
    """Read "cpu", "cuda" or "cuda:N", or anything that prints as one of those."""
    match = re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", str(device))
    if not match:
        raise ValueError(f"{call}: device must be 'cpu', 'cuda' or 'cuda:N', but is {device!r}")
    if match[0] == "cpu":
        return HOST
    return int(match[1]) if match[1] else _core.current_cuda_device()


def device_name(device: int) -> str:
    return "cpu" if device == HOST else f"cuda:{device}"


_core.install_array_hooks(_describe, NUMPY)
