"""A helpful error for coordinates that are given one by one, and not as a tuple."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def points_last(
    example: str,
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Decorate a method whose last positional parameter is the points."""

    def decorate(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        count, call = method.__code__.co_argcount, method.__qualname__.partition(".")[0]

        @wraps(method)
        def checked(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
            if len(arguments) > count:
                raise TypeError(
                    f"{call}: too many positional arguments; coordinates go in one tuple, "
                    f"as in {example}"
                )
            return method(*arguments, **options)

        return checked

    return decorate
