"""GaitBase on CCGR-MINI.

    python -m gaitjax.main --config=gaitbase_ccgrmini

Published (Origins paper): rank-1 26.99, mAP 24.89, mINP 9.72.
OpenGait draws a clip's length from 20 to 40; we train at the midpoint, 30.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.gaitbase("ccgr_mini")
