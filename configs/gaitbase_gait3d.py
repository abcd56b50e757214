"""GaitBase on Gait3D.

    python -m gaitjax.main --config=gaitbase_gait3d

Published (Origins paper): rank-1 64.6.
OpenGait draws a clip's length from 10 to 50; we train at the midpoint, 30.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.gaitbase("gait3d")
