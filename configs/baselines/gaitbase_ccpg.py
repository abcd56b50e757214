"""GaitBase on CCPG.

    python -m gaitjax.main --config=gaitbase_ccpg

Published (Origins paper): mean rank-1 75.5 by the gait protocol, 92.0 by the ReID protocol.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    config = recipes.gaitbase("ccpg")
    config.augment.update(recipes.NO_AUGMENTATION)
    return config
