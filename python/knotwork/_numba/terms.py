"""Where each derivative is among the terms of a jet, as in ``detail/jet.h``."""

from typing import Any


def term_count(rank: int, derivatives: int) -> int:
    return [1, 1 + rank, 1 + rank + rank * (rank + 1) // 2][derivatives]


def gradient_terms(rank: int) -> tuple[int, ...]:
    return tuple(range(1, 1 + rank))


def hessian_terms(rank: int) -> tuple[tuple[int, ...], ...]:
    def index(row: int, column: int) -> int:
        return 1 + rank + row * (row + 1) // 2 + column

    return tuple(tuple(index(max(a, b), min(a, b)) for b in range(rank)) for a in range(rank))


def nested_type(types: Any, element: Any, indices: Any) -> Any:
    """Return the Numba type of what `gathered` gives."""
    if isinstance(indices, int):
        return element
    return types.BaseTuple.from_types([nested_type(types, element, own) for own in indices])


def gathered(context: Any, builder: Any, of_type: Any, terms: list[Any], indices: Any) -> Any:
    """Emit tuples of the terms, nested as their indices are."""
    if isinstance(indices, int):
        return terms[indices]
    each = zip(of_type, indices, strict=True)
    return context.make_tuple(
        builder, of_type, [gathered(context, builder, own, terms, index) for own, index in each]
    )
