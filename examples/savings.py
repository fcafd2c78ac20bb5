"""Solves a savings model by value-function iteration, and compares it with the closed form.

A planner with capital k and productivity z produces z k^ALPHA, consumes some of it with log
utility, and saves the rest. Whatever the shocks, it is best to save the share ALPHA * BETA.
"""

import time

import numpy as np
from numba import njit, prange

from knotwork.interpolation import UCGrid, eval_cubic, filter_cubic, nodes

ALPHA, BETA = 0.36, 0.95
PERSISTENCE, VOLATILITY = 0.9, 0.02

GRID = UCGrid((0.08, 0.4, 60), (-0.2, 0.2, 15))  # capital, and the logarithm of productivity
SHOCKS, ODDS = np.polynomial.hermite_e.hermegauss(5)
ODDS /= ODDS.sum()


@njit
def worth(coefficients: np.ndarray, output: float, log_z: float, saved: float) -> float:
    future = 0.0
    for shock, odds in zip(SHOCKS, ODDS):  # noqa: B905, Numba has no strict
        next_log_z = PERSISTENCE * log_z + VOLATILITY * shock
        future += odds * eval_cubic(GRID, coefficients, (saved, next_log_z))
    return np.log(output - saved) + BETA * future


@njit(parallel=True)
def improve(states: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Apply the Bellman operator. Return the new values, and the share saved in each state."""
    coefficients = filter_cubic(GRID, values)
    better, shares = np.empty(len(states)), np.empty(len(states))
    for i in prange(len(states)):
        capital, log_z = states[i]
        output = np.exp(log_z) * capital**ALPHA
        low, high = 0.1 * output, 0.9 * output
        while high - low > 1e-7:  # ternary search
            left, right = (2 * low + high) / 3, (low + 2 * high) / 3
            if worth(coefficients, output, log_z, left) < worth(coefficients, output, log_z, right):
                low = left
            else:
                high = right
        better[i], shares[i] = worth(coefficients, output, log_z, low), low / output
    return better.reshape(values.shape), shares


def main() -> float:
    states, values = nodes(GRID), np.zeros([count for *_, count in GRID])
    improve(states, values)  # compiles
    start, change, sweeps = time.perf_counter(), np.inf, 0
    while change > 1e-8:
        better, shares = improve(states, values)
        # A constant added to the values changes no choice.
        change, values, sweeps = np.ptp(better - values), better, sweeps + 1
    error = np.abs(shares - ALPHA * BETA).max()
    print(f"{sweeps} sweeps of {len(states)} states took {time.perf_counter() - start:.2f} s.")
    print(f"The share saved is {ALPHA * BETA:.3f}, and was found to within {error:.1e}.")
    return error


if __name__ == "__main__":
    main()
