"""Which tensor an object follows.

``load_state_dict(assign=True)`` and ``torch.func.functional_call`` put other tensors in the place
of a module's parameters. So what is followed is that place. A parameter does not know its module,
so this file keeps track of that.
"""

import gc
from copy import deepcopy
from functools import cache
from typing import Any
from weakref import WeakValueDictionary, ref

import torch
from torch import Tensor
from torch.nn import Module, Parameter

from knotwork._torch.internals import base_of, is_wrapped, parameters_of

# By each parameter's address, since PyTorch cannot swap a tensor that has a weak reference.
_MODULES: WeakValueDictionary[int, Module] = WeakValueDictionary()
_FOLLOWED: "WeakValueDictionary[int, Followed]" = WeakValueDictionary()
_SEARCHED: WeakValueDictionary[int, torch.UntypedStorage] = WeakValueDictionary()
"""The parameters that a search has missed. Storage tells one from a later one at its address."""


class Followed:
    """A tensor; or for a module's parameter, whatever the module has under that name."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor, self._name = tensor, ""
        self._module: ref[Module] | None = None
        base = None if is_wrapped(tensor) else base_of(tensor)
        self._viewed = (base, follow(base)) if isinstance(base, Parameter) else None

    def now(self) -> Tensor:
        module = None if self._module is None else self._module()
        found = None if module is None else getattr(module, self._name, None)
        return self._tensor if found is None else found

    def checked(self, call: str, what: str) -> Tensor:
        """A view keeps its old memory when its parameter moves, yet still sends it gradients."""
        tensor = self.now()
        base = None if is_wrapped(tensor) else base_of(tensor)
        has_moved = (
            base is not None
            and base.requires_grad
            and base.untyped_storage().data_ptr() != tensor.untyped_storage().data_ptr()
        )
        if has_moved or (self._viewed and self._viewed[0] is not self._viewed[1].now()):
            raise RuntimeError(
                f"{call}: the parameter that was viewed as {what} has moved, as by Module.to, or "
                f"has been replaced; make the object again"
            )
        return tensor

    def _bind(self, module: Module, name: str) -> None:
        if self._module is None or self._module() is None:
            self._module, self._name = ref(module), name

    def __deepcopy__(self, memo: dict[int, Any]) -> "Followed":
        tensor = deepcopy(self.now(), memo)
        twin = _FOLLOWED.setdefault(id(tensor), Followed(tensor))
        if self._module and (module := memo.get(id(self._module()))) is not None:
            twin._bind(module, self._name)
        return twin


def follow(tensor: Tensor) -> Followed:
    if not isinstance(tensor, Parameter):
        return Followed(tensor)
    if (followed := _FOLLOWED.get(id(tensor))) is None:
        followed = _FOLLOWED[id(tensor)] = Followed(tensor)
        _watch_modules()
        if (
            not _bind_if_known(followed)
            and _SEARCHED.get(id(tensor)) is not tensor.untyped_storage()
        ):
            _search_modules()
            if not _bind_if_known(followed):
                _SEARCHED[id(tensor)] = tensor.untyped_storage()
    return followed


def _bind_if_known(followed: Followed) -> bool:
    if (module := _MODULES.get(id(followed._tensor))) is not None:
        for name, parameter in parameters_of(module).items():
            if parameter is followed._tensor:
                followed._bind(module, name)
    return followed._module is not None


def _search_modules() -> None:
    """Find those that were made before the hook, or were copied or unpickled."""
    for found in gc.get_objects():
        if issubclass(type(found), Module):
            _MODULES.update(dict.fromkeys(map(id, parameters_of(found).values()), found))


@cache
def _watch_modules() -> None:
    torch.nn.modules.module.register_module_parameter_registration_hook(_on_registration)


def _on_registration(module: Module, name: str, parameter: Parameter) -> None:
    _MODULES[id(parameter)] = module
    if (followed := _FOLLOWED.get(id(parameter))) is not None:
        followed._bind(module, name)
    old = parameters_of(module).get(name)
    if (followed := _FOLLOWED.get(id(old))) is not None:
        followed._bind(module, name)
        if followed.now() is old:  # so that it stays right if it outlives the module
            followed._tensor = parameter
            del _FOLLOWED[id(old)]
            _FOLLOWED.setdefault(id(parameter), followed)
