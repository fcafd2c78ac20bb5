"""Options, as Python calls and compiled ones both read them."""

import ast
from enum import Enum
from functools import cache

from knotwork._core import Outside


class extrap_options(Enum):
    """What a point beyond the grid gives, in `eval_linear` and `eval_cubic`.

    Attributes
    ----------
    CONSTANT
        Zero.
    NEAREST
        The value at the nearest point of the grid's edge.
    LINEAR
        The tangent at the edge, continued. This is the default.

    Examples
    --------
    >>> from knotwork.interpolation import eval_linear, extrap_options
    >>> [eval_linear(((0, 1, 2),), [10, 20], [2], option) for option in extrap_options]
    [0.0, 20.0, 30.0]
    """

    CONSTANT = Outside.fill.value
    NEAREST = Outside.clamp.value
    LINEAR = Outside.linear.value


@cache
def outside_of(extrap_mode: str) -> int:
    modes: dict[str, int] = {option.name.lower(): option.value for option in extrap_options}
    if extrap_mode not in modes:
        raise ValueError(
            f"eval_spline: extrap_mode must be one of {list(modes)}, but is {extrap_mode!r}"
        )
    return modes[extrap_mode]


@cache
def slopes_of(diff: str, rank: int) -> tuple[int, ...] | None:
    """Return a mask of the differentiated axes for each entry of ``diff``."""
    try:
        entries = ast.literal_eval(diff)
        if entries is None:
            return None
        if entries and all(len(orders) == rank and set(orders) <= {0, 1} for orders in entries):
            return tuple(sum(n << axis for axis, n in enumerate(orders)) for orders in entries)
    except (SyntaxError, TypeError, ValueError):
        pass
    raise ValueError(
        f"eval_spline: diff must spell a tuple of entries with {rank} orders of 0 or 1, such as "
        f"{str(((0,) * rank, (1,) * rank))!r}, but is {diff!r}"
    )


def check_degree(call: str, k: object) -> None:
    if k not in (1, 3):
        raise ValueError(f"{call}: k must be 1 or 3, but is {k!r}")
