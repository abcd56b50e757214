"""GaitBase on GREW.

    python -m gaitjax.main --config=gaitbase_grew

Published (Origins paper): rank-1 60.1 on the owner's server.
OpenGait draws a clip's length from 20 to 40; we train at the midpoint, 30.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.gaitbase("grew")
