"""Holes (NaN and infinity), which a spline's prefilter would spread, and ``skipna`` leaves out."""

import cmath
import numbers
from typing import Any

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, dtypes
from knotwork._steps import tracer_of


def least_weight(call: str, skipna: Any) -> float | None:
    """Read ``skipna``."""
    if not isinstance(skipna, numbers.Real | np.bool_):
        raise TypeError(f"{call}: skipna must be a bool or a weight, but is {skipna!r}")
    if isinstance(skipna, bool | np.bool_):
        return 0.0 if skipna else None
    return float(skipna)


def refuse_holes(call: str, samples: Array, linear: str, to_integers: bool = False) -> None:
    """Search the samples, unless a tracer hides them.

    On a GPU that would make the call wait, and its filter keeps the NaN near the hole. So those
    are searched only on their way ``to_integers``, which could not show it.

    ``linear`` is how the call spells the method that needs no filter.
    """
    what, is_batched = "the input", False
    if _arrays.is_tensor(samples) and (samples.is_cpu or _arrays.wants_gradient(samples)):
        from knotwork._torch.memory import host_numbers

        rank, samples = samples.ndim, host_numbers(samples)
        if samples is None:
            return
        is_batched = samples.ndim != rank  # then torch.vmap has added axes
    elif tracer_of(samples):
        return
    if not (to_integers or _arrays.is_on_host(samples, call, what)):
        return
    if dtypes.is_exact(dtypes.held(samples, call, what)):
        return
    is_transposed = isinstance(samples, np.ndarray) and samples.flags.f_contiguous
    try:
        _core.check_finite(samples.T if is_transposed else samples, call, what)
    except ValueError:
        values = _arrays.to_numpy(samples)
        index = tuple(map(int, np.unravel_index(np.isfinite(values).argmin(), values.shape)))
        which = "one" if is_batched else f"the one at index {index}"
        raise ValueError(
            f"{call}: a spline fit needs finite values, but {which} is {values[index]}; "
            f"fill it in first, or use {linear}"
        ) from None


def refuse_margin(call: str, what: str, fill: complex, remedy: str) -> None:
    """Likewise for a constant that pads the samples, and so is filtered with them."""
    if not cmath.isfinite(fill):
        raise ValueError(
            f"{call}: a spline fit needs finite values, but {what} is among them and is "
            f"{fill if fill.imag else fill.real}; use {remedy}"
        )
