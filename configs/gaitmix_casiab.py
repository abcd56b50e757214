"""GaitMix on CASIA-B.

    python -m gaitjax.main --config=gaitmix_casiab

Published (GaitSTR paper): rank-1 97.7 NM, 95.2 BG, 85.8 CL.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    config = recipes.gaitstr_as_released()
    config.model.gaitstr.update(bones=False, refine=False, encoder_stride=2)
    return config
