"""Interpolation to fixed points."""

import math
from typing import Any, Self

from knotwork import _arrays, _core, _pickling
from knotwork._arrays import Array, GradientError, as_tuple, to_bool, units
from knotwork._grid import Grid, GridSpec, Methods, Names, Periods
from knotwork._steps import tracer_of
from knotwork._steps.grid import StepGrid, settled_spec, traced_grid
from knotwork._steps.plan import StepPlan
from knotwork._steps.points import HeldPoints
from knotwork._stray_points import points_last
from knotwork._torch import is_compiling, is_parameter

_CALL = "Plan"


class Plan:
    """Locates ``points`` on a grid once, to interpolate any values there. Immutable, thread-safe.

    ``plan(values)`` equals ``Interpolator(grid, values, ...)(points)``. Making a plan costs about
    ten such calls, so it suits points that stay fixed over many calls, or a need for `adjoint`.

    Parameters
    ----------
    grid : sequence of axes
        Each is a `Uniform`, or a 1-d array that strictly ascends or descends.
    points : array or tuple of arrays
        For a grid of d axes, an array of shape (..., d), or a tuple of d coordinate arrays that
        broadcast. On a grid of one axis, every element is a point. The plan lives on their device.
    method, ends, outside, fill, period, skipna, axis, check
        As for `Interpolator`, except that ``method`` cannot be ``"pchip"``.

    Raises
    ------
    ValueError
        If the grid or an option is invalid, ``points`` has the wrong shape, or a point is beyond
        the grid under ``outside="error"``.
    TypeError
        If the points are not real, or an option has the wrong type.

    Notes
    -----
    PyTorch and JAX can compile its calls, and differentiate them in the points and, without
    ``skipna``, in the values. If the points require a gradient, every call reads them anew.

    Examples
    --------
    >>> import knotwork as kw
    >>> plan = kw.Plan([[0, 1, 2]], [0.5, 1.5])
    >>> plan([0, 10, 40]).tolist(), plan([2, 4, 6]).tolist()
    ([5.0, 25.0], [3.0, 5.0])
    """

    __slots__ = ("__weakref__", "_plan", "_points", "_recipe", "_spec", "_tracked")
    _plan: Any
    """A `_core.Plan`, or one of the classes that have its methods for a framework."""
    _spec: Any
    _recipe: Any
    """What PyTorch keeps of a plan that its graphs have used."""
    _tracked: StepPlan | None

    @points_last("Plan(grid, (xs, ys))")
    def __init__(
        self,
        grid: Grid,
        points: Array,
        *,
        method: Methods = "linear",
        ends: Names = "not-a-knot",
        outside: Names = "fill",
        fill: complex = math.nan,
        period: Periods = None,
        skipna: bool | float = False,
        axis: int = 0,
        check: bool = True,
    ) -> None:
        options = method, ends, outside, fill, period, skipna, axis, check
        self._tracked = self._recipe = None
        if is_compiling():
            from knotwork._torch.compiling import DeferredSpec, GraphPlan

            self._spec = DeferredSpec(_CALL, grid, options)
            self._plan = GraphPlan(self._spec.arguments, points)
            return
        if framework := tracer_of(points, grid):
            self._spec, axes = traced_grid(framework, _CALL, grid, options)
            held = HeldPoints.of(framework, points, len(self._spec.grid), _CALL)
            with framework.recording():
                held = held.copy(framework)
            self._plan = StepPlan(framework, StepGrid.of(self._spec), axes, held)
            return
        self._spec = GridSpec(_CALL, grid, *options)
        # Compute lazy points once, here, since the plan reads them several times.
        points = _arrays.filled_points(self._spec.read_points(points), _CALL)
        if any(map(is_parameter, as_tuple(points))):
            from knotwork._torch.plan import FollowingPlan

            self._plan = FollowingPlan(self._spec, points)
        else:
            self._locate(points, *_core.placement_of(as_tuple(points), _CALL, "points"))

    def _locate(self, points: Array, kind: Any, device: int) -> None:
        axes = self._spec.axes(self._spec.grid)
        self._plan = _core.Plan.make(axes, points, self._spec.compiled, kind, device)
        self._points = _moved(points, device)  # for pickles and derivatives

    def _compiled(self, array: Array) -> Any:
        """Return the plan for code that TorchDynamo traces, or None to break its graph."""
        from knotwork._torch.compiling import graph_plan

        return graph_plan(self, array)

    def _settled(self) -> "Plan":
        """Return this, or for one that has come out of a graph an ordinary plan."""
        if hasattr(self._plan, "kind"):
            return self
        spec = settled_spec(self._spec, getattr(self._plan, "axes", ()))
        return Plan(spec.grid, self._plan.constant_points(), **spec.options)

    def _instead(self, error: TypeError, array: Array) -> Any:
        """Return the plan for a call that was refused, if that is traced or needs a gradient."""
        kind = getattr(self._plan, "kind", None)
        if framework := kind and (
            tracer_of(array) or (kind.is_traced(None) and kind.framework(None))
        ):
            return framework.plan_of(self)
        if not isinstance(error, GradientError):
            raise error
        from knotwork._torch.plan import constant_steps

        if not isinstance(self._plan, _core.Plan):
            raise error
        if self._tracked is None:
            self._tracked = constant_steps(self._spec, self._plan, self._points)
        return self._tracked

    def __call__(self, values: Array, out: Array | None = None) -> Array:
        """Interpolate ``values`` to the plan's points, fitting a spline first if the method asks.

        Parameters
        ----------
        values : array
            On the plan's device, with the grid's shape from ``axis`` on. Other axes hold several
            fields, which is faster than a call for each.
        out : array, optional
            To write to: of the result's shape, and floating, or complex if the result is.

        Returns
        -------
        array
            From the library of ``values``, with the points' shape in place of the grid's axes.

        Raises
        ------
        ValueError
            If ``values`` or ``out`` has the wrong shape, or a fit meets NaN or inf.
        TypeError
            If ``out`` has the wrong dtype or would lose a gradient.

        Examples
        --------
        >>> import knotwork as kw
        >>> plan = kw.Plan([[0, 1]], [0.25, 0.5])
        >>> plan([[0, 100], [4, 200]]).tolist()  # a column for each of two fields
        [[1.0, 125.0], [2.0, 150.0]]
        """
        if is_compiling() and (graph := self._compiled(values)) is not None:
            return graph.apply(values, out)
        values = units.magnitude_of(values)
        try:
            return self._plan.apply(values, out)
        except TypeError as error:
            plan = self._instead(error, values)
        return plan.apply(values, out)

    def adjoint(self, cotangent: Array, deterministic: bool = True) -> Array:
        """Apply the transpose of the interpolation, which spreads numbers from points to nodes.

        It is the backward pass: from a gradient in ``plan(values)`` it gives that in ``values``.

        Parameters
        ----------
        cotangent : array
            Shaped like a result of the plan. Points that get ``fill`` or NaN add nothing.
        deterministic : bool
            If False, a GPU may add in any order, so the last bits can vary between runs.

        Returns
        -------
        array
            Shaped like the values.

        Raises
        ------
        ValueError
            If ``cotangent`` has the wrong shape, or the plan has ``skipna``, which is not linear.

        Examples
        --------
        >>> import knotwork as kw
        >>> plan = kw.Plan([[0, 1, 2]], [0.25, 2])
        >>> plan.adjoint([4, 10]).tolist()
        [3.0, 1.0, 10.0]
        """
        if is_compiling() and (graph := self._compiled(cotangent)) is not None:
            return graph.adjoint(cotangent, deterministic)
        deterministic = to_bool(deterministic, _CALL, "deterministic")
        try:
            return self._plan.adjoint(cotangent, deterministic)
        except TypeError as error:
            plan = self._instead(error, cotangent)
        return plan.adjoint(cotangent, deterministic)

    def to(self, device: object) -> Self:
        """Return a plan for the same points and options, on the CPU or a GPU.

        Parameters
        ----------
        device : str or torch.device
            ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

        Returns
        -------
        Plan
            One that takes its values on that device.

        Raises
        ------
        ValueError
            If ``device`` is none of those.
        RuntimeError
            If CUDA cannot be used.
        TypeError
            If the points require a gradient, except under ``torch.no_grad()``.

        Examples
        --------
        >>> import knotwork as kw
        >>> plan = kw.Plan([[0, 1]], [0.5]).to("cpu")
        >>> plan.device, plan([0, 10]).tolist()
        ('cpu', [5.0])
        """
        index = _arrays.parse_device(device, _CALL)
        other = object.__new__(type(self))
        other._restore(
            self.__getstate__(), _arrays.kind_on(index, self._settled()._plan.kind), index
        )
        return other

    @property
    def device(self) -> str:
        """Where the plan is stored and applied: ``"cpu"`` or ``"cuda:N"``."""
        return _arrays.device_name(self._settled()._plan.device)

    def __repr__(self) -> str:
        if isinstance(self._plan, StepPlan):
            return f"<Plan: {self._spec}, of a graph>"
        return f"<Plan: {self._settled()._spec}, {self.device}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        plan = self._settled()._plan
        twin, followed = _pickling.deep_copy(self, memo, getattr(plan, "followed", None))
        if followed is not None:
            twin._spec, twin._plan = self._spec, plan.following(followed)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        own = self._settled()
        plan = own._plan
        points = own._points if isinstance(plan, _core.Plan) else plan.constant_points()
        return _pickling.seal(
            grid=own._spec.grid,
            options=own._spec.options,
            points=_moved(points, _arrays.HOST),
            attributes=getattr(self, "__dict__", {}),
            kind=plan.kind.name,
            device=plan.device,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "points", *_pickling.PLACEMENT)
        with _pickling.opening(self):
            _core.placement_of(as_tuple(state["points"]), _CALL, "points")  # for its checks
        self._restore(state, *_pickling.placement(state))

    def _restore(self, state: dict[str, Any], kind: Any, device: int) -> None:
        self._spec = GridSpec.unpickled(_CALL, self, state)
        self._tracked = self._recipe = None
        self._locate(_moved(state["points"], device), kind, device)
        if state["attributes"]:
            vars(self).update(state["attributes"])


def _moved(points: Array, device: int) -> Array:
    kind = _arrays.NUMPY if device == _arrays.HOST else _arrays.kind_named("owned")
    moved = tuple(_core.move(item, kind, device) for item in as_tuple(points))
    return moved if isinstance(points, tuple) else moved[0]
