"""Threads, forks, strategies and the command line."""

import multiprocessing
import subprocess
import sys

import numpy as np
import pytest
from truth import assert_same_bits

import knotwork as kw
from knotwork import _check


def large_call():
    rng = np.random.default_rng(0)
    grid = [kw.Uniform(0, 1, 3000), kw.Uniform(0, 1, 50)]
    f = kw.Interpolator(grid, rng.random((3000, 50)), method="cubic", outside="linear")
    return f(rng.uniform(-0.1, 1.1, (200_003, 2)))


@pytest.fixture
def threads():
    before = kw.get_num_threads()
    yield kw.set_num_threads
    kw.set_num_threads(before)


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
