"""Arguments on their way into and out of autograd."""

from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import HOST, NUMPY, Array
from knotwork._torch.internals import plain as plain
from knotwork._torch.memory import check_memory

TORCH = _arrays.kind_named("torch")


def as_tensor(array: Array, device: int, call: str, what: str) -> Tensor:
    """Copy anything else. Only numbers and lists change device, as in any other call."""
    if not isinstance(array, Tensor):
        if (kind := _arrays.kind_of(array)) is not None and _arrays.shape_of(array):
            # Asking a lazy array for its device would compute it.
            device = HOST if kind is NUMPY else _core.placement_of((array,), call, what)[1]
        return _core.move(array, TORCH, device, call, what)
    check_memory(array, call, what)
    return array.to(_arrays.device_name(device)) if array.ndim == 0 and array.is_cpu else array
