"""Checks and times contenders, and describes the outcome."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

Contender = Callable[[], Any]

ROUNDS = 7
SECONDS_PER_TURN = 0.008
LEAST_CALLS = 3


@dataclass(frozen=True)
class Result:
    """One cell of a row. Times are in microseconds."""

    group: str
    """Cells of one group share a line of the table."""
    cell: str
    ours: float
    peer: str
    """The fastest peer."""
    peers: dict[str, float]
    bar: float
    floor: float | None = None

    @property
    def ratio(self) -> float:
        return self.peers[self.peer] / self.ours


def on_host(array: Any) -> np.ndarray:
    return array.get() if hasattr(array, "get") else np.asarray(array)


def no_wait() -> None:
    pass


def wait_for_gpu() -> None:
    import cupy

    cupy.cuda.runtime.deviceSynchronize()


def back_to_back(run: Contender, calls: int, wait: Callable[[], None]) -> float:
    wait()
    start = time.perf_counter()
    for _ in range(calls):
        run()
    wait()
    return (time.perf_counter() - start) / calls


def call_by_call(run: Contender, calls: int, wait: Callable[[], None]) -> float:
    times = []
    wait()
    for _ in range(calls):
        start = time.perf_counter()
        run()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_in_turns(
    contenders: dict[str, Contender],
    wait: Callable[[], None] = no_wait,
    timer: Callable[[Contender, int, Callable[[], None]], float] = back_to_back,
) -> dict[str, float]:
    """Return median microseconds. Taking turns spreads the machine's drift over everyone."""
    calls = dict.fromkeys(contenders, LEAST_CALLS)
    for name, run in contenders.items():
        for _ in range(2):  # the first estimate is of cold calls
            calls[name] = max(LEAST_CALLS, int(SECONDS_PER_TURN / timer(run, calls[name], wait)))
    rounds = [
        {n: timer(run, calls[n], wait) for n, run in contenders.items()} for _ in range(ROUNDS)
    ]
    return {name: 1e6 * statistics.median(turn[name] for turn in rounds) for name in contenders}


def compare(
    group: str,
    ours: Contender,
    peers: dict[str, Contender],
    bar: float,
    *,
    cell: str = "",
    floor: float | None = None,
    per_call: int = 1,
    **timing: Any,
) -> Result:
    """Check our result against every peer's, then time them all."""
    found = on_host(ours())
    for name, peer in peers.items():
        np.testing.assert_allclose(found, on_host(peer()), rtol=1e-11, atol=1e-12, err_msg=name)
    times = {n: t / per_call for n, t in time_in_turns({"": ours, **peers}, **timing).items()}
    own = times.pop("")
    return Result(group, cell, own, min(times, key=times.__getitem__), times, bar, floor)


@cache
def gpu_rates() -> tuple[float, float]:
    """Return the bytes that a copy reads and writes per microsecond, and one launch and wait."""
    import cupy

    large, small = cupy.random.random((2, 1 << 26)), cupy.random.random(1)
    copy = time_in_turns(
        {"": lambda: large[0].data.copy_from_device_async(large[1].data, 8 << 26)}, wait_for_gpu
    )
    launch = time_in_turns({"": lambda: cupy.negative(small, small)}, wait_for_gpu, call_by_call)
    return large.nbytes / copy[""], launch[""]
