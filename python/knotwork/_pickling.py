"""The envelope of every pickle: a format version around plain Python and NumPy data."""

from typing import Any

FORMAT_VERSION = 1


def seal(**fields: Any) -> dict[str, Any]:
    return {"format": FORMAT_VERSION, **fields}


def check_format(owner: object, state: dict[str, Any]) -> None:
    if state.get("format") != FORMAT_VERSION:
        raise ValueError(
            f"{type(owner).__name__}: this knotwork reads pickles of format {FORMAT_VERSION}, "
            f"but this one has format {state.get('format')}; upgrade knotwork"
        )
