"""A loss of one's own, added to the others and logged under its name.

python -m gaitjax.main --config=examples/own_loss.py
"""

import jax.numpy as jnp
from jax import Array

from gaitjax import config as configs
from gaitjax.models import Outputs
from gaitjax.training.losses import pairwise_distances


def compactness(outputs: Outputs, labels: Array) -> Array:
    """Pulls each identity's embeddings together. `outputs` and `labels` span the global batch."""
    same = labels[:, None] == labels[None, :]
    return 0.1 * jnp.mean(pairwise_distances(outputs.embeddings), where=same[None])


def get_config() -> configs.Config:
    config = configs.load("origins_demo")
    config.loss.extra = (f"{__file__}:compactness",)
    return config
