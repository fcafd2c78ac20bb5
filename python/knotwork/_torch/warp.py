"""The operators ``knotwork::warp`` and ``warp_backward``, behind the drop-ins."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from knotwork import _core
from knotwork._torch.moments import moments
from knotwork._torch.operator import Operator
from knotwork._torch.warp_rules import Linearization, define

_GRIDS = {"centers": _core.Align.centers, "corners": _core.Align.corners, "indices": None}


class Scheme(NamedTuple):
    """A mapping and its `WarpOptions`, in the types that an operator's schema has."""

    kind: str
    """What ``where`` holds: one of the grids, "coordinates", an "affine" matrix with its offset as
    a last column, or the numbers of a "shift", "zoom" or "rotation", which have no gradient."""
    axes: Sequence[int] = ()
    degree: int = 1
    prefilter: bool = False
    keys: float | None = None
    boundary: int = _core.Boundary.fill.value
    fill: float = 0.0
    nu: Sequence[int] = ()
    deterministic: bool | None = True

    def without_fill(self) -> "Scheme":
        return self._replace(fill=0.0)


_SCHEME = (
    "str kind, int[] axes, int degree, bool prefilter, float? keys, int boundary, float fill, "
    "int[] nu, bool? deterministic"
)


def options_of(scheme: Sequence[Any]) -> _core.WarpOptions:
    kind, _, degree, prefilter, keys, boundary, fill, nu, _ = scheme
    like_torch = kind in _GRIDS
    return _core.WarpOptions(
        degree, prefilter, _core.Boundary(boundary), fill, keys, nu, like_torch
    )


def _mapping_of(where: Tensor, scheme: Sequence[Any]) -> "_core.Mapping":
    kind, axes = scheme[:2]
    match kind:
        case "coordinates":
            return _core.Coordinates(where)
        case "affine":
            return _core.Affine(where[:, :-1], where[:, -1], axes)
        case "shift":
            return _core.Shift(where.tolist())
        case "zoom":
            return _core.Zoom(_core.Align.corners if where.item() else _core.Align.centers)
        case "rotation":
            return _core.Rotation(where.item(), axes)
    return _core.SamplingGrid(where, _GRIDS[kind])


def _shape(x: Tensor, where: Tensor, size: Sequence[int]) -> Sequence[int]:
    return size or (*x.shape[:2], *where.shape[1:-1])


def _warp_kernel(x: Tensor, where: Tensor, size: Sequence[int], dtype: Any, *scheme: Any) -> Tensor:
    call, name = "grid_sample" if scheme[0] in _GRIDS else "warp", str(dtype)[len("torch.") :]
    mapping, options = _mapping_of(where, scheme), options_of(scheme)
    return _core.warp(call, x, mapping, options, _shape(x, where, size), name, None)


def _warp_fake(x: Tensor, where: Tensor, size: Sequence[int], dtype: Any, *_: Any) -> Tensor:
    return x.new_empty(_shape(x, where, size), dtype=dtype)


def _new_gradients(
    cotangent: Tensor, x: Tensor, where: Tensor, of_x: bool, of_field: bool, *scheme: Any
) -> tuple[Tensor, Tensor]:
    kind, axes = scheme[:2]
    if not of_field:
        field = cotangent.new_empty(0)
    elif kind == "affine":
        shape = [cotangent.shape[axis] for axis in axes or range(cotangent.ndim)]
        dtype = torch.promote_types(cotangent.dtype, torch.float32)
        field = cotangent.new_empty((len(where), *shape), dtype=dtype)
    else:
        field = where.new_empty(where.shape)
    return torch.empty_like(x) if of_x else cotangent.new_empty(0), field


def _backward_kernel(cotangent: Tensor, x: Tensor, where: Tensor, *arguments: Any) -> Any:
    of_x, of_field, *scheme = arguments
    made = _new_gradients(cotangent, x, where, *arguments)
    _core.warp_backward(
        x,
        _mapping_of(where, scheme),
        options_of(scheme),
        cotangent,
        made[0] if of_x else None,
        made[1] if of_field else None,
        torch.are_deterministic_algorithms_enabled() if scheme[-1] is None else scheme[-1],
    )
    return made


class _Warped(Linearization):
    scheme_type = Scheme

    @staticmethod
    def has_batch(scheme: Sequence[Any]) -> bool:
        return scheme[0] in _GRIDS

    def _axes(self) -> Sequence[int]:
        return self.scheme.axes or range(len(self.shape))

    def where_from(self, field: Tensor, wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        if self.scheme.kind != "affine":
            return (field,)
        return (moments(field, 1, self.positions(self._axes())).to(self.where[0]),)

    def field_from(self, changes: Sequence[Tensor | None]) -> Tensor | None:
        (change,) = changes
        if change is None or self.scheme.kind in ("shift", "zoom", "rotation"):
            return None
        if self.scheme.kind != "affine":
            return change
        mesh = torch.meshgrid(*self.positions(self._axes()), indexing="ij")
        return torch.tensordot(
            change.to(mesh[0]), torch.stack([*mesh, torch.ones_like(mesh[0])]), 1
        )

    def parts_of(self, field: Tensor) -> Sequence[Tensor]:
        if self.scheme.kind in _GRIDS:
            return list(field.unsqueeze(1).unbind(-1)[::-1])
        shape = [n if axis in self._axes() else 1 for axis, n in enumerate(self.shape)]
        return list(field.reshape(len(field), *shape).unbind())


define(
    _Warped,
    name="warp",
    caller="grid_sample",
    where=("where",),
    scheme=_SCHEME,
    kernels=(_warp_kernel, _backward_kernel),
    fakes=(_warp_fake, _new_gradients),
)
warp: Operator = _Warped.warp
"""A grid settles the shape, and leaves ``size`` empty."""
gradients: Operator = _Warped.gradients
