"""The operators ``knotwork::warp`` and ``knotwork::warp_backward``.

A derivative of either is made of both, with higher orders ``nu``. So there are derivatives of any
order, in both modes.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import as_tuple
from knotwork._torch.moments import moments
from knotwork._torch.operator import Operator, Rules, register, routed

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


class _Linearization:
    """The arguments that derivatives are taken at. A field is a change in every coordinate."""

    def __init__(self, ctx: Any) -> None:
        *self.cotangent, self.x, self.where = ctx.saved_tensors
        self.scheme, self.shape, self.dtype = Scheme(*ctx.scheme), ctx.shape, ctx.dtype
        self.size = () if self.scheme.kind in _GRIDS else self.shape

    def _positions(self) -> list[Tensor]:
        axes = self.scheme.axes or range(len(self.shape))
        return [
            torch.arange(self.shape[a], dtype=torch.float64, device=self.x.device) for a in axes
        ]

    def where_from(self, field: Tensor) -> Tensor:
        if self.scheme.kind != "affine":
            return field
        return moments(field, 1, self._positions()).to(self.where)

    def field_from(self, change: Tensor | None) -> Tensor | None:
        if change is None or self.scheme.kind in ("shift", "zoom", "rotation"):
            return None
        if self.scheme.kind != "affine":
            return change
        mesh = torch.meshgrid(*self._positions(), indexing="ij")
        return torch.tensordot(
            change.to(mesh[0]), torch.stack([*mesh, torch.ones_like(mesh[0])]), 1
        )

    def _along(self, field: Tensor | None) -> Iterator[tuple[Tensor, Scheme]]:
        """Yield each axis's change, shaped like the result, and the derivative along that axis."""
        if field is None:
            return
        if self.scheme.kind in _GRIDS:
            parts = field.unsqueeze(1).unbind(-1)[::-1]
        else:
            axes = self.scheme.axes or range(len(self.shape))
            shape = [n if axis in axes else 1 for axis, n in enumerate(self.shape)]
            parts = field.reshape(len(field), *shape).unbind()
        nu = self.scheme.nu or [0] * len(parts)
        for axis, part in enumerate(parts):
            yield part, self.scheme._replace(nu=[n + (a == axis) for a, n in enumerate(nu)])

    def change_of_result(self, dx: Tensor | None, field: Tensor | None) -> Tensor:
        rest = self.where, self.size, self.dtype
        change = self.x.new_zeros(self.shape, dtype=self.dtype)
        if dx is not None:
            change = warp(dx, *rest, *self.scheme._replace(fill=0.0))
        for part, scheme in self._along(field):
            change = change + part * warp(self.x, *rest, *scheme)
        return change.to(self.dtype)

    def change_of_gradients(
        self, dcotangent: Tensor | None, dx: Tensor | None, field: Tensor | None, *wanted: bool
    ) -> list[Tensor | None]:
        cotangent, scheme = self.cotangent[0], self.scheme
        terms = [(cotangent * part, self.x, wanted, along) for part, along in self._along(field)]
        if dx is not None and wanted[1]:
            terms.append((cotangent, dx, (False, True), scheme._replace(fill=0.0)))
        if dcotangent is not None:
            terms.append((dcotangent, self.x, wanted, scheme))
        sums: list[Tensor | None] = [None, None]
        for weights, x, mask, options in terms:
            for k, term in enumerate(gradients(weights, x, self.where, mask[0], mask[1], *options)):
                if mask[k]:
                    sums[k] = term if sums[k] is None else sums[k] + term
        return sums


def _remember(ctx: Any, tensors: Sequence[Tensor], result: Tensor, scheme: Sequence[Any]) -> None:
    ctx.save_for_backward(*tensors)
    ctx.save_for_forward(*tensors)
    ctx.scheme, ctx.shape, ctx.dtype = scheme, result.shape, result.dtype


