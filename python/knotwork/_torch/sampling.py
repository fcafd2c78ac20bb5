"""Sampling at scattered points, and its transpose.

Both are linear in their array, and each is the other's backward. A derivative in a coordinate is
the same call with a higher order along that axis. So the two give derivatives of any order.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import Tensor

from knotwork._arrays import wants_gradient
from knotwork._torch.operator import Function, one_by_one, primals_of, recorder
from knotwork._torch.routes import route_of

Orders: TypeAlias = tuple[int, ...]
Points: TypeAlias = tuple[Tensor, ...]
"""A coordinate for each axis. They broadcast."""


class Basis(ABC):
    """Weighs a table at points. Those that would get a fill value or NaN have no weights."""

    leading: int
    """How many value axes precede the points in a result."""

    @abstractmethod
    def sample(self, table: Tensor, points: Points, nu: Orders) -> Tensor: ...

    @abstractmethod
    def splat(self, cotangent: Tensor, points: Points, nu: Orders) -> Tensor: ...

    def gradient(self, table: Tensor, points: Points) -> Tensor | None:
        """Return the first derivatives on a first axis, if they take only one pass."""
        return None


@dataclass(frozen=True, slots=True)
class Stencils:
    """Derivative ``nu`` of a basis.

    The user's own ``call``, if any, gives the result, with its checks, fill value and dtype.
    """

    basis: Basis
    nu: Orders
    call: Callable[[Tensor, Points], Tensor] | None = None

    def sample(self, table: Tensor, points: Points) -> Tensor:
        return _sample(self, table, *points)

    def splat(self, cotangent: Tensor, points: Points) -> Tensor:
        return _splat(self, cotangent, *points)

    def along(self, axis: int) -> "Stencils":
        return Stencils(self.basis, tuple(n + (a == axis) for a, n in enumerate(self.nu)))


def shape_of(points: Points) -> tuple[int, ...]:
    return tuple(torch.broadcast_tensors(*points)[0].shape)


def _slopes(stencils: Stencils, table: Tensor, points: Points, axes: list[int]) -> Tensor:
    """Return the derivative along each of ``axes``, on a first axis."""
    is_last_derivative = not any(stencils.nu) and not wants_gradient(table, *points)
    if is_last_derivative and len(axes) == len(points) > 1:
        slopes = stencils.basis.gradient(table, points)
        if slopes is not None:
            return slopes
    each = [stencils.along(axis).sample(table, points) for axis in axes]
    return torch.stack(each) if len(each) > 1 else each[0][None]


def _point_gradients(
    stencils: Stencils, table: Tensor, points: Points, cotangent: Tensor, wanted: Sequence[bool]
) -> list[Tensor | None]:
    """Differentiate the product of ``cotangent`` and a sample of ``table`` in each coordinate."""
    gradients: list[Tensor | None] = [None] * len(points)
    axes = [axis for axis, is_wanted in enumerate(wanted) if is_wanted]
    if not axes:
        return gradients
    slopes = _slopes(stencils, table, points, axes)
    products = (cotangent * slopes.conj()).real
    # Take 0 * NaN as 0: a filled point has a zero slope, and a NaN result that the loss omits has a
    # zero cotangent.
    has_zero = slopes.logical_and(cotangent).logical_not()
    products = products.masked_fill(has_zero & products.isnan(), 0)
    first = 1 + stencils.basis.leading
    last = first + max(coordinate.ndim for coordinate in points)
    if value_axes := [*range(1, first), *range(last, products.ndim)]:
        products = products.sum(value_axes)
    for axis, product in zip(axes, products.unbind(), strict=True):
        gradients[axis] = product.sum_to_size(points[axis].shape)
    return gradients


def _like_results(tangent: Tensor, stencils: Stencils, points: Points, results: Tensor) -> Tensor:
    """Line the tangent of a coordinate up with the points' axes in ``results``."""
    trailing = results.ndim - stencils.basis.leading - max(item.ndim for item in points)
    return tangent.reshape(*tangent.shape, *[1] * trailing) if trailing else tangent


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    stencils, *tensors = inputs
    ctx.stencils, ctx.dtype = Stencils(stencils.basis, stencils.nu), output.dtype
    # Only the points' gradients read the array, which may be a parameter that is soon written to.
    ctx.save_for_backward(tensors[0] if any(ctx.needs_input_grad[2:]) else None, *tensors[1:])
    ctx.save_for_forward(*tensors)
    ctx.set_materialize_grads(False)


