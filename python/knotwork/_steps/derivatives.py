"""The derivatives of any step, in each mode. A tangent or a gradient that is zero is None."""

from collections.abc import Sequence

from knotwork._arrays import Array
from knotwork._steps.step import Arrays, Framework, LinearStep, Result, Step


def push_forward(
    framework: Framework, step: Step, results: Sequence[Result], operands: Arrays, tangents: Arrays
) -> Arrays:
    """Return the change in each result."""
    step.check_gradients([tangent is not None for tangent in tangents])
    if not isinstance(step, LinearStep):
        return framework.jvp(lambda own: step.expanded(framework, own, results), operands, tangents)
    (x, *where), (result,) = operands, results
    terms = (
        [] if tangents[0] is None else framework.run(step.linear(), [tangents[0], *where], result)
    )
    if any(tangent is not None for tangent in tangents[1:]):
        shape = x.shape if step.is_transposed else result.shape
        moves = framework.jvp(
            lambda own: step.coordinates(framework, own, shape), where, tangents[1:]
        )
        if step.is_transposed:
            scaled = (framework.product(framework.astype(x, result.dtype), move) for move in moves)
            terms += (
                framework.apply(step.along(a), [own, *where], result)
                for a, own in enumerate(scaled)
            )
        else:
            terms += map(
                framework.product, step.slopes(framework, operands, result, len(moves)), moves
            )
    return [sum(terms[1:], terms[0])]


def transpose(
    framework: Framework, step: LinearStep, cotangent: Array, where: Arrays, x: Result
) -> Array:
    """Return the gradient in the first operand, which is like ``x``."""
    step.check_gradients([True, *[False] * len(where)])
    return framework.apply(step.transposed(), [cotangent, *where], x)
