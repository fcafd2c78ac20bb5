"""knotwork's own arrays, which let it use a GPU with no array library installed."""

from knotwork import _core
from knotwork._arrays.kind import Array, Kind


class OwnedKind(Kind):
    name = "owned"
    allocates = False

    def describe(self, array: Array, writing: bool) -> tuple[object, int]:
        return array, 0

    def wrap(self, owned: _core.OwnedArray) -> Array:
        return owned


KIND = OwnedKind()
