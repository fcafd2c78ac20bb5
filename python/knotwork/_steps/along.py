"""The steps of `interp_along`.

Their operands are targets, nodes and values, with equally many axes. If the framework has rounded
constant targets or nodes, each of those adds two more: its bytes, and what the rounding lost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.exceptions import AxisError

from knotwork import _arrays, _core
from knotwork._arrays import Array, dtypes
from knotwork._steps.grid import Held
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

_CALL = "interp_along"


@dataclass(frozen=True, eq=False, kw_only=True)
class _Columns(Step):
    axis: int
    exact_kinds: Sequence[int | None] = (None, None)
    """For the targets and for the nodes, the kind of dtype in any such bytes."""

    def batched(self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]) -> Batch:
        aligned = [x if own else x[None] for x, own in zip(operands, has_batch, strict=True)]
        return Batch(replace(self, axis=self.axis + 1), aligned, 0)


class LocateAlong(_Columns):
    """Gives cells, as `knotwork::locate_along` gives them."""

    kernel = "locate_along"


class Along(_Columns):
    kernel = "along"

    def check_gradients(self, wanted: Sequence[bool]) -> None:
        if any(wanted) and self.options.get("method") == _core.Method.pchip.value:
            raise TypeError(f"{_CALL}: pchip has no gradient, but an array is being differentiated")

    def expanded(self, framework: Framework, operands: Arrays, results: Sequence[Result]) -> Arrays:
        (targets, nodes, values, *extras), (result,), where = operands, results, framework.xp.where
        shape = _result_shape(framework, [targets, nodes], self.axis)
        # The cells do not depend on the values, which alone may have a batch.
        constants = [framework.detached(own) for own in (targets, nodes, nodes, *extras)]
        cell = framework.apply(LocateAlong(**self._fields()), constants, Result(shape, "int32"))
        is_between, has_value = cell >= 0, cell != -1
        low = where(is_between, cell, where(has_value, -2 - cell, 0))
        high = where(is_between, low + 1, low)

        def ends(array: Array) -> list[Array]:
            return [framework.take_along(array, index, self.axis) for index in (low, high)]

        # Signed integers stay exact until they have been subtracted.
        wide = dtypes.common(*(dtypes.name_of(x.dtype) for x in (targets, nodes)))
        wide = framework.allowed(wide if wide in ("int32", "int64") else working_dtype(wide))
        start, end = ends(framework.astype(nodes, wide))
        target, real = framework.astype(targets, wide), floating_dtype(framework, wide)
        offset, width = target - start, end - start
        if self.exact_kinds[0] is not None:
            offset = offset + extras[1]
        if self.exact_kinds[1] is not None:
            before, after = ends(extras[-1])
            offset, width = offset - before, width + (after - before)
        if self.options.get("log"):
            target, start, end = (
                framework.astype(where(is_between, x, 1), real) for x in (target, start, end)
            )
            offset, width = framework.xp.log(target / start), framework.xp.log(end / start)
        offset, width = where(is_between, offset, 0), where(is_between, width, 1)
        dtype = working_dtype(result.dtype)
        fraction = framework.astype(
            framework.astype(offset, real) / framework.astype(width, real), dtype
        )
        first, second = ends(framework.astype(values, dtype))
        mixed = framework.product(1 - fraction, first) + framework.product(fraction, second)
        return [framework.astype(where(has_value, mixed, 0), result.dtype)]


def _result_shape(framework: Framework, arrays: Arrays, axis: int) -> tuple[Any, ...]:
    others = ((*x.shape[:axis], 1, *x.shape[axis + 1 :]) for x in arrays)
    shape = framework.xp.broadcast_shapes(*others)
    return *shape[:axis], arrays[0].shape[axis], *shape[axis + 1 :]


def _rounded(
    framework: Framework, given: Array, what: str
) -> tuple[Array, list[Array], int | None]:
    """Return coordinates as the framework holds them, and if that rounds them their two extras."""
    if framework.owns(given) or framework.may_vary(given):
        return framework.asarray(given, _CALL, what), [], None
    exact = _arrays.to_numpy(_arrays.filled(given, _CALL, what), _CALL, what)
    with np.errstate(over="ignore", invalid="ignore"):
        is_kept = np.array_equal(
            exact.astype(framework.allowed(exact.dtype.name)), exact, equal_nan=True
        )
        if is_kept or exact.dtype.kind == "c":
            return framework.asarray(exact, _CALL, what), [], None
        near = exact.astype(np.float32)
        lost = np.asarray(exact - near.astype(float), np.float32)
    data, kind = Held.of_numbers(exact)
    return (
        framework.constant(near),
        [framework.constant(data), framework.unfolded(framework.constant(lost))],
        kind,
    )


def interp_along(
    framework: Framework, x_new: Array, x: Array, values: Array, options: _core.AlongOptions
) -> Array:
    rounded = [_rounded(framework, x_new, "x_new"), _rounded(framework, x, "x")]
    given = [rounded[0][0], rounded[1][0], framework.asarray(values, _CALL, "values")]
    if not (given[1].ndim and given[2].ndim):
        raise ValueError(f"{_CALL}: x and values must have at least one axis")
    rank = max(array.ndim for array in given)
    if not -rank <= options.axis < rank:
        raise AxisError(
            f"{_CALL}: axis {options.axis} is out of range for an array with {rank} axes"
        )
    axis, aligned = options.axis % rank, []
    for what, array in zip(("x_new", "x", "values"), given, strict=True):
        if array.ndim == 1:  # a column that all share, which may be on the host
            array = framework.beside(array)[:, *[None] * (rank - 1 - axis)]
        elif array.ndim and axis < rank - array.ndim:
            raise ValueError(
                f"{_CALL}: {what} has shape {tuple(array.shape)}, and so lacks "
                f"axis {axis} of {rank}"
            )
        elif not array.ndim:
            array = framework.beside(array)
        aligned.append(array[*[None] * (rank - array.ndim), ...])
    if aligned[1].shape[axis] != aligned[2].shape[axis]:
        raise ValueError(
            f"{_CALL}: x and values must have the same length along axis {axis}, but have shapes "
            f"{tuple(given[1].shape)} and {tuple(given[2].shape)}"
        )
    passed = {
        "outside": options.outside.value,
        "fill": fill_numbers(options.fill),
        "check": options.check,
        "method": options.method.value,
        "log": options.log,
        "crossing": None if options.crossing is None else options.crossing.value,
        "outside_above": None if options.outside_above is None else options.outside_above.value,
        "fill_above": None if options.fill_above is None else fill_numbers(options.fill_above)[:2],
    }
    dtype = floating_dtype(framework, dtypes.name_of(given[2].dtype))
    step = Along(call=_CALL, options=passed, axis=axis, exact_kinds=[kind for *_, kind in rounded])
    extras = [
        extra.reshape(*array.shape, *extra.shape[own.ndim :])
        for (own, both, _), array in zip(rounded, aligned, strict=False)
        for extra in both
    ]
    made = Result(_result_shape(framework, aligned, axis), dtype)
    result = framework.apply(step, [*aligned, *extras], made)
    return result if given[0].ndim else result.squeeze(axis)
