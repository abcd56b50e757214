"""GaitBase on OU-MVLP.

    python -m gaitjax.main --config=gaitbase_oumvlp

Published (GaitSTR paper): rank-1 90.6.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    config = recipes.gaitbase("ou_mvlp")
    config.augment.update(recipes.NO_AUGMENTATION)
    return config
