"""PyTorch, as steps need it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from knotwork import _arrays
from knotwork._arrays import NUMPY, Array
from knotwork._arrays.torch_kind import may_be_differentiated
from knotwork._steps.step import Arrays, Framework, Result, Step
from knotwork._torch import steps
from knotwork._torch.internals import is_jit_tracing, is_traced
from knotwork._torch.memory import check_memory, memory_fault
from knotwork._torch.operator import Function, primals_of
from knotwork._torch.routes import route_of
from knotwork._torch.tensors import as_tensor


class _Product(Function):  # type: ignore[misc]
    @staticmethod
    def forward(a: Tensor, b: Tensor) -> Tensor:
        return torch.where(a.logical_and(b), a * b, 0)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor, Tensor]:
        a, b = ctx.saved_tensors
        return _Product.apply(cotangent, b.conj()), _Product.apply(cotangent, a.conj())

    @staticmethod
    def jvp(ctx: Any, da: Tensor, db: Tensor) -> Tensor:
        with primals_of(ctx) as (a, b):
            return _Product.apply(da, b) + _Product.apply(a, db)

    @staticmethod
    def vmap(info: Any, axes: Any, *factors: Tensor) -> tuple[Tensor, int]:
        pairs = zip(factors, axes, strict=True)
        batches = (x[None] if axis is None else x.movedim(axis, 0) for x, axis in pairs)
        return _Product.apply(*torch.broadcast_tensors(*batches)), 0


def _linearized(
    function: Callable[[Arrays], Arrays], primals: Arrays, wanted: Sequence[bool]
) -> tuple[Arrays, Callable[[Arrays], list[Tensor | None]]]:
    """Return a function's results, and the map from their cotangents to the wanted gradients."""

    def merged(changed: Arrays, others: Arrays) -> list[Any]:
        each = iter(changed)
        return [next(each) if own else other for other, own in zip(others, wanted, strict=True)]

    # A view sheds the wrapper of a finished transform, which `vjp` would bury under its own.
    moving = [primal.view_as(primal) for primal, own in zip(primals, wanted, strict=True) if own]
    found, backward = torch.func.vjp(lambda *own: list(function(merged(own, primals))), *moving)
    return found, lambda cotangents: merged(backward(list(cotangents)), [None] * len(primals))


class TorchFramework(Framework):
    """Numbers and lists become tensors on ``device``."""

    xp = torch
    has_host_operands = True
    moveaxis = staticmethod(torch.movedim)  # `torch.vmap` knows only this name

    def __init__(self, device: Any) -> None:
        if is_jit_tracing():
            raise TypeError("knotwork: torch.jit.trace would fix the sizes; use torch.export")
        self._device = device

    def run(self, step: Step, operands: Arrays, *results: Result) -> list[Array]:
        return steps.run(step, operands, results)

    def jvp(
        self, function: Callable[[Arrays], Arrays], primals: Arrays, tangents: Arrays
    ) -> Arrays:
        """By transposing the backward pass, since forward mode cannot nest."""
        wanted = [tangent is not None for tangent in tangents]
        results, backward = _linearized(function, primals, wanted)
        blanks = [torch.zeros_like(result) for result in results]
        _, forward = torch.func.vjp(lambda own: [g for g in backward(own) if g is not None], blanks)
        changes: Arrays = forward([tangent for tangent in tangents if tangent is not None])[0]
        return changes

    def vjp(
        self,
        function: Callable[[Arrays], Arrays],
        primals: Arrays,
        cotangents: Arrays,
        wanted: Sequence[bool],
    ) -> Arrays:
        results, backward = _linearized(function, primals, wanted)
        pairs = zip(cotangents, results, strict=True)
        return backward([torch.zeros_like(result) if own is None else own for own, result in pairs])

    def is_differentiated(self, array: Array) -> bool:
        if is_traced():
            return bool(array.requires_grad and torch.is_grad_enabled())
        return may_be_differentiated(array)

    def recording(self) -> AbstractContextManager[object]:
        mode: AbstractContextManager[object] = torch.enable_grad()
        return mode

    def spline_of(self, interpolator: Any) -> Any:
        from knotwork._torch.objects import traced_spline

        return traced_spline(interpolator)

    def plan_of(self, plan: Any) -> Any:
        from knotwork._torch.objects import traced_plan

        return traced_plan(plan)

    def owns(self, array: Array) -> bool:
        return isinstance(array, Tensor)

    def may_vary(self, array: Array) -> bool:
        if isinstance(array, list | tuple):
            return any(map(self.may_vary, array))
        # Another library's array may be on a GPU, and must not go by way of the host.
        is_foreign = _arrays.kind_of(array) not in (None, NUMPY) and not is_traced()
        return self.owns(array) or is_foreign

    def asarray(self, given: Array, call: str, what: str) -> Array:
        if self.owns(given):
            check_memory(given, call, what)
            if given.is_meta and not is_traced():
                raise TypeError(f"{call}: {what} {memory_fault(given)}")
            return given if given.ndim else self.beside(given)
        if isinstance(given, list | tuple) and self.may_vary(given):
            return torch.stack([self.asarray(item, call, what) for item in given])
        if not is_traced():
            return as_tensor(given, _arrays.parse_device(self._device, call), call, what)
        return self.constant(_arrays.to_numpy(_arrays.filled(given, call, what), call, what))

    def constant(self, data: Array, on_host: bool = False) -> Array:
        tensor = torch.from_numpy(data)
        return tensor if on_host else self.beside(tensor)

    def beside(self, array: Array) -> Array:
        return array.to(self._device) if array.is_cpu else array

    def copy(self, array: Array) -> Array:
        return array.clone()

    def detached(self, array: Array) -> Array:
        return array.detach()

    def frozen(self, array: Array, call: str, what: str) -> tuple[Array, None]:
        if array.requires_grad and torch.is_grad_enabled():
            raise TypeError(f"{call}: {what} requires a gradient, which it cannot have; detach it")
        return array.clone(), None

    def astype(self, array: Array, dtype: str) -> Array:
        wanted = getattr(torch, dtype)
        return array if array.dtype is wanted else array.to(wanted)

    def arange(self, count: Any, dtype: str) -> Array:
        return torch.arange(count, dtype=getattr(torch, dtype), device=self._device)

    def take_along(self, array: Array, indices: Array, axis: int) -> Array:
        shapes = ((*x.shape[:axis], 1, *x.shape[axis + 1 :]) for x in (array, indices))
        others = torch.broadcast_shapes(*shapes)
        whole = [x.expand(*others[:axis], -1, *others[axis + 1 :]) for x in (array, indices.long())]
        return whole[0].gather(axis, whole[1])

    def product(self, a: Array, b: Array) -> Array:
        factors = torch.broadcast_tensors(a, b.to(a))
        return (_Product.forward if route_of(factors) == "direct" else _Product.apply)(*factors)
