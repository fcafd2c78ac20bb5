"""What a step says of itself, and what it needs from a framework."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

from knotwork._arrays import Array, Dims, dtypes

Arrays: TypeAlias = Sequence[Array]


class Result(NamedTuple):
    """An array that a step is to make. Its lengths may be symbols."""

    shape: tuple[Any, ...]
    dtype: str

    @classmethod
    def like(cls, array: Array) -> Self:
        if isinstance(array, cls):
            return array
        return cls(tuple(array.shape), dtypes.name_of(array.dtype))

    def with_axis(self, axis: int, length: Any) -> Self:
        return self._replace(shape=(*self.shape[:axis], length, *self.shape[axis:]))


class Framework(ABC):
    xp: Any
    """Its namespace, for the functions that both spell alike."""
    has_host_operands = False
    """Whether a step on a GPU can take arrays that are on the host."""

    @abstractmethod
    def run(self, step: "Step", operands: Arrays, *results: Result) -> list[Array]: ...

    def apply(self, step: "Step", operands: Arrays, result: Result) -> Array:
        """Run a step that has one result."""
        return self.run(step, operands, result)[0]

    @abstractmethod
    def jvp(
        self, function: Callable[[Arrays], Arrays], primals: Arrays, tangents: Arrays
    ) -> Arrays:
        """Return the change in a function's results. A tangent that is zero is None."""

    def vjp(
        self,
        function: Callable[[Arrays], Arrays],
        primals: Arrays,
        cotangents: Arrays,
        wanted: Sequence[bool],
    ) -> Arrays:
        """Return the wanted gradients. Only a framework that calls `pull_back` needs this."""
        raise NotImplementedError

    @abstractmethod
    def spline_of(self, interpolator: Any) -> Any:
        """Return the `StepSpline` for an `Interpolator` that was made outside the trace."""

    @abstractmethod
    def plan_of(self, plan: Any) -> Any:
        """Likewise, the `StepPlan` for a `Plan`."""

    @abstractmethod
    def owns(self, array: Array) -> bool: ...

    @abstractmethod
    def may_vary(self, array: Array) -> bool:
        """Return whether it, or anything in its lists, is not a constant of the graph."""

    @abstractmethod
    def asarray(self, given: Array, call: str, what: str) -> Array: ...

    @abstractmethod
    def constant(self, data: Array, on_host: bool = False) -> Array:
        """Take a NumPy array."""

    @abstractmethod
    def frozen(self, array: Array, call: str, what: str) -> tuple[Array, int | None]:
        """Refuse any gradient in ``array``. Return it, or its bytes and its kind of dtype."""

    @abstractmethod
    def detached(self, array: Array) -> Array: ...

    def is_differentiated(self, array: Array) -> bool:
        """Return whether an integer result must be refused, since it would drop a gradient."""
        return False

    def moveaxis(self, array: Array, source: int | Dims, destination: int | Dims) -> Array:
        return self.xp.moveaxis(array, source, destination)

    def recording(self) -> AbstractContextManager[object]:
        """Within this, gradients are kept even if the user has turned them off."""
        return nullcontext()

    def beside(self, array: Array) -> Array:
        """Move an array from the host to the device of the others."""
        return array

    def unfolded(self, constant: Array) -> Array:
        """Keep a compiler from adding it to another constant first, which would round it away."""
        return constant

    def copy(self, array: Array) -> Array:
        """Return what later writes to the array do not change."""
        return array

    def allowed(self, dtype: str) -> str:
        """Return the dtype that stands for this one, in the present mode of precision."""
        return dtype

    @abstractmethod
    def astype(self, array: Array, dtype: str) -> Array: ...

    @abstractmethod
    def arange(self, count: Any, dtype: str) -> Array: ...

    @abstractmethod
    def take_along(self, array: Array, indices: Array, axis: int) -> Array: ...

    @abstractmethod
    def product(self, a: Array, b: Array) -> Array:
        """Multiply, with 0 times NaN as 0, in derivatives too. So a hole that a loss omits does no
        harm."""


