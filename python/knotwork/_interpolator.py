"""Splines through values on a grid."""

import math
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from sys import modules
from typing import Any, Self

from knotwork import _arrays, _core, _files, _pickling
from knotwork._arrays import Array, units
from knotwork._calculus import Calculus
from knotwork._choices import choose
from knotwork._dask import has_lazy, refuse_out
from knotwork._grid import Grid, GridSpec, Methods, Names, Periods, Uniform
from knotwork._jax import register_tree
from knotwork._steps import tracer_of
from knotwork._steps.grid import StepGrid, axes_of
from knotwork._steps.spline import StepSpline
from knotwork._stray_points import points_last
from knotwork._torch import is_compiling, is_parameter
from knotwork._view import View

_CALL = "Interpolator"
_CONTINUED = _core.KnotRule.continued.value


class Interpolator(Calculus):
    """A tensor-product spline through ``values`` on a grid. Immutable and thread-safe.

    Call it with points to evaluate it. ``method``, ``ends``, ``outside`` and ``period`` take one
    value, or a list with one for each axis.

    Parameters
    ----------
    grid : sequence of axes
        1 to 12 axes, so ``[x]`` for a curve. Each is a `Uniform`, or a 1-d array of numbers or
        times that strictly ascends or descends.
    values : array
        Real or complex, with an axis for each of the grid's, and any others for several fields.
        The fit and all evaluations run on its device.
    method : str or int
        A degree from 0 to 5; its name, ``"nearest"``, ``"linear"``, ``"quadratic"``, ``"cubic"``,
        ``"quartic"`` or ``"quintic"``; or ``"pchip"``, a cubic that is monotone between nodes.
    ends : str
        The end condition, for degrees 2 to 5: ``"not-a-knot"`` (the outermost pieces are one
        polynomial, which needs degree + 1 nodes), ``"natural"`` (a cubic's second derivative is
        zero), ``"flat"`` (the slope is zero), ``"mirror"`` (the data is symmetric about the end
        node) or ``"reflect"`` (about the point half a step beyond it).
    outside : str
        What a point beyond the grid gives: ``"fill"``, ``"clamp"`` (the value at the edge),
        ``"linear"`` (the tangent there), ``"extend"`` (the last piece, continued) or ``"error"``.
    fill : number
        The result, derivatives included, under ``outside="fill"``.
    period : number or duration, optional
        Makes an axis wrap, whatever its ``ends`` and ``outside``. It is at least the axis's span.
    skipna : bool or float
        Whether to leave out the corners of a cell that are NaN, and rescale the other weights. A
        number from 0 to 1 is the least weight that must remain, or else the result is NaN. Every
        axis must be nearest or linear.
    axis : int
        The axis of ``values`` at which the grid starts.
    copy : bool
        If False, values that need neither a fit nor a change of dtype are used in place, so later
        writes to them change the results.
    check : bool
        If False, a fit does not look for NaN and inf, and so does not wait for the GPU.

    Raises
    ------
    ValueError
        If an axis is out of order or has too few nodes, ``values`` does not match the grid, an
        option is unknown, or a method above linear meets NaN or inf in ``values``.
    TypeError
        If ``values`` does not hold numbers, or an option has the wrong type.

    Notes
    -----
    Results have the dtype of floating or complex values. Integers and bools give float32 up to 16
    bits and else float64, but keep their dtype if every axis is nearest.

    PyTorch and JAX can compile its calls, and differentiate them in the points and, without
    ``"pchip"`` or ``skipna``, in ``values``. It is a JAX pytree. If ``values`` is a tensor that
    requires a gradient, every call reads it anew, so one object serves a whole training run.

    Examples
    --------
    >>> import knotwork as kw
    >>> f = kw.Interpolator([[0, 1], [0, 10]], [[0, 2], [4, 6]])
    >>> f([[0, 5], [0.5, 5], [2, 5]]).tolist()  # the last point is outside
    [1.0, 3.0, nan]
    >>> cube = kw.Interpolator([[0, 1, 2, 4]], [0, 1, 8, 64], method="cubic")
    >>> print(cube(3).round(6))
    27.0
    """

    __slots__ = ()

    def __init__(
        self,
        grid: Grid,
        values: Array,
        *,
        method: Methods = "linear",
        ends: Names = "not-a-knot",
        outside: Names = "fill",
        fill: complex = math.nan,
        period: Periods = None,
        skipna: bool | float = False,
        axis: int = 0,
        copy: bool = True,
        check: bool = True,
    ) -> None:
        options = method, ends, outside, fill, period, skipna, axis, check
        self._make(grid, options, values, None, copy)

    @classmethod
    def from_coefficients(
        cls,
        grid: Grid,
        coefficients: Array,
        *,
        method: Methods,
        ends: Names = "not-a-knot",
        outside: Names = "fill",
        fill: complex = math.nan,
        period: Periods = None,
        skipna: bool | float = False,
        axis: int = 0,
        copy: bool = True,
        check: bool = True,
    ) -> Self:
        """Make a spline from B-spline coefficients, as `coefficients` returns them, with no fit.

        Parameters
        ----------
        grid : sequence of axes
            As for `Interpolator`.
        coefficients : array
            An axis of n nodes has n + degree of them, or one fewer for an odd degree; a period
            longer than the axis counts as one more node. Along a nearest, linear or ``"pchip"``
            axis they are the values.
        method, ends, outside, fill, period, skipna, axis, copy, check
            As for `Interpolator`, but ``method`` is required.

        Returns
        -------
        Interpolator
            On the device of ``coefficients``.

        Raises
        ------
        ValueError
            If the shape of ``coefficients`` does not suit the grid and the method.
        ValueError, TypeError
            For a bad grid or option, as in `Interpolator`.

        Examples
        --------
        >>> import knotwork as kw
        >>> f = kw.Interpolator.from_coefficients([[0, 1, 2]], [0, 0, 6, 0, 0], method="cubic")
        >>> f([0, 1, 2]).round(6).tolist()  # one cubic B-spline, times 6
        [1.0, 4.0, 1.0]
        """
        self = object.__new__(cls)
        options = method, ends, outside, fill, period, skipna, axis, check
        self._make(grid, options, coefficients, _CONTINUED, copy)
        return self

    def __call__(
        self, points: Array, nu: int | Sequence[int] | None = None, out: Array | None = None
    ) -> Array:
        """Evaluate the spline, or one of its derivatives, at ``points``.

        Parameters
        ----------
        points : array or tuple of arrays
            For a grid of d axes, an array of shape (..., d), or a tuple of d coordinate arrays that
            broadcast. On a grid of one axis, every element is a point. A NaN coordinate gives NaN.
        nu : int or sequence of int, optional
            The order of the derivative along each axis: ``(0, 1)`` is df/dy.
        out : array, optional
            To write to: of the result's shape, and floating, or complex if the result is.

        Returns
        -------
        array
            Shaped like ``values``, with the shape of the points in place of the grid's axes. It is
            from the library of the points, or of ``values`` if the points are numbers or lists.
            Dask points give a lazy result.

        Raises
        ------
        ValueError
            If ``points``, ``nu`` or ``out`` has the wrong shape; or a point is beyond the grid,
            under ``outside="error"`` or where an integer result has no ``fill``.
        TypeError
            If the points are not real, or ``out`` has the wrong dtype or would lose a gradient.

        Examples
        --------
        >>> import knotwork as kw
        >>> f = kw.Interpolator([[0, 1], [0, 1]], [[0, 1], [2, 3]])  # 2x + y
        >>> f(([0, 0.5, 1], 0.5)).tolist()  # a tuple is (xs, ys)
        [0.5, 1.5, 2.5]
        >>> f([[0.5, 0.5]], nu=(1, 0)).tolist()
        [2.0]
        """
        # These checks are inlined: a helper call would add 10% to the time for a single point.
        if "torch" in modules and is_compiling() and (graph := self._compiled(points)) is not None:
            return graph.evaluate(points, nu, out)
        if "dask.array" in modules and has_lazy(points):
            refuse_out(_CALL, out)
            return self._lazily(
                "__call__", points, nu=_core.to_orders(nu, len(self._spec.grid), _CALL)
            )
        if self._spec.reads_points:
            points = self._spec.read_points(points)
        try:
            return self._spline.evaluate(points, nu, out)
        except TypeError as error:
            spline = self._instead(error, points)
        return spline.evaluate(points, nu, out)

    @points_last("f.value_and_gradient((xs, ys))")
    def value_and_gradient(self, points: Array) -> tuple[Array, Array]:
        """Return the values and all first derivatives at ``points``, in one call.

        Parameters
        ----------
        points : array or tuple of arrays
            As in a call: shape (..., d), or a tuple of d coordinate arrays.

        Returns
        -------
        value : array
            What ``f(points)`` gives.
        gradient : array
            Has a further last axis of length d, with the derivative along each axis of the grid.

        Raises
        ------
        ValueError, TypeError
            For bad points, as in a call.

        Examples
        --------
        >>> import knotwork as kw
        >>> f = kw.Interpolator([[0, 1], [0, 1]], [[0, 1], [2, 3]])  # 2x + y
        >>> value, gradient = f.value_and_gradient([0.5, 0.5])
        >>> value.tolist(), gradient.tolist()
        (1.5, [2.0, 1.0])
        """
        value, gradient = self._at("value_and_gradient", points)
        return value, gradient

    @points_last("f.hessian((xs, ys))")
    def hessian(self, points: Array) -> Array:
        """Return the matrix of second derivatives at each of ``points``.

        Parameters
        ----------
        points : array or tuple of arrays
            As in a call: shape (..., d), or a tuple of d coordinate arrays.

        Returns
        -------
        array
            Shaped like ``f(points)``, with two further last axes of length d.

        Raises
        ------
        ValueError, TypeError
            For bad points, as in a call.

        Examples
        --------
        >>> import knotwork as kw
        >>> f = kw.Interpolator([[0, 1], [0, 1]], [[0, 0], [0, 3]])  # 3xy
        >>> f.hessian([0.5, 0.5]).tolist()
        [[0.0, 3.0], [3.0, 0.0]]
        """
        return self._at("hessian", points)

    def _at(self, method: str, points: Array) -> Any:
        if is_compiling() and (graph := self._compiled(points)) is not None:
            return getattr(graph, method)(points)
        if has_lazy(points):
            return self._lazily(method, points)
        points = self._spec.read_points(points)
        return self._call(method, [points], points)

    def on_grid(
        self, *axes: Array | None, nu: int | Sequence[int] | None = None, out: Array | None = None
    ) -> Array:
        """Evaluate at every combination of the coordinates given for each axis.

        This regrids an axis at a time, and needs no meshgrid.

        Parameters
        ----------
        *axes : 1-d array, number or None
            One for each axis of the grid. None stands for that axis's own nodes, and a number drops
            the axis. Coordinates may come in any order, but sorted ones are faster.
        nu : int or sequence of int, optional
            The order of the derivative along each axis, as in a call.
        out : array, optional
            To write to: of the result's shape, and floating, or complex if the result is.

        Returns
        -------
        array
            Shaped like ``values``, with the lengths of ``axes`` in place of the grid's.

        Raises
        ------
        ValueError
            If there is not one argument for each axis, or one has several dimensions.
        ValueError, TypeError
            For bad coordinates or a bad ``out``, as in a call.

        Examples
        --------
        >>> import knotwork as kw
        >>> f = kw.Interpolator([[0, 1], [0, 1]], [[0, 1], [2, 3]])
        >>> f.on_grid([0, 0.5, 1], None).tolist()
        [[0.0, 1.0], [1.0, 2.0], [2.0, 3.0]]
        """
        if is_compiling() and (graph := self._compiled(axes)) is not None:
            return graph.on_grid(axes, nu, out)
        lines = [self._spec.read(*item) for item in enumerate(axes)]
        return self._call("on_grid", lines, lines, nu, out)

    def with_values(self, values: Array) -> Self:
        """Fit new values, reusing this spline's grid, options and matrix factorisations.

        Parameters
        ----------
        values : array
            As for `Interpolator`, and copied whatever ``copy`` was. Its dtype and its axes beyond
            the grid's may differ from those of the old values.

        Returns
        -------
        Interpolator
            A new spline. This one is unchanged.

        Raises
        ------
        ValueError, TypeError
            For bad values, as in `Interpolator`.

        Examples
        --------
        >>> import knotwork as kw
        >>> f = kw.Interpolator([[0, 1]], [0, 1])
        >>> print(f.with_values([10, 20])(0.5), f(0.5))
        15.0 0.5
        """
        if is_compiling() and (graph := self._compiled(values)) is not None:
            return self._around(graph.with_values(values))
        make, values = self._spline.with_values, units.magnitude_of(values)
        if framework := tracer_of(values):
            with framework.recording():
                if hasattr(self._spline, "kind"):
                    grid, axes = StepGrid.of(self._spec), axes_of(self._spec, ())
                    make = partial(StepSpline.of_data, framework, grid, axes, knots=None, copy=True)
                return self._around(make(values))
        if not hasattr(self._spline, "kind"):  # it is made of steps already
            return self._around(make(values))
        other = self._around(
            self._following(make, values, None) if is_parameter(values) else make(values)
        )
        if self._spec.is_compiled and _arrays.is_tensor(values):  # so that it reuses those graphs
            from knotwork._torch.objects import spline_recipe

            spline_recipe(other)
            other._is_ready = True
        return other

    def to(self, device: object) -> Self:
        """Return a copy of the spline on the CPU or a GPU, without fitting it again.

        Parameters
        ----------
        device : str or torch.device
            ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.

        Returns
        -------
        Interpolator
            One that evaluates on that device, and takes its points there.

        Raises
        ------
        ValueError
            If ``device`` is none of those.
        RuntimeError
            If CUDA cannot be used.

        Examples
        --------
        >>> import knotwork as kw
        >>> f = kw.Interpolator([[0, 1]], [0, 10]).to("cpu")
        >>> print(f.device, f(0.5))
        cpu 5.0
        """
        index = _arrays.parse_device(device, _CALL)
        own = self._settled()
        moved = own._around(own._spline.to(_arrays.kind_on(index, own._spline.kind), index))
        moved._smooth = own._smooth
        return moved

    def view(self) -> View:
        """Return an argument for a GPU kernel, which can then evaluate one point at a time.

        A ``numba.cuda`` kernel calls it as ``view(x, y)``. A CuPy ``RawKernel`` includes
        ``<knotwork/spline_view.h>`` from `get_include`, and declares the type ``view.type_name``.

        Returns
        -------
        View
            It keeps this interpolator's memory alive.

        Raises
        ------
        TypeError
            If the results are integers or complex, or PCHIP is mixed with other methods.

        Examples
        --------
        >>> import knotwork as kw
        >>> kw.Interpolator([[0, 1], [0, 1]], [[0.0, 1.0], [2.0, 3.0]]).view().type_name
        'knotwork::SplineView<double, 2, 1>'
        """
        return View.of(self._settled()._unmoving())

    def save(self, path: _files.Path) -> None:
        """Write a table file, which `load` and C++ can read. It replaces any file atomically.

        Parameters
        ----------
        path : str or os.PathLike
            By convention it ends in ``.safetensors``, since that is the container.

        Raises
        ------
        OSError
            If the file cannot be written. Any earlier one is then as it was.

        Examples
        --------
        >>> import tempfile
        >>> import knotwork as kw
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     kw.Interpolator([[0, 1]], [5, 7]).save(f"{folder}/line.safetensors")
        ...     print(kw.load(f"{folder}/line.safetensors")(0.5))
        6.0
        """
        own = self._settled()
        _files.write(path, own._spec, own._constant(), own._smooth)

    @property
    def coefficients(self) -> Array:
        """A copy of the B-spline coefficients, as `from_coefficients` takes them.

        Raises ValueError if the steps near an end of the grid are so uneven that these would not
        reproduce the values. A pickle stores any spline in full.
        """
        if is_compiling() and (graph := self._compiled()) is not None:
            return graph.coefficients()
        framework = self._tracer()
        return (framework.spline_of(self) if framework else self._spline).coefficients()

    @property
    def grid(self) -> tuple[Array | Uniform, ...]:
        """Each axis as it was given: a `Uniform`, or a copy of its nodes as a NumPy array."""
        axes = self._settled_spec().plain_axes()
        return tuple(axis if isinstance(axis, Uniform) else axis.copy() for axis in axes)

    @property
    def bounds(self) -> tuple[tuple[Any, Any], ...]:
        """For each axis, its least and its greatest node, or under a period the end of that."""
        if is_compiling() and isinstance(self._spec, GridSpec):
            from knotwork._torch.compiling import bounds_at

            constant: tuple[tuple[Any, Any], ...] = bounds_at(id(self))
            return constant
        return self._settled_spec().bounds()

    @property
    def method(self) -> str | tuple[str, ...]:
        """The name of the method, or one for each axis if they differ."""
        spec = self._spec if isinstance(self._spec, GridSpec) else self._settled_spec()
        names = tuple(spec.options["method"])
        return str(names[0]) if len(set(names)) == 1 else names

    @property
    def smooth(self) -> tuple[float, ...] | None:
        """The smoothing that `fit` used on each axis, or None for a spline from elsewhere."""
        return self._smooth

    @property
    def device(self) -> str:
        """Where the spline is stored and evaluated: ``"cpu"`` or ``"cuda:N"``."""
        return _arrays.device_name(self._settled()._spline.device)

    def __repr__(self) -> str:
        if isinstance(self._spline, StepSpline):
            return f"<Interpolator: {self._spec}, {self._spline.result_dtype}, of a graph>"
        own = self._settled()
        return f"<Interpolator: {own._spec}, {own._spline.result_dtype}, {own.device}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        spline = self._settled()._spline
        if isinstance(spline, _core.Interpolator):
            twin, _ = _pickling.deep_copy(self, memo)
            if spline.borrows_tensor and self._lent is not None:  # perhaps a module's buffer
                lent = deepcopy(
                    self._lent.detach() if self._lent.requires_grad else self._lent, memo
                )
                twin._build(twin._spec, twin._spec.grid, lent, spline.knots, False)
            return twin
        twin, followed = _pickling.deep_copy(self, memo, spline.followed)
        if followed is not None:
            twin._spec, twin._spline = self._spec, spline.following(followed)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        own = self._settled()
        spline = own._constant()
        return _pickling.seal(
            grid=own._spec.grid,
            options=own._spec.options,
            coefficients=spline.to(_arrays.NUMPY, _arrays.HOST).stored(_arrays.NUMPY),
            knots=spline.knots.name,
            smooth=self._smooth,
            result_dtype=spline.result_dtype,
            attributes=getattr(self, "__dict__", {}),
            kind=spline.kind.name,
            device=spline.device,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_format(self, state, "coefficients", "result_dtype", *_pickling.PLACEMENT)
        spec = GridSpec.unpickled(_CALL, self, state)
        if state["format"] == 1:
            state = state | {"knots": "continued"}
        _pickling.check_fields(self, state, "knots")
        knots = choose(_CALL, "the knots of a pickle", state["knots"], _core.KnotRule)
        axes, table = spec.axes(spec.grid), state["coefficients"]
        with _pickling.opening(self):
            on_host = _core.Interpolator.make(axes, table, knots, spec.compiled, False)
        register_tree()
        self._adopt(spec, on_host.to(*_pickling.placement(state)))
        with _pickling.opening(self):
            self._spline.result_dtype = state["result_dtype"]
        self._smooth = state.get("smooth")
        if state["attributes"]:
            vars(self).update(state["attributes"])


def load(path: _files.Path, device: object = "cpu") -> Interpolator:
    """Read a table file, from `Interpolator.save` or from C++. Nothing in it is executed.

    Parameters
    ----------
    path : str or os.PathLike
        The file.
    device : str or device
        As for `Interpolator.to`.

    Returns
    -------
    Interpolator
        With the coefficients that were saved, and no new fit.

    Raises
    ------
    ValueError
        If the file is cut short, inconsistent, not a table file, or of a later version.
    OSError
        If it cannot be read.

    Examples
    --------
    >>> import tempfile
    >>> import knotwork as kw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     kw.Interpolator([[0, 1]], [5, 7]).save(f"{folder}/line.safetensors")
    ...     print(kw.load(f"{folder}/line.safetensors").bounds)
    ((0, 1),)
    """
    is_for_host = _arrays.parse_device(device, "load") == _arrays.HOST
    spec, spline, smooth = _files.read(path)
    register_tree()
    f = object.__new__(Interpolator)
    f._adopt(spec, spline)
    f._smooth = smooth
    return f if is_for_host else f.to(device)
