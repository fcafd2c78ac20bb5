"""A grid and its options, as plain data that a graph can hold."""

import json
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import numpy as np

from knotwork import _core
from knotwork._arrays import NUMPY, Array, Dims, dtypes
from knotwork._arrays.kind import BFLOAT_CODE, DLPACK_CODES
from knotwork._grid import Grid, GridSpec, TracedAxis, Uniform
from knotwork._holes import least_weight
from knotwork._steps.step import Framework, fill_numbers


class Held(NamedTuple):
    """An array of coordinates. A constant is held as its bytes, since JAX might round it."""

    array: Array
    kind: int | None
    """For bytes, the kind of dtype that the last axis makes up."""

    @classmethod
    def of_numbers(cls, numbers: np.ndarray[Any, Any]) -> Self:
        dense = np.ascontiguousarray(numbers[..., None])
        return cls(dense.view(np.uint8), DLPACK_CODES[numbers.dtype.kind])

    def to_numbers(self) -> Array:
        if self.kind is None:
            return self.array
        data = np.asarray(self.array)
        if self.kind == BFLOAT_CODE:
            return (data.view(np.uint16)[..., 0].astype(np.uint32) << 16).view(np.float32)
        letter = next(letter for letter, code in DLPACK_CODES.items() if code == self.kind)
        return data.view(f"{letter}{data.shape[-1]}")[..., 0]

    def dtype(self) -> str:
        if self.kind is None:
            return dtypes.name_of(self.array.dtype)
        item = Held(np.zeros(self.array.shape[-1], np.uint8), self.kind)
        return str(item.to_numbers().dtype)

    def placed(self, framework: Framework, on_host: bool = False) -> Self:
        if framework.owns(self.array):
            return self
        return self._replace(array=framework.constant(self.array, on_host))


def digest_of(text: str, arrays: Sequence[Held]) -> list[int]:
    """Return 144 bits, in pieces that floats hold exactly."""
    digest = blake2b(json.dumps([text, [(x.array.shape, x.kind) for x in arrays]]).encode())
    for held in arrays:
        digest.update(held.array)
    return [int.from_bytes(digest.digest()[start : start + 6]) for start in (0, 6, 12)]


def constant_axes(spec: GridSpec) -> list[Held]:
    """Return the nodes of each axis that is a constant array."""
    if spec.constant_axes is None:
        spec.constant_axes = _constant_axes(spec)
    return spec.constant_axes


