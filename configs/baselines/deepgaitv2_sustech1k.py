"""DeepGaitV2-P3D on SUSTech1K.

    python -m gaitjax.main --config=deepgaitv2_sustech1k

Published (Origins paper): overall rank-1 82.3, rank-5 92.5.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    config = recipes.deepgaitv2("sustech1k")
    config.data.frames = 10
    return config
