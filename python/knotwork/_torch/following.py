"""Keeps an object in step with the parameters that it was made from."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor

from knotwork import _arrays
from knotwork._torch.internals import is_traced, outside_transforms, plain
from knotwork._torch.memory import TRACED, check_view, place_of

Made = TypeVar("Made")
_Test = Callable[[Tensor], bool]


class Follower(Generic[Made]):
    """Holds what ``make`` gives for the present numbers of ``tensors``, starting from ``first``.

    No version counter helps, since fused optimizers and writes to ``.data`` advance none.
    """

    def __init__(
        self,
        call: str,
        what: str,
        tensors: tuple[Tensor, ...],
        make: Callable[..., Made],
        first: Made,
    ) -> None:
        self._call, self._what, self._tensors, self._make = call, what, tensors, make
        self._keep(first, [plain(tensor) for tensor in tensors])

    def current(self) -> Made:
        if is_traced():
            raise TypeError(f"{self._call}: {self._what} {TRACED}")
        numbers = [plain(tensor) for tensor in self._tensors]
        _arrays.refuse_gradient(self._call, self._what, numbers)
        for tensor in self._tensors:
            check_view(tensor, self._call, self._what)
        made, tests = self._state
        if not all(is_same(tensor) for is_same, tensor in zip(tests, numbers, strict=True)):
            made = self._make(*numbers)
            self._keep(made, numbers)
        return made

    def refuse_gradient(self) -> None:
        _arrays.refuse_gradient(self._call, self._what, self._tensors)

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
