"""Fixtures that run one test on every device, library or kernel that is present."""

import os
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from libraries import LIBRARIES, require

import knotwork as kw
from knotwork import _core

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
    """Calls a test body under every strategy, passing over kernels that cannot serve it."""

    @contextmanager
    def trying(name):
        try:
            with kw.strategy(name):
                yield
        except ValueError as error:
            if f"the '{name}' kernel needs" not in str(error):
                raise
        except AssertionError as error:
            error.add_note(f"under strategy {name!r}")
            raise

    def run(body):
        for name in ["auto", "reference", *_core.kernel_names(0 if xp.on_gpu else -1)]:
            with trying(name):
                body()

    return run
