"""Keeps an object in step with the parameters that it was made from."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor

from knotwork import _arrays
from knotwork._torch.followed import Followed
from knotwork._torch.internals import is_traced, outside_transforms, plain
from knotwork._torch.memory import TRACED, place_of

Made = TypeVar("Made")
_Test = Callable[[Tensor], bool]


class Follower(Generic[Made]):
    """Holds what ``make`` gives for the present numbers of ``followed``, starting from ``first``.

    No version counter helps, since fused optimizers and writes to ``.data`` advance none.
    """

    def __init__(
        self,
        call: str,
        what: str,
        followed: tuple[Followed, ...],
        make: Callable[..., Made],
        first: Made,
    ) -> None:
        self._call, self._what, self.followed, self._make = call, what, followed, make
        self._keep(first, [plain(own.now()) for own in followed])

    def tensors(self) -> list[Tensor]:
        if is_traced():
            raise TypeError(f"{self._call}: {self._what} {TRACED}")
        return [own.checked(self._call, self._what) for own in self.followed]

    def current(self) -> Made:
        numbers = [plain(tensor) for tensor in self.tensors()]
        _arrays.refuse_gradient(self._call, self._what, numbers)
        made, tests = self._state
        if not all(is_same(tensor) for is_same, tensor in zip(tests, numbers, strict=True)):
            made = self._make(*numbers)
            self._keep(made, numbers)
        return made

    def refuse_gradient(self) -> None:
        _arrays.refuse_gradient(self._call, self._what, self.tensors())

    def _keep(self, made: Made, numbers: list[Tensor]) -> None:
        test = _test_of_place if getattr(made, "borrows_tensor", False) else _test_of_numbers
        self._state = made, [test(tensor) for tensor in numbers]


def _test_of_place(tensor: Tensor) -> _Test:
    place = place_of(tensor)
    return lambda now: place_of(now) == place


def _test_of_numbers(tensor: Tensor) -> _Test:
    if not tensor.is_cpu:  # comparing would wait for the GPU, so assume a change
        return lambda _: False
    with outside_transforms():
        before = tensor.clone()
    return lambda now: now.is_cpu and now.dtype == before.dtype and torch.equal(now, before)
