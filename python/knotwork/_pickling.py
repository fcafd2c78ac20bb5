"""The envelope of every pickle: a format version around plain Python and NumPy data."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from sys import modules
from typing import Any

from knotwork import _arrays, _core
from knotwork._arrays import HOST, NUMPY, Array

FORMAT_VERSION = 2
"""Format 1 did not say which knots an `Interpolator` was on, or whether dates had a zone."""
PLACEMENT = "kind", "device", "attributes"
"""The fields of every object that holds arrays."""


def seal(**fields: Any) -> dict[str, Any]:
    return {"format": FORMAT_VERSION, **fields}


def placement(state: dict[str, Any]) -> tuple[Any, int]:
    """Return the kind and the device to open on: those saved, or the CPU if they are absent."""
    device = state["device"]
    try:
        kind = _arrays.kind_named(state["kind"])
        if device == HOST or (device < _core.cuda_device_count() and kind.has_gpu()):
            return kind, device
    except ImportError:
        return NUMPY, HOST
    return _arrays.kind_on(HOST, kind), HOST


def attributes_of(owner: object, *private: str) -> dict[str, Any]:
    """Return all but those, such as what a subclass has added."""
    return {name: value for name, value in vars(owner).items() if name not in private}


def deep_copy(owner: Any, memo: dict[int, Any], followed: Array = None) -> tuple[Any, Array]:
    """Return a copy, made as a pickle would be, and the parameters that the copy should follow.

    Those are None unless ``followed``, a tensor or tuple, has an ``nn.Parameter``. A copied module
    has its own of those, which its splines must not ignore.
    """
    torch, items = modules.get("torch"), _arrays.as_tuple(followed)
    is_of_module = torch and any(
        item is not None and isinstance(item.now(), torch.nn.Parameter) for item in items
    )
    twin = memo[id(owner)] = object.__new__(type(owner))
    with modules["torch"].no_grad() if is_of_module else nullcontext():
        state = owner.__getstate__()
    twin.__setstate__(deepcopy(state, memo))
    return twin, deepcopy(followed, memo) if is_of_module else None


@contextmanager
def opening(owner: object) -> Iterator[None]:
    """Report an error in restoring the state as a damaged pickle."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"{type(owner).__name__}: this pickle is damaged ({error})") from error


def check_fields(owner: object, found: object, *fields: str) -> None:
    if missing := [name for name in fields if not isinstance(found, dict) or name not in found]:
        raise ValueError(f"{type(owner).__name__}: this pickle is damaged, and lacks {missing}")


def check_format(owner: object, state: dict[str, Any], *fields: str) -> None:
    check_fields(owner, state, "format")
    if state["format"] not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{type(owner).__name__}: this knotwork reads pickles up to format {FORMAT_VERSION}, "
            f"but this one has format {state['format']}; upgrade knotwork"
        )
    check_fields(owner, state, *fields)
