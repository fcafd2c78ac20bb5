"""Threads, processes, long runs, exhausted memory and Ctrl-C. Streams have a file of their own."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from libraries import LIBRARIES
from truth import assert_same_bits

import knotwork as kw
from knotwork.scipy import interpolate, ndimage


def shared_objects(xp, rng):
    """Callables whose first use makes a cache: packed coefficients, taps, or transposed factors."""
    grid, values = [kw.Uniform(0, 1, 24)] * 3, xp(rng.random((24, 24, 24)))
    f = kw.Interpolator(grid, values, method="cubic")
    plan = kw.Plan(grid, xp(rng.random((20_000, 3))), method="cubic")
    curve = interpolate.CubicSpline(np.linspace(0, 1, 99), xp(rng.random(99)))
    size = tuple(rng.integers(30, 60, 3))
    return [
        f,
        lambda points: f.on_grid(*points[:9].T),
        lambda points: plan(plan.adjoint(points[:, 0])),
        lambda points: curve.derivative()(points),
        lambda points: kw.resize(values * points[0, 0], size, method="lanczos"),
        lambda points: ndimage.map_coordinates(values, 23 * points.T),
    ]


def test_eight_threads_share_objects_from_their_first_use(xp, rng):
    calls, start = shared_objects(xp, rng), threading.Barrier(8)
    batches = [xp(rng.random((20_000, 3))) for _ in range(8)]

    def use_all(points):
        with xp.module.cuda.Stream() if xp.on_gpu else nullcontext():
            results = []
            for call in calls:
                start.wait(60)
                results.append(xp.numpy(call(points)))
            return results

    with ThreadPoolExecutor(8) as pool:
        for results, points in zip(pool.map(use_all, batches), batches, strict=True):
            for found, call in zip(results, calls, strict=True):
                assert_same_bits(found, xp.numpy(call(points)))


def test_a_spawned_child_takes_an_object_and_gives_its_results(xp, rng):
    f = kw.Interpolator([kw.Uniform(0, 1, 30)] * 2, xp(rng.random((30, 30))), method="cubic")
    points = xp(rng.random((100_000, 2)))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply_async(f, (points,)).get(timeout=120)
    assert_same_bits(xp.numpy(found), xp.numpy(f(points)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_children_are_forked_while_threads_are_busy(rng):
    image, stop = rng.random((200, 200)), threading.Event()

    def keep_busy():
        while not stop.is_set():
            kw.resize(image, tuple(rng.integers(100, 900, 2)))

    with ThreadPoolExecutor(2) as threads:
        busy = [threads.submit(keep_busy) for _ in range(2)]
        try:
            with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
                found = pool.starmap_async(kw.resize, [(image, (77, 500))] * 12, 1).get(timeout=120)
        finally:
            stop.set()
    assert [task.result() for task in busy] == [None, None]
    for each in found:
        assert_same_bits(each, kw.resize(image, (77, 500)))


def run_alone(name, *arguments):
    """Run a function of ordeals.py in a process of its own, and return what it returns."""
    command = [sys.executable, Path(__file__).with_name("ordeals.py"), name, *arguments]
    return pickle.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def needs_whole_gpu(xp):
    if xp.on_gpu and "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("other processes are using the GPU's memory")


def test_memory_is_flat_over_10_to_the_5_calls_of_changing_shapes(xp):
    needs_whole_gpu(xp)
    host, device = np.transpose(run_alone("many_calls", xp.name))
    # Caches fill during the first half. A leak of 100 bytes a call would show in the second.
    assert np.ptp(host[len(host) // 2 :]) < 4 << 20, host
    assert np.ptp(device[len(device) // 2 :]) == 0, device


def test_calls_go_on_after_memory_runs_out(xp):
    needs_whole_gpu(xp)
    errors, before, after = run_alone("out_of_memory", xp.name)
    assert errors == dict.fromkeys(errors, "MemoryError")
    for found, expected in zip(after, before, strict=True):
        assert_same_bits(found, expected)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_ctrl_c_ends_a_long_call_within_a_second(threads):
    delays, before, after = run_alone("interrupts", threads)
    assert {name: delay for name, delay in delays.items() if not delay < 1} == {}
    for found, expected in zip(after, before, strict=True):
        assert_same_bits(found, expected)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_idle_memory_is_reclaimed_from_the_array_library(library):
    needs_whole_gpu(LIBRARIES["torch-cuda" if library == "torch" else library]())
    assert run_alone("full_cache", library) == (pytest.approx(1), True)


def test_a_gpu_without_memory_pools_gives_the_same_results(cupy, monkeypatch):
    expected = run_alone("usual_on_a_gpu")
    monkeypatch.setenv("KNOTWORK_NO_MEMORY_POOL", "1")
    for pair in zip(run_alone("usual_on_a_gpu"), expected, strict=True):
        assert_same_bits(*pair)


EXIT_DURING_CALLS = """
import threading, time, numpy as np, knotwork as kw
image = np.ones((300, 300))
f = kw.Interpolator([range(300)] * 2, image, copy=False)

def keep_calling(call):
    while True:
        call()

class Slow:
    def __index__(self):
        time.sleep(0.002)
        return 1

for call in (
    lambda: kw.resize(image, (400, 400)),
    lambda: kw.resize(image, [Slow(), Slow()]),
    lambda: kw.resize(image, scale=Slow()),
    lambda: f([1, 1], (Slow(), Slow())),
    lambda: f([[1, 2]] * 9),
    lambda: kw.Interpolator([range(300)] * 2, image.astype(">f8"), method="cubic"),
):
    threading.Thread(target=keep_calling, args=(call,), daemon=True).start()

class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)

last = SlowToGo()
time.sleep(0.05)
"""


def test_the_interpreter_ends_while_daemon_threads_are_in_calls():
    for _ in range(5):
        ended = subprocess.run([sys.executable, "-c", EXIT_DURING_CALLS], capture_output=True)
        assert (ended.returncode, ended.stderr) == (0, b"")
