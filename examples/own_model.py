"""A model of one's own: a learnt mix of the mean and the max over time.

python -m gaitjax.main --config=examples/own_model.py
"""

import flax.linen as nn
import jax.numpy as jnp

from gaitjax import config as configs
from gaitjax.layers.pooling import encode, frame_mask, strip_pool, temporal_max
from gaitjax.models import Batch, Features


class MeanAndMax(nn.Module):
    encoder: nn.Module  # Built from the config's model.encoder.
    parts: int
    mean_share: float  # From the config's model.options.

    @nn.compact
    def __call__(self, batch: Batch) -> Features:
        # At inference sequences are padded, so whatever looks across time must respect the mask.
        mask = frame_mask(batch.silhouettes, batch.lengths)
        frames = encode(self.encoder, batch.silhouettes, mask, lambda maps, _: strip_pool(maps, self.parts))
        mean = jnp.mean(frames, axis=1, where=None if mask is None else mask[:, :, None, None])
        share = self.param("share", nn.initializers.constant(self.mean_share), (self.parts, 1))
        return Features(share * mean + (1 - share) * temporal_max(frames, mask))


def get_config() -> configs.Config:
    config = configs.load("origins_demo")
    config.model.name = f"{__file__}:MeanAndMax"
    config.model.options = configs.Config({"mean_share": 0.5})
    return config
