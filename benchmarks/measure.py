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
    peers: dict[str, float]
    bar: float | None
    """The least speed-up over the fastest peer. None if there is a limit instead."""
    floor: float | None = None
    limit: float | None = None
    """The most time, as a multiple of the floor."""

    @property
    def peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def speed_up(self) -> float:
        return self.peers[self.peer] / self.ours

    @property
    def share(self) -> float:
        """Our speed, as a share of the floor's."""
        return self.floor / self.ours

    @property
    def ratio(self) -> float:
        """What the cell is judged by. Higher is better."""
        return self.share if self.limit else self.speed_up

    @property
    def least_ratio(self) -> float:
        return 1 / self.limit if self.limit else self.bar

    @property
    def margin(self) -> float:
        """At least 1 if the bar or the limit is met."""
        return self.ratio / self.least_ratio


def on_host(array: Any) -> np.ndarray:
    return array.get() if hasattr(array, "get") else np.asarray(array)


def check_to_rounding(found: Any, theirs: Any, name: str) -> None:
    np.testing.assert_allclose(on_host(found), on_host(theirs), 1e-11, 1e-12, err_msg=name)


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
    rounds: int = ROUNDS,
    least_calls: int = LEAST_CALLS,
) -> dict[str, float]:
    """Return median microseconds. Taking turns spreads the machine's drift over everyone."""
    calls = dict.fromkeys(contenders, least_calls)
    for name, run in contenders.items():
        for _ in range(2):  # the first estimate is of cold calls
            calls[name] = max(least_calls, int(SECONDS_PER_TURN / timer(run, calls[name], wait)))
    turns = [
        {n: timer(run, calls[n], wait) for n, run in contenders.items()} for _ in range(rounds)
    ]
    return {name: 1e6 * statistics.median(turn[name] for turn in turns) for name in contenders}


def compare(
    group: str,
    ours: Contender,
    peers: dict[str, Contender],
    bar: float | None,
    *,
    cell: str = "",
    floor: float | None = None,
    limit: float | None = None,
    check: Callable[[Any, Any, str], None] | None = check_to_rounding,
    per_call: int = 1,
    **timing: Any,
) -> Result:
    """Check our result against every peer's, unless the caller has, then time them all."""
    for name, peer in peers.items() if check else ():
        check(ours(), peer(), name)
    times = {n: t / per_call for n, t in time_in_turns({"": ours, **peers}, **timing).items()}
    own = times.pop("")
    return Result(group, cell, own, times, bar, floor, limit)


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
