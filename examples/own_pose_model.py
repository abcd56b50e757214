"""A model of one's own that reads only poses, with dropout.

python -m gaitjax.main --config=examples/own_pose_model.py
"""

from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp

from gaitjax import config as configs
from gaitjax.models import Batch, Features


class PoseConvolution(nn.Module):
    width: int = 64  # model.options may set these two.
    dropout: float = 0.1

    reads: ClassVar = ("joints",)

    @nn.compact
    def __call__(self, batch: Batch) -> Features:
        x = batch.joints.reshape(*batch.joints.shape[:2], -1)  # [n, T, V, 2] -> [n, T, 2V]
        training = self.has_rng("dropout")
        for _ in range(3):
            x = nn.relu(nn.LayerNorm()(nn.Conv(self.width, (5,))(x)))
            x = nn.Dropout(self.dropout, deterministic=not training)(x)
        return Features(jnp.stack([x.mean(axis=1), x.max(axis=1)], axis=1))  # Two parts.


def get_config() -> configs.Config:
    config = configs.load("gaitstr_demo")
    config.model.name = f"{__file__}:PoseConvolution"
    config.train.steps = 2000
    config.eval.every = 500
    return config
