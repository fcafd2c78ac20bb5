"""Options that are one of a few names."""

from functools import cache
from typing import Any

from knotwork import _arrays, _core


@cache
def _members(choices: Any) -> dict[Any, Any]:
    members = dict(choices.__members__)
    if choices is _core.Method:  # a degree names a method too
        members |= {member.value: member for member in choices if member.name != "pchip"}
    return members


def choose(call: str, what: str, choice: object, choices: Any) -> Any:
    """Return a member of the enum ``choices``, or a value of that dict."""
    members = choices if type(choices) is dict else _members(choices)
    if type(choice) is not str:
        _arrays.check_memory(choice, call, what)
    if choice not in list(members):
        known = ", ".join(map(repr, members))
        raise ValueError(f"{call}: {what} must be one of {known}, but is {choice!r}")
    return members[choice]
