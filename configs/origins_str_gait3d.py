"""Origins-M as GaitSTR's silhouette branch on Gait3D.

    python -m gaitjax.main --config=origins_str_gait3d

This is our own combination: it is in neither paper and has no published score.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.with_skeletons(recipes.origins("M", "gait3d"))
