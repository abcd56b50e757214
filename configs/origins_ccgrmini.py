"""Origins-M on CCGR-MINI.

    python -m gaitjax.main --config=origins_ccgrmini

Published (Origins paper): rank-1 41.45, mAP 38.31, mINP 24.71.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.origins("M", "ccgr_mini")
