"""DeepGaitV2 and GaitBase (Fan et al., 2023), which differ only in their encoders' blocks."""

from collections.abc import Collection

import flax.linen as nn

from gaitjax.layers.pooling import frame_mask, max_over_frames, strip_pool
from gaitjax.models.interface import Batch, Features, TorchForm
from gaitjax.models.resnet import ResNet


class Baseline(nn.Module):
    """The max over time, then horizontal strips."""

    encoder: ResNet
    parts: int

    def __call__(self, batch: Batch) -> Features:
        mask = frame_mask(batch.silhouettes, batch.lengths)
        return Features(strip_pool(max_over_frames(self.encoder, batch.silhouettes, mask), self.parts))

    def torch_form(self, keys: Collection[str]) -> TorchForm:
        return TorchForm(self.encoder.torch_rules(gaitbase=any(key.startswith("Backbone.") for key in keys)))
