"""The operator ``knotwork::step``, which runs any `Step`, and its rules for autograd."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from knotwork import _core
from knotwork._arrays import dtypes
from knotwork._steps import framework_of
from knotwork._steps.derivatives import push_forward, transpose
from knotwork._steps.step import Arrays, Framework, LinearStep, Result, Step
from knotwork._torch.memory import check_memory
from knotwork._torch.operator import Function, empty_in_order_of, primals_of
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


def _new_results(
    operands: Sequence[Tensor], text: str, lengths: Sequence[Any], names: str
) -> list[Tensor]:
    step, first, made = _parse(text)[0], operands[0], []
    device = next((own.device for own in operands if not own.is_cpu), first.device)
    for name in names.split(","):
        end = 1 + int(lengths[0])
        shape, lengths, dtype = lengths[1:end], lengths[end:], getattr(torch, name)
        if step.keeps_order:
            made.append(empty_in_order_of(first, shape, dtype, getattr(step, "argmax", None)))
        else:
            made.append(torch.empty(shape, dtype=dtype, device=device))
    return made


def _kernel(
    operands: Sequence[Tensor], text: str, lengths: Sequence[Any], names: str
) -> list[Tensor]:
    made = _new_results(operands, text, lengths, names)
    _parse(text)[1]([own.detach() if own.requires_grad else own for own in operands], made)
    return made


def pull_back(
    function: Callable[[Arrays], Arrays], primals: Arrays, wanted: Sequence[bool]
) -> tuple[Arrays, Callable[[Arrays], list[Tensor | None]]]:
    """Return a function's results, and the map from their cotangents to the wanted gradients."""

    def merged(changed: Arrays, others: Arrays) -> list[Any]:
        each = iter(changed)
        return [next(each) if own else other for other, own in zip(others, wanted, strict=True)]

    moving = [primal for primal, own in zip(primals, wanted, strict=True) if own]
    found, backward = torch.func.vjp(lambda *own: list(function(merged(own, primals))), *moving)
    return found, lambda cotangents: merged(backward(list(cotangents)), [None] * len(primals))


def _where_gradients(
    framework: Framework,
    step: LinearStep,
    operands: Arrays,
    cotangent: Tensor,
    wanted: Sequence[bool],
) -> list[Tensor | None]:
    array, *where = operands
    weights = cotangent
    if step.is_transposed:  # the same sum of products, from its other side
        step, array, weights = step.transposed(), cotangent, array.to(cotangent.dtype)
    coordinates, backward = pull_back(
        lambda own: step.coordinates(framework, own, weights.shape), where, wanted
    )
    slopes = step.slopes(framework, [array, *where], Result.like(weights), len(coordinates))
    products = (framework.product(weights, slope.conj()).real for slope in slopes)
    return backward(
        [
            product.to(torch.promote_types(product.dtype, own.dtype)).sum_to_size(own.shape).to(own)
            for product, own in zip(products, coordinates, strict=True)
        ]
    )


def _remember(ctx: Any, step: Step, operands: Arrays, results: Arrays) -> None:
    ctx.step, ctx.first, ctx.results = step, Result.like(operands[0]), [*map(Result.like, results)]
    # A linear step's input is needed only for a gradient in the others, and may be large.
    is_needed = not isinstance(step, LinearStep) or any(own.requires_grad for own in operands[1:])
    ctx.save_for_backward(operands[0] if is_needed else None, *operands[1:])


def _gradients(ctx: Any, cotangents: Arrays, wanted: Sequence[bool]) -> list[Tensor | None]:
    step, operands, framework = ctx.step, ctx.saved_tensors, framework_of(*cotangents)
    step.check_gradients(wanted)
    if not isinstance(step, LinearStep):
        return pull_back(lambda own: step.expanded(framework, own, ctx.results), operands, wanted)[
            1
        ](cotangents)
    found: list[Tensor | None] = [None] * len(operands)
    if wanted[0]:
        found[0] = transpose(framework, step, cotangents[0], operands[1:], ctx.first)
    if any(wanted[1:]):
        found[1:] = _where_gradients(framework, step, operands, cotangents[0], wanted[1:])
    return found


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
    items = (
        [x[k] if own else x for x, own in zip(operands, has_batch, strict=True)]
        for k in range(size)
    )
    columns = zip(*(run(step, item, results) for item in items), strict=True)
    return [torch.stack(column) for column in columns], [0] * len(results)


class _Differentiable(Function):  # type: ignore[misc]
    """For eager calls and ``torch.func``, since a registered operator cannot have forward mode."""

    @staticmethod
    def forward(step: Step, results: Sequence[Result], *operands: Tensor) -> tuple[Tensor, ...]:
        run_it = _kernel if route_of(operands) == "direct" else _operator
        return tuple(run_it(operands, step.text, *_packed(results)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Arrays) -> None:
        _remember(ctx, inputs[0], inputs[2:], output)
        ctx.save_for_forward(*inputs[2:])
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        given = next((own for own in cotangents if own is not None), None)
        if given is None:
            return (None,) * len(ctx.needs_input_grad)
        pairs = zip(cotangents, ctx.results, strict=True)
        filled = [given.new_zeros(result.shape) if own is None else own for own, result in pairs]
        return None, None, *_gradients(ctx, filled, ctx.needs_input_grad[2:])

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> tuple[Tensor | None, ...]:
        if dtypes.is_exact(ctx.results[0].dtype):
            return (None,) * len(ctx.results)
        with primals_of(ctx) as operands:
            return tuple(
                push_forward(framework_of(*operands), ctx.step, ctx.results, operands, tangents[2:])
            )

    @staticmethod
    def vmap(info: Any, axes: Any, step: Step, results: Sequence[Result], *operands: Tensor) -> Any:
        return tuple(map(tuple, _batch(info.batch_size, axes[2:], step, operands, results)))


def run(step: Step, operands: Arrays, results: Sequence[Result]) -> list[Tensor]:
    refuse_onnx(step.call)
    route = route_of(tuple(operands))
    if route == "direct":
        return _kernel(operands, step.text, *_packed(results))
    for operand in operands:
        check_memory(operand, step.call, "an array")
    if not dtypes.is_exact(results[0].dtype):
        step.check_gradients([own.requires_grad and torch.is_grad_enabled() for own in operands])
    if route == "dispatcher":
        return list(_operator(operands, step.text, *_packed(results)))
    return list(_Differentiable.apply(step, results, *operands))


_NAME = "knotwork::step"
# A step may wait for the GPU, which a CUDA graph cannot record.
torch.library.define(
    _NAME,
    "(Tensor[] operands, str step, SymInt[] lengths, str dtypes) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe),
)
torch.library.impl(_NAME, ("cpu", "cuda"), _kernel)
torch.library.register_fake(_NAME, _new_results)
torch.library.register_autograd(
    _NAME,
    lambda ctx, cotangents: (
        _gradients(ctx, cotangents, ctx.needs_input_grad[0]),
        None,
        None,
        None,
    ),
    setup_context=lambda ctx, inputs, output: _remember(
        ctx, _parse(inputs[1])[0], inputs[0], output
    ),
)
_operator = torch.ops.knotwork.step.default