def _saved(ctx: Any) -> tuple[Tensor, Points]:
    array, *points = ctx.saved_tensors  # under a checkpoint, they may be read only once
    return array, tuple(points)


class _Sample(Function):  # type: ignore[misc]
    @staticmethod
    def forward(stencils: Stencils, table: Tensor, *points: Tensor) -> Tensor:
        if stencils.call:
            return stencils.call(table, points)
        return stencils.basis.sample(table, points, stencils.nu)

    setup_context = staticmethod(_remember)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor | None) -> tuple[Tensor | None, ...]:
        if cotangent is None:
            return (None,) * len(ctx.needs_input_grad)
        table, points = _saved(ctx)
        in_table, *in_points = ctx.needs_input_grad[1:]
        return (
            None,
            ctx.stencils.splat(cotangent, points) if in_table else None,
            *_point_gradients(ctx.stencils, table, points, cotangent, in_points),
        )

    @staticmethod
    def jvp(ctx: Any, _: None, of_table: Tensor | None, *of_points: Tensor | None) -> Tensor | None:
        if not (ctx.dtype.is_floating_point or ctx.dtype.is_complex):
            return None
        with primals_of(ctx) as (table, *coordinates):
            points = tuple(coordinates)
            terms = [] if of_table is None else [ctx.stencils.sample(of_table, points)]
            for axis, tangent in enumerate(of_points):
                if tangent is not None:
                    slope = ctx.stencils.along(axis).sample(table, points)
                    terms.append(slope * _like_results(tangent, ctx.stencils, points, slope))
            return sum(terms[1:], terms[0]).to(ctx.dtype)

    @staticmethod
    def vmap(
        info: Any, axes: Any, stencils: Stencils, table: Tensor, *points: Tensor
    ) -> tuple[Tensor, int]:
        if axes[1] is not None:
            return one_by_one(_Sample.apply, info.batch_size, axes, stencils, table, *points)
        # A batch of points is more points.
        batches = [
            item[None] if axis is None else item.movedim(axis, 0)
            for item, axis in zip(points, axes[2:], strict=True)
        ]
        rank = max(batch.ndim for batch in batches)
        aligned = tuple(batch[:, *[None] * (rank - batch.ndim)] for batch in batches)
        return stencils.sample(table, aligned), stencils.basis.leading


class _Splat(Function):  # type: ignore[misc]
    @staticmethod
    def forward(stencils: Stencils, cotangent: Tensor, *points: Tensor) -> Tensor:
        if stencils.call:
            return stencils.call(cotangent, points)
        return stencils.basis.splat(cotangent, points, stencils.nu)

    setup_context = staticmethod(_remember)

    @staticmethod
    def backward(ctx: Any, table: Tensor | None) -> tuple[Tensor | None, ...]:
        if table is None:
            return (None,) * len(ctx.needs_input_grad)
        cotangent, points = _saved(ctx)
        in_cotangent, *in_points = ctx.needs_input_grad[1:]
        return (
            None,
            ctx.stencils.sample(table, points) if in_cotangent else None,
            *_point_gradients(ctx.stencils, table, points, cotangent, in_points),
        )

    @staticmethod
    def jvp(ctx: Any, _: None, of_cotangent: Tensor | None, *of_points: Tensor | None) -> Tensor:
        with primals_of(ctx) as (cotangent, *coordinates):
            points = tuple(coordinates)
            terms = [] if of_cotangent is None else [ctx.stencils.splat(of_cotangent, points)]
            for axis, tangent in enumerate(of_points):
                if tangent is not None:
                    scaled = cotangent * _like_results(tangent, ctx.stencils, points, cotangent)
                    terms.append(ctx.stencils.along(axis).splat(scaled, points))
            return sum(terms[1:], terms[0]).to(ctx.dtype)

    @staticmethod
    def vmap(info: Any, axes: Any, *arguments: Any) -> tuple[Tensor, int]:
        return one_by_one(_Splat.apply, info.batch_size, axes, *arguments)


def _shortest_route(function: Any) -> Callable[..., Tensor]:
    """`Function.apply` alone takes longer than a GPU needs for a million points."""

    def forward(ctx: Any, *inputs: Any) -> Tensor:
        output = function.forward(*inputs)
        _remember(ctx, inputs, output)
        return output

    recorded = recorder(function.__name__, forward, function.backward)
    routes = {"direct": function.forward, "autograd": recorded}
    return lambda *inputs: routes.get(route_of(inputs[1:]), function.apply)(*inputs)


_sample, _splat = _shortest_route(_Sample), _shortest_route(_Splat)
