"""Which spline serves a call of an `Interpolator`: its own, or one for autograd or a graph."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from sys import modules
from typing import TYPE_CHECKING, Any, Self

from knotwork import _arrays, _core
from knotwork._arrays import Array, GradientError, as_tuple, to_bool, units, wants_gradient
from knotwork._grid import Grid, GridSpec, TracedAxis
from knotwork._jax import register_tree
from knotwork._numba.reader import Reader
from knotwork._steps import tracer_of
from knotwork._steps.grid import StepGrid, settled_spec, traced_grid
from knotwork._steps.spline import StepSpline
from knotwork._torch import is_compiling, is_parameter

if TYPE_CHECKING:
    from knotwork._torch.interpolator import FollowingSpline

_CALL = "Interpolator"


class SplineHolder:
    """The state of an `Interpolator`, which has the public methods."""

    __slots__ = (
        "__weakref__",
        "_is_ready",
        "_leaves",
        "_lent",
        "_reader",
        "_recipe",
        "_smooth",
        "_spec",
        "_spline",
        "_tracked",
    )
    _spec: GridSpec
    _spline: Any
    """A `_core.Interpolator`, or one of the classes that have its methods for a framework."""
    _smooth: tuple[float, ...] | None
    _lent: Array
    """The caller's array, if ``copy=False`` let the spline use it in place, or else None."""
    _tracked: StepSpline | None
    """The spline for autograd, kept by the first call whose points require a gradient."""
    _leaves: Any
    _recipe: Any
    """What JAX and PyTorch keep of a spline that their graphs have used."""
    _reader: Reader | None
    _is_ready: bool
    """Whether it had its recipe from the start, so that a graph need not guard on its identity."""

    def _adopt(self, spec: Any, spline: Any) -> None:
        self._spec, self._spline = spec, spline
        self._lent = self._tracked = self._leaves = self._recipe = self._smooth = self._reader = (
            None
        )
        self._is_ready = False

    def _make(self, grid: Grid, options: Any, data: Array, knots: int | None, copy: bool) -> None:
        """``knots`` is the value of a `KnotRule`, which TorchDynamo could not trace, or None."""
        if is_compiling():
            from knotwork._torch.compiling import DeferredSpec, GraphSpline

            deferred = DeferredSpec(_CALL, grid, options)
            return self._adopt(deferred, GraphSpline(deferred.arguments, data, knots, True, copy))
        register_tree()
        rule = None if knots is None else _core.KnotRule(knots)
        if framework := tracer_of(data, grid):
            spec, axes = traced_grid(framework, _CALL, grid, options)
            with framework.recording():
                made = StepSpline.of_data(framework, StepGrid.of(spec), axes, data, rule, copy=copy)
            return self._adopt(spec, made)
        return self._build(GridSpec(_CALL, grid, *options), grid, data, rule, copy)

    def _build(
        self, spec: GridSpec, grid: Grid, data: Array, knots: _core.KnotRule | None, copy: bool
    ) -> None:
        def make(array: Array, copy: bool) -> _core.Interpolator:
            return _core.Interpolator.make(spec.axes(grid), array, knots, spec.compiled, copy)

        self._adopt(spec, None)
        data, copy = units.magnitude_of(data), to_bool(copy, _CALL, "copy")
        if is_parameter(data):
            self._spline = self._following(partial(make, copy=False), data, knots)
            return
        self._spline = make(data, copy)
        if not copy:
            self._lent = data

    def _following(
        self,
        make: Callable[[Array], _core.Interpolator],
        parameter: Array,
        knots: _core.KnotRule | None,
    ) -> "FollowingSpline":
        from knotwork._torch.interpolator import FollowingSpline

        return FollowingSpline.of(self._spec, make, parameter, knots)

    def _tracer(self, *arrays: Array) -> Any:
        """Return the framework in whose graph an ordinary spline meets these arrays, if any."""
        kind = getattr(self._spline, "kind", None)
        return kind and (tracer_of(*arrays) or (kind.is_traced(None) and kind.framework(None)))

    def _instead(self, error: TypeError, *arrays: Array) -> Any:
        """Return the spline for a call that was refused, if that is traced or needs a gradient."""
        if framework := self._tracer(*arrays):
            return framework.spline_of(self)
        given = [item for array in arrays for item in as_tuple(array)]
        if not (isinstance(error, GradientError) and wants_gradient(*given)):
            raise error
        from knotwork._torch.interpolator import FollowingSpline, constant_steps

        if isinstance(self._spline, FollowingSpline):
            return self._spline.steps_now()
        if not isinstance(self._spline, _core.Interpolator):
            raise error
        lent = _arrays.detached(self._lent)
        tracked = self._tracked or constant_steps(self._spec, self._spline, lent)
        if self._lent is None:
            self._tracked = tracked
        return tracked

    def _call(self, method: str, arrays: Any, *arguments: Any) -> Any:
        """Call a method of whichever spline suits these arrays."""
        try:
            return getattr(self._spline, method)(*arguments)
        except TypeError as error:
            spline = self._instead(error, *arrays)
        return getattr(spline, method)(*arguments)

    def _compiled(self, *arrays: Array) -> Any:
        """Return the spline for code that TorchDynamo traces, or None to break its graph."""
        from knotwork._torch.compiling import graph_spline

        return graph_spline(self, arrays)

    def _settled(self) -> Self:
        """Return this, or for one that has come out of a graph an ordinary spline."""
        spline = self._spline.steps() if hasattr(self._spline, "steps") else self._spline
        if not isinstance(spline, StepSpline):
            return self
        other = self._around(None)
        other._adopt(*spline.settled(self._spec))
        other._smooth = self._smooth
        return other

    def _settled_spec(self) -> GridSpec:
        """Return the spec, with the nodes of any axis that a graph has computed."""
        spec, axes = self._spec, getattr(self._spline, "axes", ())
        if isinstance(spec, GridSpec) and not any(isinstance(x, TracedAxis) for x in spec.grid):
            return spec
        if tracer_of([axis.array for axis in axes]):
            raise TypeError(f"{_CALL}: the grid is being traced, so its nodes are not known yet")
        return settled_spec(spec, axes)

    def _constant(self) -> _core.Interpolator:
        spline = self._spline
        return spline if isinstance(spline, _core.Interpolator) else spline.constant()

    def _unmoving(self) -> _core.Interpolator:
        """Return a spline whose addresses stay good. PyTorch may move a tensor's memory."""
        spline = self._constant()
        return spline.to(spline.kind, spline.device) if spline.borrows_tensor else spline

    def _point_reader(self) -> Reader:
        if self._reader:
            return self._reader
        own = self._settled()
        reader = Reader(own._spec, spline := own._unmoving())
        if spline is self._spline:
            self._reader = reader
        return reader

    @property
    def _numba_type_(self) -> Any:
        if "numba" not in modules:
            raise AttributeError("_numba_type_")
        return import_module("knotwork._numba.calls").type_of(self)

    def _lazily(self, method: str, points: Array, **options: Any) -> Any:
        from knotwork._dask.points import evaluate

        if (settled := self._settled()) is not self:
            return settled._lazily(method, points, **options)
        rank, axis = len(self._spec.grid), self._spec.options["axis"]
        if self._spec.units and method != "_solve":  # whose target has the unit of the values
            points = units.points_in(self._spec.units, rank, points, _CALL)
        return evaluate(self._around(self._constant()), method, points, rank, axis, **options)

    def _around(self, spline: Any) -> Self:
        other = object.__new__(type(self))
        other._adopt(self._spec, spline)
        if type(self).__dictoffset__:  # a subclass
            vars(other).update(vars(self))
        return other
