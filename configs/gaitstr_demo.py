"""A narrow GaitSTR over DeepGaitV2 on synthetic walkers, in minutes on a CPU.

    python -m gaitjax.main --config=gaitstr_demo

The data is synthetic, so there is no published score.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    config = recipes.demo()
    config.model.name = "gaitstr"
    config.train.update(steps=200, milestones=(133, 173))
    return config
