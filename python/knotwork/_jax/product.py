"""A product in which 0 times NaN is 0. `jnp.where` alone would not be linear in each factor."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from knotwork._arrays import Array
from knotwork._jax.sharding import varying_alike

_primitive = Primitive("knotwork_product")


def product(a: Array, b: Array) -> Array:
    """The result has the dtype of ``a``."""
    return _primitive.bind(*varying_alike(jnp.broadcast_arrays(a, b.astype(a.dtype))))


def _multiply(a: Array, b: Array) -> Array:
    return jnp.where((a == 0) | (b == 0), 0, a * b)


def _batch(factors: Sequence[Array], axes: Sequence[int | None]) -> tuple[Array, int]:
    pairs = zip(factors, axes, strict=True)
    return product(*(x[None] if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs)), 0


def _transpose(cotangent: Array, a: Array, b: Array) -> list[Array | None]:
    if type(cotangent) is ad.Zero:
        return [None, None]
    if ad.is_undefined_primal(a):
        return [product(cotangent, b), None]
    return [None, product(cotangent, a)]


_primitive.def_impl(jax.jit(_multiply))
_primitive.def_abstract_eval(lambda a, b: a.update(weak_type=False))
mlir.register_lowering(_primitive, mlir.lower_fun(_multiply, multiple_results=False))
batching.primitive_batchers[_primitive] = _batch
ad.defjvp(_primitive, lambda da, a, b: product(da, b), lambda db, a, b: product(a, db))
ad.primitive_transposes[_primitive] = _transpose
