"""Keeps a step's types right under `jax.shard_map` and explicit sharding."""

from collections.abc import Sequence
from typing import Any

import jax
from jax.sharding import PartitionSpec

from knotwork._arrays import Array


def _varying_axes(array: Array) -> frozenset[Any]:
    own = jax.typeof(array)
    # JAX renamed this after 0.9.
    return frozenset(own.manual_axis_type.varying if hasattr(own, "manual_axis_type") else own.vma)


def _vary(array: Array, axes: frozenset[Any]) -> Array:
    if not axes:
        return array
    if hasattr(jax.lax, "pcast"):
        return jax.lax.pcast(array, tuple(axes), to="varying")
    return jax.lax.pvary(array, tuple(axes))


def _whole(array: Array) -> Array:
    own = jax.typeof(array).sharding
    return jax.sharding.reshard(array, own.update(spec=PartitionSpec())) if any(own.spec) else array


def varying_alike(arrays: Sequence[Array]) -> list[Array]:
    """Make each vary over every mesh axis that any does. JAX transposes that to a sum."""
    axes = frozenset().union(*map(_varying_axes, arrays))
    return [_vary(array, axes - _varying_axes(array)) for array in arrays]


def alike(arrays: Sequence[Array]) -> list[Array]:
    """Also gather those that are sharded explicitly, since a kernel reads whole arrays."""
    return varying_alike([_whole(array) for array in arrays])


def type_beside(operand: Any, shape: Sequence[Any], dtype: Any) -> Any:
    """Return the type of a result that is placed as the operand of this type is."""
    whole = operand.sharding.update(spec=PartitionSpec(*[None] * len(shape)))
    return operand.update(shape=tuple(shape), dtype=dtype, weak_type=False, sharding=whole)
