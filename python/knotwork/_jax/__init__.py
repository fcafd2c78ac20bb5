"""All of knotwork's private JAX code. Each submodule imports jax, so import it at first use."""

from importlib import import_module
from sys import modules

_TREES = f"{__name__}.trees"


def register_tree() -> None:
    """Make `Interpolator` a pytree, if JAX is in use. Importing it for this would be slow."""
    if _TREES not in modules and modules.get("jax"):
        import_module(_TREES)
