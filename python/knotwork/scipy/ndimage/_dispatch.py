"""Runs a geometric transform, once its mapping and its output shape are known."""

from sys import modules
from typing import Any

import numpy as np

from knotwork import _arrays, _core, _steps
from knotwork._arrays import Array, Dims, to_bool
from knotwork._dask import is_lazy, refuse_out
from knotwork._holes import refuse_margin
from knotwork._mappings import arrays_of
from knotwork._steps import tracer_of
from knotwork._steps import warp as steps
from knotwork._torch import is_parameter
from knotwork.scipy.ndimage._arguments import (
    boundary_of,
    degree_of,
    result_of,
    samples_of,
)


def run_warp(
    call: str,
    input: Array,
    mapping: "_core.Mapping",
    shape: Dims,
    output: Any,
    order: int,
    mode: str,
    cval: complex,
    prefilter: bool,
    trainable: Any = None,
) -> Array:
    """Check the options that all transforms share, and run one through Dask, autograd or directly.

    ``trainable`` is the mapping as the user gave it, which may hold PyTorch parameters.
    """
    is_followed = _arrays.wants_gradient(input, cval, *arrays_of(mapping))
    if is_followed and _arrays.wants_gradient(cval) and not tracer_of(cval):
        raise TypeError(f"{call}: cval requires a gradient, which this call would drop")
    degree, boundary = degree_of(call, order), boundary_of(call, mode)
    prefilter, cval = to_bool(prefilter, call, "prefilter"), _arrays.to_number(cval, call, "cval")
    has_filter = prefilter and degree > 1
    if has_filter and boundary is _core.Boundary.constant:
        refuse_margin(call, "cval", cval, "mode='constant'")
    options = _core.WarpOptions(degree, prefilter, boundary, cval, check=has_filter)
    if is_lazy(input) and not isinstance(mapping, _core.Coordinates):
        from knotwork._dask import chunks

        dtype, out = result_of(call, np.empty(0, input.dtype), output, shape)
        refuse_out(call, out)
        return chunks.warp(call, input, mapping, options, shape, dtype)
    if type(input) is not np.ndarray:
        input = samples_of(call, input, output)
    dtype, out = result_of(call, input, output, shape)
    if is_followed or tracer_of(input, arrays_of(mapping)):
        _steps.refuse_out(call, out)
        framework = tracer_of(input, arrays_of(mapping)) or _steps.autograd_of(
            input, *arrays_of(mapping)
        )
        return steps.warp(framework, call, input, mapping, options, shape, dtype)
    result = _core.warp(call, input, mapping, options, shape, dtype, out)
    # A mapping with a PyTorch parameter gives a tensor under no_grad too, as it does in training.
    is_tensor = "torch" in modules and out is None and _has_parameter(trainable)
    return (
        modules["torch"].from_numpy(result) if is_tensor and type(result) is np.ndarray else result
    )


def _has_parameter(given: Any) -> bool:
    if not isinstance(given, list | tuple):
        return is_parameter(given)
    return any(_has_parameter(item) for item in given if type(item) is not float)
