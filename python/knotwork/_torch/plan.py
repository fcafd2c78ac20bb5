"""`Plan` under autograd. Its steps give the derivatives."""

import uuid
from functools import partial
from typing import Any

from knotwork import _core
from knotwork._arrays import Array, as_tuple, wants_gradient
from knotwork._grid import GridSpec
from knotwork._steps import framework_of
from knotwork._steps.grid import Held, StepGrid, axes_of, digest_of
from knotwork._steps.plan import StepPlan
from knotwork._steps.points import HeldPoints
from knotwork._torch import is_parameter
from knotwork._torch.followed import Followed, follow
from knotwork._torch.following import Follower
from knotwork._torch.tensors import TORCH, plain

_CALL = "Plan"


def _steps_of(spec: GridSpec, tensors: Any, is_tuple: bool, key: list[int] | None) -> StepPlan:
    framework = framework_of(*tensors)
    points = HeldPoints([Held(framework.beside(x), None) for x in tensors], not is_tuple)
    return StepPlan(framework, StepGrid.of(spec), axes_of(spec, ()), points, key)


def constant_steps(spec: GridSpec, plan: _core.Plan, points: Array) -> StepPlan:
    """For gradients in values alone."""
    key = digest_of(uuid.uuid4().hex, ())  # no other process will look for it
    plan.offer(key)
    tensors = [_core.move(x, TORCH, plan.device) for x in as_tuple(points)]
    return _steps_of(spec, tensors, isinstance(points, tuple), key)


class FollowingPlan:
    """Has the methods of `_core.Plan`, for wherever its points are at the time."""

    kind = TORCH

    def __init__(
        self, spec: GridSpec, points: Array, followed: tuple[Followed, ...] | None = None
    ) -> None:
        self._spec, self.is_tuple, items = spec, isinstance(points, tuple), as_tuple(points)
        locate = partial(_locate, spec, self.is_tuple)
        first = locate(*(plain(x) if is_parameter(x) else x for x in items))
        self.followed = followed or tuple(
            follow(x if is_parameter(x) else _core.move(x, TORCH, first.device)) for x in items
        )
        self._follower = Follower(_CALL, "points", self.followed, locate, first)

    def following(self, followed: tuple[Followed, ...]) -> "FollowingPlan":
        """Return the same kind of plan for other tensors."""
        return FollowingPlan(self._spec, self._as_given([x.now() for x in followed]), followed)

    def _as_given(self, tensors: list[Array]) -> Array:
        return tuple(tensors) if self.is_tuple else tensors[0]

    @property
    def device(self) -> int:
        return max(int(own.now().get_device()) for own in self.followed)

    def _now(self, array: Array) -> _core.Plan | StepPlan:
        tensors = self._follower.tensors()
        if not wants_gradient(array, *tensors):
            return self._follower.current()
        # Copied, since an optimizer may move them before the backward pass.
        return _steps_of(self._spec, [x.clone() for x in tensors], self.is_tuple, None)

    def apply(self, values: Array, out: Array) -> Array:
        return self._now(values).apply(values, out)

    def adjoint(self, cotangent: Array, deterministic: bool) -> Array:
        return self._now(cotangent).adjoint(cotangent, deterministic)

    def constant_points(self) -> Array:
        """Return the points, unless reading them would drop a gradient."""
        self._follower.refuse_gradient()
        return self._as_given(self._follower.tensors())


def _locate(spec: GridSpec, is_tuple: bool, *items: Array) -> _core.Plan:
    _, device = _core.placement_of(items, _CALL, "points")
    points = items if is_tuple else items[0]
    plan = _core.Plan.make(spec.axes(spec.grid), points, spec.compiled, TORCH, device)
    plan.keep_kind()
    return plan
