"""Fixtures that run one test on every device, library or kernel that is present."""

import os
from functools import partial

import numpy as np
import pytest
from libraries import LIBRARIES, require

import knotwork as kw
from knotwork._kernels import launches_of, with_each_kernel

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "true")
# For xdist's workers: these threads spin after each call, on a core that another worker needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def rng():
    return np.random.default_rng(2026)


@pytest.fixture
def threads():
    """Sets the number of threads, until the test ends."""
    before = kw.get_num_threads()
    yield kw.set_num_threads
    kw.set_num_threads(before)


@pytest.fixture(params=LIBRARIES)
def library(request):
    return LIBRARIES[request.param]()


@pytest.fixture(params=["numpy", "cupy"])
def xp(request):
    """One library for each backend."""
    return LIBRARIES[request.param]()


@pytest.fixture
def cupy():
    return LIBRARIES["cupy"]().module


@pytest.fixture(params=["cpu", "cuda"])
def noise(request):
    """Makes float64 tensors of uniform noise, on each device."""
    require("torch", request.param == "cuda")
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return partial(torch.rand, dtype=torch.float64, device=request.param)


@pytest.fixture
def each_kernel(xp):
    """Calls a whole test body under every strategy, and returns the kernels that it reached."""

    def run(body):
        device = 0 if xp.on_gpu else -1
        launches_of(body, "reference", device)
        return set().union(*(launched for _, launched in with_each_kernel(body, device)))

    return run
