"""Refuses holes (NaN and infinity) before a spline's prefilter spreads them along whole lines."""

import cmath

import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import Array, dtypes


def refuse_holes(
    call: str, samples: Array, linear: str, is_chunk: bool = False, to_integers: bool = False
) -> None:
    """Search the samples, unless a tracer hides them.

    On a GPU that would make the call wait, and its filter keeps the NaN near the hole. So those
    are searched only on their way ``to_integers``, which could not show it.

    ``linear`` is how the call spells the method that needs no filter. An index into a chunk
    would mislead, so none is given.
    """
    what = "the input"
    if _arrays.is_tensor(samples) and (samples.is_cpu or _arrays.wants_gradient(samples)):
        from knotwork._torch.memory import host_numbers

        rank, samples = samples.ndim, host_numbers(samples)
        if samples is None:
            return
        is_chunk = samples.ndim != rank  # then torch.vmap has added axes
    if not (to_integers or _arrays.is_on_host(samples, call, what)):
        return
    if dtypes.is_exact(dtypes.held(samples, call, what)):
        return
    is_transposed = isinstance(samples, np.ndarray) and samples.flags.f_contiguous
    try:
        _core.check_finite(samples.T if is_transposed else samples, call, what)
    except ValueError:
        numbers = _arrays.to_numpy(samples)
        index = tuple(map(int, np.unravel_index(np.isfinite(numbers).argmin(), numbers.shape)))
        which = "one" if is_chunk else f"the one at index {index}"
        raise ValueError(
            f"{call}: a spline fit needs finite values, but {which} is {numbers[index]}; "
            f"fill it in first, or use {linear}"
        ) from None


def refuse_margin(call: str, what: str, fill: complex, remedy: str) -> None:
    """Likewise for a constant that pads the samples, and so is filtered with them."""
    if not cmath.isfinite(fill):
        raise ValueError(
            f"{call}: a spline fit needs finite values, but {what} is among them and is "
            f"{fill if fill.imag else fill.real}; use {remedy}"
        )
