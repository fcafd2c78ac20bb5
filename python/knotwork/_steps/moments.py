"""The gradient of an affine map, from that of the coordinates which it gives."""

from knotwork._arrays import Array
from knotwork._steps.step import Arrays, Framework


def moments(framework: Framework, field: Array, first: int, positions: Arrays) -> Array:
    """Sum ``field`` over the axes from ``first`` that have ``positions``.

    A new last axis has the sum weighted by each axis's positions, and then the unweighted sum.
    """
    columns = []
    for kept, position in enumerate(positions):
        line = field
        # From the outermost, since summing across long rows is much the fastest.
        for other in range(len(positions)):
            line = line if other == kept else line.sum(first + (other > kept))
        line = framework.astype(framework.moveaxis(line, first, -1), framework.allowed("float64"))
        columns.append((line * position.reshape(-1)).sum(-1))
    return framework.xp.stack([*columns, line.sum(-1)], -1)
