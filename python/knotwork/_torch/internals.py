"""Every private name of PyTorch's that knotwork uses, each with a fallback that is public.

A fallback may be slower. Where it cannot tell whether something is on, it says that it might be.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import reduce
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.func import debug_unwrap


def _find(path: str, fallback: Any) -> Any:
    try:
        return reduce(getattr, path.split("."), torch)
    except AttributeError:
        return fallback


def _holder(module: str, variable: str, fallback: object) -> Any:
    """Return the module to read a changing variable from, or a stand-in that has ``fallback``."""
    found = _find(module, None)
    return found if hasattr(found, variable) else SimpleNamespace(**{variable: fallback})


# Forward mode and torch.func.

_forward = _holder("autograd.forward_ad", "_current_level", 0)
_is_in_transform = _find("_C._are_functorch_transforms_active", lambda: True)
outside_transforms = _find("_C._DisableFuncTorch", nullcontext)


def may_have_tangents() -> bool:
    return bool(_forward._current_level >= 0)


def may_transform() -> bool:
    """Return whether a tensor may be differentiated or batched without requiring a gradient."""
    return bool(_forward._current_level >= 0 or _is_in_transform())


_is_excluded = _find("_C._dispatch_tls_is_dispatch_key_excluded", lambda _: False)


def is_below_autograd() -> bool:
    """As in a kernel that a dispatch mode calls, where asking for a tangent fails an assertion."""
    return not is_dynamo_compiling() and bool(_is_excluded(torch.DispatchKey.ADInplaceOrView))


def is_wrapped(tensor: Tensor) -> bool:
    return debug_unwrap(tensor, recurse=False) is not tensor


def _is_wrapped_unbatched(tensor: Tensor) -> bool:
    return is_wrapped(tensor) and debug_unwrap(tensor, recurse=False).ndim == tensor.ndim


_tracks_gradient = _find("_C._functorch.is_gradtrackingtensor", _is_wrapped_unbatched)


def _untracked(tensor: Tensor) -> Tensor:
    while _tracks_gradient(tensor):
        tensor = debug_unwrap(tensor, recurse=False)
    return tensor


def requires_gradient(tensor: Tensor) -> bool:
    """Return whether it does at any level of torch.func."""
    while not tensor.requires_grad and is_wrapped(tensor):
        tensor = debug_unwrap(tensor, recurse=False)
    return bool(tensor.requires_grad)


def is_batched(tensor: Tensor) -> bool:
    """Return whether `torch.vmap` has batched it, at any level."""
    return is_wrapped(_untracked(tensor))


def plain(tensor: Tensor) -> Tensor:
    """Return the same memory, free of autograd. One that `torch.vmap` has batched stays so."""
    if not (is_wrapped(tensor) or is_watched()):
        return tensor.detach()
    with outside_transforms():
        return _untracked(_untracked(tensor).detach())


@contextmanager
def _leaving_inference_mode(_: bool) -> Iterator[None]:
    """Turn forward mode on by leaving inference mode, and keep the grad mode as it was."""
    was_enabled = torch.is_grad_enabled()
    with torch.inference_mode(False), torch.set_grad_enabled(was_enabled):
        yield


set_forward_mode = _find("autograd.forward_ad._set_fwd_grad_enabled", _leaving_inference_mode)


def direct_apply(function: Any) -> Callable[..., Any]:
    """Return ``function.apply``, without what it adds for torch.func."""
    base = super(torch.autograd.Function, function)
    return getattr(base, "apply", function.apply)  # type: ignore[no-any-return]


# Tracers and dispatch modes.

_PROBE = torch.empty(0, device="cpu")
is_jit_tracing = _find("_C._is_tracing", lambda: isinstance(_PROBE.size(0), Tensor))
_count_modes = _find("_C._len_torch_dispatch_stack", lambda: 1)
_list_modes = _find("utils._python_dispatch._get_current_dispatch_mode_stack", None)
# This flag is shared by all threads, but it alone shows the modes that run before the dispatcher.
_modes = _holder("utils._python_dispatch", "_is_in_torch_dispatch_mode", True)
_OBSERVERS = "torch.utils.checkpoint", "torch.utils.flop_counter"
"""The modules whose modes neither replay nor replace what they see."""


def is_watched() -> bool:
    """Return whether there may be a transform, a tracer or a dispatch mode. This is quick."""
    return bool(
        _forward._current_level >= 0
        or _is_in_transform()
        or _modes._is_in_torch_dispatch_mode
        or _count_modes()
        or is_jit_tracing()
    )


def _has_mode() -> bool:
    if _list_modes:
        return any(type(mode).__module__ not in _OBSERVERS for mode in _list_modes())
    return type(torch.empty(0)) is not Tensor


def is_traced() -> bool:
    """Return whether something would be misled by work that bypasses the dispatcher."""
    if not (_modes._is_in_torch_dispatch_mode or _count_modes()):
        return bool(is_jit_tracing())
    return bool(is_jit_tracing() or is_recording() or _has_mode())


def is_recording() -> bool:
    """Return whether the operators that are called now go into a graph."""
    make_fx = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return bool(make_fx and make_fx.get_proxy_mode())


outside_tracers = _find("utils._python_dispatch._disable_current_modes", nullcontext)
_fake_mode = _find("_guards.detect_fake_mode", lambda: None)


def as_traced(tensor: Tensor) -> Tensor:
    """Return the fake that ``torch.export`` has put in place of a module's own tensor, if any."""
    if not (is_recording() and (mode := _fake_mode())):
        return tensor
    make_fx = sys.modules["torch.fx.experimental.proxy_tensor"]
    fake = mode.fake_tensor_converter._get_memo(tensor)
    is_input = fake is not None and make_fx.has_proxy_slot(fake, make_fx.get_proxy_mode().tracer)
    return fake if is_input else tensor


def parameters_of(module: torch.nn.Module) -> dict[str, Any]:
    """Return its own, by name. The public call fails for one that is half made, or is a wrapper."""
    found: dict[str, Any] = vars(module).get("_parameters", {})
    return found


# Memory.


def base_of(view: Tensor) -> Tensor | None:
    return getattr(view, "_base", None)


def _has_size_but_no_address(tensor: Tensor) -> bool:
    if type(tensor) is not Tensor or tensor.is_meta:
        return False
    return not tensor.data_ptr() and tensor.untyped_storage().nbytes() > 0


is_all_zeros = _find("Tensor._is_zerotensor", _has_size_but_no_address)
"""Whether it is one of the gradients that are zero, and so have no memory."""

# Compiled graphs call these. The public allocator takes as long as the rest of a small call.
empty_on_cpu = _find("_C._dynamo.guards._empty_strided_cpu", None)
empty_on_gpu = _find("_C._dynamo.guards._empty_strided_cuda", None)
exchange_table = _find("Tensor.__dlpack_c_exchange_api__", None)
