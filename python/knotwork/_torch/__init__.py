"""All of knotwork's private PyTorch code. Each submodule imports torch, so import it at first use.

A native call that meets a tensor under differentiation gets a `GradientError`, and only then comes
here. So calls that need no gradient pay nothing.
"""

from knotwork._arrays import Array, is_tensor, wants_gradient


def is_parameter(array: Array) -> bool:
    """Return whether an object that is made from this must follow it, whatever the grad mode."""
    return is_tensor(array) and (array.requires_grad or wants_gradient(array))
