"""GaitRef on CASIA-B.

    python -m gaitjax.main --config=gaitref_casiab

Published (GaitSTR paper): rank-1 98.1 NM, 95.9 BG, 88.0 CL.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    config = recipes.gaitstr_as_released()
    config.model.gaitstr.bones = False
    return config
