"""SciPy's conventions for orders, modes and outputs. As there, most faults raise RuntimeError."""

import warnings
from typing import Any

import numpy as np

from knotwork import _arrays
from knotwork._arrays import Array, Dims, dtypes, units
from knotwork._core import Boundary

_BOUNDARIES = {
    "constant": Boundary.fill,
    "grid-constant": Boundary.constant,
    "nearest": Boundary.clamp,
    "mirror": Boundary.mirror,
    "reflect": Boundary.reflect,
    "grid-mirror": Boundary.reflect,
    "grid-wrap": Boundary.wrap,
    "wrap": Boundary.loop,
}


def degree_of(call: str, order: Any, least: int = 0) -> int:
    if type(order) is not int:
        _arrays.check_memory(order, call, "order")
    if order not in range(least, 6):
        raise RuntimeError(f"{call}: order must be an integer from {least} to 5, but is {order!r}")
    return int(order)


def boundary_of(call: str, mode: Any) -> Boundary:
    if not isinstance(mode, str) or mode not in _BOUNDARIES:
        raise RuntimeError(f"{call}: mode must be one of {list(_BOUNDARIES)}, but is {mode!r}")
    return _BOUNDARIES[mode]


def per_axis(call: str, what: str, given: Any, rank: int) -> list[Any]:
    if not isinstance(given, list | tuple):
        given = _factor(given, call, what)
        if not (_arrays.shape_of(given) or np.iterable(given)):
            return [given] * rank
    items = [item if type(item) is float else _factor(item, call, what) for item in given]
    if len(items) != rank:
        raise RuntimeError(
            f"{call}: {what} must be one number, or one for each of {rank} axes, "
            f"but has {len(items)}"
        )
    return items


def _factor(given: Any, call: str, what: str) -> Any:
    _arrays.check_memory(given, call, what)
    return _arrays.unmasked(given, call, what)


def is_array(output: Any) -> bool:
    return hasattr(output, "shape") and _arrays.kind_of(output) is not None


def samples_of(call: str, input: Array, output: Any) -> Array:
    """Read the input, once. Masked samples become NaN, which the output must be able to hold."""
    input = _arrays.unpacked(units.magnitude_of(input), call, "the input")
    if not _arrays.is_masked(input):
        return input
    if asks_for_integers(call, output):
        name = _dtype_of(call, output)
        raise TypeError(f"{call}: the input has masked elements, which {name} output cannot show")
    return _arrays.filled(input, call, "the input")


def asks_for_integers(call: str, output: Any) -> bool:
    return output is not None and dtypes.is_exact(_dtype_of(call, output))


def _dtype_of(call: str, output: Any) -> str:
    try:
        return dtypes.name_of(output.dtype if is_array(output) else output)
    except (AttributeError, TypeError, ValueError):
        raise TypeError(
            f"{call}: output must be a dtype or an array, but is a {type(output).__name__}"
        ) from None


def result_of(call: str, input: Array, output: Any, shape: Dims) -> tuple[str | None, Array | None]:
    """Return the result's dtype or else its array, or neither if it has the input's dtype."""
    if output is None:
        return None, None
    is_complex = "complex" in str(
        input.dtype
        if _arrays.kind_of(input) not in (None, _arrays.NUMPY) and hasattr(input, "dtype")
        else dtypes.held(input, call, "the input")
    )
    name = _dtype_of(call, output)
    if is_complex and not name.startswith("complex"):
        if is_array(output) or isinstance(output, str):
            raise RuntimeError(f"{call}: output must have complex dtype, but has {name}")
        warnings.warn(f"{call}: promoting specified output dtype to complex", stacklevel=5)
        name = dtypes.common(name, "complex64")
    if not is_array(output):
        if name not in dtypes.NUMBERS and name != "bfloat16":
            raise RuntimeError(f"{call}: output must have numeric dtype, but has {name}")
        return name, None
    if _arrays.shape_of(output) != shape:
        raise RuntimeError(f"{call}: output must have shape {shape}, but has {tuple(output.shape)}")
    return None, output
