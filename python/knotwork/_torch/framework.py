"""PyTorch, as steps need it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from knotwork import _arrays
from knotwork._arrays import Array
from knotwork._steps.step import Arrays, Framework, Result, Step
from knotwork._torch import steps
from knotwork._torch.internals import is_jit_tracing
from knotwork._torch.operator import Function, primals_of


class _Product(Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(a: Tensor, b: Tensor) -> Tensor:
        return torch.where((a == 0) | (b == 0), 0, a * b)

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


class TorchFramework(Framework):
    """Numbers and lists become tensors on ``device``."""

    xp = torch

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
        results, backward = steps.pull_back(function, primals, wanted)
        blanks = [torch.zeros_like(result) for result in results]
        _, forward = torch.func.vjp(lambda own: [g for g in backward(own) if g is not None], blanks)
        changes: Arrays = forward([tangent for tangent in tangents if tangent is not None])[0]
        return changes

    def spline_of(self, interpolator: Any) -> Any:
        from knotwork._torch.objects import traced_spline

        return traced_spline(interpolator)

    def plan_of(self, plan: Any) -> Any:
        from knotwork._torch.objects import traced_plan

        return traced_plan(plan)

    def owns(self, array: Array) -> bool:
        return isinstance(array, Tensor)

    def may_vary(self, array: Array) -> bool:
        return self.owns(array) or (
            isinstance(array, list | tuple) and any(map(self.may_vary, array))
        )

    def asarray(self, given: Array, call: str, what: str) -> Array:
        if self.owns(given):
            return given if given.ndim else self.beside(given)
        if self.may_vary(given):
            return torch.stack([self.asarray(item, call, what) for item in given])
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
        return array.to(getattr(torch, dtype))

    def arange(self, count: Any, dtype: str) -> Array:
        return torch.arange(count, dtype=getattr(torch, dtype), device=self._device)

    def take_along(self, array: Array, indices: Array, axis: int) -> Array:
        shapes = ((*x.shape[:axis], 1, *x.shape[axis + 1 :]) for x in (array, indices))
        others = torch.broadcast_shapes(*shapes)
        whole = [x.expand(*others[:axis], -1, *others[axis + 1 :]) for x in (array, indices.long())]
        return whole[0].gather(axis, whole[1])

    def product(self, a: Array, b: Array) -> Array:
        return _Product.apply(*torch.broadcast_tensors(a, b.to(a)))
