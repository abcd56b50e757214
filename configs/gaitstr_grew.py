"""GaitSTR over GaitBase on GREW.

    python -m gaitjax.main --config=gaitstr_grew

Published (GaitSTR paper): rank-1 64.0 on the owner's server.
The authors released no code for this variant; docs/gaitstr.md gives our reading of it.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.with_skeletons(recipes.gaitbase("grew"))