def _warp_backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
    of_x, of_where = ctx.needs_input_grad[:2]
    gradient, field = gradients(cotangent, *ctx.saved_tensors, of_x, of_where, *ctx.scheme)
    if of_where and ctx.scheme[0] == "affine":
        field = _Linearization(ctx).where_from(field)
    return gradient if of_x else None, field if of_where else None, *_NO_GRADIENTS


def _warp_jvp(ctx: Any, dx: Tensor | None, dwhere: Tensor | None, *_: Any) -> Tensor:
    point = _Linearization(ctx)
    return point.change_of_result(dx, point.field_from(dwhere))


def _remember_backward(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    _remember(ctx, inputs[:3], inputs[0], inputs[5:])
    ctx.made = inputs[3:5]


def _backward_backward(ctx: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
    point = _Linearization(ctx)
    dx, field = (g if is_made else None for g, is_made in zip(given, ctx.made, strict=True))
    of_cotangent = point.change_of_result(dx, field) if ctx.needs_input_grad[0] else None
    of_x, of_field = point.change_of_gradients(None, dx, field, *ctx.needs_input_grad[1:3])
    of_where = None if of_field is None else point.where_from(of_field)
    return of_cotangent, of_x, of_where, *_NO_GRADIENTS


def _backward_jvp(ctx: Any, dcotangent: Any, dx: Any, dwhere: Any, *_: Any) -> tuple[Tensor, ...]:
    point = _Linearization(ctx)
    changes = point.change_of_gradients(dcotangent, dx, point.field_from(dwhere), *ctx.made)
    blanks = _new_gradients(*ctx.saved_tensors, *ctx.made, *ctx.scheme)
    return tuple(b.zero_() if c is None else c for c, b in zip(changes, blanks, strict=True))


def _vmap(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    """``function`` takes ``count`` tensors, two more arguments and a scheme."""

    def rule(info: Any, axes: Any, *arguments: Any) -> Any:
        size, rest = info.batch_size, arguments[count:]
        tensors = [
            t.expand(size, *t.shape) if axis is None else t.movedim(axis, 0)
            for t, axis in zip(arguments[:count], axes, strict=False)
        ]
        if rest[2] in _GRIDS:
            found = function(*(t.flatten(0, 1) for t in tensors), *rest)
            parts = [t.unflatten(0, (size, len(t) // max(size, 1))) for t in as_tuple(found)]
        else:
            each = [function(*own, *rest) for own in zip(*tensors, strict=True)]
            parts = [torch.stack(column) for column in zip(*map(as_tuple, each), strict=True)]
        return (parts[0], 0) if len(parts) == 1 else (tuple(parts), (0, 0))

    return rule


_NO_GRADIENTS = (None,) * (2 + len(Scheme._fields))

_FORWARD = Rules(
    kernel=_warp_kernel,
    remember=lambda ctx, inputs, output: _remember(ctx, inputs[:2], output, inputs[4:]),
    backward=_warp_backward,
    jvp=_warp_jvp,
    vmap=_vmap(lambda *arguments: warp(*arguments), 2),
)
_FORWARD_SCHEMA = f"(Tensor x, Tensor where, SymInt[] size, ScalarType dtype, {_SCHEME}) -> Tensor"
warp: Operator = routed(
    "grid_sample", 2, _FORWARD, register("warp", _FORWARD_SCHEMA, _FORWARD, _warp_fake)
)
"""A grid settles the shape, and leaves ``size`` empty."""

_BACKWARD = Rules(
    kernel=_backward_kernel,
    remember=_remember_backward,
    backward=_backward_backward,
    jvp=_backward_jvp,
    vmap=_vmap(lambda *arguments: gradients(*arguments), 3),
)
_BACKWARD_SCHEMA = (
    f"(Tensor cotangent, Tensor x, Tensor where, bool of_x, bool of_field, {_SCHEME})"
    " -> (Tensor, Tensor)"
)
gradients: Operator = routed(
    "warp_backward",
    3,
    _BACKWARD,
    register("warp_backward", _BACKWARD_SCHEMA, _BACKWARD, _new_gradients),
)
"""Returns the gradients in ``x`` and the coordinates. One that is not wanted is empty."""
