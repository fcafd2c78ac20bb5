"""Threads, kernel choice and facts about the build."""

from collections.abc import Iterator
from contextlib import contextmanager

from knotwork import _core
from knotwork._arrays import to_int


def get_num_threads() -> int:
    """Return the number of CPU threads that large calls use."""
    return _core.get_num_threads()


def set_num_threads(n: int) -> None:
    """Set the number of CPU threads that large calls use. Results do not depend on it."""
    if abs(to_int(n, "set_num_threads", "the count")) >= 2**31:
        raise ValueError(f"set_num_threads: a count of {n} is out of range")
    _core.set_num_threads(n)


def show_config() -> None:
    """Print the version, SIMD target, threads, CUDA toolkit, driver and devices."""
    for label, fact in _core.configuration():
        print(f"{label:<15}{fact}")


@contextmanager
def strategy(name: str) -> Iterator[None]:
    """Choose how this thread's calls are computed, within a ``with`` block.

    ``"auto"`` picks the fastest kernel. ``"reference"`` is the portable CPU kernel in float64,
    wherever the data is. The name of a kernel forces it, and raises where it does not apply.
    """
    if not isinstance(name, str):
        raise TypeError(f"strategy: the name must be text, but is {name!r}")
    previous = _core.exchange_strategy(name)
    try:
        yield
    finally:
        _core.exchange_strategy(previous)
