"""Checking a config against its dataset, before JAX is loaded."""

from gaitjax.models.architecture import Architecture
from gaitjax.config import Config
from gaitjax.data import dataset
from gaitjax.data.dataset import Dataset
from gaitjax.common.errors import UserError
from gaitjax.evaluation import protocols
from gaitjax.evaluation.scoring import require_scorable


def open_dataset(name: str, data_dir: str) -> Dataset:
    """The synthetic walkers are made on first use."""
    if name == "synthetic" and not (dataset.location_of(name, data_dir) / dataset.INDEX_FILE).exists():
        print(f"Generating the synthetic walkers in {data_dir}", flush=True)
        from gaitjax.data_builders.base import Options
        from gaitjax.runs.prepare import prepare

        print(prepare(name, Options(), data_dir), flush=True)
    return Dataset(name, data_dir)


def architecture_for(config: Config, data: Dataset) -> Architecture:
    """The config's model with the dataset's classes and skeleton, if the two can train together."""
    needs_poses = config.model.name == "gaitstr"
    subjects = {data.splits["train"].labels[index].subject for index in data.usable("train", needs_poses)}
    if len(subjects) < config.data.identities:
        remedy = (
            f"Pass --config.data.identities={len(subjects)} or fewer."
            if len(subjects) > 1
            else "Training needs two."
        )
        raise UserError(
            f"data.identities is {config.data.identities}, but {data.name} has only {len(subjects)} training "
            f"subjects{' with poses' * needs_poses}. {remedy}"
        )
    if config.eval.enabled:
        try:
            require_test_split(data, needs_poses)
        except UserError as error:
            raise UserError(
                f"{error} To train without evaluating, pass --config.eval.enabled=False."
            ) from None
    return Architecture(config.model.to_dict(), len(subjects), data.joints if needs_poses else 0)


def require_test_split(data: Dataset, needs_poses: bool) -> None:
    labels = data.splits["test"].labels
    require_scorable(
        protocols.build(data.protocol, labels), [labels[index] for index in data.usable("test", needs_poses)]
    )
