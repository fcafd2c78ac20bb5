"""The envelope of every pickle: a format version around plain Python and NumPy data."""

from typing import Any

FORMAT_VERSION = 1
PLACEMENT = "kind", "device", "attributes"
"""The fields of every object that holds arrays."""


def seal(**fields: Any) -> dict[str, Any]:
    return {"format": FORMAT_VERSION, **fields}


def check_fields(owner: object, found: object, *fields: str) -> None:
    if missing := [name for name in fields if not isinstance(found, dict) or name not in found]:
        raise ValueError(f"{type(owner).__name__}: this pickle is damaged, and lacks {missing}")


def check_format(owner: object, state: dict[str, Any], *fields: str) -> None:
    check_fields(owner, state, "format")
    if state["format"] != FORMAT_VERSION:
        raise ValueError(
            f"{type(owner).__name__}: this knotwork reads pickles of format {FORMAT_VERSION}, "
            f"but this one has format {state['format']}; upgrade knotwork"
        )
    check_fields(owner, state, *fields)
