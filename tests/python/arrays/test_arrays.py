"""Arrays as people have them: every library, dtype, stride and byte order."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from libraries import LIBRARIES
from scipy import interpolate
from truth import assert_close, assert_same_bits, scipy_spline, uneven

import knotwork as kw
from knotwork.scipy.interpolate import NdPPoly, PPoly


def test_an_interpolator_gives_the_kind_that_it_is_given(library, rng):
    grid, values, points = (
        [uneven(rng, 5), uneven(rng, 6)],
        rng.normal(size=(5, 6)),
        rng.random((40, 2)),
    )
    peer = scipy_spline(grid, values, 3)
    f = kw.Interpolator([library(grid[0]), grid[1]], library(values), method="cubic")
    for g in f, pickle.loads(pickle.dumps(f)), f.with_values(values.tolist()), f.to(f.device):
        assert_close(library.numpy(g(library(points))), peer(points))
        assert_close(library.numpy(g(points.tolist())), peer(points))
        assert_close(library.numpy(g((0.5, 0.5))), peer([0.5, 0.5]))
    value, gradient = map(library.numpy, f.value_and_gradient(library(points)))
    assert_close(value, peer(points))
    assert_close(gradient[:, 1], peer(points, nu=(0, 1)))
    assert library.numpy(f.coefficients).shape == (7, 8)
    assert f(library(np.empty((0, 2)))).shape == (0,)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_polynomials_give_the_kind_that_they_are_given(library, rng, dtype):
    c, x, points = rng.normal(size=(3, 4, 2)).astype(dtype), uneven(rng, 5), rng.random(11)
    peer = interpolate.PPoly(c, x)
    made = PPoly(library(c), x), PPoly.construct_fast(library(c), library(x))
    for p in *made, pickle.loads(pickle.dumps(made[0])):
        assert_close(library.numpy(p(library(points))), peer(points))
        assert_close(library.numpy(p.antiderivative().c), peer.antiderivative().c)
        assert_close(library.numpy(p.x), x)
        assert_close(library.numpy(p.integrate(0.1, 2)), peer.integrate(0.1, 2))
        p.c = p.c
        assert_close(library.numpy(p(0.5)), peer(0.5))
    nd = pickle.loads(pickle.dumps(NdPPoly(library(c), (library(x),))))
    assert_close(library.numpy(nd(library(points))), peer(points))
    assert_close(library.numpy(PPoly(library([[1.0], [-1.0]]), [0, 2]).roots()), [1.0])


def test_out_is_honoured(library):
    f, out = kw.Interpolator([[0, 1]], library([0.0, 2.0])), library(np.zeros(2, np.float32))
    if library.name == "jax":
        with pytest.raises(ValueError, match="out is a JAX array"):
            f([0.25, 0.5], out=out)
    else:
        assert f([0.25, 0.5], out=out) is out
        assert library.numpy(out).tolist() == [0.5, 1]


def test_out_may_be_strided_or_be_the_points(xp, rng):
    f, x = kw.Interpolator([[0, 1]], xp([0.0, 2.0])), rng.random((300, 200))
    for select in np.s_[:300, :200], np.s_[::-2, ::2]:
        canvas, expected = xp(np.zeros((600, 400))), np.zeros((600, 400))
        f(xp(x), out=canvas[select])
        expected[select] = 2 * x
        assert_close(xp.numpy(canvas), expected)
    shared = xp(x.copy()).ravel()
    f(shared[::-1], out=shared)
    assert_close(xp.numpy(shared), 2 * x.ravel()[::-1])


def test_bad_outs():
    f = kw.Interpolator([[0, 1]], [0.0, 2.0])
    with pytest.raises(TypeError, match="out must have a floating dtype, but has int64"):
        f([0.5], out=np.zeros(1, int))
    with pytest.raises(TypeError, match="out must be an array, but is a list"):
        f([0.5], out=[0.0])
    with pytest.raises(ValueError, match="out is read-only"):
        f([0.5], out=np.broadcast_to(0.0, 1))


@pytest.mark.parametrize(
    ("given", "result"),
    [
        *((name, name) for name in ("float16", "float32", "float64", "complex64", "complex128")),
        *((name, "float32") for name in ("bool", "int8", "uint8", "int16", "uint16")),
        *((name, "float64") for name in ("int32", "uint32", "int64", "uint64")),
    ],
)
def test_result_dtypes(xp, given, result):
    for method in "linear", "cubic":
        f = kw.Interpolator([[0, 4]], xp(np.array([0, 1], given)), method=method, ends="natural")
        found = xp.numpy(f(xp(np.array([1, 3], np.int16))))
        assert found.dtype == result
        assert_close(found, [0.25, 0.75], 1e-6)


def test_every_float16_is_read_and_rounded_as_numpy_does(xp):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = np.sort(halves[np.isfinite(halves)])
    wide = halves.astype(float)
    f = kw.Interpolator([kw.Uniform(0, len(wide) - 1, len(wide))], xp(halves))
    assert_same_bits(xp.numpy(f.coefficients), halves.astype(np.float32))
    between = np.concatenate(
        [wide, (wide[1:] + wide[:-1]) / 2, wide * 1.0003, [65520, 1e300, np.inf]]
    )
    out = xp(np.empty(len(between), np.float16))
    kw.Interpolator([[0, 1]], xp(np.stack([between] * 2)))(0.0, out=out)
    with np.errstate(over="ignore"):
        assert_same_bits(xp.numpy(out), between.astype(np.float16))


@pytest.mark.parametrize("name", ["torch-cpu", "torch-cuda"])
def test_torch_peculiarities(name):
    library = LIBRARIES[name]()
    torch, values = library.module, library([1.0, 3.0])
    halves = kw.Interpolator([[0, 1]], values.bfloat16())([0.3])
    assert torch.equal(halves, library([1.6]).bfloat16())
    assert library.numpy(kw.Interpolator([[0, 1]], (values * 1j).conj())(0.5)) == -2j
    assert kw.Interpolator([[0, 1]], values.requires_grad_())(0.5).requires_grad
    with torch.no_grad():
        assert kw.Interpolator([[0, 1]], values)(0.5).item() == 2


def test_a_borrowed_parameter_survives_a_change_of_its_storage():
    torch = LIBRARIES["torch-cpu"]().module
    weight = torch.nn.Parameter(torch.full((1000,), 3.0, dtype=torch.float64))
    with torch.no_grad():
        f = kw.Interpolator([range(1000)], weight, copy=False)
    weight.data = weight.data.float()
    reusers = [torch.zeros(1000, dtype=torch.float64) for _ in range(20)]
    assert (f(np.arange(1000)) == 3).all()
    assert not reusers[0].any()


def test_jax_in_32_bit_mode_does_not_round_breakpoints():
    library = LIBRARIES["jax-cpu"]()
    with library.module.enable_x64(False):
        p = pickle.loads(pickle.dumps(PPoly(library(np.ones((2, 8))), np.arange(9) + 1e9)))
        p.c = p.c * 1
        assert library.numpy(p(1e9 + 1.5) + 1) == 2.5


def test_big_endian_read_only_and_reversed():
    values = np.arange(12, dtype=">f8").reshape(3, 4)
    values.flags.writeable = False
    f = kw.Interpolator([np.arange(3, dtype=">i2"), (0, 1)], values[::-1, ::2], copy=False)
    out = np.zeros(1, ">f4")
    assert f(np.array([[0.5, 0.5]], ">f4"), out=out) is out
    assert out[0] == 7


def test_unusual_containers():
    records = np.array([(1, 0.0), (2, 2.0)], dtype=[("tag", "u1"), ("value", "f8")])
    forms = [
        records["value"],
        np.array([0, 2], np.longdouble),
        np.array([0, 2], object),
        np.array([0, 2], np.dtype("f8").newbyteorder("<")),
        np.ma.array([0, 2]),
        [Fraction(0), Fraction(2)],
        range(0, 3, 2),
    ]
    assert [kw.Interpolator([[0, 1]], values)(0.25) for values in forms] == [0.5] * len(forms)
    masked = np.ma.array([1, 2, 3], mask=[0, 0, 1])
    assert_close(kw.Interpolator([[0, 1, 2]], masked)([0.5, 1.5]), [1.5, np.nan])


@pytest.mark.parametrize("degree", [1, 3])
def test_strided_values_and_points(xp, each_kernel, rng, degree):
    grid, values, points = (
        [uneven(rng, 5), uneven(rng, 6)],
        rng.normal(size=(5, 6)),
        rng.random((8, 9, 2)),
    )
    odd_values = xp(np.repeat(values[::-1].T, 2, axis=0))[::2].T[::-1]
    odd_points = xp(points.transpose(2, 1, 0)[::-1].copy())[::-1].transpose(2, 1, 0)
    f = kw.Interpolator(grid, odd_values, method=degree, copy=False)
    expected = scipy_spline(grid, values, degree)(points)
    each_kernel(lambda: assert_close(xp.numpy(f(odd_points)), expected))


def test_only_a_librarys_arrays_are_taken_for_arrays(capsys):
    torch = LIBRARIES["torch-cpu"]().module
    assert kw.numpy.prod(torch.Size([2, 3])) == 6
    kw.numpy.who({"limits": torch.finfo(torch.float32)})
    assert capsys.readouterr().out == "Upper bound on total bytes = 0\n"
    with pytest.raises(TypeError, match="an axis of on_grid must hold numbers"):
        kw.Interpolator([[0, 1]], [0, 1]).on_grid(kw.Uniform(0, 1, 3))


@pytest.mark.parametrize("junk", [["a", "b"], [None, 1], np.zeros(2, "i4,i4"), None, {0: 1}])
def test_what_is_not_a_number_is_refused(junk):
    for attempt in (
        lambda: kw.Interpolator([[0, 1]], junk),
        lambda: kw.Interpolator([junk], [0, 1]),
        lambda: kw.Interpolator([[0, 1]], [0, 1])(junk),
        lambda: PPoly([[1]], junk),
    ):
        with pytest.raises(TypeError, match="must hold numbers, but has dtype"):
            attempt()


def test_ragged_and_overlong_arrays_are_refused():
    f = kw.Interpolator([[0, 1]], [0, 1])
    with pytest.raises(ValueError, match="points is not a rectangular array"):
        f([[0, 1], [0]])
    with pytest.raises(ValueError, match="would have 33 axes"):
        f.value_and_gradient(np.zeros((1,) * 32))
