"""GaitSTR over GaitBase on Gait3D.

    python -m gaitjax.main --config=gaitstr_gait3d

Published (GaitSTR paper): rank-1 65.1, rank-5 81.3, mAP 55.59, mINP 36.84.
The authors released no code for this variant; docs/gaitstr.md gives our reading of it.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.with_skeletons(recipes.gaitbase("gait3d"))
