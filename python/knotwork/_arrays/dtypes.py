"""Dtypes by name, which is all that the libraries agree on."""

from functools import cache
from typing import Any

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, kind_of, unmasked, without_device

_INTEGERS = frozenset(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
_EXACT = _INTEGERS | {"bool"}
NUMBERS = _EXACT | {"float16", "float32", "float64", "complex64", "complex128"}


def name_of(dtype: Any) -> str:
    """Read a dtype of any library, or anything that NumPy takes for one."""
    name = str(dtype).removeprefix("torch.")
    return name if name in NUMBERS or name == "bfloat16" else np.dtype(dtype).name


def typed(value: Array) -> Array:
    """Give a Python integer its NumPy type. The bindings would read it as a float."""
    return np.asarray(value)[()] if type(value) is int else value


def held(array: Array, call: str, what: str) -> str:
    """Return the dtype that ``array`` is read as, and raise if it does not hold numbers."""
    return _core.dtype_name(typed(array), call, what)


@cache
def common(*names: str) -> str:
    """Return NumPy's result type, with bfloat16 as a second half precision."""
    if "bfloat16" in names and set(names) <= {"bfloat16", "bool", "int8", "uint8"}:
        return "bfloat16"
    return np.result_type(*(name.replace("bfloat16", "float32") for name in names)).name


def is_exact(name: str) -> bool:
    """Return whether these are integers or bools, which have no NaN."""
    return name in _EXACT


def inexact(name: str) -> str:
    return "float64" if name in _EXACT else name


def assignable(value: Array, dtype: str, call: str) -> Array:
    """Make a number or list exact for an integer dtype. As in NumPy, overflow raises."""
    if dtype not in _EXACT:
        return value
    value = unmasked(value, call, f"a value for {dtype}")
    if kind_of(value) is not None:
        return value
    try:
        return without_device(np.array(value, dtype))
    except (OverflowError, ValueError) as error:
        raise type(error)(f"{call}: {dtype} cannot hold the value ({error})") from None


def is_opaque(array: Array) -> bool:
    """Return whether the elements have a fixed size, but kernels cannot read them as numbers."""
    if isinstance(array, np.ndarray):
        return _is_opaque(array.dtype, array.flags.aligned, False) and not hasattr(array, "filled")
    kind = kind_of(array)
    can_view = kind is not None and kind.name in ("cupy", "jax", "torch")
    return can_view and _is_opaque(array.dtype, True, True)


def byte_ranges(dtype: Any) -> list[tuple[int, int]]:
    """Return the bytes of an element that hold data. A view of some fields has gaps."""
    fields = [dtype.fields[name] for name in getattr(dtype, "names", None) or ()]
    ranges = [(offset, offset + field.itemsize) for field, offset, *_ in fields]
    has_gaps = 0 < sum(end - begin for begin, end in ranges) < dtype.itemsize
    return ranges if has_gaps else [(0, dtype.itemsize)]


@cache
def _is_opaque(dtype: Any, is_aligned: bool, has_bfloat16: bool) -> bool:
    name = str(dtype).removeprefix("torch.")
    is_number = name in NUMBERS or (has_bfloat16 and name == "bfloat16")
    return not (is_number and is_aligned) and not getattr(dtype, "hasobject", False)
