"""knotwork.interpolation inside @njit gives what it gives in Python."""

import os
import re
import runpy
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_interpolation import COUNTS, around, mixed_grid, uniform_grid
from truth import assert_same_bits

from knotwork import _core
from knotwork.interpolation import (
    eval_cubic,
    eval_linear,
    eval_spline,
    extrap_options,
    filter_cubic,
    interp,
    mlinterp,
    prefilter,
    vec_eval_cubic_spline_2,
    vec_eval_cubic_spline_4,
)

numba = pytest.importorskip("numba")
ir = pytest.importorskip("llvmlite.ir")
_intrinsics = pytest.importorskip("knotwork.interpolation._intrinsics")
njit, prange = numba.njit, numba.prange


def assert_compiles_to_the_same(function, *arguments):
    expected, found = function(*arguments), njit(function)(*arguments)
    for wanted, got in zip(expected, found, strict=True):
        assert type(got) is type(wanted)
        assert_allclose(got, wanted, 1e-12, 1e-12, strict=True)


@njit
def each_linear(grid, C, points, option):
    return [eval_linear(grid, C, point, option) for point in points]


@njit
def each_cubic(grid, C, points, option):
    return [eval_cubic(grid, C, point, option) for point in points]


@pytest.mark.parametrize(
    ("k", "rank", "dtype"),
    [
        *((1, rank, "f8") for rank in (1, 2, 3, 6, 7)),
        *((3, rank, "f8") for rank in (1, 3, 4, 5)),
        (1, 2, "f4"),
        (3, 2, "f4"),
        (1, 1, "i2"),
        (1, 2, "?"),
    ],
)
def test_point_by_point(rng, k, rank, dtype):
    grid = mixed_grid(rng, rank) if k == 1 and rank > 1 else uniform_grid(rank)
    C = rng.integers(-3, 4, np.add(COUNTS[:rank], k - 1)).astype(dtype)
    points = around(rng, grid, 2000)
    points[::97, 0] = np.nan
    compiled, plain = (each_linear, eval_linear) if k == 1 else (each_cubic, eval_cubic)
    for option in extrap_options:
        assert_allclose(
            compiled(grid, C, points, option), plain(grid, C, points, option), 1e-12, 1e-11
        )


@pytest.mark.parametrize("is_uniform", [True, False])
def test_a_node_keeps_its_value_beside_a_hole(rng, is_uniform):
    x, V = np.linspace(0.1, 0.7, 31), rng.random(31)
    V[[0, 7, 8, 20, 29]] = -np.inf, np.nan, -0.0, np.inf, np.nan
    grid = ((0.1, 0.7, 31) if is_uniform else x,)
    for option in extrap_options:
        assert_same_bits(np.array(each_linear(grid, V, x[:, None].copy(), option)), V)


def test_every_form_of_evaluation(rng):
    def forms(grid, V, W, points):
        one, many, narrow = np.zeros(3), np.zeros((3, len(points))).T, np.zeros(len(points), "f4")
        eval_linear(grid, W, points[0], one)
        eval_linear(grid, W, points, many, extrap_options.CONSTANT)
        eval_linear(grid, V, points[:, ::-1].astype(np.int32), narrow)
        return (
            eval_linear(grid, V, (1, 0.5)),
            eval_linear(grid, W, (0.5, 9.0), extrap_options.NEAREST),
            eval_linear(grid, V, points[:5].astype(np.float32)),
            mlinterp(grid, V, points),
            eval_spline(grid, V, points[1], diff="((0,0),(1,0),(0,1))"),
            eval_spline(grid, W, points[1], k=1, diff="((0,1),)", extrap_mode="nearest"),
            eval_spline(grid, W, points, None, 1, "((1,1),(0,0))", "constant"),
            one,
            many,
            narrow,
        )

    grid = mixed_grid(rng, 2)
    V, W = rng.random((5, 6)).T, rng.random((6, 5, 6))[::-1, :, ::2]
    V.flags.writeable = False
    assert_compiles_to_the_same(forms, grid, V, W, around(rng, grid, 2000))


def test_every_form_of_interp(rng):
    def forms(x, y, V, u):
        return (
            interp(x, V[:, 0], 0.3),
            interp(x, V[:, 0], u),
            interp(x, V[:, 0], u.reshape(-1, 1)),
            interp(x, y, V, 1, 4.5),
            interp(x, y, V, (0.5, 4.0)),
            interp(x, y, V, u[:2]),
            interp(x, y, V, u.reshape(-1, 2)),
            interp(x, y, V, u, u[:3]),
        )

    x, y = np.array([0, 1, 3]), np.array([6, 5, 3, 2], "f4")
    assert_compiles_to_the_same(forms, x, y, rng.random((3, 4)), rng.uniform(-1, 7, 2000))


