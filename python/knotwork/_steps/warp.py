"""The steps of `warp` and of the ndimage functions.

A warp's operands are its input, and then those arrays of its mapping that are not small constants.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from knotwork import _core
from knotwork._arrays import Array, Dims, dtypes
from knotwork._steps.images import filter_numbers, split_constants
from knotwork._steps.linear import LinearStep
from knotwork._steps.moments import moments
from knotwork._steps.step import (
    Arrays,
    Batch,
    Framework,
    Result,
    Step,
    fill_numbers,
    floating_dtype,
    summed,
    working_dtype,
)

_FIELDS = "coordinates", "displacement"


@dataclass(frozen=True, eq=False, kw_only=True)
class Warp(LinearStep):
    """For the mappings of SciPy's functions."""

    kernel = "warp"
    axes: Sequence[int]
    """Empty for all."""
    nu: Sequence[int] = ()
    rank: int
    """The number of coordinates."""

    def _arrays(self, where: Arrays) -> dict[str, Array]:
        """Name the operands, in the order that the kernel takes them."""
        every = "stacked", "linear", "offset", "matrix", *_FIELDS, "fills"
        names = [name for name in every if f"has_{name}" in self.options]
        return dict(zip(names, where, strict=True))

    def _array(self, framework: Framework, where: Arrays, name: str) -> Array:
        """Return an operand, a constant or None."""
        if name not in self.options:
            found = self._arrays(where).get(name)
            return found if found is None else framework.beside(found)
        numbers = np.reshape(self.options[name], self.options[f"{name}_shape"])
        return framework.asarray(numbers, self.call, name)

    def _positions(self, framework: Framework, lengths: Sequence[Any]) -> list[Array]:
        """Return the indices along each axis, shaped to broadcast."""
        dtype, count = framework.allowed("float64"), len(lengths)
        return [
            framework.arange(n, dtype)[:, *[None] * (count - 1 - k)] for k, n in enumerate(lengths)
        ]

    def coordinates(self, framework: Framework, where: Arrays, shape: Sequence[Any]) -> Arrays:
        if (stacked := self._array(framework, where, "stacked")) is not None:
            return [stacked[axis] for axis in range(self.rank)]
        matrix, offset = (self._array(framework, where, name) for name in ("linear", "offset"))
        every = self._positions(framework, shape)
        positions = [every[axis] for axis in self.axes or range(len(shape))]
        offset = framework.xp.broadcast_to(offset, (self.rank,))
        if matrix.ndim == 1:
            return [matrix[k] * positions[k] + offset[k] for k in range(self.rank)]
        return [
            sum((matrix[k, j] * x for j, x in enumerate(positions)), offset[k])
            for k in range(self.rank)
        ]

    def warped_axes(self, rank: int) -> Sequence[int]:
        """Return those of the result, in the order of a field's."""
        return self.axes or range(rank)

    def batch_rank(self, where: Arrays) -> int:
        """Return how many of the input's first axes have a mapping for each item."""
        return 0

    @property
    def coordinate_axis(self) -> int:
        """Return where a field has its coordinates: first or last."""
        return 0

    def gradients(
        self, framework: Framework, operands: Arrays, cotangent: Array, wanted: Sequence[bool]
    ) -> Arrays:
        x, *where = operands
        lengths = [cotangent.shape[axis] for axis in self.warped_axes(cotangent.ndim)]
        shape = *cotangent.shape[: self.batch_rank(where)], *lengths
        dtype = working_dtype(Result.like(cotangent.real).dtype)
        field = Result(shape, dtype).with_axis(self.coordinate_axis % (len(shape) + 1), self.rank)
        step = WarpBackward(call=self.call, warp=self.text)
        results = [field, Result.like(x)] if wanted[0] else [field]
        if "complex" in str(cotangent.dtype):
            found = step.expanded(framework, [*operands, cotangent], results)
        else:
            found = framework.run(step, [*operands, cotangent], *results)
        names = [name for name, own in self._arrays(wanted[1:]).items() if own]
        of_mapping = self._mapping_gradients(framework, where, found[0], names)
        return [
            found[1] if wanted[0] else None,
            *(of_mapping[name] if name in names else None for name in self._arrays(where)),
        ]

    def _mapping_gradients(
        self, framework: Framework, where: Arrays, field: Array, names: Sequence[str]
    ) -> dict[str, Array]:
        """From the gradient in each output's coordinates, to those in at least these arrays."""
        if "stacked" in names:
            return {"stacked": field}
        sums = moments(framework, field, 1, self._positions(framework, field.shape[1:]))
        is_diagonal = self._array(framework, where, "linear").ndim == 1
        return {"linear": sums.diagonal() if is_diagonal else sums[:, :-1], "offset": sums[:, -1]}

    def along(self, axis: int) -> Self:
        orders = self.nu or [0] * self.rank
        nu = [order + (own == axis) for own, order in enumerate(orders)]
        # The fill value stays, since the slope at a constant edge depends on it.
        return replace(self, nu=nu).with_options(check=None)

    def linear(self) -> Self:
        return super().linear().with_options(ignores_fills=True)

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        is_stacked = "has_stacked" in self.options
        if is_stacked and not (has_batch[0] or self.is_transposed):  # more points
            return Batch(self, [operands[0], framework.moveaxis(operands[1], 0, 1)], 0)
        has_own_axes = self.axes and "degrees" not in self.options
        if has_own_axes and not any(has_batch[1:]):
            return Batch(replace(self, axes=[axis + 1 for axis in self.axes]), operands, 0)
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class Transform(Warp):
    """For the mappings of `knotwork.warp`, whose leading axes run over the input's first."""

    keeps_order = True

    def check_gradients(self, wanted: Sequence[bool]) -> None:
        names = [name for name, own in self._arrays(wanted[1:]).items() if own]
        if "fills" in names:
            raise TypeError(f"{self.call}: fill has no gradient, but is being differentiated")
        if names and self.options["antialias"]:
            raise TypeError(
                f"{self.call}: with antialias, only the input has a gradient, but the {names[0]} "
                f"is being differentiated"
            )

    def batch_rank(self, where: Arrays) -> int:
        ranks = {name: array.ndim for name, array in self._arrays(where).items()}
        matrix = ranks.get("matrix", len(self.options.get("matrix_shape", ()))) - 2
        return int(max(0, matrix, *(ranks.get(name, 0) - self.rank - 1 for name in _FIELDS)))

    @property
    def coordinate_axis(self) -> int:
        return -1

    def _mapping_gradients(
        self, framework: Framework, where: Arrays, field: Array, names: Sequence[str]
    ) -> dict[str, Array]:
        xp, rank, first = framework.xp, self.rank, self.batch_rank(where)
        matrix, displacement = (
            self._array(framework, where, n) for n in ("matrix", "displacement")
        )
        if matrix is None:
            return dict.fromkeys(_FIELDS, field)
        wide, own = framework.allowed("float64"), matrix.ndim - 2
        rows = framework.astype(matrix, wide)[..., *[None] * (first - own + rank - 1), :, :]
        is_projective, size = matrix.shape[-2] > rank, field.shape[first:-1]
        if is_projective or (displacement is not None and "matrix" in names):
            points = self._points(framework, size, displacement, first)
        if is_projective:
            whole = points @ rows.mT
            inverse = _inverse(framework, whole[..., -1:])
            along_ray = (field * whole[..., :-1]).sum(-1)[..., None] * inverse
            field = xp.concatenate([field, -along_ray], -1) * inverse
        found = {}
        if "displacement" in names:
            moves = framework.astype(field, wide) @ rows[..., :-1]
            found["displacement"] = summed(moves, range(displacement.ndim - rank - 1, first))
        if "matrix" in names:
            if displacement is None:
                sums = moments(framework, field, first, self._positions(framework, size))
            else:
                flat = [x.reshape(*x.shape[:first], -1, x.shape[-1]) for x in (field, points)]
                sums = framework.astype(flat[0], wide).mT @ flat[1]
            found["matrix"] = summed(sums, range(own, first))
        return found

    def _points(
        self, framework: Framework, size: Sequence[Any], displacement: Array, batch_rank: int
    ) -> Array:
        """Return what the matrix multiplies, with a 1 after each point."""
        xp = framework.xp
        indices = [xp.broadcast_to(x, size) for x in self._positions(framework, size)]
        points = xp.stack(indices, -1)
        if displacement is not None:
            lacking = batch_rank + self.rank + 1 - displacement.ndim
            points = points + displacement[..., *[None] * lacking, *[slice(None)] * (self.rank + 1)]
        # Such a point reads nothing, and must not spoil the gradient of the others.
        points = xp.where(xp.isfinite(points), points, 0)
        return xp.concatenate([points, xp.ones_like(points[..., :1])], -1)

    def _spread(self, array: Array, framework: Framework, rank: int) -> Array:
        """Line up an array whose axes are a batch and then the warped ones, with the result."""
        first = array.ndim - self.rank
        padded = array[..., *[None] * (rank - array.ndim)]
        return framework.moveaxis(padded, tuple(range(first, first + self.rank)), tuple(self.axes))

    def coordinates(self, framework: Framework, where: Arrays, shape: Sequence[Any]) -> Arrays:
        xp, every = framework.xp, self._positions(framework, shape)
        matrix, stored, displacement = (
            self._array(framework, where, name) for name in ("matrix", *_FIELDS)
        )

        def parts(field: Array) -> list[Array]:
            return [self._spread(field[..., k], framework, len(shape)) for k in range(self.rank)]

        if stored is not None:
            return parts(stored)
        points = [every[axis] for axis in self.axes]
        if displacement is not None:
            points = [x + change for x, change in zip(points, parts(displacement), strict=True)]
        if matrix is None:
            return points
        # Such a point reads nothing, and must not spoil the gradient of the others.
        points = [xp.where(xp.isfinite(x), x, 0) for x in points]
        entries = matrix[..., *[None] * (len(shape) - matrix.ndim + 2), :, :]
        rows = [
            sum((entries[..., k, j] * x for j, x in enumerate(points)), entries[..., k, self.rank])
            for k in range(matrix.shape[-2])
        ]
        if len(rows) == self.rank:
            return rows
        inverse = _inverse(framework, rows.pop())
        return [row * inverse for row in rows]

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        """The batch becomes the first axis that the mapping runs over."""
        (x, *where), options = operands, dict(self.options)
        if not has_batch[0] or self._arrays(has_batch[1:]).get("fills"):
            return None
        pairs = zip(self._arrays(where).items(), has_batch[1:], strict=True)
        where = [array if own or name == "fills" else array[None] for (name, array), own in pairs]
        if len(options.get("matrix_shape", ())) > 2:
            options["matrix_shape"] = 1, *options["matrix_shape"]
        step = replace(self, axes=[axis + 1 for axis in self.axes], options=options)
        return Batch(step, [x, *where], 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class WarpBackward(Step):
    """One pass for the gradient in each output's coordinates, and perhaps that in the input.

    Its operands are those of the step whose text is ``warp``, and then the cotangent.
    """

    kernel = "warp_backward"
    warp: str

    def _warp(self) -> Warp:
        return cast(Warp, Step.from_text(self.warp))

    def attributes(self) -> dict[str, list[float]]:
        return self._warp().attributes()

    def expanded(self, framework: Framework, operands: Arrays, results: Sequence[Result]) -> Arrays:
        (*own, cotangent), warp, field = operands, self._warp(), results[0]
        first, axes = warp.batch_rank(own[1:]), tuple(warp.warped_axes(cotangent.ndim))
        last, parts = first + len(axes), []
        for slope in warp.slopes(framework, own, Result.like(cotangent), warp.rank):
            product = framework.product(cotangent, slope.conj()).real
            ordered = framework.moveaxis(product, axes, tuple(range(first, last)))
            parts.append(summed(framework.astype(ordered, field.dtype), range(last, ordered.ndim)))
        of_input = (framework.apply(warp.transposed, [cotangent, *own[1:]], x) for x in results[1:])
        return [framework.xp.stack(parts, warp.coordinate_axis), *of_input]


def _inverse(framework: Framework, divisor: Array) -> Array:
    """Return 0 for 0, with a gradient that is finite."""
    where = framework.xp.where
    return where(divisor == 0, 0, 1 / where(divisor == 0, 1, divisor))


@dataclass(frozen=True, eq=False, kw_only=True)
class SplineFilter(LinearStep):
    kernel = "spline_filter"
    axes: Sequence[int]

    def batched(self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]) -> Batch:
        return Batch(replace(self, axes=[axis + (axis >= 0) for axis in self.axes]), operands, 0)


