"""What PPoly and NdPPoly share: PyTorch can differentiate them in ``c`` and in the points."""

from typing import TYPE_CHECKING, Any

from knotwork import _core, _pickling
from knotwork._arrays import Array, detached, refuse_gradient
from knotwork._torch import is_parameter
from knotwork.scipy.interpolate._piecewise import Piecewise

if TYPE_CHECKING:
    from knotwork._torch.followed import Followed


class Powers(Piecewise):
    """Gradients flow to whatever tensor ``c`` shows at the time of a call."""

    _parameter: "tuple[Followed, int] | None" = None
    """A tensor that requires a gradient and is read at each use, and the axis of its powers."""

    def _copy_in(self, c: Array, x: tuple[Array, ...], *axis: int) -> None:
        """Check and copy a constructor's arrays. Only PPoly has an ``axis``."""
        if not is_parameter(c):
            self._core, self._shown = self._core_type.make(c, x, False, *axis), None
            return
        from knotwork._torch.followed import follow
        from knotwork._torch.tensors import TORCH, plain

        call, device = self._core_type.__name__, c.get_device()
        self._core_type.make(plain(c), x, False, *axis)  # for its checks
        super()._assign(None, [_core.move(item, TORCH, device, call, "x") for item in x])
        self._parameter = follow(c), int(*axis)

    def _assign(self, c: Array, x: list[Array]) -> None:
        self._parameter = None
        if not is_parameter(c):
            return super()._assign(c, x)
        from knotwork._torch.followed import follow
        from knotwork._torch.tensors import plain

        super()._assign(plain(c), x)
        self._parameter = follow(c), 0

    def _show(self) -> list[Array]:
        shown = super()._show()
        if self._parameter:
            followed, axis = self._parameter
            c = followed.checked(self._core_type.__name__, "c")
            shown[0] = c.movedim((axis, axis + 1), (0, 1)) if axis else c
        return shown

    def _compiled(self) -> Any:
        if self._parameter is None:
            return super()._compiled()
        (c, *x), call = self._show(), self._core_type.__name__
        refuse_gradient(call, "c", c)
        core = self._borrowing(_core.make_borrowable(detached(c), None, call, "c"), tuple(x))
        core.keep_kind(True)
        return core

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        followed, axis = self._parameter or (None, 0)
        twin, c = _pickling.deep_copy(self, memo, followed)
        if c is not None:
            twin._parameter = c, axis
        return twin

    def _differentiably(self, x: Array, nu: Any, rule: _core.Extrapolate, axis: int = 0) -> Array:
        from knotwork._torch import ppoly

        return ppoly.evaluate(self._core_type, self._show(), x, nu, rule, axis)
