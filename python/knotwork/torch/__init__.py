"""Stand-ins for functions of ``torch.nn.functional``."""

from knotwork.torch._interpolate import interpolate

__all__ = ["interpolate"]