def _parts_of(mapping: "_core.Mapping") -> tuple[dict[str, Any], dict[str, Array]]:
    """Return a mapping's numbers, and its arrays that may be small."""
    match mapping:
        case _core.Shift():
            return {"shift": mapping.by}, {}
        case _core.Zoom():
            return {"zoom": mapping.align.value}, {}
        case _core.Rotation():
            return {"degrees": mapping.degrees}, {}
        case _core.Affine():
            return {}, {"linear": mapping.matrix, "offset": mapping.offset}
        case _core.Transform():
            names = "matrix", *_FIELDS, "fills"
            return {}, {name: getattr(mapping, name) for name in names}
    return {}, {"stacked": mapping.array}


def warp(
    framework: Framework,
    call: str,
    x: Array,
    mapping: "_core.Mapping",
    options: _core.WarpOptions,
    shape: Dims,
    dtype: str | None = None,
) -> Array:
    """``call`` may be "warp_adjoint"."""
    x = framework.asarray(x, call, "the input")
    numbers, arrays = _parts_of(mapping)
    for name in "stacked", *_FIELDS:  # these must lie beside the input
        if arrays.get(name) is not None:
            arrays[name] = framework.asarray(arrays[name], call, "the coordinates")
    passed, operands = split_constants(framework, call, arrays)
    passed |= numbers | {
        "degree": options.degree,
        "prefilter": options.prefilter,
        "boundary": options.boundary.value,
        "fill": fill_numbers(options.fill),
        "method": filter_numbers(options.method),
        "antialias": options.antialias,
        "labels": options.labels,
        "check": options.check,
    }
    axes, is_adjoint = list(getattr(mapping, "axes", ())), call == "warp_adjoint"
    kind = Transform if isinstance(mapping, _core.Transform) else Warp
    if kind is Transform:
        axes = axes or list(range(x.ndim))
    step = kind(
        call=call, options=passed, axes=axes, rank=len(axes) or x.ndim, is_transposed=is_adjoint
    )
    own = dtypes.name_of(x.dtype)
    dtype = floating_dtype(framework, own) if is_adjoint else framework.allowed(dtype or own)
    return _apply_as(framework, step, [x, *operands.values()], shape, dtype)


