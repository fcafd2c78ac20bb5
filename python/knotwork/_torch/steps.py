"""The operator ``knotwork::step``, which runs any `Step`, and its rules for autograd."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import dtypes
from knotwork._steps import framework_of
from knotwork._steps.linear import LinearStep
from knotwork._steps.step import Arrays, Result, Step
from knotwork._torch.memory import check_memory
from knotwork._torch.operator import Function, empty_in_order_of, primals_of, recorder
from knotwork._torch.portable import refuse_onnx
from knotwork._torch.routes import route_of


@lru_cache(256)
def _parse(text: str) -> tuple[Step, _core.Step]:
    step = Step.from_text(text)
    return step, _core.Step(step.kernel, step.call, step.attributes())


def _packed(results: Sequence[Result]) -> tuple[list[Any], str]:
    """Return each rank and then its shape, and the dtypes, as the schema has them."""
    lengths = [n for result in results for n in (len(result.shape), *result.shape)]
    return lengths, ",".join(result.dtype for result in results)


def _unpacked(lengths: Sequence[Any], names: str) -> list[Result]:
    results = []
    for name in names.split(","):
        end = 1 + int(lengths[0])
        results.append(Result(tuple(lengths[1:end]), name))
        lengths = lengths[end:]
    return results


def _new_results(step: Step, results: Sequence[Result], operands: Sequence[Tensor]) -> list[Tensor]:
    first = operands[0]
    if step.keeps_order:
        dropped = getattr(step, "argmax", None)
        return [
            empty_in_order_of(first, shape, getattr(torch, name), dropped)
            for shape, name in results
        ]
    beside = next((own for own in operands if not own.is_cpu), first)
    return [beside.new_empty(shape, dtype=getattr(torch, name)) for shape, name in results]


def _compute(step: Step, results: Sequence[Result], operands: Sequence[Tensor]) -> list[Tensor]:
    made = _new_results(step, results, operands)
    _parse(step.text)[1]([own.detach() if own.requires_grad else own for own in operands], made)
    return made


def _by_schema(function: Callable[..., list[Tensor]]) -> Callable[..., list[Tensor]]:
    return lambda operands, text, *packed: function(_parse(text)[0], _unpacked(*packed), operands)


def _remember(ctx: Any, text: str, operands: Arrays, results: Arrays) -> None:
    step = _parse(text)[0]  # which has its transpose already
    ctx.step, ctx.first, ctx.results = step, Result.like(operands[0]), [*map(Result.like, results)]
    # A linear step's input is needed only for a gradient in the others, and may be large.
    is_needed = not isinstance(step, LinearStep) or any(own.requires_grad for own in operands[1:])
    ctx.save_for_backward(operands[0] if is_needed else None, *operands[1:])


def _gradients(ctx: Any, cotangents: Arrays, wanted: Sequence[bool]) -> list[Tensor | None]:
    given = [own for own in cotangents if own is not None]
    if not given:
        return [None] * len(wanted)
    first, *where = ctx.saved_tensors
    operands = [ctx.first if first is None else first, *where]
    ctx.step.check_gradients(wanted)
    found = ctx.step.pull_back(framework_of(*given), operands, ctx.results, cotangents, wanted)
    return [
        gradient if gradient is None or x is ctx.first else gradient.sum_to_size(x.shape).to(x)
        for gradient, x in zip(found, operands, strict=True)
    ]


def _batch(
    size: int, axes: Sequence[int | None], step: Step, operands: Arrays, results: Sequence[Result]
) -> tuple[list[Tensor], list[int]]:
    has_batch = [axis is not None for axis in axes]
    operands = [
        x if axis is None else x.movedim(axis, 0) for x, axis in zip(operands, axes, strict=True)
    ]
    if batch := step.batched(framework_of(*operands), operands, has_batch):
        axis = batch.axis % (len(results[0].shape) + 1)
        made = [result.with_axis(axis, size) for result in results]
        return run(batch.step, batch.operands, made), [axis] * len(made)
    if size == 0:
        empty = [result.with_axis(0, 0) for result in results]
        made = [operands[0].new_empty(shape, dtype=getattr(torch, name)) for shape, name in empty]
        return made, [0] * len(made)
    items = (
        [x[k] if own else x for x, own in zip(operands, has_batch, strict=True)]
        for k in range(size)
    )
    columns = zip(*(run(step, item, results) for item in items), strict=True)
    return [torch.stack(column) for column in columns], [0] * len(results)


class _Differentiable(Function):  # type: ignore[misc]
    """For forward mode and ``torch.func``, which a registered operator cannot have."""

    @staticmethod
    def forward(step: Step, results: Sequence[Result], *operands: Tensor) -> tuple[Tensor, ...]:
        if route_of(operands) == "direct":
            return tuple(_compute(step, results, operands))
        return tuple(_operator(operands, step.text, *_packed(results)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Arrays) -> None:
        _remember(ctx, inputs[0].text, inputs[2:], output)
        ctx.save_for_forward(*inputs[2:])
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, None, *_gradients(ctx, cotangents, ctx.needs_input_grad[2:])

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> tuple[Tensor | None, ...]:
        if dtypes.is_exact(ctx.results[0].dtype):
            return (None,) * len(ctx.results)
        ctx.step.check_gradients([tangent is not None for tangent in tangents[2:]])
        with primals_of(ctx) as operands:
            framework = framework_of(*operands)
            return tuple(ctx.step.push_forward(framework, operands, ctx.results, tangents[2:]))

    @staticmethod
    def vmap(info: Any, axes: Any, step: Step, results: Sequence[Result], *operands: Tensor) -> Any:
        return tuple(map(tuple, _batch(info.batch_size, axes[2:], step, operands, results)))


def _forward(ctx: Any, step: Step, results: Sequence[Result], *operands: Tensor) -> Arrays:
    made = tuple(_compute(step, results, operands))
    _remember(ctx, step.text, operands, results)
    ctx.set_materialize_grads(False)
    return made


_record = recorder("knotwork_step", _forward, _Differentiable.backward)


def run(step: Step, operands: Arrays, results: Sequence[Result]) -> list[Tensor]:
    route = route_of(tuple(operands))
    if route == "direct":
        return _compute(step, results, operands)
    if route != "autograd":
        refuse_onnx(step.call)
        for operand in operands:
            check_memory(operand, step.call, "an array")
    if not dtypes.is_exact(results[0].dtype):
        step.check_gradients([own.requires_grad and torch.is_grad_enabled() for own in operands])
    if route == "dispatcher":
        return list(_operator(operands, step.text, *_packed(results)))
    apply = _record if route == "autograd" else _Differentiable.apply
    return list(apply(step, results, *operands))


_NAME = "knotwork::step"
# A step may wait for the GPU, which a CUDA graph cannot record.
torch.library.define(
    _NAME,
    "(Tensor[] operands, str step, SymInt[] lengths, str dtypes) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe),
)
torch.library.impl(_NAME, ("cpu", "cuda"), _by_schema(_compute))
torch.library.register_fake(_NAME, _by_schema(_new_results))
torch.library.register_autograd(
    _NAME,
    lambda ctx, cotangents: (
        _gradients(ctx, cotangents, ctx.needs_input_grad[0]),
        None,
        None,
        None,
    ),
    setup_context=lambda ctx, inputs, output: _remember(ctx, inputs[1], inputs[0], output),
)
_operator = torch.ops.knotwork.step.default
