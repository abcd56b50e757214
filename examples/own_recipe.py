"""An optimiser, an augmentation, a sampler and a loss of one's own, each with options.

python -m gaitjax.main --config=examples/own_recipe.py
"""

import collections

import jax
import jax.numpy as jnp
import numpy as np
import optax

from gaitjax import config as configs
from gaitjax.models import Batch, Outputs


def lion(learning_rate: optax.Schedule, weight_decay: float, b1: float = 0.9) -> optax.GradientTransformation:
    return optax.lion(learning_rate, b1=b1, weight_decay=weight_decay)


def blank_frames(key: jax.Array, batch: Batch, probability: float) -> Batch:
    """Loses some frames, as a segmenter does."""
    lost = jax.random.bernoulli(key, probability, batch.silhouettes.shape[:2])
    return batch._replace(silhouettes=jnp.where(lost[:, :, None, None], 0, batch.silhouettes))


def across_views(rng: np.random.Generator, labels: list, identities: int, sequences: int) -> list[int]:
    """Takes each subject's walks from different views, as far as it has them."""
    walks = collections.defaultdict(lambda: collections.defaultdict(list))
    for index, (subject, _, view) in enumerate(labels):
        walks[subject][view].append(index)
    return [
        rng.choice(walks[subject][view])
        for subject in rng.choice(list(walks), identities, replace=False)
        for view in np.resize(rng.permutation(list(walks[subject])), sequences)
    ]


def ring(outputs: Outputs, labels: jax.Array, radius: float = 1.0) -> jax.Array:
    """Draws the embeddings towards one length."""
    return jnp.square(optax.safe_norm(outputs.embeddings, 1e-6, axis=-1) - radius).mean()


def get_config() -> configs.Config:
    config = configs.load("origins_demo")
    config.optimizer.update(name=f"{__file__}:lion", learning_rate=1e-3, weight_decay=0.1)
    config.optimizer.options = configs.Config({"b1": 0.95})
    config.augment.extra = (f"{__file__}:blank_frames",)
    config.augment.options = configs.Config({"blank_frames": {"probability": 0.1}})
    config.data.sampler = f"{__file__}:across_views"
    config.loss.extra = (f"{__file__}:ring",)
    config.loss.options = configs.Config({"ring": {"weight": 0.01, "radius": 2.0}})
    return config
