"""Learns a force field from observed trajectories, through an ODE solver, in JAX.

Particles move in a potential that we do not know. We model it as a cubic table, and take the
gradient of the solver's error in the table's values. The force is the table's own gradient, so
that takes second derivatives, and goes through the spline's fit.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.experimental.ode import odeint
from scipy.optimize import minimize

import knotwork as kw

jax.config.update("jax_enable_x64", True)

NODES = 9
GRID = [kw.Uniform(-2, 2, NODES)] * 2
TIMES = jnp.linspace(0, 1.5, 6)

Potential = Callable[[jax.Array], jax.Array]


def true_potential(points: jax.Array) -> jax.Array:
    x, y = points[..., 0], points[..., 1]
    return (x**2 - 1) ** 2 / 4 + y**2 / 2 + 0.3 * jnp.sin(x * y)


def table_of(values: jax.Array) -> kw.Interpolator:
    return kw.Interpolator(GRID, values.reshape(NODES, NODES), method="cubic", outside="linear")


def trajectories(potential: Potential, starts: jax.Array) -> jax.Array:
    """Return the positions at `TIMES`. The potential is a pytree, so the solver can take it."""

    def motion(state: jax.Array, _: jax.Array, own: Potential) -> jax.Array:
        positions, velocities = state
        return jnp.stack([velocities, -jax.grad(lambda at: own(at).sum())(positions)])

    return odeint(motion, starts, TIMES, potential, rtol=1e-6, atol=1e-6)[:, 0]


def main() -> list[float]:
    starts, unseen = jax.random.uniform(jax.random.key(0), (2, 2, 60, 2), minval=-1.3, maxval=1.3)
    truth = jax.tree_util.Partial(true_potential)
    observed = trajectories(truth, starts)

    def loss(values: jax.Array) -> jax.Array:
        return jnp.sum((trajectories(table_of(values), starts) - observed) ** 2)

    flat = jnp.zeros(NODES**2)
    found = minimize(
        jax.jit(jax.value_and_grad(loss)),
        flat,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 60},
    ).x
    errors, expected = [], trajectories(truth, unseen)
    for name, values in ("before", flat), ("after", jnp.asarray(found)):
        errors.append(float(jnp.median(abs(trajectories(table_of(values), unseen) - expected)[1:])))
        print(f"median error on unseen trajectories, {name}: {errors[-1]:.4f}")
    return errors


if __name__ == "__main__":
    main()
