"""Maxima with dependable gradients.

JAX differentiates a max by looking for the inputs that equal it. XLA may recompute those inputs with other
rounding, and then none does: the gradient is silently lost, or NaN. These remember the choice instead.
"""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def largest(x: Array, axis: int) -> Array:
    """`x.max(axis)`. A tie sends the whole gradient to one entry, as in PyTorch."""
    return x.max(axis)


@largest.defjvp
def _largest_jvp(axis: int, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    (x,), (tangent,) = primals, tangents
    chosen = lax.broadcasted_iota(jnp.int32, x.shape, axis % x.ndim) == x.argmax(axis, keepdims=True)
    return x.max(axis), jnp.where(chosen, tangent, 0).sum(axis)


def at_least(x: Array, floor: float) -> Array:
    return jnp.where(x < floor, floor, x)