def test_every_form_of_fit(rng):
    def forms(grid, V, W, points):
        C, out = np.zeros((7, 8)).T, np.zeros(len(points))
        filter_cubic(grid, V, C)
        vec_eval_cubic_spline_2((-1, 0), (2.1, 4.1), np.array([6, 5]), C, points, out)
        return C, out, filter_cubic(grid, W), prefilter(grid, V), prefilter(grid, V, k=1)

    grid = uniform_grid(2)
    V, W = rng.random((6, 5)), rng.integers(0, 9, (6, 5, 2))
    assert_compiles_to_the_same(forms, grid, V, W, around(rng, grid, 30))


@pytest.mark.parametrize("fit", [filter_cubic, prefilter])
def test_a_fit_refuses_a_hole(fit):
    compiled = njit(lambda grid, V: fit(grid, V), fastmath=fit is prefilter)
    for hole in np.nan, np.inf, np.finfo(float).min:
        V = np.ones((6, 5))
        V[4, 1] = hole
        with pytest.raises(ValueError, match="a spline fit needs finite values"):
            compiled(uniform_grid(2), V)


def test_the_older_spelling_on_four_axes(rng):
    def forms(a, b, orders, C, points):
        out = np.zeros(len(points))
        vec_eval_cubic_spline_4(a, b, orders, C, points, out)
        return (out,)

    bounds = np.zeros(4), np.ones(4), np.full(4, 3)
    assert_compiles_to_the_same(forms, *bounds, rng.random((5,) * 4), rng.random((9, 4)))


def test_options_may_be_arguments_of_the_caller():
    run = njit(lambda C, k, diff, mode: eval_spline(((0, 1, 2),), C, (3.0,), None, k, diff, mode))
    assert run(np.array([1.0, 3.0]), 1, "((0,),(1,))", "nearest") == (3, 2)
    run = njit(lambda C, k: eval_spline(((0, 1, 2),), prefilter(((0, 1, 2),), C, k=k), (3.0,), k=k))
    assert run(np.array([1.0, 3.0]), 3) == pytest.approx(7)
    run = njit(lambda C, mode: eval_spline(((0, 1, 2),), C, (3.0,), extrap_mode=mode))
    assert run(np.array([1.0, 3.0]), "nearest") == 3
    run = njit(lambda C, k: eval_spline(((0, 1, 2),), C, (3.0,), k=k))
    assert run(np.array([1.0, 3.0]), 1) == 7


def test_prange(rng):
    grid = uniform_grid(2)

    def sums(V, points):
        totals = np.zeros(len(V))
        for i in prange(len(V)):
            C = filter_cubic(grid, V[i])
            for point in points:
                totals[i] += eval_cubic(grid, C, point) + eval_linear(grid, V[i], point)
        return totals

    arguments = rng.random((16, 6, 5)), around(rng, grid, 100)
    assert_allclose(njit(parallel=True)(sums)(*arguments), sums(*arguments), 1e-12)


def test_shapes_are_checked_before_anything_is_read():
    run = njit(lambda grid, C, points, out: eval_cubic(grid, C, points, out))
    line, C, points, out = ((0.0, 1.0, 3),), np.ones(5), np.ones((2, 1)), np.ones(2)
    for arguments, message in [
        ((line, C[:3], points, out), "two entries more"),
        ((line, C, np.ones((2, 2)), out), r"shape \(N, 1\)"),
        ((line, C, points, C), "out must have the shape"),
        ((((0.0, 1.0, 1),), C[:3], points, out), "from 2 to"),
        ((((0.0, np.nan, 3),), C, points, out), "finite and differ"),
    ]:
        with pytest.raises(ValueError, match=f"eval_cubic: .*{message}"):
            run(*arguments)
    with pytest.raises(numba.TypingError, match=r"an axis must be \(low, high, count\)"):
        run((C,), C, points, out)
    with pytest.raises(numba.TypingError, match="must be real"):
        run(line, C * 1j, points, out)


def test_what_cannot_raise_in_a_parallel_loop_gives_nan():
    line = ((0.0, 1.0, 3),)

    @njit
    def helper(V):
        return eval_linear(line, V, (0.3,))

    def loop(V, x, rows, crooked):
        found = np.zeros((8, 11))
        for i in prange(len(found)):
            own, narrow = found[i], np.zeros(2, np.float32)
            own[0] = helper(V[:2])
            own[1] = eval_cubic(line, V, (0.3,))
            own[2] = eval_linear(line, V, x)
            own[3] = eval_spline(line, V[:2], (0.3,), diff="((0,),(1,))")[1]
            own[4] = mlinterp(line, V, rows)[0]
            own[5] = interp(x[:0], V[:0], 0.3) if i % 2 else interp(V, V, 0.3)
            own[6] = eval_linear(line, crooked, (0.3,))
            own[7] = filter_cubic(line, V[:2])[0]
            eval_linear(line, V, rows[:, :1], own[8:9])
            filter_cubic(line, V, own[9:10])
            eval_linear(line, V, rows[:, :1], narrow)
            own[10] = narrow[1]
        return found

    arguments = np.ones(3), np.ones(2), np.ones((4, 2)), np.ones(3, "f8,f4")["f0"]
    assert np.isnan(njit(parallel=True)(loop)(*arguments)).all()
    with pytest.raises(ValueError, match="one entry for each node"):
        helper(np.ones(2))


