"""``numpy.interp``."""

import contextlib
import math
from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import HOST, Array, to_float, units
from knotwork._interp_along import interp_along
from knotwork._interpolator import Interpolator
from knotwork._on_host import HostArray, Place, as_scalar, on_host, parted, reals_on_host
from knotwork._times import Clock, as_times

_CALL = "interp"
_CLAMPED = _core.AlongOptions(outside=_core.Outside.clamp)


def interp(
    x: Array,
    xp: Array,
    fp: Array,
    left: complex | None = None,
    right: complex | None = None,
    period: float | None = None,
) -> Array:
    """Interpolate linearly between points. Stands in for ``numpy.interp``.

    Parameters
    ----------
    x
        Where to interpolate, in any shape.
    xp, fp
        The nodes and their values, both 1-d. ``xp`` ascends, and a repeated node makes a jump.
        Distinct nodes may also descend. They may be times, if ``x`` is.
    left, right
        The results below and above the nodes. By default they are the values at the ends.
    period
        If given, the nodes may be in any order, and repeat at this distance.

    Returns
    -------
    array
        float64 or complex128, in the shape of ``x``.

    Raises
    ------
    ValueError
        If the lengths differ or are 0, ``period`` is 0, or ``xp`` is not finite and in order, for
        which NumPy would give nonsense.

    Examples
    --------
    >>> import knotwork.numpy as knp
    >>> knp.interp([0.5, 1.5, 9], [0, 1, 2], [0, 10, 40], right=-1).tolist()
    [5.0, 25.0, -1.0]
    """
    if (times := as_times(xp, _CALL)) is not None:
        clock = Clock(times, _CALL)
        x, xp, period = clock.read(x), clock.read(times), period and clock.span(period)
    return as_scalar(_of_numbers(x, xp, fp, left, right, period))


def _of_numbers(x: Array, xp: Array, fp: Array, left: Any, right: Any, period: Any) -> Array:
    if not type(x) is type(xp) is type(fp) is np.ndarray:
        xp, unit = units.split(xp)
        x, fp = units.magnitude_in(unit, x, _CALL, "x"), units.magnitude_of(fp)
        x, xp, fp = (
            _arrays.filled(*own) for own in ((x, _CALL, "x"), (xp, _CALL, "xp"), (fp, _CALL, "fp"))
        )
    shape = _arrays.shape_of(xp)
    if len(shape) != 1 or _arrays.shape_of(fp) != shape or not shape[0]:
        raise ValueError(
            f"{_CALL}: xp and fp must be 1-d, of one length, and not empty, but have shapes "
            f"{shape} and {_arrays.shape_of(fp)}"
        )
    if _arrays.kind_of(fp) is None:
        fp = Place.of(xp if _arrays.kind_of(x) is None else x, _CALL, "x").put(
            on_host(fp, _CALL, "fp")
        )
    fp = _core.make_borrowable(fp, None, _CALL, "fp")
    if period is not None:
        return _around(
            x, reals_on_host(xp, _CALL, "xp"), fp, abs(to_float(period, _CALL, "period"))
        )
    with contextlib.suppress(ValueError):  # for repeated nodes, which are rare
        return _between(x, xp, fp, left, right)
    nodes = reals_on_host(xp, _CALL, "xp")
    if not ((nodes[1:] >= nodes[:-1]).all() and math.isfinite(nodes[-1] - nodes[0])):
        raise ValueError(f"{_CALL}: xp must be finite and ascend; sort it, and fp with it")
    nodes, kept = parted(nodes)
    values = Place.of(fp, _CALL, "fp").put(on_host(fp, _CALL, "fp")[kept])
    return _between(x, _arrays.without_device(nodes), values, left, right)


def _between(x: Array, xp: Array, fp: Array, left: Any, right: Any) -> Array:
    """For distinct nodes."""
    if left is right is None:
        # On the host, many points repay the table that spares each a search.
        are_many = math.prod(_arrays.shape_of(x)) > 2000 + 2 * len(fp)
        if are_many and Place.of(fp, _CALL, "fp").device == HOST:
            return Interpolator([xp], fp, outside="clamp", copy=False)(x)
        return _core.interp_along(x, xp, fp, _CLAMPED)
    outside = "clamp" if left is None else "fill", "clamp" if right is None else "fill"
    fill = 0 if left is None else left, 0 if right is None else right
    return interp_along(x, xp, fp, outside=outside, fill=fill)


def _around(x: Array, xp: HostArray, fp: Array, period: float) -> Array:
    if not (0 < period < math.inf and np.isfinite(xp).all()):
        raise ValueError(f"{_CALL}: period and xp must be finite, and period not 0")
    order = np.argsort(xp % period, kind="stable")
    # With a closing node, since an `Interpolator` would take one that is nearly there for it.
    ties = np.count_nonzero(xp % period == xp[order[0]] % period)
    order = np.r_[order[ties - 1 :], order[:ties]]
    nodes = (xp % period)[order]
    nodes[-ties:] += period
    nodes, kept = parted(nodes)
    values = Place.of(fp, _CALL, "fp").put(on_host(fp, _CALL, "fp")[order][kept])
    return Interpolator([nodes], values, period=period, check=False)(x)
