"""`Interpolator` as a pytree. Its leaves are its coefficients, and any axes that are traced."""

from dataclasses import dataclass, field
from typing import Any

import jax

from knotwork import _arrays
from knotwork._core import KnotRule
from knotwork._grid import GridSpec
from knotwork._interpolator import Interpolator
from knotwork._steps.grid import StepGrid, axes_of
from knotwork._steps.spline import StepSpline


@dataclass(frozen=True)
class _Structure:
    """Interpolators on equal grids have equal structures, and so share compiled code."""

    spec: GridSpec = field(compare=False, repr=False)
    grid: str = field(repr=False)
    leading: int
    knots: KnotRule
    result_dtype: str
    table_rank: int


def _framework() -> Any:
    return _arrays.kind_named("jax").framework(None)


def _flatten(f: Interpolator) -> tuple[list[Any], _Structure]:
    spline = f._spline if isinstance(f._spline, StepSpline) else _framework().spline_of(f)
    pairs = zip(spline.axes, spline.grid.options["are_traced"], strict=True)
    leaves = [spline.table, *(axis.array for axis, is_traced in pairs if is_traced)]
    layout = (
        spline.leading,
        spline.knots,
        spline.result_dtype,
        spline.table_rank or spline.table.ndim,
    )
    return leaves, _Structure(f._spec, spline.grid.text, *layout)


def _unflatten(structure: _Structure, leaves: Any) -> Interpolator:
    """JAX may put anything in place of the leaves, so they are not looked at."""
    spec, (table, *traced) = structure.spec, leaves
    layout = structure.leading, structure.knots, structure.result_dtype, structure.table_rank
    f = object.__new__(Interpolator)
    f._adopt(
        spec, StepSpline(_framework(), StepGrid.of(spec), axes_of(spec, traced), table, *layout)
    )
    return f


jax.tree_util.register_pytree_node(Interpolator, _flatten, _unflatten)
