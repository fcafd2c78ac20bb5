"""Maps of labels, and the argmax of enlarged scores, beside SimpleITK and PyTorch."""

import gzip
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import knotwork as kw
from benchmarks.compilers import torch_compile
from benchmarks.measure import (
    Contender,
    Result,
    compare,
    no_wait,
    on_host,
    time_in_turns,
    wait_for_gpu,
)
from benchmarks.warps import SLIGHT_TURN

ATLAS = Path("/usr/share/mricron/templates/aal.nii.gz")
"""The AAL atlas (Tzourio-Mazoyer and others, 2002), from Debian's package mricron-data."""


def by_itk(atlas: np.ndarray, matrix: np.ndarray, size: tuple[int, ...]) -> Contender:
    import SimpleITK

    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    reverse = matrix[::-1]
    transform = SimpleITK.AffineTransform(
        reverse[:, -2::-1].ravel().tolist(), reverse[:, -1].tolist()
    )
    image, blank = map(SimpleITK.GetImageFromArray, (atlas, np.zeros(size, atlas.dtype)))
    return lambda: SimpleITK.GetArrayFromImage(
        SimpleITK.Resample(image, blank, transform, SimpleITK.sitkLabelLinear)
    )


def check_but_for_ties(found: Any, theirs: Any, name: str) -> None:
    """A peer's rounding breaks some ties the other way."""
    wrong = float((found != theirs).sum()) / np.prod(found.shape)
    assert wrong < 5e-3, f"{wrong:.2%} of the results differ from those of {name}"


def maps(device: str) -> Iterator[Result]:
    if device == "cuda":
        import cupy as xp
    else:
        xp = np
    wait = wait_for_gpu if device == "cuda" else no_wait
    # The voxels are the file's last bytes.
    voxels = np.frombuffer(gzip.decompress(ATLAS.read_bytes())[-181 * 217 * 181 :], np.uint8)
    atlas = voxels.reshape(181, 217, 181)
    for labels, scale in (atlas, 1.5), (atlas[30:150, 40:180].astype(np.int16), 2.2):
        x, size = xp.asarray(labels), tuple(int(scale * n) for n in labels.shape)
        middle = (np.array(labels.shape) - 1) / 2
        rates = np.divide(labels.shape, size)
        turn = np.c_[SLIGHT_TURN, middle - SLIGHT_TURN @ middle]
        for group, call, matrix in [
            ("enlarged", partial(kw.resize, x, size), np.c_[np.diag(rates), rates / 2 - 0.5]),
            ("turned", partial(kw.warp, x, matrix=turn), turn),
        ]:
            ours, cell = partial(call, labels=True), f"{labels.shape} {labels.dtype}"
            found = on_host(ours())
            # A few slices stand for all, since the reference and ITK take minutes over those.
            first, slab = len(found) // 2, (4, *found.shape[1:])
            moved = np.c_[matrix[:, :3], matrix @ [first, 0, 0, 1]]
            ours_on_slab = partial(kw.warp, labels, matrix=moved, size=slab, labels=True)
            with kw.strategy("reference"):
                np.testing.assert_array_equal(found[first : first + 4], ours_on_slab())
            yield compare(
                f"{group}, against linear",
                ours,
                {"linear": call},
                1 / 4,
                cell=cell,
                check=None,
                wait=wait,
                least_calls=1,
            )
            if device == "cpu" and labels is atlas and find_spec("SimpleITK"):
                theirs = {"SimpleITK": by_itk(labels, moved, slab)}
                check_but_for_ties(found[first : first + 4], theirs["SimpleITK"](), "SimpleITK")
                times = time_in_turns({"": ours_on_slab, **theirs}, rounds=1, least_calls=1)
                yield Result(f"{group}, 4 slices", cell, times.pop(""), times, 20)


def scores(device: str) -> Iterator[Result]:
    import torch
    from torch.nn import functional

    def with_torch(x: Any, size: tuple[int, ...]) -> Any:
        mode = "trilinear" if len(size) == 3 else "bilinear"
        return functional.interpolate(x, size, mode=mode).argmax(1).to(torch.uint8)

    torch.set_num_threads(1)
    on_gpu = [
        ((1, 25, 160, 192, 192), torch.float16, (320, 512, 512)),
        ((8, 150, 128, 128), torch.float32, (512, 512)),
        ((4, 19, 129, 257), torch.float32, (1025, 2049)),
    ]
    on_cpu = [
        ((1, 25, 20, 96, 96), torch.float16, (40, 256, 256)),
        ((1, 150, 128, 128), torch.float32, (512, 512)),
    ]
    timing = {"wait": wait_for_gpu} if device == "cuda" else {"rounds": 3, "least_calls": 1}
    for shape, dtype, size in on_gpu if device == "cuda" else on_cpu:
        x = torch.randn(shape, dtype=dtype, device=device)
        yield compare(
            "enlarged scores",
            partial(kw.resize, x, size, axes=range(2, x.ndim), argmax=1),
            {"torch.compile": partial(torch_compile(with_torch), x, size)},
            2,
            cell=f"{shape} {str(dtype)[6:]}",
            check=check_but_for_ties,
            **timing,
        )
