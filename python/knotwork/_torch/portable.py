"""Ways out of knotwork for an exported model: to ONNX, and to PyTorch's own operators."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling, is_exporting
from torch.onnx import is_in_onnx_export

from knotwork._torch.internals import is_recording

Call = Callable[..., Tensor]


def _refuse(call: str, where: str) -> NoReturn:
    raise NotImplementedError(
        f"{call}: this has no form in {where}; only knotwork.torch's functions have one, in "
        f"PyTorch's own modes, but for a few that the manual lists"
    )


def refuse_onnx(call: str) -> None:
    if is_in_onnx_export():
        _refuse(call, "ONNX")


def is_leaving() -> bool:
    """Return whether a model is being exported, so that a call must take its `portable` route."""
    if is_dynamo_compiling():
        from knotwork._torch import compiling

        return bool(compiling.is_leaving())
    return bool(is_exporting() or is_in_onnx_export())


def portable(name: str, parameters: str, ours: Call, theirs: Callable[..., Tensor | None]) -> Call:
    """Define ``knotwork::portable_<name>``, and return what calls it.

    An exported program runs ``ours``, until ``run_decompositions`` puts ``theirs`` in its place.
    That gives None where PyTorch has no such mode.
    """

    def standard(where: str, *arguments: Any) -> Tensor:
        found = theirs(*arguments)
        return _refuse(name, where) if found is None else found

    def composite(*arguments: Any) -> Tensor:
        if is_exporting() and is_recording():
            return standard(
                "ONNX" if is_in_onnx_export() else "PyTorch's own operators", *arguments
            )
        return ours(*arguments)

    qualified = f"knotwork::portable_{name}"
    torch.library.define(qualified, f"({parameters}) -> Tensor")
    torch.library.impl(qualified, "CompositeImplicitAutograd", composite)
    operator = getattr(torch.ops.knotwork, f"portable_{name}").default
    return lambda *arguments: (
        standard("ONNX", *arguments) if is_in_onnx_export() else operator(*arguments)
    )
