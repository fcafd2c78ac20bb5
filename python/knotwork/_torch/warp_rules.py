"""The derivatives of a warp and of its backward pass, whatever form the mapping takes.

A derivative of either is made of both, with higher orders ``nu``. So there are derivatives of any
order, in both modes.
"""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor

from knotwork._arrays import as_tuple
from knotwork._torch.operator import Operator, Rules, register, routed


class Linearization:
    """The arguments that derivatives are taken at. A field is a change in every coordinate.

    A subclass stands for a pair of operators, which `define` registers. They take
    ``(x, *where, size, dtype, *scheme)`` and ``(cotangent, x, *where, of_x, of_field, *scheme)``.
    """

    scheme_type: ClassVar[Any]
    """A named tuple, with a field ``nu`` and a method ``without_fill``."""
    warp: ClassVar[Operator]
    gradients: ClassVar[Operator]

    cotangent: Any
    """None in the warp itself."""
    x: Tensor
    where: list[Tensor]

    def __init__(self, ctx: Any) -> None:
        self.cotangent, self.x, *self.where = (
            ctx.saved_tensors if ctx.has_cotangent else (None, *ctx.saved_tensors)
        )
        self.scheme, self.shape, self.dtype = self.scheme_type(*ctx.scheme), ctx.shape, ctx.dtype

    def where_from(self, field: Tensor, wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        """Return the gradient in each tensor of the mapping, from that in the coordinates."""
        raise NotImplementedError

    def field_from(self, changes: Sequence[Tensor | None]) -> Tensor | None:
        """Return the change in the coordinates, from one in each tensor of the mapping."""
        raise NotImplementedError

    def parts_of(self, field: Tensor) -> Sequence[Tensor]:
        """Return the change in each coordinate, shaped to broadcast against the result."""
        raise NotImplementedError

    @staticmethod
    def has_batch(scheme: Sequence[Any]) -> bool:
        """Whether every tensor starts with the batch, so that `torch.vmap` can lengthen that."""
        return False

    def positions(self, axes: Sequence[int]) -> list[Tensor]:
        return [
            torch.arange(self.shape[a], dtype=torch.float64, device=self.x.device) for a in axes
        ]

    def _along(self, field: Tensor | None) -> Iterator[tuple[Tensor, Any]]:
        """Yield each coordinate's change, and the scheme of the derivative along it."""
        parts = () if field is None else self.parts_of(field)
        nu = self.scheme.nu or [0] * len(parts)
        for axis, part in enumerate(parts):
            yield part, self.scheme._replace(nu=[n + (a == axis) for a, n in enumerate(nu)])

    def change_of_result(self, dx: Tensor | None, field: Tensor | None) -> Tensor:
        warp = type(self).warp
        rest = *self.where, () if self.has_batch(self.scheme) else self.shape, self.dtype
        change = self.x.new_zeros(self.shape, dtype=self.dtype)
        if dx is not None:
            change = warp(dx, *rest, *self.scheme.without_fill())
        for part, scheme in self._along(field):
            change = change + part * warp(self.x, *rest, *scheme)
        return change.to(self.dtype)

    def change_of_gradients(
        self, dcotangent: Tensor | None, dx: Tensor | None, field: Tensor | None, *wanted: bool
    ) -> list[Tensor | None]:
        cotangent, scheme = self.cotangent, self.scheme
        terms = [(cotangent * part, self.x, wanted, along) for part, along in self._along(field)]
        if dx is not None and wanted[1]:
            terms.append((cotangent, dx, (False, True), scheme.without_fill()))
        if dcotangent is not None:
            terms.append((dcotangent, self.x, wanted, scheme))
        sums: list[Tensor | None] = [None, None]
        for weights, x, mask, options in terms:
            for k, term in enumerate(
                type(self).gradients(weights, x, *self.where, *mask, *options)
            ):
                if mask[k]:
                    sums[k] = term if sums[k] is None else sums[k] + term
        return sums


def _remember(ctx: Any, tensors: Sequence[Tensor], result: Tensor, scheme: Sequence[Any]) -> None:
    ctx.save_for_backward(*tensors)
    ctx.save_for_forward(*tensors)
    ctx.scheme, ctx.shape, ctx.dtype = scheme, result.shape, result.dtype
    ctx.has_cotangent = result is tensors[0]


def _of_where(point: Linearization, field: Tensor | None, wanted: Sequence[bool]) -> Any:
    """Return the gradients in the mapping, and those of the arguments after it."""
    found = [None] * len(wanted) if field is None else point.where_from(field, wanted)
    return *found, *[None] * (2 + len(point.scheme))


def _vmap(kind: type[Linearization], name: str, count: int) -> Operator:
    """The operator ``name`` takes ``count`` tensors, two more arguments and a scheme."""

    def rule(info: Any, axes: Any, *arguments: Any) -> Any:
        function, size, rest = getattr(kind, name), info.batch_size, arguments[count:]
        tensors = [
            t.expand(size, *t.shape) if axis is None else t.movedim(axis, 0)
            for t, axis in zip(arguments[:count], axes, strict=False)
        ]
        if kind.has_batch(rest[2:]):
            found = function(*(t.flatten(0, 1) for t in tensors), *rest)
            parts = [t.unflatten(0, (size, len(t) // max(size, 1))) for t in as_tuple(found)]
        else:
            each = [function(*own, *rest) for own in zip(*tensors, strict=True)]
            parts = [torch.stack(column) for column in zip(*map(as_tuple, each), strict=True)]
        return (parts[0], 0) if len(parts) == 1 else (tuple(parts), (0, 0))

    return rule


def _forward_rules(kind: type[Linearization], count: int, kernel: Operator) -> Rules:
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        point, (of_x, *wanted) = kind(ctx), ctx.needs_input_grad[:count]
        found = kind.gradients(cotangent, point.x, *point.where, of_x, any(wanted), *ctx.scheme)
        return found[0] if of_x else None, *_of_where(
            point, found[1] if any(wanted) else None, wanted
        )

    def jvp(ctx: Any, dx: Tensor | None, *changes: Any) -> Tensor:
        point = kind(ctx)
        return point.change_of_result(dx, point.field_from(changes[: count - 1]))

    return Rules(
        kernel=kernel,
        remember=lambda ctx, inputs, output: _remember(
            ctx, inputs[:count], output, inputs[count + 2 :]
        ),
        backward=backward,
        jvp=jvp,
        vmap=_vmap(kind, "warp", count),
    )


def _backward_rules(
    kind: type[Linearization], count: int, kernel: Operator, blanks: Operator
) -> Rules:
    def remember(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _remember(ctx, inputs[:count], inputs[0], inputs[count + 2 :])
        ctx.made = inputs[count : count + 2]

    def backward(ctx: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        point, (of_cotangent, of_x, *wanted) = kind(ctx), ctx.needs_input_grad[:count]
        dx, field = (g if is_made else None for g, is_made in zip(given, ctx.made, strict=True))
        first = point.change_of_result(dx, field) if of_cotangent else None
        second, of_field = point.change_of_gradients(None, dx, field, of_x, any(wanted))
        return first, second, *_of_where(point, of_field, wanted)

    def jvp(ctx: Any, dcotangent: Any, dx: Any, *changes: Any) -> tuple[Tensor, ...]:
        point = kind(ctx)
        field = point.field_from(changes[: count - 2])
        found = point.change_of_gradients(dcotangent, dx, field, *ctx.made)
        made = blanks(*ctx.saved_tensors, *ctx.made, *ctx.scheme)
        return tuple(b.zero_() if c is None else c for c, b in zip(found, made, strict=True))

    return Rules(kernel, remember, backward, jvp, _vmap(kind, "gradients", count))


def define(
    kind: type[Linearization],
    *,
    name: str,
    caller: str,
    where: Sequence[str],
    scheme: str,
    kernels: tuple[Operator, Operator],
    fakes: tuple[Operator, Operator],
) -> None:
    """Register ``knotwork::name`` and ``name_backward``, as ``kind.warp`` and ``kind.gradients``.

    ``where`` names the mapping's tensors, and ``scheme`` is the schema of the scheme's fields. The
    backward pass returns the gradients in ``x`` and the coordinates, or an empty tensor for one
    that is not wanted.
    """
    tensors, count = ", ".join(f"Tensor {own}" for own in ("x", *where)), 1 + len(where)
    rules = _forward_rules(kind, count, kernels[0])
    schema = f"({tensors}, SymInt[] size, ScalarType dtype, {scheme}) -> Tensor"
    kind.warp = routed(caller, count, rules, register(name, schema, rules, fakes[0]))
    name, rules = f"{name}_backward", _backward_rules(kind, count + 1, kernels[1], fakes[1])
    schema = (
        f"(Tensor cotangent, {tensors}, bool of_x, bool of_field, {scheme}) -> (Tensor, Tensor)"
    )
    kind.gradients = routed(name, count + 1, rules, register(name, schema, rules, fakes[1]))
