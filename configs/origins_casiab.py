"""Origins-T on CASIA-B.

    python -m gaitjax.main --config=origins_casiab

Published (Origins paper): rank-1 99.3 NM, 97.4 BG, 90.3 CL.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.origins("T", "casia_b")
