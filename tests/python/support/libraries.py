"""Moves test data in and out of each array library, by that library's own means."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np
import pytest

from knotwork import _core


@dataclass
class Library:
    name: str
    module: ModuleType
    on_gpu: bool
    put: Callable
    get: Callable
    owns: Callable

    def __call__(self, data):
        return self.put(np.asarray(data))

    def numpy(self, array):
        assert self.owns(array), f"expected a {self.name} array, got {type(array)}"
        return self.get(array)


def require(module, on_gpu):
    if on_gpu and not _core.cuda_device_count():
        pytest.skip("no GPU")
    return pytest.importorskip(module)


def numpy_library():
    return Library("numpy", np, False, np.asarray, np.asarray, lambda a: type(a) is np.ndarray)


def cupy_library():
    cupy = require("cupy", True)
    return Library(
        "cupy", cupy, True, cupy.asarray, cupy.asnumpy, lambda a: type(a) is cupy.ndarray
    )


def torch_library(device):
    torch = require("torch", device == "cuda")
    return Library(
        "torch",
        torch,
        device == "cuda",
        lambda a: torch.tensor(a.copy(), device=device),
        lambda a: a.cpu().numpy(),
        lambda a: isinstance(a, torch.Tensor) and a.device.type == device,
    )


def jax_library(platform):
    jax = require("jax", platform == "gpu")
    try:
        device = jax.devices(platform)[0]
    except RuntimeError:
        pytest.skip(f"this JAX has no {platform} backend")
    return Library(
        "jax",
        jax,
        platform == "gpu",
        lambda a: jax.device_put(a, device),
        np.asarray,
        lambda a: isinstance(a, jax.Array) and a.device == device,
    )


def numba_library():
    cuda = require("numba.cuda", True)
    return Library(
        "numba",
        cuda,
        True,
        lambda a: cuda.to_device(a.copy()),
        lambda a: require("cupy", True).asarray(a).get(),  # Numba cannot download a strided array
        lambda a: type(a).__name__ == "DeviceNDArray",
    )


LIBRARIES = {
    "numpy": numpy_library,
    "torch-cpu": lambda: torch_library("cpu"),
    "jax-cpu": lambda: jax_library("cpu"),
    "cupy": cupy_library,
    "torch-cuda": lambda: torch_library("cuda"),
    "jax-cuda": lambda: jax_library("gpu"),
    "numba": numba_library,
}
