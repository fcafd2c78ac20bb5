"""Devices, streams, lifetimes and graphs."""

import gc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from libraries import LIBRARIES
from truth import assert_close

import knotwork as kw
from knotwork import numpy as knp
from knotwork import slicing
from knotwork.scipy.interpolate import PPoly, make_interp_spline

GRID = [kw.Uniform(0, 1, 40), np.linspace(0, 1, 41) ** 2, kw.Uniform(0, 1, 42)]
SHAPE = (40, 41, 42)


@pytest.fixture
def stall(cupy):
    """Holds up the current stream for a quarter of a second, to expose any missing order."""
    source = "for (long long start = clock64(); clock64() - start < 500000000;) {}"
    kernel = cupy.RawKernel(f'extern "C" __global__ void stall() {{ {source} }}', "stall")
    kernel.compile()
    return lambda: kernel((1,), (1,), ())


@pytest.fixture
def case(cupy, rng):
    """Values and points on the GPU, with the CPU's answer. Every kernel involved is loaded."""
    values, points = rng.random(SHAPE), rng.random((300_000, 3))
    expected = kw.Interpolator(GRID, values, method="cubic")(points)
    values, points = cupy.asarray(values), cupy.asarray(points)
    kw.Interpolator(GRID, values, method="cubic")(points)
    cupy.cuda.Device().synchronize()
    return values, points, expected


@pytest.fixture(params=["queued", "captured"])
def run_late(request, cupy, stall):
    """Checks that work neither waits nor runs before its data arrives, and returns its results."""

    def run(work, data):
        data = cupy.asarray(data)
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            late = cupy.zeros_like(data)
            work(late)
            if request.param == "captured":
                stream.begin_capture()
                found = work(late)
                graph = stream.end_capture()
            stall()
            late[...] = data
            if request.param == "captured":
                graph.launch(stream)
            else:
                found = work(late)
            assert not stream.done
            return [result.get() for result in found]

    return run


def fit(values):
    return kw.Interpolator(GRID, values, method="cubic", check=False)


def test_mixed_devices_are_named(cupy):
    on_host, on_gpu = (kw.Interpolator([[0, 1]], m.ones(2)) for m in (np, cupy))
    for attempt in (
        lambda: on_host(cupy.ones(2)),
        lambda: on_gpu(np.ones(2)),
        lambda: on_gpu(cupy.ones(2), out=np.ones(2)),
        lambda: on_gpu.with_values(np.ones(2)),
        lambda: kw.Interpolator([cupy.arange(2)], np.ones(2)),
        lambda: kw.Plan([[0, 1]], cupy.ones(2))(np.ones(2)),
        lambda: kw.Plan([[0, 1]], np.ones(2)).adjoint(cupy.ones(2)),
        lambda: on_host.on_grid(cupy.ones(2)),
        lambda: kw.interp_along(cupy.ones(2), [0, 1], np.ones((3, 2))),
        lambda: PPoly(cupy.ones((1, 1)), [0, 1])(np.ones(2)),
    ):
        with pytest.raises(ValueError, match=r"cpu.*cuda:0|cuda:0.*cpu"):
            attempt()
    with pytest.raises(ValueError, match="cannot use cuda:99"):
        on_host.to("cuda:99")


def test_calls_follow_the_current_stream_and_do_not_wait(cupy, stall, case):
    values, points, expected = case
    with cupy.cuda.Stream(non_blocking=True) as stream:
        template, late = fit(values), cupy.zeros_like(points)
        template(late)
        stall()
        late[...] = points
        found = template.with_values(values)(late)
        assert not stream.done
        assert_close(found.get(), expected)


def test_another_stream_waits_for_the_fit(cupy, stall, case):
    values, points, expected = case
    template = fit(values * 0)
    with cupy.cuda.Stream(non_blocking=True):
        stall()
        f = template.with_values(values)
    with cupy.cuda.Stream(non_blocking=True):
        assert_close(f(points).get(), expected)


@pytest.mark.parametrize("default_stream", [False, True])
def test_an_object_dropped_with_work_queued_keeps_its_memory(cupy, stall, case, default_stream):
    values, points, expected = case
    f, zeros = fit(values), values * 0
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream.null if default_stream else cupy.cuda.Stream(non_blocking=True):
        stall()
        found = f(points)
    del f
    with cupy.cuda.Stream(non_blocking=True):
        others = [fit(zeros) for _ in range(8)]
    cupy.cuda.Device().synchronize()
    assert_close(found.get(), expected)
    assert not others[0](points).any()


