"""The steps of `interp_along`. Their operands have equally many axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.exceptions import AxisError

from knotwork import _core
from knotwork._arrays import Array, dtypes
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

    def batched(self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]) -> Batch:
        aligned = [x if own else x[None] for x, own in zip(operands, has_batch, strict=True)]
        return Batch(replace(self, axis=self.axis + 1), aligned, 0)


class LocateAlong(_Columns):
    """From targets and nodes to cells, as `knotwork::locate_along` gives them."""

    kernel = "locate_along"


class Along(_Columns):
    """From targets, nodes and values to results."""

    kernel = "along"

    def expanded(self, framework: Framework, operands: Arrays, results: Sequence[Result]) -> Arrays:
        (targets, nodes, values), (result,), where = operands, results, framework.xp.where
        locate = LocateAlong(call=self.call, options=self.options, axis=self.axis)
        shape = _result_shape(framework, [targets, nodes], self.axis)
        cell = framework.apply(locate, [targets, nodes], Result(shape, "int32"))
        is_between, has_value = cell >= 0, cell != -1
        low = where(is_between, cell, where(has_value, -2 - cell, 0))
        high = where(is_between, low + 1, low)

        def ends(array: Array) -> list[Array]:
            return [framework.take_along(array, index, self.axis) for index in (low, high)]

        # Signed integers stay exact until they have been subtracted.
        wide = dtypes.common(*(dtypes.name_of(x.dtype) for x in (targets, nodes)))
        wide = framework.allowed(wide if wide in ("int32", "int64") else working_dtype(wide))
        start, end = ends(framework.astype(nodes, wide))
        offset = where(is_between, framework.astype(targets, wide) - start, 0)
        width = where(is_between, end - start, 1)
        dtype = working_dtype(result.dtype)
        real = floating_dtype(framework, wide)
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


def interp_along(
    framework: Framework, x_new: Array, x: Array, values: Array, options: _core.AlongOptions
) -> Array:
    named = {"x_new": x_new, "x": x, "values": values}
    given = [framework.asarray(array, _CALL, what) for what, array in named.items()]
    if not (given[1].ndim and given[2].ndim):
        raise ValueError(f"{_CALL}: x and values must have at least one axis")
    rank = max(array.ndim for array in given)
    if not -rank <= options.axis < rank:
        raise AxisError(
            f"{_CALL}: axis {options.axis} is out of range for an array with {rank} axes"
        )
    axis, aligned = options.axis % rank, []
    for what, array in zip(named, given, strict=True):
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
    }
    dtype = floating_dtype(framework, dtypes.name_of(given[2].dtype))
    result = framework.apply(
        Along(call=_CALL, options=passed, axis=axis),
        aligned,
        Result(_result_shape(framework, aligned, axis), dtype),
    )
    return result if given[0].ndim else result.squeeze(axis)
