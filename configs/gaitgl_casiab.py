"""GaitGL on CASIA-B.

    python -m gaitjax.main --config=gaitgl_casiab

Published (GaitSTR paper): rank-1 97.3 NM, 94.4 BG, 83.5 CL.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.gaitgl()
