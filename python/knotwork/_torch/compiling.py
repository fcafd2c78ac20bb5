"""The native calls under TorchDynamo, which cannot trace the bindings that read their arguments.

So each call enters the graph whole. PyTorch later runs it on fake tensors, as ``torch.export``
would, and records its steps. Such a call takes only tensors and plain data.
"""

import ctypes
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.compiler import allow_in_graph, assume_constant_result

import knotwork
from knotwork import _core
from knotwork._arrays import Array, dtypes
from knotwork._filters import Filter
from knotwork._grid import OPTIONS, GridSpec, Uniform
from knotwork._steps import framework_of
from knotwork._steps.grid import Held, StepGrid, traced_grid
from knotwork._steps.plan import StepPlan
from knotwork._steps.points import HeldPoints
from knotwork._steps.regrid import StepRegrid
from knotwork._steps.spline import StepSpline, result_dtype
from knotwork._steps.step import Framework
from knotwork._torch.internals import may_have_tangents, may_transform
from knotwork._torch.objects import grid_of, placed, plan_of, plan_recipe, spline_recipe
from knotwork._torch.operator import TRANSFORMED

_CLASS = "knotwork class"
_FITTED = _core.KnotRule.fitted.value
_SIZES = "size", "input_size", "output_shape"
"""The arguments that may stay symbols. Any other number is fixed, and guarded on."""


def _plain(given: Any) -> Any:
    if isinstance(given, Uniform):
        return {_CLASS: "Uniform", "fields": given._fields()}
    if isinstance(given, Filter):
        return {_CLASS: type(given).__name__, "fields": (given._parts()[1],)}
    if isinstance(given, np.ndarray):
        return torch.as_tensor(given)
    if isinstance(given, type | np.dtype):
        return _dtype_name(given)
    if isinstance(given, dict):
        return {key: _plain(item) for key, item in given.items()}
    if isinstance(given, tuple):
        return tuple(_plain(item) for item in given)
    return [_plain(item) for item in given] if isinstance(given, list | range) else given


@assume_constant_result  # type: ignore[untyped-decorator]
def _dtype_name(dtype: Any) -> str:
    return str(np.dtype(dtype).name)


def _restored(given: Any) -> Any:
    if isinstance(given, torch.SymInt | torch.SymFloat):
        return int(given) if isinstance(given, torch.SymInt) else float(given)
    if isinstance(given, dict):
        return getattr(knotwork, given[_CLASS])(*_restored(given["fields"]))
    if isinstance(given, tuple):
        return tuple(map(_restored, given))
    return [*map(_restored, given)] if isinstance(given, list) else given


def _has_tensor(given: Any) -> bool:
    return (
        any(_has_tensor(item) for item in given)
        if isinstance(given, list | tuple)
        else isinstance(given, Tensor)
    )


def _as_numpy(found: Any) -> Any:
    return tuple(own.numpy() for own in found) if isinstance(found, tuple) else found.numpy()


def _snapshot(given: Any) -> Any:
    """Copy tensors, but for those that an object must follow."""
    if isinstance(given, list | tuple):
        return type(given)([_snapshot(item) for item in given])
    return given.clone() if isinstance(given, Tensor) and not given.requires_grad else given


def _object_at(address: int) -> Any:
    """TorchDynamo passes only constants to code that runs as it traces, such as a live `id`."""
    return ctypes.cast(address, ctypes.py_object).value


def _run(function: Callable[..., Any], *arguments: Any) -> Any:
    return (torch.compiler.disable(function) if is_in_forward_mode() else function)(*arguments)


# Modes. TorchDynamo enters each for real as it traces, so these say where it stands.


@assume_constant_result  # type: ignore[untyped-decorator]
def is_in_forward_mode() -> bool:
    """A graph would lose the tangents, so such a call breaks it."""
    return may_have_tangents()


@assume_constant_result  # type: ignore[untyped-decorator]
def is_transforming() -> bool:
    return may_transform()


@assume_constant_result  # type: ignore[untyped-decorator]
def is_leaving() -> bool:
    """Traced by PyTorch 2.11, ``is_exporting`` would say yes under ``torch.compile`` too."""
    return bool(torch.compiler.is_exporting() or torch.onnx.is_in_onnx_export())


@allow_in_graph  # type: ignore[untyped-decorator]
def transformed(key: str, *arguments: Any) -> Any:
    return TRANSFORMED[key](*arguments)


# Functions.


