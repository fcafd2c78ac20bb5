"""`Interpolator` under autograd. Its steps give the derivatives."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self
from weakref import WeakKeyDictionary

from torch import Tensor

from knotwork import _arrays, _core
from knotwork._arrays import Array, wants_gradient
from knotwork._arrays.torch_kind import may_be_differentiated
from knotwork._grid import GridSpec
from knotwork._steps import framework_of
from knotwork._steps.grid import StepGrid, axes_of
from knotwork._steps.spline import EVALUATIONS, StepSpline
from knotwork._torch.followed import Followed, follow
from knotwork._torch.following import Follower
from knotwork._torch.memory import place_of
from knotwork._torch.tensors import TORCH, plain

_CALL = "Interpolator"


def _steps_of(
    spec: GridSpec, data: Tensor, knots: _core.KnotRule | None, dtype: str | None = None
) -> StepSpline:
    grid, axes = StepGrid.of(spec), axes_of(spec, ())
    return StepSpline.of_data(framework_of(data), grid, axes, data, knots, False, dtype=dtype)


def constant_steps(spec: GridSpec, spline: _core.Interpolator, lent: Array) -> StepSpline:
    """For gradients in points alone. ``lent`` is None, or what the spline may have borrowed."""
    # Autograd notices a write to a tensor before the backward pass. Other arrays are copied.
    is_watched = spline.borrows_tensor and not (lent.is_conj() or lent.is_neg())
    table = lent if is_watched else spline.stored(TORCH)
    return _steps_of(spec, table, spline.knots, spline.result_dtype)


class FollowingSpline:
    """Has the methods of `_core.Interpolator`, for whatever is ``followed`` at the time.

    ``first`` was made from it. ``device`` is None, or where `to` has sent this spline.
    """

    kind = TORCH

    def __init__(
        self,
        spec: GridSpec,
        first: _core.Interpolator,
        followed: Followed,
        knots: _core.KnotRule | None,
        device: int | None = None,
    ) -> None:
        is_nonlinear = "pchip" in spec.options["method"] or spec.options["skipna"] is not False
        if is_nonlinear and may_be_differentiated(followed.now()):
            raise TypeError(
                f"{_CALL}: values requires a gradient, but pchip and skipna have one only in "
                f"the points; detach the values"
            )
        self._spec, self._first, self.followed = spec, first, followed
        self.knots, self.sent_to = knots, device
        what = "values" if knots is None else "coefficients"
        refit = partial(_refit, spec, knots, device)
        self._follower = Follower(_CALL, what, (followed,), refit, first)

    @classmethod
    def of(
        cls,
        spec: GridSpec,
        make: Callable[[Tensor], _core.Interpolator],
        parameter: Tensor,
        knots: _core.KnotRule | None,
    ) -> Self:
        return cls(spec, make(plain(parameter)), follow(parameter), knots)

    @property
    def device(self) -> int:
        return self.followed.now().get_device() if self.sent_to is None else self.sent_to

    @property
    def result_dtype(self) -> str:
        return self._follower.current().result_dtype

    def steps_now(self) -> StepSpline:
        """For a call whose values or points need a gradient."""
        (data,) = self._follower.tensors()
        if self.sent_to is not None:
            data = data.to(_arrays.device_name(self.sent_to))
        return _steps_of(self._spec, data, self.knots)

    def _now(self) -> _core.Interpolator | StepSpline:
        if wants_gradient(self.followed.now()):
            return self.steps_now()
        spline = self._follower.current()
        spline.keep_kind()
        return spline

    def __getattr__(self, name: str) -> Any:
        """The methods that evaluate."""
        if name not in EVALUATIONS:
            raise AttributeError(name)
        return getattr(self._now(), name)

    def with_values(self, values: Array) -> _core.Interpolator:
        is_on_own_device = self._first.device == self.device
        return (self._first if is_on_own_device else self._follower.current()).with_values(values)

    def to(self, kind: Any, device: int) -> "FollowingSpline":
        moved = self._follower.current().to(kind, device)
        return FollowingSpline(self._spec, moved, self.followed, self.knots, device)

    def following(self, followed: Followed) -> "FollowingSpline":
        """Return the same kind of spline for another tensor."""
        first = _refit(self._spec, self.knots, self.sent_to, plain(followed.now()))
        return FollowingSpline(self._spec, first, followed, self.knots, self.sent_to)

    def constant(self) -> _core.Interpolator:
        """Return a copy of the spline as it is, unless that would drop a gradient."""
        self._follower.refuse_gradient()
        return self._follower.current().to(TORCH, self.device)


_REFITS: WeakKeyDictionary[GridSpec, tuple[_core.Interpolator, object]] = WeakKeyDictionary()
"""The last refit on each grid, and what it borrows. The next reuses it, or its factorisations."""


def _refit(
    spec: GridSpec, knots: _core.KnotRule | None, device: int | None, data: Tensor
) -> _core.Interpolator:
    """Borrow the data if it needs no fit. Do not look for NaN, which would wait for a GPU."""
    (last, lent), source = _REFITS.get(spec, (None, None)), (knots, place_of(data))
    if last and lent == source:
        spline = last
    elif last and not lent and knots is None and last.device == data.get_device():
        spline = last.with_values(data)
    else:
        unchecked: dict[str, Any] = spec.options | {"check": False}
        options = GridSpec(_CALL, spec.grid, **unchecked).compiled
        spline = _core.Interpolator.make(spec.axes(spec.grid), data, knots, options, False)
    _REFITS[spec] = spline, source if spline.borrows_tensor else None
    return spline if device is None else spline.to(TORCH, device)
