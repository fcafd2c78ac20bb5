"""The arrays of SciPy's classes: writes to them take effect, and damaged ones are refused."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.interpolate as theirs
from test_pickles import FIXTURES, name_of, parts_of, replaced, state_of
from truth import assert_close, uneven

from knotwork.scipy import interpolate as ours

X, AT = np.array([0.0, 1, 2, 4, 5]), np.array([0.5, 1.5, 4.5])
Y, KNOTS = np.arange(10.0).reshape(5, 2) ** 2, np.array([0.0, 0, 1, 2, 4, 5, 5])
FUNCTIONS = {
    "PPoly": lambda m, put: m.PPoly(put(Y.reshape(2, 5)[:, :4].copy()), X.copy()),
    "derivative": lambda m, put: m.CubicSpline(X, put(Y)).derivative(),
    "CubicSpline": lambda m, put: m.CubicSpline(X, put(Y.T), axis=1),
    "PchipInterpolator": lambda m, put: m.PchipInterpolator(X, put(Y)),
    "Akima1DInterpolator": lambda m, put: m.Akima1DInterpolator(X, put(Y)),
    "BSpline": lambda m, put: m.BSpline(KNOTS.copy(), put(Y.T.copy()), 1, axis=1),
    "make_interp_spline": lambda m, put: m.make_interp_spline(X, put(Y.T), axis=1),
    "NdPPoly": lambda m, put: m.NdPPoly(put(np.ones((2, 3, 4, 4))), (X.copy(), X.copy())),
    "NdBSpline": lambda m, put: m.NdBSpline((KNOTS, KNOTS), put(np.ones((5, 5))), 1),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_writes_through_a_reshaped_c_are_seen(xp, name):
    f, peer = FUNCTIONS[name](ours, xp), FUNCTIONS[name](theirs, np.array)
    points = np.stack([AT, AT], -1) if name.startswith("Nd") else AT
    assert_close(xp.numpy(f(xp(points))), peer(points))
    twin = copy.copy(f)
    f.c.ravel()[:] = 5
    f.c.reshape(-1)[::3] = 2
    peer.c[...] = np.where(np.arange(peer.c.size) % 3, 5, 2).reshape(peer.c.shape)
    for each in f, twin, pickle.loads(pickle.dumps(f)):
        assert_close(xp.numpy(each(xp(points))), peer(points))


def test_breakpoints_that_were_shown_first_stay_shared(xp):
    p = ours.PPoly(xp(np.ones((2, 2))), [0, 1, 2])
    x = p.x
    p.c.ravel()[:2] = 3
    x.ravel()[0] = -1
    assert xp.numpy(p(0.5)) == 3 * 1.5 + 1


@pytest.mark.parametrize("descends", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("length", [6, 200])
def test_writes_to_any_floats_of_a_grid_are_seen(xp, rng, length, dtype, descends):
    grid = [uneven(rng, length)[:: -1 if descends else 1], uneven(rng, length)]
    values, points = xp(np.zeros((length, length), dtype)), rng.random((9, 2))
    f = ours.RegularGridInterpolator(grid, values, bounds_error=False)
    for write_to in (values, f.values) * 2:
        write_to[...] = xp(rng.random(values.shape).astype(dtype))
        wide = xp.numpy(values).astype(np.result_type(dtype, float))
        peer = theirs.RegularGridInterpolator(grid, wide, bounds_error=False)
        assert_close(xp.numpy(f(xp(points))), peer(points), 1e-14)
        assert_close(xp.numpy(f(xp(points), "nearest")), peer(points, "nearest"), 0)


def test_a_lazily_conjugated_tensor_is_read_as_its_numbers(noise):
    z, grid = (noise(200, 200) + 1j * noise(200, 200)).cfloat().conj(), [range(200)] * 2
    for values in z, z.imag:
        assert ours.interpn(grid, values, [3, 1]).item() == values[3, 1].item()


def test_writes_to_a_float32_tensor_are_seen(noise):
    for length in 3, 200:
        values = noise(length, length).float()
        f = ours.RegularGridInterpolator([range(length)] * 2, values)
        values[:2] = 0.1
        assert f([0.3, 1]).tolist() == pytest.approx([float(np.float32(0.1))], rel=1e-15)
        assert (type(f([0, 1])), f([0, 1]).device) == (type(values), values.device)


@pytest.mark.parametrize("fill", [np.nan, -1.5, None])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(
    ("nodes", "trail"),
    [((9000,), (4,)), ((1, 200, 200), ()), ((50, 60), (2, 3, 2)), ((33,) * 3, ())],
)
def test_a_few_points_of_a_large_table_are_as_scipys(rng, nodes, trail, dtype, fill):
    grid = [np.cumsum(rng.uniform(1, 2, n)) for n in nodes]
    values = rng.random((*nodes, *trail)) * (1 - 2j if dtype == "complex64" else 1)
    columns = [
        np.append(rng.uniform(*1.1 * x[[0, -1]] - 0.1 * x[[-1, 0]], 30), x[-1]) for x in grid
    ]
    for xi in np.stack(columns, -1), tuple(columns), [x[0] for x in grid]:
        found, expected = (
            module.interpn(grid, values.astype(dtype), xi, "linear", False, fill)
            for module in (ours, theirs)
        )
        assert found.dtype == expected.dtype
        assert_close(found, expected, 1e-12)
    with pytest.raises(ValueError, match="outside the grid"):
        ours.interpn(grid, values.astype(dtype), [0] * len(grid))


@pytest.mark.parametrize("method", ["linear", "nearest", "slinear"])
def test_one_point_of_a_memmap_copies_nothing(tmp_path, method):
    values = np.memmap(tmp_path / "table", np.float32, "w+", shape=(100, 200, 200))
    values[:2] = 3
    grid = [np.arange(100.0)[::-1], np.arange(200.0), np.arange(200.0)]
    tracemalloc.start()
    try:
        found = ours.interpn(grid, values, [98.5, 1.5, 2.5], method)
        assert tracemalloc.get_traced_memory()[1] < values.nbytes / 50
    finally:
        tracemalloc.stop()
    assert found.tolist() == [3]
    assert np.shares_memory(ours.RegularGridInterpolator(grid, values).values, values)


def test_endless_insertion_is_refused():
    spline = ours.BSpline(KNOTS, X, 1)
    with pytest.raises(ValueError, match="BSpline: m must be at most 72, but is 1000000000"):
        spline.insert_knot(1.5, m=10**9)
    assert_close(spline.insert_knot(2.5, m=72)(AT), spline(AT))


def damaged_states(state):
    for path, part in parts_of(state):
        if isinstance(part, np.ndarray):
            for junk in None, 1.5, "text", [], part.astype(str), part > 1, part[..., :0][:0]:
                yield replaced(state, path, junk)
            yield replaced(state, path, np.array(part.flat[0]))
        if path in (("arrays",), ("attributes", "grid")):
            # Without its last axis, a grid is a sound one for vectors.
            for junk in None, 7, [], part[1:], part * 2, *[part[:-1]] * (path == ("arrays",)):
                yield replaced(state, path, junk)


HOLD_ARRAYS = [
    owner
    for owner in FIXTURES
    if owner.__module__ == ours.__name__ and owner is not ours.RectBivariateSpline
]


@pytest.mark.parametrize("owner", HOLD_ARRAYS, ids=name_of)
def test_damaged_arrays_are_refused_on_opening(owner):
    states = list(damaged_states(state_of(owner)))
    assert len(states) >= 16
    for state in states:
        with pytest.raises(ValueError, match=f"{owner.__name__}: this pickle is damaged"):
            object.__new__(owner).__setstate__(state)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("own", ["linear", "slinear", "cubic", "slinear_legacy"])
def test_a_reused_buffer_changes_what_it_does_in_scipy(own, dtype):
    values = np.ones(4, dtype)
    f, peer = (m.RegularGridInterpolator([range(4)], values, own) for m in (ours, theirs))
    values[:] = 2
    for method in own, "linear", "slinear":
        assert_close(f([1.5], method), peer([1.5], method))
