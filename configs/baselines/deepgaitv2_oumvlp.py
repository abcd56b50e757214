"""DeepGaitV2-P3D on OU-MVLP.

    python -m gaitjax.main --config=deepgaitv2_oumvlp

Neither paper gives a published score for this recipe.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.deepgaitv2("ou_mvlp")