def test_borrowed_values_outlive_the_work_that_reads_them(cupy, stall):
    f = kw.Interpolator([[0, 1]], cupy.full(2, 3.0), copy=False)
    points = cupy.full(4, 0.5)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        stall()
        found = f(points)
    del f
    reusers = [cupy.zeros(2) for _ in range(50)]
    cupy.cuda.Device().synchronize()
    assert found.tolist() == [3] * 4
    assert not any(array.any() for array in reusers)


def test_a_graph_replays_and_pins_its_object(cupy, case):
    values, points, expected = case
    with cupy.cuda.Stream(non_blocking=True) as stream:
        f, staged, out = fit(values), cupy.zeros_like(points), cupy.empty(len(points))
        live_values, refitted = cupy.zeros_like(values), cupy.empty(len(points))
        f(staged, out=out)
        stream.begin_capture()
        f(staged, out=out)
        f.with_values(live_values)(staged, out=refitted)
        graph = stream.end_capture()
        del f
        gc.collect()
        others = [fit(values * 0) for _ in range(4)]
        staged[...] = points
        for factor in 2, 3:
            live_values[...] = factor * values
            graph.launch(stream)
            assert_close(out.get(), expected)
            assert_close(refitted.get(), factor * expected)
        assert not others[0](points).any()


@pytest.mark.parametrize("non_blocking", [False, True])
def test_dropping_objects_neither_waits_nor_ruins_a_capture(cupy, stall, non_blocking):
    points, out = cupy.full(4, 0.5), cupy.empty(4)
    f = kw.Interpolator([[0, 1]], cupy.array([0.0, 2.0]))
    doomed = [PPoly(cupy.ones((2, 1)), [0, 1]) for _ in range(4)]
    assert [p(points)[0] for p in doomed] == [1.5] * 4
    assert doomed[0].c.shape == doomed[2].c.shape
    f(points, out=out)
    with cupy.cuda.Stream(non_blocking=non_blocking) as stream:
        stall()
        del doomed[:2]
        assert not stream.done
        stream.begin_capture()
        del doomed[:]
        f([0.25] * 4, out=out)
        stream.end_capture().launch(stream)
        assert out.tolist() == [0.5] * 4


def test_memory_that_was_shown_is_freed_in_the_end(cupy):
    c = cupy.ones((4, 1, 2**21))
    free_before = cupy.cuda.Device().mem_info[0]
    for _ in range(400):
        assert PPoly(c, [0, 1]).c.shape == c.shape
    assert free_before - cupy.cuda.Device().mem_info[0] < 200 * c.nbytes


def test_a_bulk_free_waits_for_readers_and_spares_another_threads_capture(cupy, stall):
    def show(fill):
        return PPoly(cupy.full((1, 40_000_000), fill), cupy.arange(40_000_001.0)).x

    reader, capturing = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    shown, found, small = show(1.0), cupy.zeros(9), cupy.ones((4, 4))
    kw.resize(small, (8, 8))
    out = cupy.empty((8, 8))
    cupy.cuda.Device().synchronize()
    with reader:
        stall()
        found[...] = shown[-9:]
    del shown
    with capturing:
        capturing.begin_capture()
        small += 1
        with ThreadPoolExecutor(1) as pool:
            pool.submit(kw.resize, small, (8, 8), out=out).result()
        graph = capturing.end_capture()
    assert reader.done
    graph.launch(capturing)
    capturing.synchronize()
    assert (small == 2).all()
    assert found[-1] == 40_000_000


@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_a_long_axis_on_the_host_makes_no_wait(cupy, stall, rng, method):
    x = np.cumsum(rng.uniform(0.5, 1.5, 200_000))
    values, points = cupy.asarray(2 * x), x[7:-7] + 0.1

    def work():
        return kw.Interpolator([x], values, method=method, check=False)(points.tolist())

    with cupy.cuda.Stream(non_blocking=True) as stream:
        work().get()
        stall()
        stall()
        found = work()
        assert not stream.done
        assert_close(found.get(), 2 * points)


