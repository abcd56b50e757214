"""DeepGaitV2-P3D on CCGR-MINI.

    python -m gaitjax.main --config=deepgaitv2_ccgrmini

Published (Origins paper): rank-1 39.37, mAP 36.01, mINP 16.77.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.deepgaitv2("ccgr_mini", depths=(1, 4, 4, 1))