@allow_in_graph  # type: ignore[untyped-decorator]
def _function(module: str, name: str, arguments: Any, options: Any) -> Array:
    function = getattr(import_module(module), name).__wrapped__
    named = dict(zip(function.__code__.co_varnames, arguments, strict=False)) | options
    return function(**{key: own if key in _SIZES else _restored(own) for key, own in named.items()})


def call_function(function: Callable[..., Array], arguments: Any, options: Any) -> Array:
    is_valid = len(arguments) <= function.__code__.co_argcount and not is_in_forward_mode()
    if (
        not (is_valid and _has_tensor([*arguments, *options.values()]))
        or options.get("out") is not None
    ):
        return torch.compiler.disable(function)(*arguments, **options)
    return _function(function.__module__, function.__name__, _plain(arguments), _plain(options))


@assume_constant_result  # type: ignore[untyped-decorator]
def _regrid_text(address: int) -> str:
    return str(_object_at(address)._steps.to_text())


@allow_in_graph  # type: ignore[untyped-decorator]
def _regrid(text: str, array: Tensor, is_adjoint: bool) -> Tensor:
    return StepRegrid.from_text(text).apply(framework_of(array), array, is_adjoint)


def call_regrid(owner: Any, array: Array, is_adjoint: bool, out: Array) -> Array:
    if not isinstance(array, Tensor) or out is not None or is_in_forward_mode():
        return torch.compiler.disable(owner._apply)(array, is_adjoint, out)
    return _regrid(_regrid_text(id(owner)), array, is_adjoint)


# Objects. A grid is a `GridRecipe`, or else the arguments of a `GridSpec`.


def _grid(framework: Framework, given: Any) -> tuple[StepGrid, list[Held]]:
    given = _restored(given)
    if len(given) == 2:
        return grid_of(*given)
    spec, axes = traced_grid(framework, *given)
    return StepGrid.of(spec), axes


def _rule(knots: Any) -> _core.KnotRule | None:
    return None if knots is None else _core.KnotRule(int(knots))


@allow_in_graph  # type: ignore[untyped-decorator]
def _table(grid: Any, data: Any, knots: int | None, checks: bool, copy: bool) -> Tensor:
    framework = framework_of(data)
    return StepSpline.of_data(
        framework, *_grid(framework, grid), data, _rule(knots), checks, copy
    ).table


def _steps(grid: Any, table: Tensor, knots: int | None, dtype: Any) -> StepSpline:
    framework = framework_of(table)
    described, axes = _grid(framework, grid)
    leading = described.axis + (table.ndim if described.axis < 0 else 0)
    name = result_dtype(framework, described, dtypes.name_of(dtype))
    return StepSpline(
        framework, described, axes, table, leading, _rule(knots) or _core.KnotRule.fitted, name
    )


@allow_in_graph  # type: ignore[untyped-decorator]
def _spline_method(state: Any, name: str, arguments: Any) -> Any:
    return getattr(_steps(*state), name)(*_restored(arguments))


class DeferredSpec:
    """Stands for the `GridSpec` of an object that is made in a graph, until it leaves that."""

    reads_points = False
    clocks = ()

    def __init__(self, call: str, grid: Any, options: tuple[Any, ...]) -> None:
        self.arguments = call, _snapshot(_plain(grid)), _plain(options)
        self.grid, self.options = (
            self.arguments[1],
            dict(zip(OPTIONS, self.arguments[2], strict=True)),
        )

    def read_points(self, points: Array) -> Array:
        return points

    def read(self, index: int, coordinates: Array) -> Array:
        return coordinates

    def settled(self) -> GridSpec:
        call, grid, options = _restored(self.arguments)
        return GridSpec(call, grid, *options)


