"""The operators ``knotwork::transform`` and ``transform_backward``, behind `knotwork.warp`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import Array, Dims
from knotwork._holes import refuse_holes
from knotwork._mappings import arrays_of
from knotwork._torch.moments import moments
from knotwork._torch.operator import empty_in_order_of
from knotwork._torch.tensors import as_tensor
from knotwork._torch.warp_rules import Linearization, define


class Scheme(NamedTuple):
    """A `Transform` and its `WarpOptions`, in the types that an operator's schema has.

    The tensors are a matrix, a field and fill values. One that is absent is empty, with one axis.
    """

    axes: Sequence[int]
    is_displaced: bool
    method: int
    tie: int | None
    a: float | None
    lobes: int | None
    degree: int | None
    boundary: int
    antialias: bool
    fill: float = 0.0
    has_fills: bool = False
    nu: Sequence[int] = ()

    def without_fill(self) -> "Scheme":
        return self._replace(fill=0.0, has_fills=False)

    def settle(
        self, matrix: Tensor, field: Tensor, fills: Tensor
    ) -> tuple[_core.Transform, _core.WarpOptions]:
        mapping = _core.Transform(
            self.axes,
            matrix if matrix.ndim > 1 else None,
            field if field.ndim > 1 and not self.is_displaced else None,
            field if self.is_displaced else None,
            fills if self.has_fills else None,
        )
        tie = None if self.tie is None else _core.Tie(self.tie)
        method = _core.Filter(_core.FilterKind(self.method), tie, self.a, self.lobes, self.degree)
        return mapping, _core.WarpOptions(
            boundary=_core.Boundary(self.boundary),
            fill=self.fill,
            nu=self.nu,
            method=method,
            antialias=self.antialias,
        )


def _kernel(
    x: Tensor, matrix: Tensor, field: Tensor, fills: Tensor, size: Dims, dtype: Any, *scheme: Any
) -> Tensor:
    return _core.warp(
        "warp",
        x,
        *Scheme(*scheme).settle(matrix, field, fills),
        size,
        str(dtype)[len("torch.") :],
        None,
    )


def _fake(
    x: Tensor, matrix: Tensor, field: Tensor, fills: Tensor, size: Dims, dtype: Any, *_: Any
) -> Tensor:
    return empty_in_order_of(x, size, dtype)


def _batch_rank(matrix: Tensor, field: Tensor, axes: Sequence[int]) -> int:
    return int(max(matrix.ndim - 2, field.ndim - len(axes) - 1, 0))


def _new_gradients(
    cotangent: Tensor,
    x: Tensor,
    matrix: Tensor,
    field: Tensor,
    fills: Tensor,
    of_x: bool,
    of_field: bool,
    axes: Sequence[int],
    *_: Any,
) -> tuple[Tensor, Tensor]:
    shape = (
        *x.shape[: _batch_rank(matrix, field, axes)],
        *(cotangent.shape[axis] for axis in axes),
        len(axes),
    )
    slopes = cotangent.new_empty(
        shape if of_field else 0, dtype=torch.promote_types(cotangent.dtype, torch.float32)
    )
    return torch.empty_like(x) if of_x else cotangent.new_empty(0), slopes


def _backward_kernel(cotangent: Tensor, x: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
    matrix, field, fills, of_x, of_field, *scheme = arguments
    made = _new_gradients(cotangent, x, *arguments)
    settled = Scheme(*scheme).settle(matrix, field, fills)
    _core.warp_backward(
        x, *settled, cotangent, made[0] if of_x else None, made[1] if of_field else None, True
    )
    return made


class _Transformed(Linearization):
    """A field has shape (*batch, *size, d). The mapping's tensors broadcast over that batch."""

    scheme_type = Scheme

    def __init__(self, ctx: Any) -> None:
        super().__init__(ctx)
        self.matrix, self.field, _ = self.where
        self.rank, self.batch_rank = (
            len(self.scheme.axes),
            _batch_rank(self.matrix, self.field, self.scheme.axes),
        )
        self.is_projective = self.matrix.ndim > 1 and self.matrix.shape[-2] > self.rank

    def _over_batch(self, tensor: Tensor, own_axes: int) -> Tensor:
        leading = tensor.ndim - own_axes
        return tensor.reshape(
            *tensor.shape[:leading], *[1] * (self.batch_rank - leading), *tensor.shape[leading:]
        )

    def _summed_like(self, gradient: Tensor, tensor: Tensor, own_axes: int) -> Tensor:
        return (
            gradient.sum_to_size(self._over_batch(tensor, own_axes).shape)
            .reshape(tensor.shape)
            .to(tensor)
        )

    def _as_rows(self, matrix: Tensor) -> Tensor:
        """Return what a row of points, with a 1 each, is multiplied by."""
        rows = self._over_batch(matrix, 2).to(self.x.device, torch.float64).mT
        return rows.reshape(*rows.shape[:-2], *[1] * (self.rank - 1), *rows.shape[-2:])

    def _points(self) -> Tensor:
        """Return what the matrix multiplies."""
        points = torch.stack(torch.meshgrid(*self.positions(self.scheme.axes), indexing="ij"), -1)
        if self.scheme.is_displaced:
            points = points + self._over_batch(self.field, self.rank + 1)
        # Such a point reads nothing, and must not spoil the gradient of the others.
        return torch.nn.functional.pad(points.nan_to_num(0, 0, 0), (0, 1), value=1)

    def _projected(self) -> tuple[Tensor, Tensor]:
        """Return the coordinates, and the inverse of their divisor, or 0 where that is 0."""
        whole = self._points() @ self._as_rows(self.matrix)
        divisor = whole[..., -1:]
        inverse = (divisor != 0) / divisor.where(divisor != 0, 1)
        return whole[..., :-1] * inverse, inverse

    def where_from(self, field: Tensor, wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        if self.is_projective:
            coordinates, inverse = self._projected()
            field = torch.cat([field, -(field * coordinates).sum(-1, keepdim=True)], -1) * inverse
        of_matrix = of_field = None
        if wanted[0]:
            first = self.batch_rank
            if self.scheme.is_displaced:
                sums = field.flatten(first, -2).double().mT @ self._points().flatten(first, -2)
            else:
                sums = moments(field, first, self.positions(self.scheme.axes))
            of_matrix = self._summed_like(sums, self.matrix, 2)
        if wanted[1]:
            if self.matrix.ndim > 1:
                field = field.double() @ self._as_rows(self.matrix).mT[..., :-1]
            of_field = self._summed_like(field, self.field, self.rank + 1)
        return of_matrix, of_field, None

    def field_from(self, changes: Sequence[Tensor | None]) -> Tensor | None:
        if self.scheme.antialias:  # any other change than PyTorch's zeros has been refused
            return None
        has_matrix, terms = self.matrix.ndim > 1, []
        if has_matrix and changes[0] is not None:
            terms.append(self._points() @ self._as_rows(changes[0]))
        if self.field.ndim > 1 and changes[1] is not None:
            moved = self._over_batch(changes[1], self.rank + 1)
            terms.append(
                moved.double() @ self._as_rows(self.matrix)[..., :-1, :] if has_matrix else moved
            )
        if not terms:
            return None
        change = sum(terms[1:], terms[0])
        if not self.is_projective:
            return change
        coordinates, inverse = self._projected()
        return (change[..., :-1] - coordinates * change[..., -1:]) * inverse

    def parts_of(self, field: Tensor) -> Sequence[Tensor]:
        others = [1] * (len(self.shape) - self.batch_rank - self.rank)
        own = tuple(range(self.batch_rank, self.batch_rank + self.rank))
        return [
            part.reshape(*part.shape, *others).movedim(own, tuple(self.scheme.axes))
            for part in field.unbind(-1)
        ]


define(
    _Transformed,
    name="transform",
    caller="warp",
    where=("matrix", "field", "fills"),
    scheme="int[] axes, bool is_displaced, int method, int? tie, float? a, int? lobes, "
    "int? degree, int boundary, bool antialias, float fill, bool has_fills, int[] nu",
    kernels=(_kernel, _backward_kernel),
    fakes=(_fake, _new_gradients),
)


def _as_operands(
    call: str, array: Array, mapping: _core.Transform, options: _core.WarpOptions
) -> tuple[Tensor, list[Tensor], Scheme]:
    given = arrays_of(mapping)
    if options.labels:
        raise TypeError(f"{call}: labels have no gradient; detach the mapping")
    if options.antialias and _arrays.wants_gradient(*given):
        raise TypeError(
            f"{call}: with antialias, only the input has a gradient; detach the mapping"
        )
    first = next(item for item in (array, *given) if isinstance(item, Tensor))
    device = _arrays.parse_device(first.device, call)
    x = as_tensor(array, device, call, "the input")
    field = mapping.displacement if mapping.coordinates is None else mapping.coordinates
    where = [
        x.new_empty(0) if own is None else as_tensor(own, device, call, what)
        for own, what in (
            (mapping.matrix, "the matrix"),
            (field, "the field"),
            (mapping.fills, "fill"),
        )
    ]
    if mapping.matrix is not None and where[0].ndim < 2:
        raise ValueError(
            f"{call}: the matrix must have rows and columns, but has shape {tuple(where[0].shape)}"
        )
    method = options.method or _core.Filter()
    return (
        x,
        where,
        Scheme(
            mapping.axes or list(range(x.ndim)),
            mapping.displacement is not None,
            method.kind.value,
            method.tie and method.tie.value,
            method.a,
            method.lobes,
            method.degree,
            options.boundary.value,
            options.antialias,
        ),
    )


def warp(array: Array, mapping: _core.Transform, options: _core.WarpOptions, shape: Dims) -> Tensor:
    x, (matrix, field, fills), scheme = _as_operands("warp", array, mapping, options)
    if not (x.is_floating_point() or x.is_complex()):
        raise TypeError(
            f"warp: a result of dtype {x.dtype} would drop the gradient; make the input floating"
        )
    if options.check:
        refuse_holes("warp", x, "the linear method")

    def real(part: Tensor, fill: float, each: Tensor) -> Tensor:
        own = scheme._replace(fill=fill, has_fills=mapping.fills is not None)
        return _Transformed.warp(part, matrix, field, each, shape, part.dtype, *own)

    fill = complex(options.fill)
    if not x.is_complex():
        return real(x, fill.real, fills)
    fills = fills.to(torch.complex128)
    return torch.complex(real(x.real, fill.real, fills.real), real(x.imag, fill.imag, fills.imag))


def warp_adjoint(
    array: Array, mapping: _core.Transform, options: _core.WarpOptions, shape: Dims
) -> Tensor:
    cotangent, where, scheme = _as_operands("warp_adjoint", array, mapping, options)

    def real(part: Tensor) -> Tensor:
        if not part.is_floating_point():
            part = part.float() if part.itemsize <= 2 else part.double()
        unread = part.new_zeros(()).expand(shape)
        return _Transformed.gradients(part, unread, *where, True, False, *scheme)[0]

    return (
        torch.complex(real(cotangent.real), real(cotangent.imag))
        if cotangent.is_complex()
        else real(cotangent)
    )
