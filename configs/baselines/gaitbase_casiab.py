"""GaitBase on CASIA-B.

    python -m gaitjax.main --config=gaitbase_casiab

Published (Origins paper): rank-1 97.6 NM, 94.0 BG, 77.4 CL.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    config = recipes.gaitbase("casia_b")
    config.augment.update(perspective=0.0, flip=0.0, rotate=0.3, erase=0.3)
    return config
