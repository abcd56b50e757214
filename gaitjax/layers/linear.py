"""Linear maps whose precision is chosen rather than inherited from the platform."""

import functools
import math
from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

# By default a float32 product is bfloat16 on a TPU and TF32 on a GPU.
exact_einsum = functools.partial(jnp.einsum, precision=lax.Precision.HIGHEST)


def precision_for(x: Array) -> lax.Precision | None:
    return None if x.dtype == jnp.bfloat16 else lax.Precision.HIGHEST


def at_least_float32(x: Array) -> Array:
    return x.astype(jnp.promote_types(x.dtype, jnp.float32))


def per_part_init(key: Array, shape: tuple[int, int, int]) -> Array:
    """Xavier on a whole [parts, in, out] tensor, as in OpenGait: far smaller than Xavier per matrix."""
    parts, inputs, outputs = shape
    limit = math.sqrt(6 / (outputs * (inputs + parts)))
    return jax.random.uniform(key, shape, jnp.float32, -limit, limit)


class PartLinear(nn.Module):
    """A matrix of its own for each part."""

    features: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        """[n, P, C] -> [n, P, features]."""
        kernel = self.param("kernel", per_part_init, (*x.shape[1:], self.features))
        return exact_einsum("npc,pcd->npd", x, kernel)


class Linear(nn.Module):
    """An affine map of the channels, which is a 1×1 convolution."""

    features: int

    @nn.compact
    def __call__(self, x: Array | Sequence[Array]) -> Array:
        """[..., C] -> [..., features].

        Several arrays stand for their concatenation along the channels, broadcast over the other axes.
        It is never built: each array meets its own rows of the kernel.
        """
        pieces = x if isinstance(x, Sequence) else [x]
        shape = (sum(piece.shape[-1] for piece in pieces), self.features)
        kernel = self.param("kernel", nn.initializers.xavier_uniform(), shape)
        y = self.param("bias", nn.initializers.zeros, (self.features,)).astype(pieces[0].dtype)
        for piece in pieces:
            rows, kernel = jnp.split(kernel, [piece.shape[-1]])
            flat = piece.reshape(-1, len(rows))  # Unflattened, XLA would transpose it for the gradient.
            product = jnp.matmul(flat, rows.astype(piece.dtype), precision=precision_for(piece))
            y = y + product.reshape(*piece.shape[:-1], self.features)
        return y
