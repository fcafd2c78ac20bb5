"""xarray's method names and keywords, in knotwork's terms."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from knotwork._arrays import to_bool
from knotwork._grid import to_fill

CALL = "knotwork.xarray.interp"

Rule = Literal["before", "after", "nearest-low", "nearest-high"]
"""Which node stands for a coordinate. The last two differ at ties."""

_DEGREES = ("zero", "linear", "quadratic", "cubic", "quartic", "quintic")
_METHODS = (
    *("linear", "nearest", "zero", "slinear", "quadratic", "cubic", "quintic", "polynomial"),
    *("pchip", "akima", "makima"),
)
_RULES: dict[str, Rule] = {
    "nearest": "nearest-high",
    "pad": "before",
    "ffill": "before",
    "backfill": "after",
    "bfill": "after",
}
_KEYWORDS = ("bounds_error", "extrapolate", "fill_value", "order")


@dataclass(frozen=True)
class Options:
    method: str
    """One of `Interpolator`'s, or else "zero", "akima" or "makima"."""
    fills: tuple[complex, complex]
    """Below and above the nodes."""
    extends_alone: bool
    extends_jointly: bool
    """Whether to extrapolate, along an axis that xarray takes by itself or with others."""
    bounds_error: bool
    skipna: bool | float
    non_numeric: Rule

    @property
    def is_local(self) -> bool:
        """Whether a result needs only the nodes on either side of it."""
        return self.method in ("linear", "nearest", "zero")

    @property
    def is_akima(self) -> bool:
        return self.method in ("akima", "makima")

    @property
    def least_nodes(self) -> int:
        """On an axis that has no period, and more than one node."""
        return _DEGREES.index(self.method) + 1 if self.method in _DEGREES else 2


def read_options(
    method: str, kwargs: Mapping[str, Any], method_non_numeric: str, skipna: bool | float
) -> Options:
    _choose("method_non_numeric", method_non_numeric, tuple(_RULES))
    for keyword in kwargs:
        _choose("a key of kwargs", keyword, _KEYWORDS)
    fill = kwargs.get("fill_value", math.nan)
    is_word = isinstance(fill, str) and fill == "extrapolate"
    _choose("kwargs['extrapolate']", kwargs.get("extrapolate"), (None, False, True))
    refuses = kwargs.get("bounds_error")
    extends = is_word or bool(kwargs.get("extrapolate"))
    if not isinstance(skipna, numbers.Real | np.bool_) or not 0 <= float(skipna) <= 1:
        raise ValueError(f"{CALL}: skipna must be a bool or a weight up to 1, but is {skipna!r}")
    if skipna == 0 and not isinstance(skipna, bool | np.bool_):
        skipna = True  # a least weight of 0 still drops corners
    options = Options(
        method=_read_method(method, kwargs.get("order")),
        fills=_read_fills(math.nan if is_word or fill is None else fill),
        extends_alone=extends,
        extends_jointly=extends or fill is None,
        bounds_error=refuses is not None and to_bool(refuses, CALL, "kwargs['bounds_error']"),
        skipna=skipna,
        non_numeric=_RULES[method_non_numeric],
    )
    if skipna and not options.is_local:
        raise ValueError(f"{CALL}: skipna needs a linear or nearest method, but got {method!r}")
    if extends and options.bounds_error:
        raise ValueError(f"{CALL}: kwargs asks both to extrapolate and for a bounds_error")
    return options


def _choose(what: str, choice: object, choices: tuple[object, ...]) -> None:
    if choice not in choices:
        known = ", ".join(map(repr, choices))
        raise ValueError(f"{CALL}: {what} must be one of {known}, but is {choice!r}")


def _read_method(method: str, order: Any) -> str:
    _choose("method", method, _METHODS)
    if method == "polynomial":
        _choose("for method 'polynomial', kwargs['order']", order, tuple(range(len(_DEGREES))))
        return _DEGREES[int(order)]
    return "linear" if method == "slinear" else method


def _read_fills(fill: Any) -> tuple[complex, complex]:
    below, above = fill if isinstance(fill, tuple) and len(fill) == 2 else (fill, fill)
    return complex(to_fill(CALL, below)), complex(to_fill(CALL, above))
