"""PyTorch's autograd for the native API. Each module imports torch, so import it at its first use.

A call that meets a tensor under differentiation gets a `GradientError`, and only then comes here.
So calls that need no gradient pay nothing.
"""
