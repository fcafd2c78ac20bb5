"""The calls of ``knotwork.scipy.ndimage`` that autograd records."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import Array, Dims
from knotwork._mappings import arrays_of
from knotwork._torch.internals import is_jit_tracing, is_traced
from knotwork._torch.linear import linear_operator
from knotwork._torch.memory import TRACED, check_memory
from knotwork._torch.warp import Scheme
from knotwork._torch.warp import warp as warp_operator


def warp(
    call: str,
    input: Array,
    mapping: "_core.Mapping",
    options: _core.WarpOptions,
    shape: Dims,
    name: str | None,
) -> Tensor:
    if is_jit_tracing():
        raise TypeError(f"{call}: torch.jit.trace would fix the sizes; use torch.export")
    device = next(item.device for item in (input, *arrays_of(mapping)) if isinstance(item, Tensor))
    x = _as_tensor(call, input, device)
    kind, where, axes = _as_operands(call, mapping, x.device)
    dtype = _floating(call, x, name)

    def real(part: Tensor, fill: float) -> Tensor:
        boundary = options.boundary.value
        scheme = Scheme(kind, axes, options.degree, options.prefilter, boundary=boundary, fill=fill)
        return warp_operator(part, where, shape, dtype.to_real(), *scheme)

    fill = complex(options.fill)
    if x.is_complex():
        return torch.complex(real(x.real, fill.real), real(x.imag, fill.imag))
    return real(x, fill.real).to(dtype)


def _as_operands(
    call: str, mapping: "_core.Mapping", device: torch.device
) -> tuple[str, Tensor, Sequence[int]]:
    """Return a mapping as the operator takes it: its kind, one tensor, and its axes."""
    match mapping:
        case _core.Affine():
            matrix, offset = (
                _as_tensor(call, array, device).to(device, torch.float64)
                for array in arrays_of(mapping)
            )
            matrix = matrix.diag() if matrix.ndim == 1 else matrix
            whole = torch.cat([matrix, offset.expand(len(matrix))[:, None]], 1)
            return "affine", whole, mapping.axes
        case _core.Shift():
            return "shift", torch.tensor(mapping.by, dtype=torch.float64), ()
        case _core.Zoom():
            return "zoom", torch.tensor(mapping.align is _core.Align.corners), ()
        case _core.Rotation():
            return "rotation", torch.tensor(mapping.degrees, dtype=torch.float64), mapping.axes
    return "coordinates", _as_tensor(call, arrays_of(mapping)[0], device), ()


def spline_filter(
    call: str, x: Tensor, options: _core.SplineFilterOptions, name: str | None
) -> Tensor:
    check_memory(x, call, "the input")
    dtype = _floating(call, x, name)
    wide = x.to(torch.promote_types(x.dtype, dtype))
    return _filter(wide, SplineFilter(options.degree, options.edge.name, options.axes)).to(dtype)


def _as_tensor(call: str, array: Array, device: torch.device) -> Tensor:
    if isinstance(array, Tensor):
        check_memory(array, call, "an array")
        return array
    index = _arrays.parse_device(device, call)
    return _core.move(array, _arrays.kind_named("torch"), index, call, "an array")


def _floating(call: str, x: Tensor, name: str | None) -> torch.dtype:
    dtype = getattr(torch, name) if name else x.dtype
    if not (dtype.is_floating_point or dtype.is_complex):
        if is_traced():
            raise TypeError(f"{call}: a result of dtype {dtype} {TRACED}")
        raise TypeError(
            f"{call}: a result of dtype {dtype} would drop the gradient; give a floating output"
        )
    return dtype


class SplineFilter(NamedTuple):
    """A `LinearCall`: `SplineFilterOptions`, in the types that an operator's schema has."""

    degree: int
    edge: str
    axes: Sequence[int]
    adjoint: bool = False

    def apply(self, x: Tensor) -> Tensor:
        degree, edge, axes, adjoint = self
        options = _core.SplineFilterOptions(degree, _core.Edge[edge], axes, adjoint)
        return _core.spline_filter(x, options, None, None)

    def transposed(self, shape: Dims) -> "SplineFilter":
        return self._replace(adjoint=not self.adjoint)


def _batched(x: Tensor, call: SplineFilter) -> Tensor:
    moved = [axis + (axis >= 0) for axis in call.axes or range(x.ndim - 1)]
    return _filter(x, call._replace(degree=call.degree if moved else 0, axes=moved))


_filter = linear_operator(
    "spline_filter",
    SplineFilter,
    "int degree, str edge, int[] axes, bool adjoint",
    fake=lambda x, _: x.new_empty(x.shape),
    batched=_batched,
)
