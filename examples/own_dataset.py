"""A dataset of one's own, whose folders are named like `p07_run2_cam1`.

gaitjax prepare examples/own_dataset.py:Corridor --manual_dir corridor
python -m gaitjax.main --config=examples/own_dataset.py
"""

from gaitjax import config as configs
from gaitjax.data.layout import Layout, ending_in
from gaitjax.data.partition import Partition
from gaitjax.data_builders.base import GaitBuilder


class Corridor(GaitBuilder):
    """Walks along a corridor. Odd subjects train."""

    LAYOUT = Layout(
        "p07_run2_cam1/0001.png", ending_in(r"p(?P<subject>\d+)_(?P<type>run\d+)_(?P<view>cam\d+)")
    )

    def partition(self, subjects):
        odd = {subject for subject in subjects if int(subject) % 2}
        return Partition.of(train=odd, test=set(subjects) - odd)

    def protocol(self, test, partition):
        return {"name": "folder", "gallery": ["run1"]}


def get_config() -> configs.Config:
    config = configs.load("origins_demo")
    config.data.name = "corridor"
    return config
