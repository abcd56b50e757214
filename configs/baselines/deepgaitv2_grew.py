"""DeepGaitV2-P3D on GREW.

    python -m gaitjax.main --config=deepgaitv2_grew

Published (Origins paper): rank-1 77.7 on the owner's server.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.deepgaitv2("grew", depths=(1, 4, 4, 1))
