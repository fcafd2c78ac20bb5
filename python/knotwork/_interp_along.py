"""Many 1-d interpolations at once."""

import math

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, to_bool, units
from knotwork._grid import choose, to_fill
from knotwork._times import Clock, as_times

_CALL = "interp_along"


def interp_along(
    x_new: Array,
    x: Array,
    values: Array,
    *,
    axis: int = -1,
    outside: str = "fill",
    fill: complex = math.nan,
    check: bool = True,
) -> Array:
    """Interpolate each column of ``values`` linearly, from its own ``x`` to its own ``x_new``.

    Parameters
    ----------
    x_new, x, values
        Columns run along ``axis``, and the other axes broadcast. A 1-d array is one column that
        all share, and a single ``x_new`` drops the axis. A column of ``x`` ascends or descends
        strictly, and may be padded with NaN at either end.
    outside, fill
        As for `Interpolator`.
    check
        If False, ``x`` is trusted to be in order, and the call does not wait for the GPU.
    """
    if not type(x) is type(x_new) is type(values) is np.ndarray:
        x, unit = units.split(x)
        x_new, values = units.magnitude_in(unit, x_new, _CALL, "x_new"), units.magnitude_of(values)
    if (times := as_times(x, _CALL)) is not None:
        clock = Clock(times, _CALL)
        x_new, x = clock.read(x_new), clock.read(times)
    rule = choose(_CALL, "outside", outside, _core.Outside)
    fill, check = to_fill(_CALL, fill), to_bool(check, _CALL, "check")
    return _core.interp_along(x_new, x, values, axis, rule, fill, check)
