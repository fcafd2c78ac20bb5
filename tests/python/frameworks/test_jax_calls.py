"""Every native call under JAX's transformations."""

from functools import partial

import numpy as np
import pytest
from libraries import jax_library
from traced_calls import CALLS, SMOOTH, as_tuple, assert_same, batch_of

jax = pytest.importorskip("jax")
check_grads = pytest.importorskip("jax.test_util").check_grads


@pytest.fixture(params=["cpu", "gpu"], autouse=True)
def device(request):
    jax_library(request.param)
    with jax.default_device(own := jax.devices(request.param)[0]):
        yield own


def count_calls(function, *arrays):
    return jax.jit(function).lower(*arrays).as_text().count("@knotwork_step")


@pytest.mark.parametrize("name", CALLS)
def test_jit_gives_the_eager_result(name, device):
    call, *arrays = CALLS[name]
    found = jax.jit(call)(*arrays)
    assert_same(found, call(*arrays))
    assert as_tuple(found)[0].device == device


@pytest.mark.parametrize("name", SMOOTH)
def test_derivatives_to_second_order(name):
    call, *arrays = SMOOTH[name]
    check_grads(jax.jit(call), arrays, order=1 if name == "pchip" else 2, eps=1e-6)


@pytest.mark.parametrize("name", CALLS)
def test_vmap_is_one_call(name):
    call, *arrays = CALLS[name]
    count = len(arrays)
    for batched in {(0,), (count - 1,), tuple(range(count))}:
        axes = [0 if k in batched else None for k in range(count)]
        given = [batch_of(x) if k in batched else x for k, x in enumerate(arrays)]
        items = [
            call(*(x[i] if k in batched else x for k, x in enumerate(given))) for i in range(3)
        ]
        expected = tuple(map(np.stack, zip(*map(as_tuple, items), strict=True)))
        mapped = jax.vmap(call, axes)
        assert_same(jax.jit(mapped)(*given), expected)
    assert count_calls(mapped, *given) == count_calls(call, *arrays)
    assert "while" not in jax.jit(mapped).lower(*given).as_text()


@pytest.mark.parametrize("name", ["fields", "hessian", "new adjoint", "affine", "map_coordinates"])
def test_derivatives_of_nested_batches(name):
    call, first, second = SMOOTH[name]
    nested = jax.vmap(jax.vmap(call, (None, 0)), (1, 0))
    arrays = np.moveaxis(batch_of(first), 0, 1), batch_of(batch_of(second)[:2])
    assert_same(nested(*arrays)[2, 1], call(arrays[0][:, 2], arrays[1][2, 1]))
    check_grads(jax.jit(nested), arrays, order=1, eps=1e-6)


def test_a_gradient_for_each_sample_on_shared_levels():
    call, targets, levels, values = SMOOTH["along"]
    gradient = jax.grad(lambda v: (call(targets, levels, v) ** 2).sum())
    batch = batch_of(values)
    assert_same(jax.vmap(gradient)(batch), np.stack([gradient(own) for own in batch]))


@pytest.mark.parametrize("name", ["constant points", "plan of fields", "resize", "antialias"])
def test_linear_transpose(name, rng):
    call, x = SMOOTH[name]
    change = call(x) - call(0 * x)
    cotangent = rng.random(change.shape)
    (found,) = jax.linear_transpose(partial(jax.jit(call)), x)(cotangent)
    assert np.vdot(found, x) == pytest.approx(np.vdot(cotangent, change), rel=1e-12)
