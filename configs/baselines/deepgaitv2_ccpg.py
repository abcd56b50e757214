"""DeepGaitV2-P3D on CCPG.

    python -m gaitjax.main --config=deepgaitv2_ccpg

Published (Origins paper): mean rank-1 83.3 by the gait protocol, 93.7 by the ReID protocol.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.deepgaitv2("ccpg")
