"""An `Interpolator` inside ``@njit``, against the same calls from Python."""

import gc
import inspect
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest
import table_kinds
from table_kinds import X, Y, assert_jets_agree, jets_of, make, points_for

import knotwork as kw

numba = pytest.importorskip("numba")


@numba.njit
def value(f, point):
    return f(point)


@numba.njit
def jet(f, point):
    return f(point), f.value_and_gradient(point)[1], f.hessian(point)


@pytest.mark.parametrize("name", table_kinds.ALL)
def test_every_kind_of_table(name):
    f = make(name)
    points = points_for(f)
    rows = zip(*(jet(f, point) for point in map(tuple, points)), strict=True)
    expected = jets_of(f, points)
    assert_jets_agree([np.array(own, expected[0].dtype) for own in rows], expected)


def test_a_point_that_is_an_array_gives_arrays():
    f, point = make("cubic"), np.array([1.25, 9, 2.5])[::2]
    found = jet(f, point)
    assert [type(own) for own in found] == [float, np.ndarray, np.ndarray]
    assert_jets_agree(found, jets_of(f, [point]))
    with pytest.raises(ValueError, match=r"a point must have shape \(2,\)"):
        jet(f, np.ones(4)[::4].repeat(6)[::2])


def test_orders_and_outputs():
    @numba.njit
    def derivative(f, nu, out):
        return f((1.25, 2), nu), f((1.25, 2), out=out)

    f, out = make("fields"), np.empty((3, 4))[:, ::2]
    found, written = derivative(f, (2, 1), out)
    assert_jets_agree([found, out], [f((1.25, 2), (2, 1)), f((1.25, 2))])
    assert np.shares_memory(written, out)
    with pytest.raises(ValueError, match="an order in nu is negative"):
        derivative(f, (-1, 0), out)
    with pytest.raises(ValueError, match="out must have the shape"):
        derivative(f, (0, 0), out[1:])


def test_a_parallel_loop_with_an_argument_and_a_global():
    f, g = make("cubic"), kw.Interpolator([X], X**2, outside="error")

    @numba.njit(parallel=True)
    def both(f, points, out):
        for i in numba.prange(len(points)):
            out[i] = f((points[i, 0], points[i, 1])) + g(points[i, 0])

    points, out = points_for(f, 10_000), np.empty(10_000)
    both(f, points, out)
    lenient = kw.Interpolator([X], X**2)
    assert_jets_agree([out], [f(points) + lenient(points[:, 0])])
    with pytest.raises(ValueError, match="the point is outside the grid"):
        value(g, 3.5)


@pytest.mark.parametrize(
    ("nodes", "point"),
    [
        (2**62 + np.arange(0, 1000, 100), 2**62 + 251),
        (np.datetime64("2024-01-01", "ns") + np.arange(10) ** 2, np.datetime64("2024", "ns") + 7),
        (np.datetime64("2024-01") + np.arange(10), np.datetime64("2024-03-05T07:30")),
        (np.datetime64("2024-01-01", "ns") + 10**16 * np.arange(10), np.datetime64("2608-08")),
        (np.arange(10).astype("m8[5m]"), np.timedelta64(700, "s")),
        (np.arange(10).astype("m8[s]"), np.timedelta64("NaT", "s")),
    ],
)
def test_times_and_large_integers_keep_their_ticks(nodes, point):
    f = kw.Interpolator([nodes], np.arange(10.0) ** 2, outside="linear")
    np.testing.assert_allclose(value(f, point), f(point), 1e-14)


def test_borrowed_values_are_read_as_they_stand():
    values = np.zeros((3, 9, 7, 2))[..., ::-1]
    f = kw.Interpolator([X, Y], values, axis=1, copy=False)
    value(f, (1.0, 2.0))
    values[...] = np.random.default_rng(0).random(values.shape)
    assert_jets_agree([value(f, (1.0, 2.0))], [f((1.0, 2.0))])


def test_compiled_code_keeps_it_alive_and_then_lets_go():
    f = make("cubic")
    expected, alive, tables = value(f, (1.0, 2.0)), weakref.ref(f), numba.typed.List([f])
    del f
    gc.collect()
    assert value(tables[0], (1.0, 2.0)) == expected
    assert tables[0] is alive()
    del tables
    assert alive() is None


def test_a_global_outlives_its_name():
    f = make("cubic")
    read, alive = numba.njit(lambda: f((1.0, 2.0))), weakref.ref(f)
    expected = read()
    f = None
    gc.collect()
    assert alive() is not None
    assert read() == expected


def test_a_tensor_may_move_under_a_global():
    torch = pytest.importorskip("torch")
    values = torch.tensor(X)
    f = kw.Interpolator([X], values, copy=False)
    read = numba.njit(lambda: f(1.25))
    assert read() == pytest.approx(1.25)
    values *= 2
    assert value(f, (1.25,)) == pytest.approx(2.5)
    values.share_memory_()
    assert read() == pytest.approx(1.25)


CACHED = """
import sys, numba, numpy as np, knotwork as kw
f = kw.Interpolator([[0, 1]], [0, float(sys.argv[1])], method=int(sys.argv[1]) % 2)

@numba.njit(cache=True, parallel=True)
def from_global():
    total = 0.0
    for i in numba.prange(2):
        total += i * f(0.75 * i)
    return total

@numba.njit(cache=True)
def from_argument(f):
    return f(0.75)

print(from_global(), from_argument(f), len(from_argument.stats.cache_hits))
"""


def test_cached_code_never_holds_a_table(tmp_path):
    (script := tmp_path / "cached.py").write_text(CACHED)
    runs = [subprocess.check_output([sys.executable, script, last], text=True) for last in "54"]
    assert runs == ["3.75 3.75 0\n", "4.0 4.0 1\n"]


def test_half_precision_and_pickled_tables_give_float32():
    for f in kw.Interpolator([X], X.astype("e")), pickle.loads(pickle.dumps(make("widened"))):
        point = (1.0,) * len(f.grid)
        assert value(f, point) == pytest.approx(f(point), 1e-3)
        assert (
            value.overloads[numba.typeof(f), numba.typeof(point)].signature.return_type.name
            == "float32"
        )


@pytest.mark.parametrize(
    ("f", "point", "message"),
    [
        (make("cubic"), 1.0, "a tuple or an array of 2 numbers"),
        (make("cubic"), np.ones((5, 2)), "passes one point"),
        (make("cubic"), (1.0, 1j), "grid axis 1 takes real numbers"),
        (kw.Interpolator([[0, 1]], [1, 2], method=0), 1.0, "a table of int64 needs a fill"),
    ],
)
def test_errors_name_the_cause(f, point, message):
    with pytest.raises(numba.TypingError, match=message):
        value(f, point)
    assert inspect.getmembers(f)
