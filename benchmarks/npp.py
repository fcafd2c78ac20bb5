"""NVIDIA's NPP, from the CUDA toolkit, as a peer for warps of frames."""

import ctypes
import shutil
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import Contender

MODES = {"nearest": 1, "linear": 2, "cubic": 4}


def _struct(*types: Any) -> Any:
    fields = [(f"field_{i}", own) for i, own in enumerate(types)]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


Size, Rectangle = _struct(*[ctypes.c_int] * 2), _struct(*[ctypes.c_int] * 4)
StreamContext = _struct(ctypes.c_void_p, *[ctypes.c_int] * 4, ctypes.c_size_t, *[ctypes.c_int] * 4)


@cache
def _library() -> ctypes.CDLL:
    folder = Path(shutil.which("nvcc")).resolve().parents[1] / "lib64"
    ctypes.CDLL(str(min(folder.glob("libnppc.so*"))), ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(min(folder.glob("libnppig.so*"))))


def _call(name: str, *arguments: Any) -> None:
    status = getattr(_library(), f"nppi{name}_Ctx")(*arguments, _context())
    assert status == 0, f"{name} gave status {status}"


@cache
def _context() -> Any:
    import cupy

    facts = cupy.cuda.runtime.getDeviceProperties(0)
    names = "multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock"
    return StreamContext(
        None, 0, *(facts[name] for name in (*names, "sharedMemPerBlock", "major", "minor"))
    )


def warps(frames: Any, matrix: np.ndarray, method: str) -> dict[str, Contender]:
    """Return a call for each frame, and one for the batch. ``matrix`` is from (x, y) of the output.

    NPP leaves alone what falls outside, so both write to zeros that are made here, and not timed.
    """
    import cupy

    count, height, width, channels = frames.shape
    out, pitch = cupy.zeros_like(frames), frames.strides[1]
    kind = "WarpPerspective" if len(matrix) == 3 else "WarpAffine"
    suffix = f"{'8u' if frames.dtype == np.uint8 else '32f'}_C{channels}R"
    forward = np.linalg.inv(matrix if len(matrix) == 3 else np.r_[matrix, [[0, 0, 1]]])[
        : len(matrix)
    ].copy()
    size, whole = Size(width, height), Rectangle(0, 0, width, height)
    pointers = [
        (ctypes.c_void_p(a.data.ptr), ctypes.c_void_p(b.data.ptr))
        for a, b in zip(frames, out, strict=True)
    ]

    def one_by_one() -> Any:
        for source, target in pointers:
            _call(
                f"{kind}_{suffix}",
                source,
                size,
                pitch,
                whole,
                target,
                pitch,
                whole,
                forward.ctypes,
                MODES[method],
            )
        return out

    # An item is two pointers with their pitches, one to the matrix, and room for its inverse.
    on_device, items = cupy.asarray(forward), np.zeros((count, 5 + forward.size), np.int64)
    items[:, :5] = [
        (source.value, pitch, target.value, pitch, on_device.data.ptr)
        for source, target in pointers
    ]
    listed = cupy.asarray(items)
    _call(f"{kind}BatchInit", ctypes.c_void_p(listed.data.ptr), count)

    def together(_matrix: Any = on_device) -> Any:
        _call(
            f"{kind}Batch_{suffix}",
            size,
            whole,
            whole,
            MODES[method],
            ctypes.c_void_p(listed.data.ptr),
            count,
        )
        return out

    return {"NPP": one_by_one, "NPP, batched": together}
