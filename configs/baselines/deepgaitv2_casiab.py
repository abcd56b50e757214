"""DeepGaitV2-P3D on CASIA-B.

    python -m gaitjax.main --config=deepgaitv2_casiab

Published (Origins paper): mean rank-1 89.6.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.deepgaitv2("casia_b")
