"""What the steps of resizes and warps share."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from knotwork import _arrays, _core
from knotwork._arrays import Array
from knotwork._steps.step import Framework, fits_options


def number_of(option: Any) -> Any:
    return option.value if isinstance(option, Enum) else option


def filter_numbers(method: _core.Filter | None) -> list[Any]:
    if method is None:
        return [None] * 5
    return [*map(number_of, (method.kind, method.tie, method.a, method.lobes, method.degree))]


def split_constants(
    framework: Framework, call: str, arrays: Mapping[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return options for the small constants among these, and the other arrays.

    A kernel reads options on the host and in float64, which opens its fastest routes.
    """
    options: dict[str, Any] = {}
    operands = {}
    for name, given in arrays.items():
        if given is None:
            continue
        if not framework.may_vary(given):
            numbers = _arrays.to_numpy(given, call, name)
            if fits_options(numbers):
                options |= {
                    name: numbers.astype(float).ravel().tolist(),
                    f"{name}_shape": numbers.shape,
                }
                continue
        options[f"has_{name}"], operands[name] = True, framework.asarray(given, call, name)
    return options, operands
