"""The operators ``knotwork::grid_sample`` and ``grid_sample_backward``.

A derivative of either is made of both, with higher orders ``nu``. So there are derivatives of any
order, in both modes.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import as_tuple, dtypes
from knotwork._torch.operator import Operator, Rules, register, routed

_ALIGNS = {"centers": _core.Align.centers, "corners": _core.Align.corners, "indices": None}


class Scheme(NamedTuple):
    """A `SamplingGrid` and its `WarpOptions`, in the types that an operator's schema has."""

    align: str
    degree: int
    prefilter: bool
    keys: float | None
    boundary: int
    deterministic: bool | None
    nu: Sequence[int] = ()

    def options(self) -> _core.WarpOptions:
        boundary = _core.Boundary(self.boundary)
        return _core.WarpOptions(
            self.degree, self.prefilter, boundary, 0.0, self.keys, self.nu, True
        )

    def is_deterministic(self) -> bool:
        if self.deterministic is None:
            return bool(torch.are_deterministic_algorithms_enabled())
        return self.deterministic


_SCHEME = (
    "str align, int degree, bool prefilter, float? keys, int boundary, bool? deterministic, "
    "int[] nu"
)


def _shape(x: Tensor, grid: Tensor) -> tuple[int, ...]:
    return (*x.shape[:2], *grid.shape[1:-1])


def _forward_kernel(x: Tensor, grid: Tensor, dtype: Any, *fields: Any) -> Tensor:
    scheme = Scheme(*fields)
    mapping, name = _core.SamplingGrid(grid, _ALIGNS[scheme.align]), dtypes.name_of(dtype)
    return _core.warp("grid_sample", x, mapping, scheme.options(), _shape(x, grid), name, None)


def _new_gradients(
    cotangent: Tensor, x: Tensor, grid: Tensor, of_x: bool, of_grid: bool, *_: Any
) -> tuple[Tensor, Tensor]:
    """One that is not wanted is empty."""
    return (
        torch.empty_like(x) if of_x else cotangent.new_empty(0),
        grid.new_empty(grid.shape) if of_grid else cotangent.new_empty(0),
    )


def _backward_kernel(
    cotangent: Tensor, x: Tensor, grid: Tensor, of_x: bool, of_grid: bool, *fields: Any
) -> tuple[Tensor, Tensor]:
    scheme, made = Scheme(*fields), _new_gradients(cotangent, x, grid, of_x, of_grid)
    _core.warp_backward(
        x,
        _core.SamplingGrid(grid, _ALIGNS[scheme.align]),
        scheme.options(),
        cotangent,
        made[0] if of_x else None,
        made[1] if of_grid else None,
        scheme.is_deterministic(),
    )
    return made


def _along(scheme: Scheme, dgrid: Tensor | None) -> Iterator[tuple[Tensor, Scheme]]:
    """Yield each coordinate's change, and the scheme of the derivative along it."""
    parts = () if dgrid is None else dgrid.unsqueeze(1).unbind(-1)[::-1]
    nu = scheme.nu or [0] * len(parts)
    for axis, part in enumerate(parts):
        yield part, scheme._replace(nu=[n + (a == axis) for a, n in enumerate(nu)])


def _change_of_result(ctx: Any, primals: Sequence[Tensor], changes: Sequence[Any]) -> Tensor:
    (x, grid), (dx, dgrid) = primals, changes
    change = x.new_zeros(_shape(x, grid), dtype=ctx.dtype)
    if dx is not None:
        change = sample(dx, grid, ctx.dtype, *ctx.scheme)
    for part, scheme in _along(ctx.scheme, dgrid):
        change = change + part * sample(x, grid, ctx.dtype, *scheme)
    return change.to(ctx.dtype)


def _change_of_gradients(
    scheme: Scheme, primals: Sequence[Tensor], changes: Sequence[Any], wanted: Sequence[bool]
) -> list[Tensor | None]:
    (cotangent, x, grid), (dcotangent, dx, dgrid) = primals, changes
    terms = [(cotangent * part, x, wanted, along) for part, along in _along(scheme, dgrid)]
    if dx is not None and wanted[1]:
        terms.append((cotangent, dx, (False, True), scheme))
    if dcotangent is not None:
        terms.append((dcotangent, x, wanted, scheme))
    sums: list[Tensor | None] = [None, None]
    for weights, image, mask, own in terms:
        for k, term in enumerate(gradients(weights, image, grid, *mask, *own)):
            if mask[k]:
                sums[k] = term if sums[k] is None else sums[k] + term
    return sums


