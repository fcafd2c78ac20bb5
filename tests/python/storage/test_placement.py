"""A pickle opens on the CPU where its GPU or its library is absent."""

import sys

import numpy as np
import pytest

import knotwork as kw
from knotwork import _arrays, interpolation

X = [0.0, 1.0, 2.0, 3.0]
# Each is an object, an argument and the result.
CASES = [
    (kw.Interpolator([X], np.square(X), method="cubic"), [1.5], [2.25]),
    (kw.Plan([X], [1.5], method="cubic"), np.square(X).tolist(), [2.25]),
]


def opened(original, **changes):
    other = object.__new__(type(original))
    other.__setstate__(original.__getstate__() | changes)
    return other


@pytest.mark.parametrize(("original", "argument", "expected"), CASES)
@pytest.mark.parametrize("kind", ["cupy", "numba", "first_gpu", "torch", "jax"])
def test_without_its_gpu(original, argument, expected, kind):
    result_type = np.ndarray
    if kind in ("torch", "jax"):
        result_type = getattr(pytest.importorskip(kind), "Tensor" if kind == "torch" else "Array")
    f = opened(original, kind=kind, device=99)
    assert f.device == "cpu"
    assert isinstance(f(argument), result_type)
    np.testing.assert_allclose(f(argument), expected)


@pytest.mark.parametrize(("original", "argument", "expected"), CASES)
@pytest.mark.parametrize("device", [-1, 0])
def test_without_its_library(monkeypatch, original, argument, expected, device):
    monkeypatch.setitem(sys.modules, "knotwork._arrays.torch_kind", None)
    monkeypatch.setattr(_arrays, "kind_named", _arrays.kind_named.__wrapped__)
    f = opened(original, kind="torch", device=device)
    assert (f.device, type(f(argument))) == ("cpu", np.ndarray)
    np.testing.assert_allclose(f(argument), expected)


@pytest.mark.parametrize("original", [case[0] for case in CASES])
def test_moving_to_an_absent_gpu_still_raises(original):
    with pytest.raises((ValueError, RuntimeError), match=r"(?i)cuda"):
        original.to("cuda:99")


@pytest.mark.parametrize("make", [interpolation.CubicSpline, interpolation.LinearSpline])
def test_the_classes_of_interpolation_py(make):
    f = opened(make([0], [3], [4], X), kind="cupy", device=99)
    np.testing.assert_allclose(f(np.array([[1.5]])), [1.5])


@pytest.mark.parametrize(
    ("original", "fields"),
    [
        (CASES[0][0], ["grid", "coefficients", "result_dtype"]),
        (CASES[1][0], ["grid", "points"]),
        (interpolation.LinearSpline([0], [3], [4], X), ["grid", "attributes"]),
    ],
)
def test_a_field_that_is_none_is_damage(original, fields):
    for field in fields:
        with pytest.raises(ValueError, match="this pickle is damaged"):
            opened(original, **{field: None})
