"""Origins-S on SUSTech1K.

    python -m gaitjax.main --config=origins_sustech1k

Published (Origins paper): overall rank-1 86.9, rank-5 94.2.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.origins("S", "sustech1k")
