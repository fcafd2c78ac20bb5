"""Where a warp reads its input."""

from knotwork import _core
from knotwork._arrays import Array


def arrays_of(mapping: "_core.Mapping") -> tuple[Array, ...]:
    if type(mapping) is _core.Affine:
        return mapping.matrix, mapping.offset
    if type(mapping) is _core.Transform:
        return mapping.matrix, mapping.coordinates, mapping.displacement
    return (mapping.array,) if isinstance(mapping, _core.Coordinates) else ()
