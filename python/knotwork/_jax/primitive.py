"""The one primitive that runs any `Step`, with the rules of JAX's transformations.

Its parameter ``loops`` has, for each `jax.vmap` that the step cannot absorb, which operands have
that batch. The kernel then loops by itself, so a batch is always one call.
"""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from knotwork import _arrays, _core
from knotwork._arrays import Array, dtypes
from knotwork._jax import sharding
from knotwork._steps.linear import LinearStep
from knotwork._steps.step import Arrays, Framework, Result, Step

Loops: TypeAlias = tuple[tuple[bool, ...], ...]
Results: TypeAlias = tuple[Result, ...]

_IS_REPEATABLE = "deterministic_ops" in os.environ.get("XLA_FLAGS", "")
"""As in XLA's own scatters, a GPU adds in any order unless one of two such flags is set."""
_TARGET = "knotwork_step"
for _platform, _handler in _core.xla_handlers.items():
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)

_primitive = Primitive("knotwork")
_primitive.multiple_results = True


def _framework() -> Framework:
    found: Framework = _arrays.kind_named("jax").framework(None)
    return found


def bind(step: Step, operands: Arrays, results: Sequence[Result], loops: Loops = ()) -> list[Array]:
    if not _core.xla_handlers:
        raise RuntimeError(
            f"{step.call}: this knotwork was built without jaxlib, so JAX cannot trace it; "
            f"install jaxlib, and build it again"
        )
    operands = sharding.alike(operands)
    return list(_primitive.bind(*operands, step=step, results=tuple(results), loops=loops))


@_primitive.def_abstract_eval  # type: ignore[untyped-decorator]
def _types(*operands: Any, step: Step, results: Results, loops: Loops) -> list[Any]:
    return [
        sharding.type_beside(operands[0], result.shape, jnp.dtype(result.dtype))
        for result in results
    ]


_compiled = jax.jit(_primitive.bind, static_argnames=("step", "results", "loops"))


@_primitive.def_impl  # type: ignore[untyped-decorator]
def _run(*operands: Array, **parameters: Any) -> Any:
    # Either setting would have JAX run this again outside `jit`, without end.
    with jax.disable_jit(False), jax.debug_nans(False), jax.debug_infs(False):
        return _compiled(*operands, **parameters)


def _lower(context: Any, *operands: Any, step: Step, results: Results, loops: Loops) -> Any:
    numbers = {"is_repeatable": [float(_IS_REPEATABLE)]} | step.attributes()
    if loops:
        numbers["loops"] = [sum(own << k for k, own in enumerate(loop)) for loop in loops]
    attributes = {name: np.array(own, np.float64) for name, own in numbers.items()}
    return jax.ffi.ffi_lowering(_TARGET)(
        context, *operands, kernel=step.kernel, call=step.call, **attributes
    )


for _platform in "cpu", "cuda":
    mlir.register_lowering(_primitive, _lower, platform=_platform)


def _batch(
    operands: Arrays, axes: Sequence[int | None], *, step: Step, results: Results, loops: Loops
) -> tuple[list[Array], list[int]]:
    has_batch = tuple(axis is not None for axis in axes)
    operands = [
        x if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(operands, axes, strict=True)
    ]
    size = operands[has_batch.index(True)].shape[0]
    if not loops and (batch := step.batched(_framework(), operands, has_batch)):
        step, operands, axis = batch
    else:
        axis, loops = 0, (has_batch, *loops)
    axis %= len(results[0].shape) + 1
    made = [own.with_axis(axis, size) for own in results]
    return bind(step, operands, made, loops), [axis] * len(made)


batching.primitive_batchers[_primitive] = _batch


def _one_item(results: Results, loops: Loops) -> Results:
    return tuple(result._replace(shape=result.shape[len(loops) :]) for result in results)


def _axes_of(loop: Sequence[bool]) -> list[int | None]:
    return [0 if own else None for own in loop]


def _jvp(
    primals: Arrays, tangents: Arrays, *, step: Step, results: Results, loops: Loops
) -> tuple[list[Array], list[Array]]:
    made = bind(step, primals, results, loops)
    tangents = [
        None if type(own) is ad.Zero or own.dtype == jax.dtypes.float0 else own for own in tangents
    ]
    wanted = [tangent is not None for tangent in tangents]
    if dtypes.is_exact(results[0].dtype) or not any(wanted):
        return made, [ad.Zero(jax.typeof(own).to_tangent_aval()) for own in made]
    step.check_gradients(wanted)

    def changes(own: Arrays, moves: Arrays) -> Arrays:
        return step.push_forward(_framework(), own, _one_item(results, loops), moves)

    for loop in reversed(loops):
        changes = jax.vmap(changes, (_axes_of(loop), _axes_of(loop)))
    return made, list(changes(list(primals), tangents))


ad.primitive_jvps[_primitive] = _jvp


def _transpose(
    cotangents: Arrays, x: Any, *where: Array, step: Step, results: Results, loops: Loops
) -> list[Array | None]:
    if not isinstance(step, LinearStep) or any(map(ad.is_undefined_primal, where)):
        raise TypeError(f"{step.call}: it is not linear in the array that is to be transposed")
    if type(cotangents[0]) is ad.Zero:
        return [None] * (1 + len(where))
    step.check_gradients([True, *[False] * len(where)])
    batches = sum(loop[0] for loop in loops)
    result = Result(x.aval.shape[batches:], x.aval.dtype.name)

    def transposed(cotangent: Array, *own: Array) -> Array:
        return _framework().apply(step.transposed, [cotangent, *own], result)

    for loop in reversed(loops):
        transposed = jax.vmap(transposed, (0, *_axes_of(loop[1:])))
    shared = tuple(level for level, loop in enumerate(loops) if not loop[0])
    found = transposed(cotangents[0], *where)
    return [found.sum(shared) if shared else found, *[None] * len(where)]


ad.primitive_transposes[_primitive] = _transpose