class Batch(NamedTuple):
    """One step that does the work of a batch of them."""

    step: "Step"
    operands: Arrays
    axis: int
    """Where its results have the batch."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Step:
    """One call of a kernel. Its fields are numbers or lists of them, so that a graph can hold it.

    Exported programs store `text`, so the names of subclasses and their fields must stay.
    """

    kernel: ClassVar[str]
    keeps_order: ClassVar[bool] = False
    """Whether a result has the first operand's order in memory, in a framework that has one."""
    _classes: ClassVar[dict[str, type["Step"]]] = {}

    call: str
    """The public function, which starts every error message."""
    options: dict[str, Any] = field(default_factory=dict)
    """What only the kernel reads."""

    def __init_subclass__(cls) -> None:
        Step._classes[cls.__name__] = cls

    def _fields(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @cached_property
    def text(self) -> str:
        return json.dumps([type(self).__name__, self._fields()], separators=(",", ":"))

    @staticmethod
    def from_text(text: str) -> "Step":
        name, given = json.loads(text)
        return Step._classes[name](**given)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Step) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def attributes(self) -> dict[str, list[float]]:
        """Return the fields and options as the kernel takes them."""
        found = {}
        for name, value in (self._fields() | self.options).items():
            if isinstance(value, int | float):
                found[name] = [float(value)]
            elif isinstance(value, list | tuple) and value:
                found[name] = [math.nan if item is None else float(item) for item in value]
        return found

    def with_options(self, **changes: Any) -> Self:
        return replace(self, options=self.options | changes)

    def check_gradients(self, wanted: Sequence[bool]) -> None:
        """Raise if one of the operands that are ``wanted`` has no derivative."""

    def expanded(self, framework: Framework, operands: Arrays, results: Sequence[Result]) -> Arrays:
        """For a step that is not linear: the same results from parts that have derivatives."""
        raise NotImplementedError

    def push_forward(
        self, framework: Framework, operands: Arrays, results: Sequence[Result], tangents: Arrays
    ) -> Arrays:
        """Return the change in each result. A tangent that is zero is None."""
        return framework.jvp(lambda own: self.expanded(framework, own, results), operands, tangents)

    def pull_back(
        self,
        framework: Framework,
        operands: Arrays,
        results: Sequence[Result],
        cotangents: Arrays,
        wanted: Sequence[bool],
    ) -> Arrays:
        """Return the gradient in each operand that is ``wanted``, and None for the others.

        A cotangent that is zero is None. A gradient may have a wider dtype than its operand, and
        axes that the operand broadcasts along. JAX transposes forward mode, so it never calls this.
        """
        return framework.vjp(
            lambda own: self.expanded(framework, own, results), operands, cotangents, wanted
        )

    def batched(
        self, framework: Framework, operands: Arrays, has_batch: Sequence[bool]
    ) -> Batch | None:
        """Some operands have a further first axis. None has the kernel loop over that."""
        return None


def summed(array: Array, axes: Iterable[int]) -> Array:
    """PyTorch would take no axes to mean all."""
    axes = tuple(axes)
    return array.sum(axes) if axes else array


def fits_options(numbers: Array) -> bool:
    """Return whether a NumPy array is small enough to be an option, and float64 holds it."""
    if numbers.dtype.kind not in "fiub" or not 0 < numbers.size <= 4096:
        return False
    return bool(numbers.dtype.kind == "f" or (abs(numbers.astype(float)) < 2**53).all())


def fill_numbers(fill: complex) -> list[float]:
    """Return a fill value as `Attributes::fill` reads it."""
    number = complex(fill)
    return [number.real, number.imag, fill - int(number.real) if type(fill) is int else 0]


def working_dtype(name: str) -> str:
    """Return the dtype in which such values are interpolated."""
    if name in ("bool", "int8", "uint8", "int16", "uint16", "float16", "bfloat16"):
        return "float32"
    return dtypes.inexact(name)


def floating_dtype(framework: Framework, name: str) -> str:
    """Return the dtype of a weighted sum of such values."""
    return framework.allowed(working_dtype(name)) if dtypes.is_exact(name) else name
