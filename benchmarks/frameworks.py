"""The native calls under jax.jit and torch.compile, against JAX's own tables and eager calls."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.measure import Result, compare, no_wait, wait_for_gpu
from knotwork.scipy import ndimage

TABLES = ((64, 64, 64), 4 * 10**6), ((37, 90, 51), 2_500_000), ((700, 333), 6 * 10**6)
MOST_TIME = 1.15
# A turn on a GPU ends with a wait of about 0.3 ms, which a few calls would not hide.
LEAST_CALLS = {"cpu": 1, "cuda": 20}


def _jax(device: str) -> tuple[Any, Callable[[Any], Any]]:
    """Return the module, and what puts an array on the device."""
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax, partial(jax.device_put, device=jax.devices(device)[0])


class _Queue:
    """JAX runs a call in the background, so a turn ends when its last result is ready."""

    def __init__(self, device: str) -> None:
        self._latest: Any = None
        self._wait = wait_for_gpu if device == "cuda" else no_wait

    def of(self, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        def run() -> Any:
            if self._wait is no_wait:  # or several calls would run at once
                self.wait()
            self._latest = function(*arguments)
            return self._latest

        return run

    def wait(self) -> None:
        import jax

        jax.block_until_ready(self._latest)
        self._wait()


def _check(found: Any, expected: Any, name: str) -> None:
    def on_host(x: Any) -> np.ndarray:
        return np.asarray(x.cpu() if hasattr(x, "cpu") else x.get() if hasattr(x, "get") else x)

    pairs = zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]
    for own, theirs in pairs:
        tolerance = 1e-9 if own.dtype.itemsize == 8 else 1e-4
        np.testing.assert_allclose(
            on_host(own), on_host(theirs), tolerance, tolerance, err_msg=name
        )


def _table(device: str, shape: tuple[int, ...], count: int) -> Iterator[Result]:
    jax, put = _jax(device)
    from jax.scipy.interpolate import RegularGridInterpolator

    rng, queue = np.random.default_rng(0), _Queue(device)
    grid = [np.linspace(0, 1, n) ** 1.3 for n in shape]
    arrays = put(rng.random(shape)), put(rng.random((count, len(shape)))), put(rng.random(count))

    def call(kind: Any, values: Any, points: Any, _: Any) -> Any:
        return kind(grid, values)(points)

    def gradients(kind: Any, values: Any, points: Any, cotangent: Any) -> Any:
        return jax.vjp(lambda v, p: kind(grid, v)(p), values, points)[1](cotangent)

    for group, job, bar in (
        ("a call", call, 8 if device == "cuda" else 3),
        ("both gradients", gradients, 2),
    ):
        ours, theirs = (
            queue.of(jax.jit(partial(job, kind)), *arrays)
            for kind in (kw.Interpolator, RegularGridInterpolator)
        )
        yield compare(
            group,
            ours,
            {"jax.jit": theirs},
            bar,
            cell=f"{shape}",
            check=_check,
            wait=queue.wait,
            least_calls=LEAST_CALLS[device],
        )


def jax_tables(device: str) -> Iterator[Result]:
    """JAX uses every core that the process may, so here knotwork does too."""
    threads = kw.get_num_threads()
    kw.set_num_threads(len(os.sched_getaffinity(0)))
    for shape, count in TABLES:
        yield from _table(device, shape, count)
    kw.set_num_threads(threads)


def _jobs(put: Callable[[Any], Any], scale: int) -> Iterator[tuple[Any, ...]]:
    """Yield a name, a call and its arrays. Objects are among those, or else part of the call."""
    rng = np.random.default_rng(0)

    def noise(*shape: int) -> Any:
        return put(rng.random(shape, np.float32))

    grid, points = [np.linspace(0, 1, 96)] * 3, noise(400_000 * scale, 3)
    values = noise(96, 96, 96)
    linear, cubic = (kw.Interpolator(grid, values, method=method) for method in (1, 3))
    yield "linear table", lambda f, p: f(p), linear, noise(800_000 * scale, 3)
    yield "cubic table", lambda f, p: f(p), cubic, points
    yield "value_and_gradient", lambda f, p: f.value_and_gradient(p), cubic, points
    yield "refit and call", lambda v, p: cubic.with_values(v)(p), values, points
    yield "on_grid", lambda f: f.on_grid(*[np.linspace(0, 1, 130 + 20 * scale)] * 3), cubic
    plan = kw.Plan(grid, noise(100_000 * scale, 3))
    yield "plan", lambda v: plan(v), noise(96, 96, 96, 16)
    yield "plan's adjoint", lambda c: plan.adjoint(c), noise(100_000 * scale, 4)
    levels = put(np.cumsum(rng.random((20_000 * scale, 137), np.float32) + 0.1, 1))
    yield (
        "interp_along",
        kw.interp_along,
        put(np.linspace(2, 60, 37, dtype="f")),
        levels,
        noise(*levels.shape),
    )
    frames, turn = noise(scale, 1080, 1920, 3), [[0.96, -0.26, 270], [0.26, 0.96, -105]]
    yield "resize", lambda x: kw.resize(x, (224, 224), axes=(1, 2)), frames
    yield "warp", lambda x: kw.warp(x, matrix=turn, axes=(1, 2)), frames
    volume = noise(*[70 + 15 * scale] * 3)
    yield "rotate", lambda x: ndimage.rotate(x, 15, reshape=False), volume
    yield "map_coordinates", ndimage.map_coordinates, volume, 80 * noise(3, 200_000 * scale)


def compiled(device: str) -> Iterator[Result]:
    """The eager call takes CuPy's or NumPy's arrays, which are its fastest, or else tensors."""
    import torch

    torch.set_num_threads(1)
    (jax, put), queue = _jax(device), _Queue(device)
    scale = 10 if device == "cuda" else 1
    timing = {"check": _check, "wait": queue.wait, "least_calls": LEAST_CALLS[device]}
    for name, call, *arrays in _jobs(partial(torch.as_tensor, device=device), scale):
        torch.compiler.reset()
        ours = partial(torch.compile(call, fullgraph=True), *arrays)
        yield compare(
            "torch.compile",
            ours,
            {"eager": partial(call, *arrays)},
            1 / MOST_TIME,
            cell=name,
            **timing,
        )
    as_eager = import_module("numpy" if device == "cpu" else "cupy").asarray
    for (name, call, *arrays), (_, eager, *own) in zip(
        _jobs(put, scale), _jobs(as_eager, scale), strict=True
    ):
        ours = queue.of(jax.jit(call), *arrays)
        yield compare(
            "jax.jit", ours, {"eager": partial(eager, *own)}, 1 / MOST_TIME, cell=name, **timing
        )