def spline_filter(
    framework: Framework, call: str, x: Array, options: _core.SplineFilterOptions, dtype: str | None
) -> Array:
    passed = {"degree": options.degree, "edge": options.edge.value}
    step = SplineFilter(call=call, options=passed, axes=options.axes or list(range(x.ndim)))
    return _apply_as(
        framework, step, [x], x.shape, framework.allowed(dtype or dtypes.name_of(x.dtype))
    )


def _apply_as(
    framework: Framework, step: LinearStep, operands: Arrays, shape: Dims, dtype: str
) -> Array:
    """No transpose goes from complex numbers to real ones, so the framework makes that change."""
    if dtypes.is_exact(dtype) and any(map(framework.is_differentiated, operands)):
        raise TypeError(
            f"{step.call}: a result of dtype {dtype} would drop the gradient; make it floating"
        )
    is_widened = "complex" in dtype and "complex" not in str(operands[0].dtype)
    own = {"complex64": "float32", "complex128": "float64"}[dtype] if is_widened else dtype
    return framework.astype(framework.apply(step, operands, Result(tuple(shape), own)), dtype)


def rotation(
    framework: Framework, degrees: Array, plane: Sequence[int], shape: Dims, turned: Dims
) -> _core.Affine:
    """Return the mapping that turns a plane about its middle, with a gradient in the angle."""
    xp = framework.xp
    degrees = framework.astype(degrees, framework.allowed("float64")).reshape(())
    # Whole turns of 90 degrees are exact, or the edge would be lost to rounding.
    quarters = framework.detached(xp.round(degrees / 90))
    rest = (degrees - 90 * quarters) * (math.pi / 180)
    cosine, sine = xp.cos(rest), xp.sin(rest)
    for done in range(3):
        turns = quarters % 4 > done
        cosine, sine = xp.where(turns, -sine, cosine), xp.where(turns, cosine, sine)
    rows = (cosine, sine), (-sine, cosine)
    middles = [(turned[axis] - 1) / 2 for axis in plane]
    offset = [
        (shape[axis] - 1) / 2 - (a * middles[0] + b * middles[1])
        for axis, (a, b) in zip(plane, rows, strict=True)
    ]
    return _core.Affine(xp.stack([xp.stack(row) for row in rows]), xp.stack(offset), plane)
