"""GaitSTR over GaitGL on CASIA-B.

    python -m gaitjax.main --config=gaitstr_casiab

Published (GaitSTR paper): rank-1 98.4 NM, 96.2 BG, 89.6 CL.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.gaitstr_as_released()
