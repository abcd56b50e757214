"""Origins: "Learning a Unified Template for Gait Recognition" (ICCV 2025), section 3.

Axes: n sequences, s frames, p parts, c channels, z heads of width d. Parts share no weights.
"""

from collections.abc import Iterator
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from gaitjax.common.rules import one_of, require, whole
from gaitjax.layers.linear import exact_einsum as einsum
from gaitjax.layers.pooling import encode, frame_mask, strip_pool, temporal_max, temporal_mean
from gaitjax.models.interface import Batch, Features, Plot
from gaitjax.models.resnet import ResNet

xavier_per_part = nn.initializers.xavier_uniform(batch_axis=0)
SATURATED = 0.48  # A gate this far from one half passes almost no gradient.


def timestep_embedding(timesteps: Array, channels: int) -> Array:
    """Equations 3 and 4: [n] -> [n, C]."""
    frequencies = 10000.0 ** (-2 * jnp.arange(channels // 2) / channels)
    angles = timesteps[:, None] * frequencies
    return jnp.concatenate([jnp.cos(angles), jnp.sin(angles)], axis=-1)


class TimestepMLP(nn.Module):
    parts: int

    @nn.compact
    def __call__(self, embedding: Array) -> Array:
        """[n, C] -> [n, P, C]."""
        channels = embedding.shape[-1]

        def layer(name: str, formula: str, x: Array) -> Array:
            kernel = self.param(f"{name}_kernel", xavier_per_part, (self.parts, channels, channels))
            bias = self.param(f"{name}_bias", nn.initializers.zeros, (self.parts, channels))
            return einsum(formula, x, kernel) + bias

        return layer("output", "npc,pce->npe", nn.silu(layer("hidden", "nc,pce->npe", embedding)))


class Projections(nn.Module):
    """The query, key and value matrices of one attention, each [P, C, Z, d]."""

    heads: int
    scaled: bool

    @nn.compact
    def __call__(self, parts: int, channels: int) -> tuple[Array, Array, Array]:
        width = channels // self.heads
        query, key, value = (
            self.param(name, xavier_per_part, (parts, channels, channels)).reshape(
                parts, -1, self.heads, width
            )
            for name in ("query", "key", "value")
        )
        return query * (width**-0.5 if self.scaled else 1), key, value


def generate(frames: Array, templates: Array, weights: tuple[Array, Array, Array]) -> tuple[Array, Array]:
    """Equations 5 and 6: O [n, S, P, C] and T_N [n, P, C] -> G [n, S, P, C] and its gates [n, S, P, Z]."""
    w_query, w_key, w_value = weights
    key = einsum("npc,pczd->npzd", templates, w_key)
    value = einsum("npc,pczd->npzd", templates, w_value)
    # A head has one key, so it folds into the query matrix and no frame is projected.
    gates = nn.sigmoid(einsum("nspc,npcz->nspz", frames, einsum("pczd,npzd->npcz", w_query, key)))
    return (gates[..., None] * value[:, None]).reshape(frames.shape), gates


def generation_loss(generated: Array, frames: Array) -> Array:
    """Equation 7, averaged over channels too."""
    return jnp.square(generated - lax.stop_gradient(frames)).mean()


def transfer(
    frames: Array, mask: Array | None, template: Array, weights: tuple[Array, Array, Array]
) -> tuple[Array, Array]:
    """Equations 8 and 9: O [n, S, P, C] and T [P, C] -> F [n, P, C] and its attention [n, S, P, Z]."""
    w_query, w_key, w_value = weights
    query = einsum("pc,pczd->pzd", template, w_query)
    # A head has one query, so it folds into the key matrix; and pooling commutes with the value matrix.
    scores = einsum("nspc,pcz->nspz", frames, einsum("pczd,pzd->pcz", w_key, query))
    attention = nn.softmax(scores, axis=1, where=None if mask is None else mask[:, :, None, None])
    token = einsum("npzc,pczd->npzd", einsum("nspz,nspc->npzc", attention, frames), w_value)
    return token.reshape(frames.shape[0], *frames.shape[2:]), attention


class UnifiedTemplate(nn.Module):
    """Section 3.2. Without `diffuse` and `transfer` it is the paper's baseline, a max over time."""

    heads: int
    timesteps: int
    diffuse: bool
    transfer: bool
    tied: bool
    scaled: bool
    pooling: str

    @nn.compact
    def __call__(self, frames: Array, mask: Array | None) -> Features:
        """O [n, S, P, C] -> F [n, P, C]."""
        pool = {"max": temporal_max, "mean": temporal_mean}[self.pooling]
        if not (self.diffuse or self.transfer):
            return Features(pool(frames, mask))
        n, _, parts, channels = frames.shape
        template = self.param("template", nn.initializers.normal(0.02), (parts, channels))
        transferring = Projections(self.heads, self.scaled, name="transferring")
        generating = transferring if self.tied else Projections(self.heads, self.scaled, name="generating")

        losses = {}
        training = self.has_rng("noise")
        if self.diffuse and (training or self.is_mutable_collection("intermediates")):
            templates = jnp.broadcast_to(template, (n, parts, channels))
            if self.timesteps:
                timesteps = jnp.full(n, self.timesteps // 2)  # Figure 7 shows the middle one.
                if training:
                    timesteps = jax.random.randint(self.make_rng("noise"), (n,), 0, self.timesteps)
                self.sow("intermediates", "timesteps", timesteps)
                templates += TimestepMLP(parts, name="mlp")(timestep_embedding(timesteps, channels))  # Eq. 2
            generated, gates = generate(frames, templates, generating(parts, channels))
            self.sow("intermediates", "gates", gates)
            self.sow("measures", "gate_saturation", jnp.mean(jnp.abs(gates - 0.5) > SATURATED))
            self.sow("measures", "gate_spread", gates.std(axis=(0, 1)).mean())
            losses["mse"] = generation_loss(generated, frames)

        if not self.transfer:
            return Features(pool(frames, mask), losses)
        token, attention = transfer(frames, mask, template, transferring(parts, channels))
        self.sow("intermediates", "attention", attention)
        self.sow("measures", "attention_spread", attention.shape[1] * attention.std(axis=1).mean())
        return Features(token, losses)


class Origins(nn.Module):
    encoder: ResNet
    parts: int
    heads: int = 16
    timesteps: int = 16  # 0 generates from the unified template itself.
    diffuse: bool = True
    transfer: bool = True
    tied: bool = False  # One set of projections for both attentions.
    scaled: bool = False  # Divide attention scores by √d.
    pooling: str = "max"  # Over time, without `transfer`.

    losses: ClassVar = ("mse",)
    ranges: ClassVar = {"heads": whole(1), "timesteps": whole(0), "pooling": one_of("max", "mean")}
    inert_below: ClassVar = {
        "attention_spread": (0.05, "attention is flat, so the template only takes a mean over time"),
        "gate_spread": (0.01, "the gates are the same for every frame, so generation learns nothing of them"),
    }
    plots: ClassVar = {
        "attention": Plot("attention", "The template's attention over the frames"),
        "gates": Plot("gates", "Generation gates at the middle timestep"),
    }

    @nn.compact
    def __call__(self, batch: Batch) -> Features:
        mask = frame_mask(batch.silhouettes, batch.lengths)
        frames = encode(self.encoder, batch.silhouettes, mask, lambda maps, _: strip_pool(maps, self.parts))
        options = (
            self.heads,
            self.timesteps,
            self.diffuse,
            self.transfer,
            self.tied,
            self.scaled,
            self.pooling,
        )
        return UnifiedTemplate(*options, name="unified_template")(frames, mask)

    def check(self) -> None:
        width = self.encoder.widths[-1]
        require(width % 2 == 0, "The last of model.encoder.widths must be even, for the timestep embedding.")
        require(
            width % self.heads == 0 or not (self.diffuse or self.transfer),
            f"model.origins.heads must divide the last of model.encoder.widths, {width}.",
        )

    def unused_keys(self) -> Iterator[str]:
        if self.transfer:
            yield "model.origins.pooling"
        if not self.diffuse:
            yield from ("model.origins.timesteps", "loss.mse_weight")
        if not (self.diffuse and self.transfer):
            yield "model.origins.tied"
        if not (self.diffuse or self.transfer):
            yield from ("model.origins.heads", "model.origins.scaled")
