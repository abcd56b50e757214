"""GaitSTR over GaitBase on OU-MVLP.

    python -m gaitjax.main --config=gaitstr_oumvlp

Published (GaitSTR paper): rank-1 90.8.
The authors released no code for this variant; docs/gaitstr.md gives our reading of it.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    config = recipes.with_skeletons(recipes.gaitbase("ou_mvlp"))
    config.augment.update(recipes.NO_AUGMENTATION)
    config.model.pose.frames = 25
    return config
