"""JAX, as steps need it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from knotwork import _arrays, _core
from knotwork._arrays import HOST, NUMPY, Array
from knotwork._arrays.kind import BFLOAT_CODE, DLPACK_CODES, ArrayTypeError, check_readable
from knotwork._jax.primitive import bind
from knotwork._jax.product import product
from knotwork._steps import tracer_of
from knotwork._steps.grid import StepGrid, axes_of
from knotwork._steps.plan import StepPlan, offered_points
from knotwork._steps.spline import StepSpline
from knotwork._steps.step import Arrays, Framework, Result, Step


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _refusing_gradient(message: str, array: Array) -> Array:
    return array


@_refusing_gradient.defjvp  # type: ignore[untyped-decorator]
def _refuse(message: str, *_: Any) -> NoReturn:
    raise TypeError(message)


def _check_integers(numbers: Array, dtype: str, call: str, what: str) -> None:
    if numbers.dtype.kind in "iu" and (numbers.astype(dtype) != numbers).any():
        raise OverflowError(f"{call}: {dtype} cannot hold {what}; turn on jax_enable_x64")


def _check_narrowing(spline: _core.Interpolator, grid: StepGrid, table: Array, dtype: str) -> None:
    """This is `FitChecks::check_narrowed`, for a table that has been fitted already."""
    _check_integers(table, dtype, grid.call, "the values")
    if grid.needs_float64 and table.size:
        values = _arrays.to_numpy(spline.on_grid([None] * grid.rank, None, None))
        if abs(table).max() > 512 * abs(values).max():
            raise ValueError(
                f"{grid.call}: these values change too fast, where the grid's steps differ "
                f"widely, for float32 coefficients; turn on jax_enable_x64"
            )


class JaxFramework(Framework):
    xp = jnp
    product = staticmethod(product)
    unfolded = staticmethod(jax.lax.optimization_barrier)
    detached = staticmethod(jax.lax.stop_gradient)

    def run(self, step: Step, operands: Arrays, *results: Result) -> list[Array]:
        return bind(step, operands, results)

    def jvp(
        self, function: Callable[[Arrays], Arrays], primals: Arrays, tangents: Arrays
    ) -> Arrays:
        moving = {k: tangent for k, tangent in enumerate(tangents) if tangent is not None}

        def of_moving(changed: dict[int, Array]) -> Arrays:
            return function([changed.get(k, primal) for k, primal in enumerate(primals)])

        changes: Arrays = jax.jvp(of_moving, [{k: primals[k] for k in moving}], [moving])[1]
        return changes

    def spline_of(self, interpolator: Any) -> StepSpline:
        """The copy is kept, since a pytree is flattened at every call."""
        spec, spline, precision = (
            interpolator._spec,
            interpolator._constant(),
            self.allowed("float64"),
        )
        if (
            interpolator._leaves
            and interpolator._leaves[0] == precision
            and not interpolator._leaves[1].table.is_deleted()
        ):  # as by donation
            kept: StepSpline = interpolator._leaves[1]
            return kept
        grid = StepGrid.of(spec)
        with jax.ensure_compile_time_eval():
            is_own = spline.kind.name == "jax"
            table = spline.stored(spline.kind) if is_own else spline.to(NUMPY, HOST).stored(NUMPY)
            dtype = self.allowed(table.dtype.name)
            if dtype != table.dtype.name:
                _check_narrowing(spline, grid, np.asarray(table), dtype)
            made = StepSpline.of_data(
                self,
                grid,
                axes_of(spec, ()),
                jnp.asarray(table, dtype),
                spline.knots,
                dtype=self.allowed(spline.result_dtype),
            )
        if spline is interpolator._spline and not spline.borrows:
            interpolator._leaves = precision, made
        return made

    def plan_of(self, plan: Any) -> StepPlan:
        spec = plan._spec
        return StepPlan(
            self,
            StepGrid.of(spec),
            axes_of(spec, ()),
            *offered_points(spec, plan._plan, plan._points),
        )

    def may_vary(self, array: Array) -> bool:
        return tracer_of(array) is self

    def owns(self, array: Array) -> bool:
        return isinstance(array, jax.Array)

    def asarray(self, given: Array, call: str, what: str) -> Array:
        if not (self.owns(given) or self.may_vary(given)):
            given = _arrays.to_numpy(_arrays.filled(given, call, what), call, what)
            _check_integers(given, self.allowed(given.dtype.name), call, what)
        array = jnp.asarray(given)
        try:
            check_readable(array.dtype)
        except ArrayTypeError as error:
            raise TypeError(f"{call}: {what} {error}") from None
        return array

    def constant(self, data: Array, on_host: bool = False) -> Array:
        return jnp.asarray(data)

    def frozen(self, array: Array, call: str, what: str) -> tuple[Array, int]:
        """As bytes, it also has no gradient when a whole pytree is differentiated."""
        array = _refusing_gradient(
            f"{call}: {what} has no gradient; use jax.lax.stop_gradient", array
        )
        kind = BFLOAT_CODE if array.dtype == jnp.bfloat16 else DLPACK_CODES[array.dtype.kind]
        return array[..., None].view(jnp.uint8), kind

    def allowed(self, dtype: str) -> str:
        return str(jax.dtypes.canonicalize_dtype(jnp.dtype(dtype)).name)

    def astype(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype)

    def arange(self, count: Any, dtype: str) -> Array:
        return jnp.arange(count, dtype=dtype)

    def take_along(self, array: Array, indices: Array, axis: int) -> Array:
        return jnp.take_along_axis(array, indices, axis)


JAX = JaxFramework()
