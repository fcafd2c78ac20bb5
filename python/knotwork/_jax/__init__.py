"""All of knotwork's private JAX code. Each submodule imports jax, so import it at first use."""
