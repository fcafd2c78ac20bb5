"""`resize` and `resize_adjoint`, each of which is the other's backward."""

from copy import deepcopy
from typing import Any

import numpy as np
from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import Array
from knotwork._autograd.linear import Linear
from knotwork._autograd.tensors import refuse_out


def resize(
    x: Array,
    size: Any,
    axes: Any,
    options: tuple[Any, ...],
    unfilled: tuple[Any, ...],
    is_adjoint: bool,
    out: Array,
) -> Tensor:
    """``unfilled`` is ``options`` with a fill of zero."""
    if not _arrays.wants_gradient(x):
        return _core.resize(x, size, options, is_adjoint, out, False)
    call = "resize_adjoint" if is_adjoint else "resize"
    refuse_out(call, out)
    _arrays.refuse_gradient(call, "an option", options)
    # The backward pass reads these again, by when the caller may have changed a list.
    size, axes, unfilled = deepcopy((size, axes, unfilled))
    shape = tuple(x.shape)

    def transposed(cotangent: Tensor) -> Tensor:
        sizes = shape if axes is None else [shape[int(axis)] for axis in np.atleast_1d(axes)]
        return _core.resize(cotangent, sizes, unfilled, not is_adjoint, None, False)

    return Linear(
        lambda given: _core.resize(given, size, options, is_adjoint, None, False),
        lambda given: _core.resize(given, size, unfilled, is_adjoint, None, False),
        transposed,
    )(x)
