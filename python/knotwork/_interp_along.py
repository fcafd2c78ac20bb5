"""Many 1-d interpolations at once."""

import math
from functools import partial
from typing import Any

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, to_bool, units
from knotwork._choices import choose
from knotwork._dask import has_lazy
from knotwork._grid import to_fill
from knotwork._steps import along as steps
from knotwork._steps import framework_for
from knotwork._times import Clock, as_times
from knotwork._torch import compilable

_CALL = "interp_along"
_METHODS = {name: _core.Method[name] for name in ("nearest", "linear", "pchip")}


@compilable
def interp_along(
    x_new: Array,
    x: Array,
    values: Array,
    *,
    axis: int = -1,
    method: str = "linear",
    log: bool = False,
    crossing: str | None = None,
    outside: str | tuple[str, str] = "fill",
    fill: complex | tuple[complex, complex] = math.nan,
    check: bool = True,
) -> Array:
    """Interpolate each column of ``values``, from its own ``x`` to its own ``x_new``.

    A column is a 1-d line along ``axis``, such as one profile of the atmosphere. The other axes of
    the three arrays broadcast, and a 1-d array is one column that all share. PyTorch and JAX can
    differentiate the result in all three, but for ``"pchip"``.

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
    method : str
        ``"linear"``, ``"nearest"`` (a tie goes to the higher index), or ``"pchip"``, a cubic that
        is monotone between nodes.
    log : bool
        Whether to interpolate in the logarithm of ``x``, as suits pressure.
    crossing : str, optional
        ``"first"`` or ``"last"`` lets ``x`` turn, as temperature does with depth, and takes that
        one of the places where it meets a target. It rules out ``"pchip"`` and extrapolation.
    outside : str, or two
        What a coordinate beyond its column gives: ``"fill"``, ``"clamp"`` (the value at the end),
        ``"linear"`` (the tangent there), ``"extend"`` (the last piece, continued), or ``"error"``.
        A pair is for below the column's least ``x``, and above its greatest.
    fill : number, or two
        The result under ``outside="fill"``, likewise.
    check : bool
        If False, ``x`` is trusted to be in order, and the call does not wait for the GPU. With
        ``log``, a target that is not positive then gives NaN.

    Returns
    -------
    array
        Floating or complex, and as long as ``x_new`` along ``axis``. It is from the library of
        ``values``, if that is an array. Any Dask array gives a lazy one.

    Raises
    ------
    ValueError
        If a column of ``x`` is out of order, the shapes or ``axis`` do not fit, a coordinate is
        beyond its column under ``outside="error"``, or one is not positive under ``log``.
    TypeError
        If ``x_new`` or ``x`` is not real, or ``"pchip"`` meets complex values.

    Examples
    --------
    >>> import knotwork as kw
    >>> depth = [[0, 10, 20], [0, 20, 40]]  # two profiles
    >>> temperature = [[20, 16, 10], [20, 12, 4]]
    >>> kw.interp_along([5, 30], depth, temperature).tolist()
    [[18.0, nan], [18.0, 8.0]]
    >>> kw.interp_along(15, [20, 10, 20, 0], [0, 10, 20, 40], crossing="last").tolist()
    25.0
    """
    rules, fills = _both_ends("outside", outside), _both_ends("fill", fill)
    options = _core.AlongOptions(
        _core.to_int(axis, _CALL, "axis"),
        choose(_CALL, "outside", rules[0], _core.Outside),
        to_fill(_CALL, fills[0]),
        to_bool(check, _CALL, "check"),
        choose(_CALL, "method", method, _METHODS),
        to_bool(log, _CALL, "log"),
        None if crossing is None else choose(_CALL, "crossing", crossing, _core.Crossing),
        choose(_CALL, "outside", rules[1], _core.Outside),
        complex(to_fill(_CALL, fills[1])),
    )
    return _interpolate(x_new, x, values, options)


def _both_ends(what: str, setting: Any) -> Any:
    if not isinstance(setting, tuple | list):
        return setting, setting
    if len(setting) != 2:
        raise ValueError(f"{_CALL}: {what} must be one value or (below, above), but is {setting!r}")
    return setting


def _interpolate(x_new: Array, x: Array, values: Array, options: _core.AlongOptions) -> Array:
    if not type(x) is type(x_new) is type(values) is np.ndarray:
        x, unit = units.split(x)
        x_new, values = units.magnitude_in(unit, x_new, _CALL, "x_new"), units.magnitude_of(values)
        if has_lazy((x_new, x, values)):
            from knotwork._dask.columns import interp_along

            return interp_along(
                partial(_interpolate, options=options), [x_new, x, values], options.axis
            )
    if (times := as_times(x, _CALL)) is not None:
        if options.log:
            raise ValueError(f"{_CALL}: x holds times, which have no log")
        clock = Clock(times, _CALL)
        x_new, x = clock.read(x_new), clock.read(times)
    try:
        return _core.interp_along(x_new, x, values, options)
    except TypeError as error:
        framework = framework_for(error, values, x, x_new)
    return steps.interp_along(framework, x_new, x, values, options)
