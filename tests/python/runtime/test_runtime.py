"""Threads, forks, strategies and the command line."""

import multiprocessing
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from truth import assert_same_bits

import knotwork as kw
from knotwork import _check, _core
from knotwork._kernels import launches_of
from knotwork.scipy import ndimage


def large_call():
    rng = np.random.default_rng(0)
    grid = [kw.Uniform(0, 1, 3000), kw.Uniform(0, 1, 50)]
    f = kw.Interpolator(grid, rng.random((3000, 50)), method="cubic", outside="linear")
    return f(rng.uniform(-0.1, 1.1, (200_003, 2)))


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def test_results_do_not_depend_on_the_thread_count(threads):
    threads(1)
    expected = large_call()
    for count in 2, 3, 7:
        threads(count)
        assert kw.get_num_threads() == count
        assert_same_bits(large_call(), expected)
    with pytest.raises(ValueError, match="set_num_threads: the count must be 1 to"):
        threads(0)


def even_table(method, rng):
    f = kw.Interpolator([kw.Uniform(0, 1, 40)] * 2, rng.random((40, 40)), method=method)
    return f(rng.uniform(-0.001, 1, (100_003, 2)).round(4))


def resized(shape, size, rng, function=kw.resize, **options):
    return function(rng.random(shape, np.float32), size, axes=range(-len(size), 0), **options)


SHARED_OUT = {
    **{f"{m} table": partial(even_table, m) for m in ("nearest", "linear", "cubic")},
    "small planes": partial(resized, (3001, 7, 9), (5, 11)),
    "volume": partial(resized, (90, 80, 70), (31, 47, 33)),
    "long signal": partial(resized, (700_001,), (1_100_003,)),
    "its adjoint": partial(resized, (1_100_003,), (700_001,), function=kw.resize_adjoint),
    "4-d warp": lambda rng: ndimage.map_coordinates(
        rng.random((9,) * 4), rng.uniform(-1, 9, (4, 50_001)), order=1
    ),
}


@pytest.mark.parametrize("case", SHARED_OUT)
def test_each_way_of_sharing_out_work_gives_the_same_bits(threads, case):
    results = []
    for count in 1, 3, 7:
        threads(count)
        results.append(SHARED_OUT[case](np.random.default_rng(0)))
    for found in results[1:]:
        assert_same_bits(found, results[0])


def in_child():
    default = kw.get_num_threads()
    kw.set_num_threads(2)
    return default, large_call()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_works_after_a_threaded_call(threads):
    threads(2)
    expected = large_call()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        default, found = pool.apply_async(in_child).get(timeout=60)
    assert default == 1
    assert_same_bits(found, expected)


def test_the_default_thread_count_follows_openmp(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert python("-c", "import knotwork; print(knotwork.get_num_threads())").stdout == "5\n"


LIMITS = """
import knotwork as kw, numpy as np
from threadpoolctl import threadpool_limits
counts = [kw.get_num_threads()]
with threadpool_limits(1):
    kw.resize(np.ones((900, 900)), (999, 999))
    counts.append(kw.get_num_threads())
counts.append(kw.get_num_threads())
kw.set_num_threads(3)
with threadpool_limits(1):
    print(*counts, kw.get_num_threads())
"""


def test_a_limit_holds_while_it_lasts_unless_a_count_was_set(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert python("-c", LIMITS).stdout == "5 1 5 3\n"


FIRST_WORKERS = """
import numpy as np, torch
from knotwork.scipy import ndimage
ndimage.zoom(np.ones((512, 512), "f4"), 2)
print(int((torch.from_numpy(np.full(10**6, 1e-40, "f4")) > 0).sum()))
"""


def test_workers_that_a_filter_starts_keep_subnormals_for_others(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert python("-c", FIRST_WORKERS).stdout == "1000000\n"


def test_a_forced_kernel_refuses_and_a_preferred_one_gives_way():
    image = np.ones((4, 4))
    with pytest.raises(_core.KernelRefusal, match="over 3 axes"), kw.strategy("nested"):
        ndimage.rotate(image, 10, order=1)
    for rank, kernel in (2, "rows"), (4, "nested"):
        work = partial(ndimage.affine_transform, np.ones((4,) * rank), np.tri(rank), order=1)
        assert launches_of(work, "prefer nested", -1)[1] == {("warp", kernel)}


def test_importing_brings_in_no_optional_library():
    code = "import sys, knotwork.scipy.interpolate, knotwork.scipy.ndimage; print(*sys.modules)"
    loaded = set(python("-c", code).stdout.split())
    assert "knotwork" in loaded
    assert not {"cupy", "dask", "jax", "numba", "scipy", "torch", "xarray"} & loaded


def test_an_unknown_strategy_is_refused():
    with (
        pytest.raises(ValueError, match=r"one of auto, reference, .* but is 'fast'"),
        kw.strategy("fast"),
    ):
        pass


def test_info_says_what_the_gpu_is_or_why_there_is_none():
    text = python("-m", "knotwork", "info").stdout
    assert all(label in text for label in (kw.__version__, "SIMD target", "threads"))
    assert ("cuda:0" in text) != ("no GPU" in text)


def test_check_passes():
    assert "portable" in python("-m", "knotwork", "check").stdout


def test_check_notices_a_mismatch(monkeypatch, capsys):
    unrepeatable = _check.Case("noise", "float64", lambda *_: [np.random.default_rng().random(3)])
    monkeypatch.setattr(_check, "_cases", lambda: [unrepeatable])
    assert not _check.check()
    assert "MISMATCH: noise" in capsys.readouterr().out


def test_check_notices_a_kernel_that_it_never_reached(monkeypatch, capsys):
    monkeypatch.setattr(_check, "_cases", lambda cases=_check._cases: [next(cases())])
    assert not _check.check()
    assert "NOT REACHED" in capsys.readouterr().out
