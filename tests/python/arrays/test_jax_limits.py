"""What knotwork cannot take from JAX, it refuses by name."""

import pytest

import knotwork as kw

jax = pytest.importorskip("jax")


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2", "int4"])
def test_dtypes_that_cannot_be_read(dtype):
    with pytest.raises(TypeError, match=f"resize: x has dtype {dtype}, which knotwork cannot read"):
        kw.resize(jax.numpy.ones(4, dtype), 2)


def test_a_jax_that_is_too_old(monkeypatch):
    monkeypatch.setattr("knotwork._arrays.jax_kind._IS_SUPPORTED", False)
    with pytest.raises(ImportError, match=r"needs JAX 0\.8 or later"):
        kw.resize(jax.numpy.ones(4), 2)
