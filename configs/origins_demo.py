"""A narrow Origins on synthetic walkers, in minutes on a CPU.

    python -m gaitjax.main --config=origins_demo

The data is synthetic, so there is no published score.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.demo()
