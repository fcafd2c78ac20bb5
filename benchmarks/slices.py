"""Slices and their backward passes, against the time that their bytes take to move."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.measure import Contender, Result, compare, gpu_rates, wait_for_gpu
from benchmarks.resize_gpu import SECTOR_BYTES, noise
from knotwork import slicing

FEATURES, PLANES = (64, 256, 128, 128), (32, 64, 224, 224)


@dataclass(frozen=True)
class Case:
    shape: tuple[int, ...]
    dtype: str
    text: str
    """The index, as it would be written."""

    @property
    def name(self) -> str:
        return f"{'x'.join(map(str, self.shape))} {self.dtype} [{self.text}]"

    @property
    def index(self) -> tuple[slice, ...]:
        parts = self.text.replace("...", ", ".join(":" * (len(self.shape) - self.text.count(","))))
        return tuple(
            slice(*(int(n) if n else None for n in p.split(":"))) for p in parts.split(", ")
        )

    def ours(self, array: Any, backward: bool) -> Contender:
        bounds = zip(*((s.start, s.stop, s.step) for s in self.index), strict=True)
        if backward:
            return partial(slicing.slice_backward, array, self.shape, *bounds)
        return partial(slicing.slice, array, *bounds)


PLAIN = [
    Case(FEATURES, "float32", ":, 32:224"),
    Case(FEATURES, "float32", "..., 1:-1, 1:-1"),
    Case(FEATURES, "float16", "..., ::-1"),
]
CROP = Case((64, 1080, 1920, 3), "uint8", ":, 27:1051, 101:1125")
STRIDED = [
    Case(FEATURES, "float32", "..., ::2, ::2"),
    Case((16, 2**20), "float32", ":, 1:-1"),
    Case((2**22, 8), "float32", ":, 2:5"),
    Case(PLANES, "float32", ":, 16:48"),
    Case(PLANES, "float32", "..., 16:-16, 16:-16"),
    Case(PLANES, "float32", "..., ::2, ::2"),
    Case(PLANES, "float32", "..., ::-1"),
    Case((64, 64), "float32", "8:24, 8:24"),
]


def among_zeros(zeros: Contender, index: Sequence[slice], values: Any) -> Any:
    result = zeros()
    result[index] = values
    return result


def check_equal(found: Any, theirs: Any, name: str) -> None:
    assert found.shape == theirs.shape, name
    assert (found == theirs).all(), name


def on_gpu(case: Case, limit: float, group: str = "", backward: bool = False) -> Result:
    import torch

    x, index = noise(case.shape, dtype=case.dtype), case.index
    y = case.ours(x, False)()
    moved = x.nbytes + y.nbytes
    if index[-1].step == -1:  # PyTorch has no negative steps
        peer = partial(torch.flip, y if backward else x, (-1,))
    elif backward:
        peer = partial(among_zeros, partial(torch.zeros_like, x), index, y)
    else:
        peer = partial(lambda: x[index].contiguous())
        is_read = among_zeros(partial(torch.zeros_like, x, dtype=bool), index, True)
        sectors = is_read.view(-1, SECTOR_BYTES // x.itemsize).any(1).count_nonzero()
        moved = SECTOR_BYTES * int(sectors) + y.nbytes
    rate, launch = gpu_rates()
    return compare(
        group or case.name,
        case.ours(y if backward else x, backward),
        {"PyTorch": peer},
        None,
        cell=case.name,
        floor=max(moved / rate, launch),
        limit=limit,
        check=check_equal,
        wait=wait_for_gpu,
    )


def plain() -> list[Result]:
    return [on_gpu(case, 1.15) for case in PLAIN]


def crop() -> list[Result]:
    return [on_gpu(CROP, 1.15)]


def strided() -> Iterator[Result]:
    results = [on_gpu(case, 1.3, "forward") for case in STRIDED]
    results += [on_gpu(case, 1.3, "backward", True) for case in (*PLAIN, CROP, *STRIDED)]
    yield from results
    yield from (replace(r, group=f"{r.group}, against PyTorch", bar=1, limit=None) for r in results)


def on_cpu() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    for large in (*PLAIN, CROP, *STRIDED[:-1]):
        case = replace(large, shape=(large.shape[0] // 8, *large.shape[1:]))
        x, index = (255 * rng.random(case.shape, "float32")).astype(case.dtype), case.index
        y = x[index].copy()
        zeros = partial(np.zeros, case.shape, case.dtype)
        for group, ours, peer in (
            ("forward", case.ours(x, False), x[index].copy),
            ("backward", case.ours(y, True), partial(among_zeros, zeros, index, y)),
        ):
            yield compare(group, ours, {"NumPy": peer}, 1, cell=case.name, check=check_equal)
