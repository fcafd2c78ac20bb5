"""The one description of a linear call, from which any framework can derive its derivatives."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

from knotwork._arrays import Array, Dims

Map: TypeAlias = Callable[[Array], Array]


class LinearCall(Protocol):
    """A call that is linear in one array, but for a constant such as a fill value.

    It is a named tuple of the call's other arguments. Transposing twice drops the constant, which
    gives the derivative in forward mode. So these two methods give derivatives of any order.
    """

    def apply(self, x: Array) -> Array: ...

    def transposed(self, shape: Dims) -> "LinearCall":
        """Return the call from a cotangent of the result to one of an input of this shape."""


class MapPair(NamedTuple):
    """For the steps of an object, such as its fit. ``call`` is ``linear`` plus a constant."""

    call: Map
    linear: Map
    transpose: Map

    def apply(self, x: Array) -> Array:
        return self.call(x)

    def transposed(self, shape: Dims) -> "MapPair":
        return MapPair(self.transpose, self.transpose, self.linear)
