"""Reads the ``bc_type`` of a spline fit."""

from typing import Any, TypeAlias

from knotwork._arrays import Array
from knotwork._core import SplineEnds

End: TypeAlias = list[tuple[int, Array]]
"""Pairs (order, derivative), where None means zero. An end with no pair is not-a-knot."""

_NAMED: dict[str, End] = {
    "not-a-knot": [],
    "periodic": [],
    "clamped": [(1, None)],
    "natural": [(2, None)],
}


def read_ends(call: str, bc_type: Any, *, takes_lists: bool) -> SplineEnds:
    """Parse ``bc_type``, in which each end is a name or a pair (order, derivative).

    With ``takes_lists``, a list of such pairs, or None, takes the place of the one pair.
    """

    def read(end: Any) -> End:
        if isinstance(end, str):
            return _NAMED[end]
        if end is None and takes_lists:
            return []
        return [(order, value) for order, value in (end if takes_lists else [end])]

    try:
        ends = (bc_type, bc_type) if isinstance(bc_type, str) else tuple(bc_type)
        first, last = map(read, ends)
    except (KeyError, TypeError, ValueError):
        form = "a list of pairs" if takes_lists else "a pair"
        raise ValueError(
            f"{call}: bc_type must be one of {', '.join(map(repr, _NAMED))}, or two ends that are "
            f"each such a name or {form} (order, derivative), but is {bc_type!r}"
        ) from None
    starts_periodic, periodic = (isinstance(end, str) and end == "periodic" for end in ends)
    if starts_periodic != periodic:
        raise ValueError(f"{call}: both ends must be periodic if one is, but are {bc_type!r}")
    return SplineEnds(first, last, periodic)
