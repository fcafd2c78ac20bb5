"""The calls of ``knotwork.scipy.ndimage`` that autograd records."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import Array, Dims
from knotwork._arrays.torch_internals import is_jit_tracing, is_traced
from knotwork._arrays.torch_memory import TRACED, check_memory
from knotwork._warp import Options
from knotwork.torch import _warp_op
from knotwork.torch._linear_op import register


def warp(
    call: str,
    input: Array,
    mapping: tuple[Any, ...],
    options: Options,
    shape: Dims,
    name: str | None,
) -> Tensor:
    if is_jit_tracing():
        raise TypeError(f"{call}: torch.jit.trace would fix the sizes; use torch.export")
    kind, first, *rest = mapping
    device = next(item.device for item in (input, *mapping) if isinstance(item, Tensor))
    x, axes = _as_tensor(call, input, device), ()
    if kind == "coordinates":
        where = _as_tensor(call, first, x.device)
    elif kind == "affine":
        matrix, offset = (_as_tensor(call, item, x.device).double() for item in (first, rest[0]))
        matrix = matrix.to(x.device).diag() if matrix.ndim == 1 else matrix.to(x.device)
        where = torch.cat([matrix, offset.to(x.device).expand(len(matrix))[:, None]], 1)
    elif isinstance(first, Tensor):
        kind, axes = "affine", rest[0]
        where = _rotation(first, [x.shape[a] for a in axes], [shape[a] for a in axes])
    else:
        axes = rest[0] if rest else ()
        where = torch.tensor(first, dtype=torch.bool if kind == "zoom" else torch.float64)

    dtype = _floating(call, x, name)

    def real(part: Tensor, fill: float) -> Tensor:
        scheme = kind, axes, *options[:3], int(options.boundary), fill, (), True
        return _warp_op.warp(part, where, shape, dtype.to_real(), *scheme)

    if x.is_complex():
        return torch.complex(real(x.real, options.fill.real), real(x.imag, options.fill.imag))
    return real(x, options.fill.real).to(dtype)


def spline_filter(
    call: str, x: Tensor, degree: int, edge: str, axes: Sequence[int], name: str | None
) -> Tensor:
    check_memory(x, call, "the input")
    dtype = _floating(call, x, name)
    return _filter(x.to(torch.promote_types(x.dtype, dtype)), degree, edge, axes, False).to(dtype)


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


def _rotation(degrees: Tensor, before: Sequence[int], after: Sequence[int]) -> Tensor:
    """Return the matrix that turns one plane about its middle into another, with its offset."""
    # Whole turns of 90 degrees are exact, or the edge would be lost to rounding.
    turns = float(degrees.detach()) / 90
    quarters = int(turns + math.copysign(0.5, turns))
    rest = torch.deg2rad(degrees.double().reshape(()) - 90 * quarters)
    cosine, sine = rest.cos(), rest.sin()
    for _ in range(quarters % 4):
        cosine, sine = -sine, cosine
    matrix = torch.stack([cosine, sine, -sine, cosine]).reshape(2, 2)
    middles = (matrix.new_tensor([before, after]) - 1) / 2
    return torch.cat([matrix, (middles[0] - matrix @ middles[1])[:, None]], 1)


def _filter(x: Tensor, *arguments: Any) -> Tensor:
    return _eager(x, *arguments)


def _batched(x: Tensor, degree: int, edge: str, axes: Sequence[int], adjoint: bool) -> Tensor:
    moved = [axis + (axis >= 0) for axis in axes or range(x.ndim - 1)]
    return _filter(x, degree if moved else 0, edge, moved, adjoint)


_, _eager = register(
    "spline_filter",
    "int degree, str edge, int[] axes, bool adjoint",
    function=_filter,
    kernel=lambda x, degree, edge, axes, adjoint: _core.spline_filter(
        x, degree, edge, axes, adjoint, None, None
    ),
    fake=lambda x, *_: x.new_empty(x.shape),
    transposed=lambda _, degree, edge, axes, adjoint: (degree, edge, axes, not adjoint),
    batched=_batched,
)
