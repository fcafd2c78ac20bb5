"""For stand-ins that arrange small arrays with NumPy, whichever device the rest is on."""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from knotwork import _arrays, _core, _pickling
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

    @classmethod
    def unpickled(cls, state: dict[str, Any]) -> Self:
        return cls(*_pickling.placement(state))

    def pickled(self) -> dict[str, Any]:
        return {"kind": self.kind.name, "device": self.device}

    def put(self, array: HostArray) -> Array:
        return array if self.kind is NUMPY else _core.move(array, self.kind, self.device)


def parted(x: HostArray, first_wins: bool = False) -> tuple[HostArray, HostArray | slice]:
    """Make ascending nodes distinct, and say which to keep. A run of equal ones is a jump.

    Its last node stays, or else its first. The other end moves just beside it, and the rest go.
    """
    is_tie = x[1:] == x[:-1]
    if not is_tie.any():
        return x, slice(None)
    goes_on, continues = np.r_[is_tie, False], np.r_[False, is_tie]
    sign = 1 if first_wins else -1
    beside = np.nextafter(x, sign * np.inf) + sign * np.finfo(float).tiny ** 0.5
    kept = ~(goes_on & continues)
    return np.where(continues if first_wins else goes_on, beside, x)[kept], kept


def as_scalar(array: Array) -> Array:
    """Return NumPy's array with no axes as a scalar, and anything else as it is."""
    return array[()] if isinstance(array, np.ndarray) and not array.ndim else array
