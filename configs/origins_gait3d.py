"""Origins-M on Gait3D.

    python -m gaitjax.main --config=origins_gait3d

Published (Origins paper): rank-1 75.8, rank-5 86.8, mAP 67.0.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.origins("M", "gait3d")
