"""Many 1-d interpolations at once."""

import math

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, to_bool, units
from knotwork._choices import choose
from knotwork._grid import to_fill
from knotwork._steps import along as steps
from knotwork._steps import framework_for
from knotwork._times import Clock, as_times
from knotwork._torch import compilable

_CALL = "interp_along"


@compilable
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

    A column is a 1-d line along ``axis``, such as one profile of the atmosphere. The other axes of
    the three arrays broadcast, and a 1-d array is one column that all share. PyTorch and JAX can
    differentiate the result in all three.

    Parameters
    ----------
    x_new : array or number
        The coordinates wanted, in any order. A single number drops the axis.
    x : array
        The coordinates of ``values``: numbers or times. Each column strictly ascends or descends,
        and may be padded with NaN at either end.
    values : array
        As long as ``x`` along ``axis``.
    axis : int
        The axis along which columns run.
    outside : str
        What a coordinate beyond its column gives: ``"fill"``, ``"clamp"`` (the value at the end),
        ``"linear"`` or ``"extend"`` (the last segment, continued), or ``"error"``.
    fill : number
        The result under ``outside="fill"``.
    check : bool
        If False, ``x`` is trusted to be in order, and the call does not wait for the GPU.

    Returns
    -------
    array
        Floating or complex, and as long as ``x_new`` along ``axis``. It is from the library of
        ``values``, if that is an array.

    Raises
    ------
    ValueError
        If a column of ``x`` is out of order, the shapes or ``axis`` do not fit, or a coordinate is
        beyond its column under ``outside="error"``.
    TypeError
        If ``x_new`` or ``x`` is not real.

    Examples
    --------
    >>> import knotwork as kw
    >>> depth = [[0, 10, 20], [0, 20, 40]]  # two profiles
    >>> temperature = [[20, 16, 10], [20, 12, 4]]
    >>> kw.interp_along([5, 30], depth, temperature).tolist()
    [[18.0, nan], [18.0, 8.0]]
    """
    if not type(x) is type(x_new) is type(values) is np.ndarray:
        x, unit = units.split(x)
        x_new, values = units.magnitude_in(unit, x_new, _CALL, "x_new"), units.magnitude_of(values)
    if (times := as_times(x, _CALL)) is not None:
        clock = Clock(times, _CALL)
        x_new, x = clock.read(x_new), clock.read(times)
    rule = choose(_CALL, "outside", outside, _core.Outside)
    fill, check = to_fill(_CALL, fill), to_bool(check, _CALL, "check")
    options = _core.AlongOptions(_core.to_int(axis, _CALL, "axis"), rule, fill, check)
    try:
        return _core.interp_along(x_new, x, values, options)
    except TypeError as error:
        framework = framework_for(error, values, x, x_new)
    return steps.interp_along(framework, x_new, x, values, options)