class GraphSpline:
    """Has the methods of `_core.Interpolator`, in code that TorchDynamo traces."""

    def __init__(
        self,
        grid: Any,
        data: Array,
        knots: int | None,
        checks: bool = True,
        copy: bool = True,
        dtype: str | None = None,
    ) -> None:
        self._gives_tensors = isinstance(data, Tensor)
        data = data if self._gives_tensors else torch.as_tensor(np.asarray(data))
        self._grid, self._layout = grid, (knots, dtype or data.dtype)
        source = data, knots, checks, copy
        # A tensor that requires a gradient is followed, so each call fits it. A graph merges those.
        self._table = None if data.requires_grad else _run(_table, grid, *source)
        self._source = source if data.requires_grad else ()

    def _state(self) -> tuple[Any, ...]:
        table = _run(_table, self._grid, *self._source) if self._table is None else self._table
        return self._grid, table, *self._layout

    def _call(self, name: str, *arguments: Any) -> Any:
        found = _run(_spline_method, self._state(), name, _plain(arguments))
        return found if self._gives_tensors or _has_tensor(arguments) else _as_numpy(found)

    def evaluate(self, points: Array, nu: Any, out: Array) -> Array:
        return self._call("evaluate", points, nu, out)

    def value_and_gradient(self, points: Array) -> Any:
        return self._call("value_and_gradient", points)

    def hessian(self, points: Array) -> Array:
        return self._call("hessian", points)

    def on_grid(self, axes: Any, nu: Any, out: Array) -> Array:
        return self._call("on_grid", axes, nu, out)

    def integrate(self, bounds: Any) -> Array:
        return self._call("integrate", bounds)

    def solve(self, points: Any, unknown: int, is_wide: bool | None) -> Array:
        return self._call("solve", points, unknown, is_wide)

    @property
    def knots(self) -> int:
        knots = self._layout[0]
        return _FITTED if knots is None else knots

    def coefficients(self) -> Array:
        return self._call("coefficients")

    def with_values(self, values: Array) -> "GraphSpline":
        return GraphSpline(self._grid, values, None)

    def steps(self) -> StepSpline:
        return _steps(*self._state())


@assume_constant_result  # type: ignore[untyped-decorator]
def _prepare(address: int, has_tensor: bool) -> bool:
    """Return whether a call can join the graph, and if so make its object's ``_recipe``.

    This runs while TorchDynamo traces, which then reads that as it would any attribute.
    """
    owner = _object_at(address)
    is_plan, own = isinstance(owner, knotwork.Plan), owner._settled()
    kind = (own._plan if is_plan else own._spline).kind
    is_reversed = min(getattr(getattr(own, "_lent", None), "strides", ()), default=0) < 0
    if own._spec.clocks or is_reversed or not (has_tensor or kind.name == "torch"):
        return False
    (plan_recipe if is_plan else spline_recipe)(owner)
    return True


@assume_constant_result  # type: ignore[untyped-decorator]
def bounds_at(address: int) -> Any:
    return _object_at(address).bounds


def _as_tuple(grid: Any) -> tuple[Any, ...]:
    return grid.text, grid.axes


def graph_spline(f: Any, arrays: Any) -> GraphSpline | None:
    if isinstance(f._spline, GraphSpline):
        return f._spline
    has_tensor = _has_tensor(arrays)
    if is_in_forward_mode() or not ((f._is_ready and has_tensor) or _prepare(id(f), has_tensor)):
        return None
    grid, data, knots, dtype, device = f._recipe
    return GraphSpline(
        _as_tuple(grid), placed(data.now(), dtype, device), knots, False, False, dtype
    )


@allow_in_graph  # type: ignore[untyped-decorator]
def _plan_method(state: Any, name: str, array: Any, option: Any) -> Array:
    grid, *located = state
    array, located = _restored(array), _restored(located)
    framework = framework_of(array, *_arrays_in(located))
    if len(located) > 1:
        return getattr(plan_of(_grid(framework, grid), *located), name)(array, option)
    described, axes = _grid(framework, grid)
    points = HeldPoints.of(framework, located[0], described.rank, "Plan")
    return getattr(StepPlan(framework, described, axes, points), name)(array, option)


def _arrays_in(given: Any) -> list[Tensor]:
    if isinstance(given, list | tuple):
        return [array for item in given for array in _arrays_in(item)]
    return [given] if isinstance(given, Tensor) else []


class GraphPlan:
    """Has the methods of `_core.Plan`. Its points are as given, or those of a `PlanRecipe`."""

    def __init__(self, grid: Any, *located: Any) -> None:
        self.state = grid, *(_plain(located) if len(located) > 1 else _snapshot(_plain(located)))
        self._gives_tensors = _has_tensor(located)

    def _call(self, name: str, array: Array, option: Any) -> Array:
        found = _run(_plan_method, self.state, name, _plain(array), option)
        return found if self._gives_tensors or _has_tensor(array) else _as_numpy(found)

    def apply(self, values: Array, out: Array) -> Array:
        return self._call("apply", values, out)

    def adjoint(self, cotangent: Array, deterministic: bool) -> Array:
        return self._call("adjoint", cotangent, deterministic)

    def constant_points(self) -> Array:
        return self.state[1]


def graph_plan(plan: knotwork.Plan, array: Array) -> GraphPlan | None:
    if isinstance(plan._plan, GraphPlan):
        return plan._plan
    if is_in_forward_mode() or not _prepare(id(plan), _has_tensor(array)):
        return None
    grid, points, is_packed, key = plan._recipe
    return GraphPlan(_as_tuple(grid), tuple((x.now(), kind) for x, kind in points), is_packed, key)
