"""A narrow Origins as GaitSTR's silhouette branch on synthetic walkers.

    python -m gaitjax.main --config=origins_str_demo

This is our own combination, on synthetic data: it has no published score.
"""

from gaitjax.config import Config, recipes


def get_config() -> Config:
    return recipes.with_skeletons(recipes.demo())
