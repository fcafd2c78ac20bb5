"""The filters of `resize` and `warp`, as objects and by name."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from knotwork import _core, _pickling
from knotwork._choices import choose


class Filter:
    """A method with its one parameter."""

    _method: ClassVar[str]
    _parameter: ClassVar[str]

    def _parts(self) -> tuple[str, Any]:
        return self._method, getattr(self, self._parameter)

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.seal(parameter=self._parts()[1])

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "parameter")
        self.__init__(state["parameter"])  # type: ignore[misc]


@dataclass(frozen=True)
class Nearest(Filter):
    """A ``method`` for `resize` or `warp`: copy one sample, chosen by the rule ``tie``.

    Parameters
    ----------
    tie : str
        ``"up"`` or ``"down"`` takes the closer sample, and at a tie the higher or the lower index.
        ``"floor"`` or ``"ceil"`` always rounds the position that way. ``"nearest"`` uses ``"up"``.

    Raises
    ------
    ValueError
        From the call, if ``tie`` is none of those.

    Examples
    --------
    >>> import knotwork as kw
    >>> x = [10, 20, 30, 40]  # the two outputs lie at indices 0.5 and 2.5
    >>> [kw.resize(x, 2, method=kw.Nearest(tie)).tolist() for tie in ("up", "down")]
    [[20, 40], [10, 30]]
    """

    tie: str
    _method, _parameter = "nearest", "tie"


@dataclass(frozen=True)
class Cubic(Filter):
    """A ``method`` for `resize` or `warp`: Keys's cubic convolution, with the parameter ``a``.

    Parameters
    ----------
    a : float
        The filter's slope at a distance of one sample; more negative is sharper. ``"cubic"`` uses
        -0.5, which is Catmull-Rom. OpenCV and PyTorch use -0.75.

    Raises
    ------
    ValueError, TypeError
        From the call, if ``a`` is not finite, or not a real number.

    Examples
    --------
    >>> import knotwork as kw
    >>> step = [0.0, 0.0, 32.0, 32.0]
    >>> kw.resize(step, 7, method=kw.Cubic(-0.75), align="corners", edge="clamp").tolist()
    [0.0, -3.0, 0.0, 16.0, 32.0, 35.0, 32.0]
    """

    a: float
    _method, _parameter = "cubic", "a"


@dataclass(frozen=True)
class Lanczos(Filter):
    """A ``method`` for `resize` or `warp`: the windowed sinc ``sinc(t) * sinc(t / lobes)``.

    Parameters
    ----------
    lobes : int
        The filter's radius, from 2 to 5. More lobes are sharper, ring more and take longer.
        ``"lanczos"`` uses 3, and OpenCV 4.

    Raises
    ------
    ValueError, TypeError
        From the call, if ``lobes`` is out of that range, or not an integer.

    Examples
    --------
    >>> import knotwork as kw
    >>> spike = [0.0, 0.0, 16.0, 0.0, 0.0]
    >>> y = kw.resize(spike, 9, method=kw.Lanczos(2), align="corners", edge="clamp")
    >>> y[1::2].round(6).tolist()  # halfway between the samples
    [-1.0, 9.0, 9.0, -1.0]
    """

    lobes: int
    _method, _parameter = "lanczos", "lobes"


@dataclass(frozen=True)
class Spline(Filter):
    """A ``method`` for `resize` or `warp`: the B-spline through the samples, as in SciPy.

    In a resize, it defaults to ``edge="reflect"`` and no antialiasing. From degree 2, the samples
    that it reads must be finite, and ``edge`` cannot be ``"drop"``.

    Parameters
    ----------
    degree : int
        From 0 to 5. ``"spline"`` uses 3.

    Raises
    ------
    ValueError, TypeError
        From the call, if ``degree`` is out of that range, or not an integer.

    Examples
    --------
    >>> import knotwork as kw
    >>> y = kw.resize([1.0, 5.0, 2.0], 5, method=kw.Spline(5), align="corners")
    >>> y[::2].round(6).tolist()  # it passes through the samples
    [1.0, 5.0, 2.0]
    """

    degree: int
    _method, _parameter = "spline", "degree"


Method: TypeAlias = str | Nearest | Cubic | Lanczos | Spline


def has_prefilter(method: _core.Filter | None) -> bool:
    return method is not None and method.kind is _SPLINE and method.degree not in (0, 1)


_SPLINE = _core.FilterKind.spline


def read_filter(call: str, method: Any) -> _core.Filter:
    name, given = method._parts() if isinstance(method, Filter) else (method, None)
    kind = choose(call, "method", name, _core.FilterKind)
    if given is None:
        return _core.Filter(kind)
    what = method._parameter
    if what == "tie":
        return _core.Filter(kind, tie=choose(call, what, given, _core.Tie))
    read = _core.to_float if what == "a" else _core.to_int
    parameter: dict[str, Any] = {what: read(given, call, what)}
    return _core.Filter(kind, **parameter)