def _save(ctx: Any, tensors: Sequence[Tensor], dtype: Any, inputs: Sequence[Any]) -> None:
    ctx.save_for_backward(*tensors)
    ctx.save_for_forward(*tensors)
    ctx.scheme, ctx.dtype = Scheme(*inputs[-len(Scheme._fields) :]), dtype


def _in_longer_batch(function: Operator, count: int) -> Operator:
    """The rule for `torch.vmap`, of an operator whose ``count`` tensors start with the batch."""

    def rule(info: Any, axes: Any, *arguments: Any) -> Any:
        size = info.batch_size
        tensors = (
            t.expand(size, *t.shape) if axis is None else t.movedim(axis, 0)
            for t, axis in zip(arguments[:count], axes, strict=False)
        )
        found = function(*(t.flatten(0, 1) for t in tensors), *arguments[count:])
        parts = [t.unflatten(0, (size, len(t) // max(size, 1))) for t in as_tuple(found)]
        return (parts[0], 0) if len(parts) == 1 else (tuple(parts), (0, 0))

    return rule


def _backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
    wanted = ctx.needs_input_grad[:2]
    of_x, of_grid = gradients(cotangent, *ctx.saved_tensors, *wanted, *ctx.scheme)
    options = [None] * (1 + len(ctx.scheme))
    return of_x if wanted[0] else None, of_grid if wanted[1] else None, *options


def _remember_gradients(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    _save(ctx, inputs[:3], inputs[0].dtype, inputs)
    ctx.made = inputs[3:5]


def _backward_of_gradients(ctx: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
    primals, (of_cotangent, *wanted) = ctx.saved_tensors, ctx.needs_input_grad[:3]
    changes = [own if is_made else None for own, is_made in zip(given, ctx.made, strict=True)]
    return (
        _change_of_result(ctx, primals[1:], changes) if of_cotangent else None,
        *_change_of_gradients(ctx.scheme, primals, (None, *changes), wanted),
        *[None] * (2 + len(ctx.scheme)),
    )


def _jvp_of_gradients(ctx: Any, *changes: Any) -> tuple[Tensor, ...]:
    primals = ctx.saved_tensors
    found = _change_of_gradients(ctx.scheme, primals, changes[:3], ctx.made)
    blanks = _new_gradients(*primals, *ctx.made)
    return tuple(b.zero_() if c is None else c for c, b in zip(found, blanks, strict=True))


def _define(name: str, schema: str, count: int, rules: Rules, fake: Operator) -> Operator:
    return routed(name, count, rules, register(name, schema, rules, fake))


sample: Operator = _define(
    "grid_sample",
    f"(Tensor x, Tensor grid, ScalarType dtype, {_SCHEME}) -> Tensor",
    2,
    Rules(
        kernel=_forward_kernel,
        remember=lambda ctx, inputs, output: _save(ctx, inputs[:2], output.dtype, inputs),
        backward=_backward,
        jvp=lambda ctx, *changes: _change_of_result(ctx, ctx.saved_tensors, changes[:2]),
        vmap=_in_longer_batch(lambda *arguments: sample(*arguments), 2),
    ),
    lambda x, grid, dtype, *_: x.new_empty(_shape(x, grid), dtype=dtype),
)
gradients: Operator = _define(
    "grid_sample_backward",
    f"(Tensor cotangent, Tensor x, Tensor grid, bool of_x, bool of_grid, {_SCHEME}) "
    f"-> (Tensor, Tensor)",
    3,
    Rules(
        kernel=_backward_kernel,
        remember=_remember_gradients,
        backward=_backward_of_gradients,
        jvp=_jvp_of_gradients,
        vmap=_in_longer_batch(lambda *arguments: gradients(*arguments), 3),
    ),
    _new_gradients,
)
