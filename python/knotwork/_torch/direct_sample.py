"""A fast path for ``grid_sample``, since the operator's Python takes longer than a small call."""

from typing import Any

from torch import Tensor

from knotwork import _core
from knotwork._torch.grid_sample import Scheme, gradients
from knotwork._torch.operator import recorder
from knotwork._torch.routes import route_of, shortcut

_sample_if_direct = shortcut(_core.grid_sample_if_direct)
_backward_if_direct = shortcut(_core.grid_sample_backward_if_direct)


class DirectSample:
    """Holds the options of one scheme, as the bindings take them."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme, self.align = scheme, _core.Align[scheme.align]
        self.options = scheme.options().replace(check=scheme.prefilter)

    def sample(self, x: Tensor, grid: Tensor, deterministic: bool | None) -> Tensor | None:
        """Return None if the full operator is needed, to convert, refuse or trace an input."""
        result = _sample_if_direct(x, grid, self.align, self.options)
        if result is None and route_of((x, grid)) == "autograd":
            return _record(x, grid, (self, deterministic))
        return result


def _forward(
    ctx: Any, x: Tensor, grid: Tensor, settings: tuple[DirectSample, Any]
) -> Tensor | None:
    ctx.save_for_backward(x, grid)
    ctx.settings = settings
    return _core.grid_sample_if_direct(x, grid, settings[0].align, settings[0].options)


def _backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
    sampler, deterministic = ctx.settings
    if deterministic is None:
        deterministic = sampler.scheme.is_deterministic()
    (x, grid), wanted = ctx.saved_tensors, ctx.needs_input_grad[:2]
    tensors = cotangent, x, grid
    if found := _backward_if_direct(
        *tensors, wanted, sampler.align, sampler.options, deterministic
    ):
        return *found, None
    of_x, of_grid = gradients(
        *tensors, *wanted, *sampler.scheme._replace(deterministic=deterministic)
    )
    return of_x if wanted[0] else None, of_grid if wanted[1] else None, None


_record = recorder("grid_sample", _forward, _backward)
