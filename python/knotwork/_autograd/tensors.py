"""Arguments on their way into and out of autograd."""

from typing import Any

from torch import Tensor
from torch._C import _DisableFuncTorch
from torch._C._functorch import get_unwrapped, is_gradtrackingtensor

from knotwork import _arrays, _core
from knotwork._arrays import Array

TORCH = _arrays.kind_named("torch")


def plain(tensor: Tensor) -> Tensor:
    """Return the same memory, free of autograd. One that `torch.vmap` has batched stays so."""
    while is_gradtrackingtensor(tensor):
        tensor = get_unwrapped(tensor)
    with _DisableFuncTorch():
        return tensor.detach()


def as_tensor(array: Array, device: int, call: str, what: str) -> Tensor:
    """Copy anything else. Only numbers and lists change device, as in any other call."""
    if not isinstance(array, Tensor):
        if _arrays.kind_of(array) is not None and _arrays.shape_of(array):
            return _core.move(array, TORCH, _core.home_of((array,), call, what)[1], call, what)
        return _core.move(array, TORCH, device, call, what)
    return array.to(_arrays.device_name(device)) if array.ndim == 0 and array.is_cpu else array


def coordinates_of(
    points: Array, rank: int, is_elementwise: bool, device: int, call: str
) -> tuple[Tensor, ...]:
    """Return a tensor for each axis."""
    if isinstance(points, tuple):
        return tuple(as_tensor(item, device, call, "points") for item in points)
    rows = as_tensor(points, device, call, "points")
    if is_elementwise:
        return (rows,)
    if rows.shape[-1:] != (rank,):
        raise ValueError(
            f"{call}: points must have shape (..., {rank}), but have shape {tuple(rows.shape)}"
        )
    return tuple(rows.unbind(-1))


def refuse_out(call: str, out: Any) -> None:
    if out is not None:
        raise TypeError(f"{call}: out must be None, since this result needs a gradient")


class Origin:
    """A tensor that an object was made from, which the object's gradients flow back to.

    Once an optimizer has changed that tensor, a copy would give the gradients of its old values.
    """

    def __init__(self, tensor: Tensor, call: str, what: str, is_borrowed: bool = False) -> None:
        self._tensor, self._call, self._what = tensor, call, what
        # Holding the memory keeps its address from being reused.
        self._memory = plain(tensor)
        self._version = None if is_borrowed else tensor._version

    def of_copy(self) -> "Origin":
        """For a copy of the object, which borrows nothing."""
        return Origin(self._tensor, self._call, self._what)

    def check(self) -> None:
        is_written = self._version not in (None, self._tensor._version)
        if is_written or plain(self._tensor).data_ptr() != self._memory.data_ptr():
            raise RuntimeError(
                f"{self._call}: the tensor given as {self._what} has been changed since this "
                f"object was made from it, so a gradient would be that of its old contents; make "
                f"the object again, or call under torch.no_grad()"
            )
