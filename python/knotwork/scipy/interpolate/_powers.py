"""What PPoly and NdPPoly share: PyTorch can differentiate them in ``c`` and in the points."""

from typing import TYPE_CHECKING, Any

from knotwork import _core
from knotwork._arrays import Array, wants_gradient
from knotwork.scipy.interpolate._piecewise import Piecewise

if TYPE_CHECKING:
    from knotwork._autograd.tensors import Origin


class Powers(Piecewise):
    """Gradients flow to whatever tensor ``c`` shows at the time of a call."""

    _origin: "tuple[Array, Origin] | None" = None
    """A copy that was made to be ``c``, and the tensor that it was made from."""

    def _copy_in(self, c: Array, x: tuple[Array, ...], *axis: int) -> None:
        """Check and copy a constructor's arrays. Only PPoly has an ``axis``."""
        if not wants_gradient(c):
            self._core, self._shown = self._core_type.make(c, x, False, *axis), None
            return
        from knotwork._autograd import ppoly, tensors

        call, device = self._core_type.__name__, c.get_device()
        self._core_type.make(tensors.plain(c), x, False, *axis)  # for its checks
        breakpoints = [_core.move(item, tensors.TORCH, device, call, "x") for item in x]
        self._show_tracked(ppoly.copy_by_cell(c, len(x), *map(int, axis)), c, breakpoints)

    def _assign(self, c: Array, x: list[Array]) -> None:
        if not wants_gradient(c):
            return super()._assign(c, x)
        from knotwork._autograd import ppoly

        self._show_tracked(c.to(ppoly.stored_dtype(c)), c, x)

    def _show_tracked(self, c: Array, given: Array, x: list[Array]) -> None:
        from knotwork._autograd import tensors

        super()._assign(tensors.plain(c), x)
        self._show()[0] = c
        if c is not given:
            self._origin = c, tensors.Origin(given, self._core_type.__name__, "c")

    def _differentiably(self, x: Array, nu: Any, rule: _core.Extrapolate, axis: int = 0) -> Array:
        from knotwork._autograd import ppoly

        if self._origin and self._origin[0] is self.c and wants_gradient(self.c):
            self._origin[1].check()
        return ppoly.evaluate(self._core_type, self._show(), x, nu, rule, axis)