def test_the_structs_are_laid_out_as_the_header_asserts(monkeypatch):
    header = (
        Path(__file__).parents[3] / "src" / "core" / "interpolator" / "one_shot.h"
    ).read_text()
    offsets = re.findall(r"offsetof\(([\w:]+), \w+\) == (\d+)", header)
    sizes = dict(re.findall(r"sizeof\(([\w:]+)\) == (\d+)\);", header))

    def fields(struct, start=0):
        return [start + int(offset) for name, offset in offsets if name == struct]

    def with_items(struct, item):
        *head, start = fields(struct)
        return head + fields(item, start) + fields(item, start + int(sizes[item]))

    table = with_items("OneShotTable", "OneShotAxis")
    dtypes = [table[4], table[14], table[22]]
    table = sorted({*table, *(offset for start in dtypes for offset in fields("DType", start))})

    made, on_stack = [], _intrinsics._Emitter.on_stack

    def record(emitter, items):
        struct = ir.LiteralStructType([item.type for item in items])
        target = emitter.context.target_data
        layout = struct._get_ll_global_value_type(target)
        made.append([target.get_element_offset(layout, k) for k in range(len(items))])
        return on_stack(emitter, items)

    monkeypatch.setattr(_intrinsics._Emitter, "on_stack", record)
    write = _intrinsics.writer("test", 1, (0, 1))
    out, grid = np.zeros((1, 2)), ((0.0, 1.0, 2), np.array([0, 1], "i2"))
    njit(lambda *a: write(a))(grid, np.array([[0.0, 1], [2, 3]]), np.full((1, 2), 0.5), 2, out)
    assert out.tolist() == [[1.5, 2]]
    slopes = [0, int(sizes["Slopes"])]
    assert made == [slopes, with_items("OneShotQuery", "OneShotQuery::Coordinates"), table]


def test_the_names_and_codes_that_cached_functions_hold():
    forms = product((1, 3), range(1, 13), ("float64", "float32", "integer"))
    names = {f"knotwork_point_{degree}_{rank}_{dtype}" for degree, rank, dtype in forms}
    names |= {"knotwork_evaluate", "knotwork_fit"}
    assert {name for name, address in _core.one_shot_entry_points().items() if address} == names
    assert [option.value for option in extrap_options] == [
        _core.Outside[name].value for name in ("fill", "clamp", "linear")
    ]

    def calls(V, x):
        C = filter_cubic(((0, 1, 2),), V)
        return eval_cubic(((0, 1, 2),), C, (0.5,)) + interp(x, x, 0.5) + interp(V, V, V)[0]

    compiled = njit(calls)
    assert compiled(np.arange(2, dtype="f4"), np.arange(2)) == pytest.approx(1)
    (code,) = compiled.inspect_llvm().values()
    assert set(re.findall(r"declare .*@(knotwork_\w+)", code)) == {
        "knotwork_evaluate",
        "knotwork_fit",
        "knotwork_point_1_1_integer",
        "knotwork_point_3_1_float64",
    }


def test_a_cached_function_runs_in_another_process(tmp_path):
    (tmp_path / "model.py").write_text(
        "import numba, numpy\n"
        "from knotwork.interpolation import interp\n"
        "@numba.njit(cache=True)\n"
        "def f(x): return interp(x, x * x, 1.5)\n"
        "print(f(numpy.arange(3.0)), sum(f.stats.cache_hits.values()))\n"
    )
    command = [sys.executable, tmp_path / "model.py"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = [subprocess.check_output(command, env=environment, text=True) for _ in range(2)]
    assert outputs == ["2.5 0\n", "2.5 1\n"]


def test_the_savings_model_finds_its_closed_form():
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "savings.py"))
    assert example["main"]() < 1e-5


def test_a_line_keeps_a_plateau_and_an_infinity(rng):
    grid = ((0.0, 1.0, 5),)
    at = numba.njit(lambda values, x: eval_linear(grid, values, np.array([x])))
    assert {at(np.full(5, 0.9), x) for x in rng.uniform(-1, 2, 200)} == {0.9}
    assert at(np.array([np.inf, 1, 1, 1, 1]), 0.1) == np.inf
