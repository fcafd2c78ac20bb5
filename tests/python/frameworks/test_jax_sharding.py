"""Several devices, which JAX must be told of before it starts."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("jax")

SCRIPT = """
import jax, numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P
from traced_calls import CUBIC, SMOOTH, TABLE, TURN, assert_same, cubic, noise
import knotwork as kw

points, images = noise(8, 2), noise(4, 8, 9)
def sample(values, points): return cubic(values)(points)
def warp(matrix, images): return kw.warp(images, matrix=matrix, axes=(1, 2), method="cubic")
def along(values, points): return kw.interp_along(points, np.linspace(0, 1, 6), values[0])
def gradients(call): return jax.grad(lambda *x: (call(*x) ** 2).sum(), (0, 1))

CASES = (sample, TABLE, points), (warp, TURN, images), (along, TABLE, points)
for kind in AxisType.Auto, AxisType.Explicit:
    mesh = jax.make_mesh((4,), ("x",), (kind,))
    for call, shared, split in CASES:
        expected = call(shared, split), *map(np.asarray, jax.jit(gradients(call))(shared, split))
        with jax.set_mesh(mesh):
            spread = jax.device_put(split, NamedSharding(mesh, P("x")))
            mapped = jax.shard_map(call, in_specs=(P(), P("x")), out_specs=P("x"))
            for own in mapped, call:
                found = jax.jit(own)(shared, spread), *jax.jit(gradients(own))(shared, spread)
                assert_same(found, expected)
            assert "all-gather" not in jax.jit(mapped).lower(shared, spread).compile().as_text()
            assert_same(call(shared, spread), expected[0])
print("done")
"""


def test_shard_map_and_sharded_arrays():
    paths = os.pathsep.join([str(Path(__file__).parents[1] / "support"), *sys.path])
    settings = {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu", "PYTHONPATH": paths}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | settings)
    assert printed.split() == [b"done"]
