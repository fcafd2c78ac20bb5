"""Arrays from tasks and for tasks, by what Dask offers both with and without query planning."""

from functools import partial
from itertools import product
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph

from knotwork._arrays import Array, Dims
from knotwork._dask import with_room_for_gaps

Chunks: TypeAlias = tuple[int, ...]


def keys_of(array: Array) -> dict[Dims, Any]:
    """Return the key of each block, by its index."""
    indices = product(*map(range, array.numblocks))
    return dict(zip(indices, flatten(array.__dask_keys__()), strict=True))


def from_tasks(
    name: str, tasks: dict[Any, Any], source: Array, chunks: tuple[Chunks, ...], meta: Array
) -> Array:
    """Return the array whose blocks are the tasks ``(name, *index)``, which read ``source``."""
    axes = dict(enumerate(chunks))
    model = da.blockwise(np.empty, tuple(axes), new_axes=axes, name=name, meta=meta)
    rebuild, arguments = model.__dask_postpersist__()
    return rebuild(HighLevelGraph.from_collections(name, tasks, [source]), *arguments)


def unmasked(call: str, array: Array) -> Array:
    """Put NaN or NaT for masked entries, in a dtype that has them if the chunks may be masked."""
    meta = meta_from_array(array)
    if widens := np.ma.isMA(meta):
        meta = np.empty(meta.shape, with_room_for_gaps(meta.dtype))
    return array.map_blocks(partial(_unmask, call, widens), meta=meta)


def _unmask(call: str, widens: bool, block: Array) -> Array:
    if widens:
        block = block.astype(with_room_for_gaps(block.dtype), copy=False)
    if not np.ma.is_masked(block):
        return block.data if np.ma.isMA(block) else block
    if with_room_for_gaps(dtype := block.dtype) != dtype:
        raise TypeError(
            f"{call}: a chunk has masked entries, but its Dask array is declared to hold plain "
            f"{dtype}, which has no NaN; convert it with astype, or give it a masked array as meta"
        )
    return block.filled(dtype.type("NaT") if dtype.kind in "mM" else np.nan)
