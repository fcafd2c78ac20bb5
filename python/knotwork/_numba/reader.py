"""What compiled code on the CPU knows of an `Interpolator`: its type, and a few numbers."""

import math
from typing import Any, NamedTuple

import numpy as np

from knotwork import _core
from knotwork._arrays import HOST
from knotwork._grid import GridSpec
from knotwork._times import in_fixed_unit, is_zoned

EPOCH = "epoch"


class Traits(NamedTuple):
    """All that the code depends on. It has no address in it, so that code may be cached."""

    dtype: str
    field_rank: int
    origins: tuple[str | None, ...]
    """What each axis is measured from: zero, an `EPOCH`, or a time of this dtype."""
    refuses_outside: bool
    version: str
    """Numba's caches outlive an upgrade."""


class Reader:
    """Keeps the spline's memory alive."""

    def __init__(self, spec: GridSpec, spline: _core.Interpolator) -> None:
        if spline.device != HOST:
            raise TypeError(
                'Interpolator: @njit code runs on the CPU, so pass f.to("cpu"); '
                "for a GPU kernel, pass f.view()"
            )
        self._compiled = compiled = spline.reader()
        if np.dtype(compiled.dtype).kind in "biu" and math.isnan(spec.options["fill"].real):
            raise TypeError(
                "Interpolator: a parallel loop cannot raise for a point that has no value, so in "
                f"@njit code a table of {compiled.dtype} needs a fill"
            )
        sorts, origins = zip(*(self._origin(spec, a) for a in range(len(spec.grid))), strict=True)
        refuses = "error" in spec.options["outside"]
        self.traits = Traits(
            compiled.dtype, len(compiled.field_shape), sorts, refuses, _core.version()
        )
        self.words: tuple[int, ...] = compiled.address, *origins, *compiled.field_shape
        self.numba_type: Any = None

    def _origin(self, spec: GridSpec, axis: int) -> tuple[str | None, int]:
        """Return its sort, and its 64 bits."""
        if axis not in spec.clocks:
            epoch = self._compiled.epoch(axis)
            return EPOCH if epoch else None, int(np.float64(epoch).view(np.int64))
        first = in_fixed_unit(spec.grid[axis][:1])
        if is_zoned(spec.grid[axis]) or first.dtype.kind == "f":
            raise TypeError(
                f"Interpolator: @njit code has no time zones or durations in months, as grid axis "
                f"{axis} has; give it plain datetime64, or numbers"
            )
        return first.dtype.name, int(first.view(np.int64)[0])
