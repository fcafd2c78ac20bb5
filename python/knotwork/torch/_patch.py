"""Serves PyTorch's own functions, for code that cannot be edited."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from knotwork._torch.internals import is_jit_tracing
from knotwork._torch.memory import is_wrapper
from knotwork.torch._affine_grid import affine_grid
from knotwork.torch._grid_sample import MODES, grid_sample
from knotwork.torch._interpolate import METHODS, interpolate

_FLOATS = torch.float16, torch.bfloat16, torch.float32, torch.float64


def _is_ordinary(tensor: Any, *dtypes: Any) -> bool:
    return (
        isinstance(tensor, Tensor)
        and (tensor.is_cpu or tensor.is_cuda)
        and tensor.dtype in (*_FLOATS, *dtypes)
        and tensor.layout is torch.strided
        and not tensor.is_nested
        and not is_wrapper(tensor)
    )


def _serves_interpolate(
    input: Any,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    *_: Any,
    **__: Any,
) -> bool:
    sizes = size if isinstance(size, list | tuple) else [size]
    is_sized_by_tensors = any(isinstance(length, Tensor) for length in sizes)
    return (
        _is_ordinary(input, torch.uint8)
        and (mode, input.ndim - 2) in METHODS
        and not is_sized_by_tensors
    )


def _serves_grid_sample(input: Any, grid: Any, mode: str = "bilinear", *_: Any, **__: Any) -> bool:
    return _is_ordinary(input) and _is_ordinary(grid) and mode in MODES


class _Patch(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if (
            function is functional.interpolate
            and _serves_interpolate(*args, **kwargs)
            and not _is_fixed()
        ):
            return interpolate(*args, **kwargs)
        if (
            function is functional.grid_sample
            and _serves_grid_sample(*args, **kwargs)
            and not _is_fixed()
        ):
            return grid_sample(*args, **kwargs)
        if function is functional.affine_grid and _is_ordinary(args[0]) and not _is_fixed():
            return affine_grid(*args, **kwargs)
        return function(*args, **kwargs)


def _is_fixed() -> bool:
    """Return whether ``torch.jit.trace`` is recording, which knotwork does not serve."""
    return not torch.compiler.is_dynamo_compiling() and bool(is_jit_tracing())


def patch() -> AbstractContextManager[Any]:
    """Within a ``with`` block, serve PyTorch's `interpolate`, `grid_sample` and `affine_grid`.

    It is for code that cannot be edited, such as ``nn.Upsample`` and torchvision's transforms. It
    holds for the calling thread, under ``torch.compile`` too, and costs each of PyTorch's other
    calls about a microsecond. Other devices, dtypes and layouts go to PyTorch.

    Returns
    -------
    context manager
        PyTorch's own functions serve again when its block ends.

    Examples
    --------
    >>> import torch
    >>> import knotwork.torch
    >>> with knotwork.torch.patch():
    ...     torch.nn.Upsample(scale_factor=2, mode="linear")(torch.tensor([[[0.0, 4.0]]])).tolist()
    [[[0.0, 1.0, 3.0, 4.0]]]
    """
    return _Patch()
