"""OpenGait's silhouette augmentation, on the device. One draw serves all the frames of a sequence."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gaitjax.data.inputs import Inputs, side_cut

MAX_DEGREES = 10
ERASE_TRIES = 100


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """The probability of each transform."""

    perspective: float = 0.0
    flip: float = 0.0
    rotate: float = 0.0
    erase: float = 0.0

    def __call__(self, key: Array, silhouettes: Array) -> Array:
        """uint8 [n, S, size, size] -> float32 [n, S, size, width] in 0..1."""
        draws = jax.random.uniform(key, (len(silhouettes), 11 + 2 * ERASE_TRIES), jnp.float32)
        return jax.vmap(self._sequence)(draws, silhouettes)

    def _sequence(self, draws: Array, frames: Array) -> Array:
        chance, insets, angle, corner, boxes = jnp.split(draws, [4, 8, 9, 11])
        inputs = Inputs(frames.shape[-1])
        size, width = inputs.size, inputs.width
        frames = jnp.moveaxis(frames, 0, -1)  # With time last, one lookup fetches a pixel of every frame.
        if self.perspective:
            insets = jnp.floor(insets * inputs.margin)
            matrix = jnp.where(
                chance[0] < self.perspective, perspective_matrix(insets, size, size), np.eye(3)
            )
            frames = jnp.round(warp(frames, matrix))
        frames = side_cut(frames.swapaxes(1, 2)).swapaxes(1, 2).astype(jnp.float32)
        if self.flip:
            frames = jnp.where(chance[1] < self.flip, frames[:, ::-1], frames)
        if self.rotate:
            degrees = jnp.where(chance[2] < self.rotate, (2 * angle[0] - 1) * MAX_DEGREES, 0)
            frames = warp(frames, rotation_matrix(degrees, size, width))
        if self.erase:
            erased = (chance[3] < self.erase) & erased_box(corner, boxes.reshape(2, -1), size, width)
            frames = jnp.where(erased[..., None], 0, frames)
        return jnp.moveaxis(frames, -1, 0) / 255


def perspective_matrix(insets: Array, height: int, width: int) -> Array:
    """Output to input pixels, when a trapezoid with its corners moved inwards is stretched to the frame."""
    top_left, bottom_left = insets[:2]
    top_right, bottom_right = width - 1 - insets[2:]
    taper = (top_right - top_left) / (bottom_right - bottom_left)
    return jnp.array([
        [(top_right - top_left) / width, (taper * bottom_left - top_left) / height, top_left],
        [0, taper, 0],
        [0, (taper - 1) / height, 1],
    ])  # fmt: skip


def rotation_matrix(degrees: Array, height: int, width: int) -> Array:
    """Output to input pixels. OpenGait swaps the centre's axes, and published models were trained so."""
    x, y = height // 2, width // 2
    cos, sin = jnp.cos(jnp.radians(degrees)), jnp.sin(jnp.radians(degrees))
    return jnp.array([[cos, -sin, x - cos * x + sin * y], [sin, cos, y - sin * x - cos * y], [0, 0, 1]])


def warp(frames: Array, matrix: Array) -> Array:
    """[H, W, S] sampled bilinearly at `matrix` · (x, y, 1), with zeros outside."""
    height, width, length = frames.shape
    rows, columns = np.mgrid[:height, :width].astype(np.float32)
    x, y, scale = jnp.einsum(
        "ij,jhw->ihw", matrix, np.stack([columns, rows, np.ones_like(rows)]), precision="highest"
    )
    x, y = x / scale, y / scale
    pixels = jnp.asarray(frames).reshape(-1, length)
    warped = jnp.zeros(frames.shape, jnp.float32)
    for row in (jnp.floor(y), jnp.floor(y) + 1):
        for column in (jnp.floor(x), jnp.floor(x) + 1):
            inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
            weight = inside * (1 - jnp.abs(y - row)) * (1 - jnp.abs(x - column))
            index = jnp.where(inside, row * width + column, 0).astype(jnp.int32)
            warped += weight[..., None] * pixels.at[index].get(mode="promise_in_bounds")
    return warped


def erased_box(corner: Array, boxes: Array, height: int, width: int) -> Array:
    """bool [H, W]: the first drawn box that fits, 5 to 20% of the frame. Inputs are uniform in 0..1."""
    area, aspect = (0.05 + 0.15 * boxes[0]) * height * width, 0.3 + (1 / 0.3 - 0.3) * boxes[1]
    heights, widths = jnp.round(jnp.sqrt(area * aspect)), jnp.round(jnp.sqrt(area / aspect))
    fits = (heights < height) & (widths < width)
    box_height, box_width = heights[jnp.argmax(fits)], widths[jnp.argmax(fits)]
    rows = jnp.arange(height)[:, None] - jnp.floor(corner[0] * (height - box_height + 1))
    columns = jnp.arange(width) - jnp.floor(corner[1] * (width - box_width + 1))
    return fits.any() & (rows >= 0) & (rows < box_height) & (columns >= 0) & (columns < box_width)