def test_jax_can_donate_what_a_call_has_read(case):
    jax = LIBRARIES["jax-cuda"]()
    values, points, expected = jax(case[0].get()), jax(case[1].get()), case[2]
    found = fit(values)(points)
    overwrite = jax.module.jit(lambda x: x * 0, donate_argnums=0)
    for donated in values, points:
        assert not overwrite(donated).any()
        assert donated.is_deleted()
    assert_close(jax.numpy(found), expected)


def test_pinned_memory_is_read_before_the_call_returns(cupy, stall):
    import cupyx

    x, c = cupyx.empty_pinned(2), cupy.ones((2, 1))
    x[:] = 0, 1
    PPoly(c, x)
    stall()
    p = PPoly(c, x)
    x += 7
    assert p(0.5) == 1.5


def test_a_b_spline_follows_the_stream(cupy, run_late, rng):
    x, y, points = np.arange(50), rng.random(50), rng.uniform(0, 49, 1000)
    spline = make_interp_spline(x, cupy.asarray(y))
    (found,) = run_late(lambda late: [spline(late)], points)
    assert_close(found, make_interp_spline(x, y)(points))


@pytest.mark.parametrize("call", ["plan", "on_grid", "interp_along", "regrid", "calculus"])
def test_tables_follow_the_stream(cupy, run_late, rng, call):
    values, points, line = rng.random(SHAPE), rng.random((5000, 3)), np.linspace(-0.1, 1, 30)

    def prepare(xp):
        plan = kw.Plan(GRID, xp.asarray(points), method="cubic", check=False)
        f = kw.Interpolator(GRID, xp.zeros(SHAPE), skipna=True)
        cubic, targets = fit(xp.zeros(SHAPE)), xp.asarray(points[:, 0])
        cells = [np.arange(42), np.arange(43)], [line * 40, line[::3] * 42]
        means, holey = (kw.Regrid(*cells, axis=1, skipna=skipna) for skipna in (False, True))
        return {
            "regrid": lambda late: [means(late), holey(late), means.adjoint(holey(late) > 0.5)],
            "calculus": lambda late: [
                cubic.with_values(late).solve(targets, (0.3, None, 0.6)),
                cubic.with_values(late).integrate([(0, 1), (0.2, 0.7), (0.9, 0)]),
                cubic.with_values(late).on_grid(line, None, line, nu=(1, 0, 2)),
            ],
            "plan": lambda late: [plan(late), plan.adjoint(plan(late))],
            "on_grid": lambda late: [f.with_values(late).on_grid(line, None, line)],
            "interp_along": lambda late: [kw.interp_along(line, GRID[1], late, axis=1)],
        }[call]

    for found, expected in zip(run_late(prepare(cupy), values), prepare(np)(values), strict=True):
        assert_close(found, expected)


def test_torch_streams_and_graphs(cupy, stall, case):
    torch = LIBRARIES["torch-cuda"]().module
    values, points = (torch.from_dlpack(array) for array in case[:2])
    f, late, stream = fit(values), torch.zeros_like(points), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream), cupy.cuda.ExternalStream(stream.cuda_stream):
        stall()
        late.copy_(points)
        assert_close(f(late).cpu().numpy(), case[2])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = f(late)
    late.copy_(points.flip(0))
    graph.replay()
    assert_close(found.cpu().numpy(), case[2][::-1])


def test_libraries_on_different_streams_are_ordered(cupy, stall, case):
    torch = LIBRARIES["torch-cuda"]().module
    values, points, expected = case
    f, late = fit(values), cupy.zeros_like(points)
    out = torch.zeros(len(points), dtype=torch.float64, device="cuda")
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        stall()
        late[...] = points
        assert_close(f(late, out=out).cpu().numpy(), expected)


def test_a_numba_array_brings_its_own_stream(cupy, stall, case):
    cuda = LIBRARIES["numba"]().module
    values, points, expected = case
    f, stream = fit(values), cuda.stream()
    late = cuda.device_array(points.shape, stream=stream)
    view = cupy.asarray(late)
    with cupy.cuda.ExternalStream(late.__cuda_array_interface__["stream"]):
        stall()
        view[...] = points
    assert_close(f(late).copy_to_host(), expected)


