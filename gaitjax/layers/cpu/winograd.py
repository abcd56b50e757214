"""Winograd's F(4×4, 3×3): a 3×3 convolution in a quarter of the multiplications.

Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016). Each 6×6 tile d and kernel g
give the 4×4 outputs Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A. Flattened tiles make every transform one matrix product.
A kernel with a time axis is several 3×3 kernels that share the transformed tiles.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

POINTS = (0, 0.625, -0.625, 1.5, -1.5)  # And infinity. These round less than the textbook's 0, ±1 and ±2.


def _cook_toom() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bᵀ, G and Aᵀ, scaled so that Bᵀ and Aᵀ are exact in float32."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    scales = np.array([[math.prod(p - q for q in POINTS if q != p)] for p in POINTS] + [[1]])
    return np.linalg.inv(evaluation(6)).T * scales, evaluation(3) / scales, evaluation(4).T


INPUT, KERNEL, OUTPUT = (np.kron(matrix, matrix) for matrix in _cook_toom())
VALUES_PER_CHUNK = 24_576  # Tiles × channels, few enough to stay in cache.


def forward(x: Array, kernel: Array) -> Array:
    """[n, S, H, W, C] * [t, 3, 3, C, K] -> [n, S, H, W, K], at stride 1 with zero padding."""
    weights, (starts, count) = _transform_kernel(kernel), _chunks(x)

    def convolve_chunk(start: Array) -> Array:
        return _untile(_transform_input(x, start, count, len(kernel)) @ weights, *x.shape[2:4])

    return lax.map(convolve_chunk, starts).reshape(*x.shape[:-1], -1)


def gradients(x: Array, kernel: Array, gradient: Array) -> tuple[Array, Array]:
    """The gradients of `x` and `kernel`, from one transform of the output's gradient.

    That of `x` is `gradient` convolved with the mirrored kernel, and that of the mirrored kernel is the
    derivative of this convolution's inner product with `x`.
    """
    weights, (starts, count) = _transform_kernel(mirror(kernel)), _chunks(x)

    def add_chunk(total: Array, start: Array) -> tuple[Array, Array]:
        tiles = _transform_input(gradient, start, count, len(kernel))
        inputs = _transform(OUTPUT.T, _tile(x, start, count, size=4))
        return total + jnp.einsum("itk,itc->ikc", tiles, inputs), _untile(tiles @ weights, *x.shape[2:4])

    total, x_gradient = lax.scan(add_chunk, jnp.zeros_like(weights), starts)
    mirrored = _transform(KERNEL.T, total).reshape(3, 3, len(kernel), kernel.shape[-1], -1)
    return x_gradient.reshape(x.shape), mirror(jnp.moveaxis(mirrored, 2, 0))


def mirror(kernel: Array) -> Array:
    """The kernel of the transposed convolution."""
    return kernel[::-1, ::-1, ::-1].swapaxes(-1, -2)


def _chunks(x: Array) -> tuple[Array, int]:
    """Where each chunk of the n·S frames starts, and how many frames one has."""
    frames = x.shape[0] * x.shape[1]
    tiles = max(VALUES_PER_CHUNK / x.shape[-1], 1.5 * x.shape[-1])  # A wide kernel is costly to read again.
    ideal = tiles / math.prod(_grid(*x.shape[2:4]))
    divisors = [size for size in range(1, frames + 1) if frames % size == 0]
    count = min(divisors, key=lambda size: abs(math.log(size / ideal)))
    return jnp.arange(0, frames, count), count


def _grid(height: int, width: int) -> tuple[int, int]:
    return math.ceil(height / 4), math.ceil(width / 4)


def _transform(matrix: np.ndarray, values: Array) -> Array:
    """[i, j] · [j, ...] -> [i, ...]."""
    flat = matrix.astype(values.dtype) @ values.reshape(len(values), -1)
    return flat.reshape(len(matrix), *values.shape[1:])


def _transform_kernel(kernel: Array) -> Array:
    """[t, 3, 3, C, K] -> [36, t·C, K]."""
    return _transform(KERNEL, jnp.moveaxis(kernel, 0, 2).reshape(9, -1, kernel.shape[-1]))


def _transform_input(x: Array, start: Array, count: int, taps: int) -> Array:
    """The transformed tiles of `count` frames, each beside its neighbours in time: [36, tiles, t·C]."""
    tiles = _transform(INPUT, _tile(x, start - taps // 2, count + taps - 1, size=6))
    if taps == 1:
        return tiles
    tiles = tiles.reshape(36, count + taps - 1, -1, x.shape[-1])
    time = (start + jnp.arange(count)[:, None, None]) % x.shape[1] - taps // 2
    neighbours = [
        jnp.where((time + tap >= 0) & (time + tap < x.shape[1]), tiles[:, tap : tap + count], 0)
        for tap in range(taps)
    ]
    return jnp.concatenate(neighbours, axis=-1).reshape(36, -1, taps * x.shape[-1])


def _tile(x: Array, start: Array, count: int, size: int) -> Array:
    """Cut `count` frames into tiles that start 4 pixels apart, with zeros outside: [size², tiles, C]."""
    height, width, channels = x.shape[2:]
    down, across = _grid(height, width)
    i, j, frame, a, b = np.ix_(range(size), range(size), range(count), range(down), range(across))
    row, column = 4 * a + i - (size - 4) // 2, 4 * b + j - (size - 4) // 2
    inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
    # XLA vectorises the lookup only while its index is this simple: a constant table plus a scalar.
    table = np.where(inside, (frame * height + row) * width + column, -1).reshape(-1, 1)
    numbers = lax.GatherDimensionNumbers((1,), (0,), (0,))
    pixels = lax.gather(
        x.reshape(-1, channels), table + start * height * width, numbers, (1, channels), mode="clip"
    )
    return jnp.where(table >= 0, pixels, 0).reshape(size * size, -1, channels)


def _untile(products: Array, height: int, width: int) -> Array:
    """[36, tiles, K] -> [frames, H, W, K]."""
    down, across = _grid(height, width)
    tiles = _transform(OUTPUT, products).reshape(4, 4, -1, down, across, products.shape[-1])
    frames = tiles.transpose(2, 3, 0, 4, 1, 5).reshape(-1, 4 * down, 4 * across, products.shape[-1])
    return frames[:, :height, :width]
