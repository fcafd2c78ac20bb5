"""Runs the same work through each kernel that can serve it, for checks and tests."""

from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeVar

from knotwork import _core, strategy

Kernel: TypeAlias = tuple[str, str]
"""An engine and a name. Several engines may have a kernel of the same name."""

_Result = TypeVar("_Result")


def launches_of(work: Callable[[], _Result], name: str, device: int) -> tuple[_Result, set[Kernel]]:
    """Run ``work`` under a strategy, and return its result and the kernels that it launched."""
    before = _core.kernel_launches(device)
    try:
        with strategy(name):
            result = work()
    except Exception as error:
        error.add_note(f"under strategy {name!r}")
        raise
    after = _core.kernel_launches(device)
    return result, {kernel for kernel, count in after.items() if count > before[kernel]}


def with_each_kernel(
    work: Callable[[], _Result], device: int
) -> Iterator[tuple[_Result, set[Kernel]]]:
    """Run ``work`` as the library chooses, and then preferring each kernel of the engines it used.

    A call that the preferred kernel cannot serve goes to another, so the work always runs whole.
    """
    result, launched = launches_of(work, "auto", device)
    yield result, launched
    used = {_family(engine) for engine, _ in launched}
    kernels = _core.kernel_launches(device)
    for name in dict.fromkeys(name for engine, name in kernels if _family(engine) in used):
        yield launches_of(work, f"prefer {name}", device)


def _family(engine: str) -> str:
    """A call may go to either of "resample" and "resample_volume"."""
    return engine.partition("_")[0]
