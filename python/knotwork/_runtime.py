"""Threads, kernel choice and facts about the build."""

from collections.abc import Iterator
from contextlib import contextmanager

from knotwork import _core
from knotwork._arrays import to_int


def get_num_threads() -> int:
    """Return the number of CPU threads that large calls use.

    Until `set_num_threads` is called, this is OpenMP's current limit, which ``OMP_NUM_THREADS``,
    threadpoolctl and ``torch.set_num_threads`` set. A forked child process has one thread.

    Examples
    --------
    >>> import knotwork as kw
    >>> kw.get_num_threads() >= 1
    True
    """
    return _core.get_num_threads()


def set_num_threads(n: int) -> None:
    """Set the number of CPU threads that large calls use. Results do not depend on it.

    The setting holds for the whole process, which from then on no longer follows OpenMP's limit.

    Parameters
    ----------
    n : int
        From 1 to 4096.

    Raises
    ------
    ValueError
        If ``n`` is out of that range.
    TypeError
        If ``n`` is not an integer.

    Examples
    --------
    >>> import knotwork as kw
    >>> kw.set_num_threads(4)  # doctest: +SKIP
    >>> kw.set_num_threads(0)
    Traceback (most recent call last):
    ValueError: set_num_threads: the count must be 1 to 4096, but is 0
    """
    if abs(to_int(n, "set_num_threads", "the count")) >= 2**31:
        raise ValueError(f"set_num_threads: a count of {n} is out of range")
    _core.set_num_threads(n)


def show_config() -> None:
    """Print the version, SIMD target, threads, CUDA toolkit, driver and devices.

    If no GPU can be used, it says why. Include its output in a bug report.

    Examples
    --------
    >>> import knotwork as kw
    >>> kw.show_config()  # doctest: +ELLIPSIS
    version ...
    SIMD target ...
    threads ...
    """
    for label, fact in _core.configuration():
        print(f"{label:<15}{fact}")


@contextmanager
def strategy(name: str) -> Iterator[None]:
    """Choose how this thread's calls are computed, within a ``with`` block.

    It is for checking a result or timing a kernel. Blocks may nest.

    Parameters
    ----------
    name : str
        ``"auto"``, as outside any block, picks the kernel expected to be fastest. ``"reference"``
        interpolates with the portable CPU kernel in float64, wherever the data is. The name of a
        kernel forces it; after ``"prefer "``, only for the calls that it can serve. The error for
        an unknown name lists the kernels.

    Yields
    ------
    None
        The previous choice is restored when the block ends.

    Raises
    ------
    ValueError
        On entry, if the name is unknown; or from a call that a forced kernel cannot serve.
    TypeError
        On entry, if ``name`` is not a string.

    Examples
    --------
    >>> import knotwork as kw
    >>> f = kw.Interpolator([[0, 1]], [0, 10])
    >>> with kw.strategy("reference"):
    ...     print(f(0.5))
    5.0
    """
    if not isinstance(name, str):
        raise TypeError(f"strategy: the name must be text, but is {name!r}")
    previous = _core.exchange_strategy(name)
    try:
        yield
    finally:
        _core.exchange_strategy(previous)