def _constant_axes(spec: GridSpec) -> list[Held]:
    found = []
    for index, axis in enumerate(spec.grid):
        if isinstance(axis, dict):
            upper = (axis["bfloat16"].astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
            found.append(Held.of_numbers(upper)._replace(kind=BFLOAT_CODE))
        elif not isinstance(axis, Uniform | TracedAxis):
            found.append(Held.of_numbers(np.asarray(spec.read(index, axis))))
    return found


@dataclass(frozen=True, eq=False)
class StepGrid:
    """The nodes of array axes are not in here, but are operands of each step."""

    call: str
    options: dict[str, Any]
    axis: int
    node_counts: Dims
    fitted_counts: Dims
    """With a traced axis, these and the next are the most that it could need."""
    continued_counts: Dims
    needs_fit: bool
    needs_float64: bool

    @classmethod
    def of(cls, spec: GridSpec) -> "StepGrid":
        if spec.step_grid is None:
            spec.step_grid = cls._describe(spec)
        found: StepGrid = spec.step_grid
        return found

    @classmethod
    def _describe(cls, spec: GridSpec) -> Self:
        given, constants = spec.options, constant_axes(spec)
        periods = spec.period_lengths()
        arrays = [axis for axis in spec.grid if not isinstance(axis, Uniform)]
        kinds = (held.kind for held in constants)
        options = {
            "axes": [
                n
                for axis in spec.grid
                for n in (axis._fields() if isinstance(axis, Uniform) else (0, 0, 0, 0))
            ],
            "are_traced": [isinstance(axis, TracedAxis) for axis in arrays],
            "node_kinds": [
                axis.kind if isinstance(axis, TracedAxis) else next(kinds) for axis in arrays
            ],
            "method": [_core.Method[name].value for name in given["method"]],
            "ends": [_core.Ends[name].value for name in given["ends"]],
            "outside": [_core.Outside[name].value for name in given["outside"]],
            "fill": fill_numbers(given["fill"]),
            "period": periods,
            "skipna": least_weight(spec.call, given["skipna"]),
            "check": given["check"],
        }
        # Grids that read their points differently must not pass for one another in a cache.
        times = [(str(spec.grid[a].dtype), str(spec.grid[a][0])) for a in spec.clocks]
        options["digest"] = digest_of(json.dumps([options, spec.units, times]), constants)

        # An even axis that is shorter than its period has the most coefficients.
        stand_ins = [
            Uniform(0, period / 2 or 1, axis.count) if isinstance(axis, TracedAxis) else axis
            for axis, period in zip(spec.grid, periods + [0.0] * len(spec.grid), strict=False)
        ]
        maps = _core.LinearMaps.make(
            spec.axes(stand_ins), spec.compiled, NUMPY, spec.call == "Plan"
        )
        counts = maps.node_counts, maps.coefficient_counts, maps.continued_counts
        needs = maps.needs_fit, maps.needs_fit and maps.needs_float64
        return cls(spec.call, options, given["axis"], *counts, *needs)

    @cached_property
    def text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(**json.loads(text))

    @property
    def rank(self) -> int:
        return len(self.node_counts)

    @cached_property
    def is_traced(self) -> bool:
        return any(self.options["are_traced"])

    def _degrees(self) -> list[int]:
        methods = self.options["method"] * (self.rank if len(self.options["method"]) == 1 else 1)
        return [m for m, count in zip(methods, self.node_counts, strict=True) if count > 1]

    @property
    def is_nearest(self) -> bool:
        return not any(self.options["method"])

    @cached_property
    def has_pchip(self) -> bool:
        return _core.Method.pchip.value in self._degrees()

    def leading(self, shape: Sequence[Any], counts: Sequence[Any], what: str) -> int:
        """Return where an array has these lengths, which stand for the grid's."""
        first = self.axis if self.axis >= 0 else self.axis + len(shape) - len(counts) + self.rank
        if first < 0 or tuple(shape[first : first + len(counts)]) != tuple(counts):
            raise ValueError(
                f"{self.call}: {what} must have shape {tuple(counts)} from axis {self.axis} on, "
                f"but the whole shape is {tuple(shape)}"
            )
        return first

    @cached_property
    def _steps(self) -> dict[Any, Any]:
        return {}

    def step(self, kind: Any, leading: int, knots: _core.KnotRule, **others: Hashable) -> Any:
        """Return a step on this grid. It is kept, which spares an eager call time."""
        key = kind, leading, knots, *others.items()
        if key not in self._steps:
            self._steps[key] = kind(**self.fields(leading, knots) | others)
        return self._steps[key]

    def with_options(self, **changes: Any) -> Self:
        return replace(self, options=self.options | changes)

    @cached_property
    def unchecked(self) -> Self:
        return self.with_options(check=False)

    def fields(self, leading: int, knots: _core.KnotRule) -> dict[str, Any]:
        """Return the fields that all steps on this grid have."""
        return {
            "call": self.call,
            "options": self.options,
            "rank": self.rank,
            "leading": leading,
            "knots": knots.value,
            "is_padded": self.is_traced and knots is _core.KnotRule.fitted,
            "is_linear_in_values": not self.has_pchip and self.options["skipna"] is None,
        }


def traced_grid(
    framework: Framework, call: str, grid: Grid, options: Sequence[Any]
) -> tuple[GridSpec, list[Held]]:
    """Read a grid whose axes may be traced. The spec may outlive the trace, so it keeps none."""
    stand_ins: Any = list(grid) if hasattr(grid, "__len__") else grid  # else GridSpec refuses it
    traced = []
    for index, axis in enumerate(stand_ins if isinstance(stand_ins, list) else ()):
        if framework.may_vary(axis):
            what = f"grid axis {index}"
            nodes = framework.asarray(axis, call, what)
            if nodes.ndim != 1 or "complex" in str(nodes.dtype):
                raise ValueError(
                    f"{call}: {what} must be real and 1-d, but has "
                    f"shape {tuple(nodes.shape)} and dtype {nodes.dtype}"
                )
            held, kind = framework.frozen(nodes, call, what)
            stand_ins[index] = TracedAxis(int(nodes.shape[0]), kind)
            traced.append(held)
    spec = GridSpec(call, stand_ins, *options)
    return spec, axes_of(spec, traced)


def settled_spec(spec: Any, axes: Sequence[Held]) -> GridSpec:
    """Return the spec with real nodes for those that were traced."""
    if not isinstance(spec, GridSpec):
        deferred: GridSpec = spec.settled()
        return deferred
    each = iter(axes)
    pairs = [(axis, None if isinstance(axis, Uniform) else next(each)) for axis in spec.grid]
    grid = [
        held.to_numbers() if held and isinstance(axis, TracedAxis) else axis for axis, held in pairs
    ]
    return GridSpec(spec.call, grid, **spec.options)


def axes_of(spec: GridSpec, traced: Sequence[Array]) -> list[Held]:
    """Return the nodes of every array axis, given those that are traced."""
    constants, rest = iter(constant_axes(spec)), iter(traced)
    return [
        Held(next(rest), axis.kind) if isinstance(axis, TracedAxis) else next(constants)
        for axis in spec.grid
        if not isinstance(axis, Uniform)
    ]
