"""Looks for cliffs: cases around the other rows, in which no peer may be faster."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.measure import Contender, Result, compare, no_wait, wait_for_gpu


class Sweep:
    """The peers and the random data of one device."""

    def __init__(self, device: str) -> None:
        self.device, self.on_gpu = device, device == "cuda"
        self.peer, package = ("CuPy", "cupyx.scipy") if self.on_gpu else ("SciPy", "scipy")
        self.xp = import_module("cupy" if self.on_gpu else "numpy")
        self.interpolate = import_module(f"{package}.interpolate")
        self.ndimage = import_module(f"{package}.ndimage")
        self.torch = import_module("torch")
        self.torch.set_num_threads(1)
        self.rng = self.xp.random.default_rng(0)

    def random(self, *shape: int, dtype: Any = float) -> Any:
        if np.dtype(dtype).kind == "f":
            return self.rng.random(shape).astype(dtype, copy=False)
        # No filter overshoots these, where peers differ on how to saturate.
        return self.rng.integers(40, 90, shape).astype(dtype)

    def tensor(self, array: Any) -> Any:
        return self.torch.from_dlpack(array)

    def race(self, group: str, cell: str, ours: Contender, **peers: Contender) -> Result:
        wait = wait_for_gpu if self.on_gpu else no_wait
        timing = {"wait": wait, "rounds": 3, "least_calls": 1}
        return compare(group, ours, peers, 1, cell=cell, check=self.check, **timing)

    def against(
        self,
        peer: str,
        group: str,
        cell: str,
        ours: Callable,
        theirs: Callable,
        *args: Any,
        **kw: Any,
    ) -> Result:
        """Race two functions that take the same arguments."""
        own, other = partial(ours, *args, **kw), partial(theirs, *args, **kw)
        return self.race(group, cell, own, **{peer: other})

    def check(self, found: Any, theirs: Any, name: str) -> None:
        """Peers locate points in float32, and so take another sample at a few ties."""
        is_tuple = type(found) is tuple
        for pair in zip(found, theirs, strict=True) if is_tuple else [(found, theirs)]:
            ours, own = (self.xp.asarray(x).reshape(-1) for x in pair)
            tolerance = 1 if own.dtype.kind in "iu" else 0.01 * float(abs(own).max())
            wrong = float((~(abs(ours.astype(float) - own) <= tolerance)).mean())
            assert wrong < 0.01, f"{wrong:.1%} of the results differ from those of {name}"
