"""Origins-L on GREW.

    python -m gaitjax.main --config=origins_grew

Published (Origins paper): rank-1 80.8 on the owner's server.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    config = recipes.origins("L", "grew")
    config.model.head.free_lunch = True
    return config
