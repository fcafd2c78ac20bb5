"""For stand-ins that arrange small arrays with NumPy, whichever device the rest is on."""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import HOST, NUMPY, Array
from knotwork._arrays.units import magnitude_of

HostArray: TypeAlias = np.ndarray[Any, Any]


def on_host(array: Array, call: str, what: str) -> HostArray:
    """Return a copy, with NaN where it is masked."""
    return _arrays.to_numpy(_arrays.filled(array, call, what), call, what)


def reals_on_host(array: Array, call: str, what: str) -> HostArray:
    """Likewise for coordinates, in float64."""
    numbers = on_host(array, call, what)
    if numbers.dtype.kind == "c":
        raise TypeError(f"{call}: {what} must be real, but has dtype {numbers.dtype}")
    return numbers.astype(float, copy=False)


class Place(NamedTuple):
    """The library and the device of an array."""

    kind: Any
    device: int

    @classmethod
    def of(cls, array: Array, call: str, what: str) -> Self:
        array = magnitude_of(array)
        if _arrays.kind_of(array) in (None, NUMPY):
            return cls(NUMPY, HOST)
        return cls(*_core.placement_of((array,), call, what))

    def put(self, array: HostArray) -> Array:
        return array if self.kind is NUMPY else _core.move(array, self.kind, self.device)


def parted(x: HostArray) -> tuple[HostArray, HostArray | slice]:
    """Make ascending nodes distinct, and say which to keep. A run of equal ones is a jump.

    Its first moves just below its last, and those between them go.
    """
    is_tie = x[1:] == x[:-1]
    if not is_tie.any():
        return x, slice(None)
    goes_on, continues = np.r_[is_tie, False], np.r_[False, is_tie]
    below = np.nextafter(x, -np.inf) - np.finfo(float).tiny ** 0.5
    kept = ~(goes_on & continues)
    return np.where(goes_on, below, x)[kept], kept
