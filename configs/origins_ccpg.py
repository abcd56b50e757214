"""Origins-S on CCPG.

    python -m gaitjax.main --config=origins_ccpg

Published (Origins paper): mean rank-1 88.6 by the gait protocol, 95.8 by the ReID protocol.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.origins("S", "ccpg")