def test_jax_inputs_and_results_are_ordered(stall, case):
    jax = LIBRARIES["jax-cuda"]()
    values, points = (jax(array.get()) for array in case[:2])
    f = fit(values)
    (f(points * 1) * 2).block_until_ready()
    stall()
    found = f(points * 1)
    reusers = [points * 0 for _ in range(4)]
    assert_close(jax.numpy(found * 2), 2 * case[2])
    assert not reusers[0].any()


@pytest.fixture
def image(cupy, rng):
    """Large enough for tap tables. Its kernels are loaded, but each test has sizes of its own."""
    x = cupy.asarray(rng.random((3, 700, 900), np.float32))
    kw.resize(x, (1400, 1800), axes=(1, 2), method="cubic")
    cupy.cuda.Device().synchronize()
    return x


@pytest.mark.parametrize("width", [1801, 30_001])
def test_new_tables_need_no_wait_and_reach_another_stream(cupy, stall, image, width):
    enlarge = partial(kw.resize, size=(801, width), axes=(1, 2), method="cubic")
    expected = enlarge(image.get())
    first, second = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    outs = cupy.empty((2, *expected.shape), np.float32)
    with first:
        stall()
        enlarge(image, out=outs[0])
        assert not first.done
    with second:
        np.testing.assert_allclose(enlarge(image, out=outs[1]).get(), expected, 0, 1e-5)
    first.synchronize()


def test_a_graph_keeps_its_tables_when_the_cache_drops_them(cupy, image):
    enlarge = partial(kw.resize, size=(1402, 1802), axes=(1, 2), method="cubic")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        out = enlarge(image)
        stream.begin_capture()
        enlarge(image, out=out)
        graph = stream.end_capture()
        for width in range(60_000, 60_030):
            kw.resize(image[0], (2, width), method="cubic", antialias=False)
        image *= 2
        graph.launch()
        np.testing.assert_allclose(out.get(), enlarge(image.get()), 0, 1e-5)


def test_a_resize_follows_pytorchs_stream(cupy, stall):
    torch = LIBRARIES["torch-cuda"]().module
    x = torch.zeros(1, 1, 8, 8, device="cuda")
    kw.resize(x.fill_(0), 16, axes=(2, 3))
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream), cupy.cuda.ExternalStream(stream.cuda_stream):
        stall()
        found = kw.resize(x.fill_(3), 16, axes=(2, 3))
        assert not stream.query()
        assert (found == 3).all()


def routines(x):
    """Every slice and routine that should not wait, including those that upload or need scratch."""
    y = slicing.slice(x, [None, 1], [None, None], [-1, 2])
    slicing.slice_assign(y, y[::-1], [], [])
    slicing.slice_assign(y, 3, [0], [1])
    slicing.slice_assign(y, [[1.0, 2.0]], [1, 0], [2, 2])
    return [
        slicing.slice_backward(y, x.shape, [None, 1], [None, None], [1, 2]),
        knp.sum(x),
        knp.argmax(x, 0),
        knp.piecewise(x, [x[:, 0] > 0.5], [knp.max(x), 2]),
        knp.polyval([1, 2, 3], x),
        knp.polynomial.polyval(0.5, x[:4]),
        knp.polynomial.polyvander(x, 2),
        knp.sort_complex(x),
    ]


def test_slices_and_routines_follow_the_stream(run_late, rng):
    x = rng.random((50, 9000))
    for found, expected in zip(run_late(routines, x), routines(x), strict=True):
        assert_close(found, expected)


def test_slices_and_routines_name_mixed_devices(cupy):
    on_host, on_gpu = np.ones(2), cupy.ones(2)
    for a, b in (on_host, on_gpu), (on_gpu, on_host):
        for attempt in (
            partial(slicing.slice, a, [], [], out=b),
            partial(slicing.slice_assign, a, b, [], []),
            partial(slicing.slice_backward, a, [2], [], [], out=b),
            partial(knp.sum, a, (), out=b),
            partial(knp.piecewise, a, [b], [1]),
            partial(knp.piecewise, a, [b], [abs]),
            partial(knp.piecewise, a, [a], [b]),
            partial(knp.polyval, a, b),
        ):
            with pytest.raises(ValueError, match=r"cpu.*cuda:0|cuda:0.*cpu"):
                attempt()
