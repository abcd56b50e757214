"""DeepGaitV2-P3D on Gait3D.

    python -m gaitjax.main --config=deepgaitv2_gait3d

Published (Origins paper): rank-1 74.4, rank-5 88.0, mAP 65.8.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.deepgaitv2("gait3d", depths=(1, 4, 4, 1))
