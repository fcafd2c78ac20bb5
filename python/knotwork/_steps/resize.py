"""The steps of `resize`. Their operands are the input, and any window for each item."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from numpy.exceptions import AxisError

from knotwork import _core
from knotwork._arrays import Array, dtypes, is_symbol
from knotwork._steps.images import filter_numbers, number_of, split_constants
from knotwork._steps.linear import LinearStep
from knotwork._steps.step import (
    Arrays,
    Batch,
    Framework,
    Result,
    Step,
    fill_numbers,
    floating_dtype,
    working_dtype,
)
from knotwork._warp_options import sized


@dataclass(frozen=True, eq=False, kw_only=True)
class _Resizing(Step):
    kernel = "resize"
    keeps_order = True
    axes: Sequence[int]
    argmax: int | None = None

    def check_gradients(self, wanted: Sequence[bool]) -> None:
        if any(wanted[1:]):
            raise TypeError(f"{self.call}: window has no gradient, but is being differentiated")

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        argmax = None if self.argmax is None else self.argmax + 1
        step = replace(self, axes=[axis + 1 for axis in self.axes], argmax=argmax)
        if not (self.options.get("has_windows") or self.options.get("windows")):
            return Batch(step, operands, 0)
        if any(has_batch[1:]):
            return None
        # The items that have windows stay first.
        return Batch(step, [framework.moveaxis(operands[0], 0, 1), *operands[1:]], 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Resize(_Resizing, LinearStep):
    """With ``labels`` or ``argmax`` it is not linear, but gives integers."""


class ResizeSkippingNaN(_Resizing):
    def expanded(self, framework: Framework, operands: Arrays, results: Sequence[Result]) -> Arrays:
        """It is the ratio of two linear resizes."""
        (x, *windows), xp = operands, framework.xp
        wide = results[0]._replace(dtype=working_dtype(results[0].dtype))
        has_margin = not math.isnan(self.options["fill"][0])

        def resize(array: Array, fill: Any) -> Array:
            options = self.options | {"skipna": None, "fill": fill if has_margin else None}
            return framework.apply(
                Resize(call=self.call, options=options, axes=self.axes), [array, *windows], wide
            )

        is_missing = xp.isnan(framework.apply(self, [framework.detached(x), *windows], results[0]))
        x = framework.astype(x, wide.dtype)
        sums = resize(xp.where(xp.isnan(x), 0, x), self.options["fill"])
        weights = resize(framework.astype(~xp.isnan(x), wide.dtype), fill_numbers(1))
        ratio = xp.where(is_missing, 0, sums / xp.where(is_missing, 1, weights))
        return [framework.astype(ratio, results[0].dtype)]


def _scaled(length: Any, factor: float, like: _core.Like | None) -> Any:
    """Follow `knotwork::scaled_shape`, for a length that is a symbol."""
    if like is _core.Like.opencv:
        return round(length * factor)
    if like in (_core.Like.torch, _core.Like.onnx) and not factor.is_integer():
        return math.floor(length * factor)
    nearest = (Fraction(factor).limit_denominator(2**bits) for bits in range(1100))
    simplest = next(fraction for fraction in nearest if float(fraction) == factor)
    return length * simplest.numerator // simplest.denominator


def _resized_shape(
    call: str, shape: Sequence[Any], axes: list[int], size: Any, options: _core.ResizeOptions
) -> list[Any]:
    if size is not None:
        what = "input_size" if call == "resize_adjoint" else "size"
        return list(sized(call, tuple(shape), axes if options.axes else [], size, what, "resize"))
    # Under a window, the result's lengths do not depend on the input's.
    known = [int(n) if axis in axes and options.window else n for axis, n in enumerate(shape)]
    scaled = _core.resized_shape([1 if is_symbol(n) else n for n in known], None, options)
    found = list(shape)
    for axis, factor in zip(axes, options.scale, strict=True):
        n = known[axis]
        found[axis] = _scaled(n, factor, options.like) if is_symbol(n) else scaled[axis]
    return found


def _counted_from_front(call: str, axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise AxisError(f"{call}: axis {axis} is out of range for an array with {rank} axes")
    return axis % rank


def resize(
    framework: Framework,
    x: Array,
    size: Any,
    options: _core.ResizeOptions,
    is_adjoint: bool,
    windows: Array,
) -> Array:
    call = "resize_adjoint" if is_adjoint else "resize"
    x = framework.asarray(x, call, "the input")
    axes = [_counted_from_front(call, axis, x.ndim) for axis in options.axes or range(x.ndim)]
    shape, dtype = _resized_shape(call, x.shape, axes, size, options), dtypes.name_of(x.dtype)
    argmax = options.argmax
    if argmax is not None:
        argmax = _counted_from_front(call, argmax, x.ndim)
        classes = shape.pop(argmax)
        dtype = next(f"uint{bits}" for bits in (8, 16, 32, 64) if classes <= 2**bits)
    else:
        dtype = (
            floating_dtype(framework, dtype) if is_adjoint else _core.resized_dtype(dtype, options)
        )
    passed, arrays = split_constants(framework, call, {"windows": windows})
    for name in "scale", "antialias", "align", "edge", "like", "labels", "skipna":
        passed[name] = number_of(getattr(options, name))
    passed |= {
        "window": [end for window in options.window for end in (window.low, window.high)],
        "method": filter_numbers(options.method),
        "per_axis": [
            n
            for own in options.per_axis
            for n in (*filter_numbers(own.method), own.antialias, number_of(own.edge))
        ],
        "fill": fill_numbers(options.fill),
        "check": options.check,
    }
    fields: dict[str, Any] = {"call": call, "options": passed, "axes": axes, "argmax": argmax}
    step = (
        Resize(**fields, is_transposed=is_adjoint)
        if options.skipna is None
        else ResizeSkippingNaN(**fields)
    )
    return framework.apply(
        step, [x, *arrays.values()], Result(tuple(shape), framework.allowed(dtype))
    )
