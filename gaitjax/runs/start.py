"""Where a run starts: from fresh weights, from another model's, or from its own checkpoint."""

import re

from gaitjax.workdir import model_file
from gaitjax.common.trees import Variables
from gaitjax.common.trees import flatten
from gaitjax.common.trees import nest
from gaitjax.config import Config
from gaitjax.config.loading import differences
from gaitjax.config.loading import restore
from gaitjax.data.dataset import Dataset
from gaitjax.common.errors import UserError
from gaitjax.common.errors import some
from gaitjax.workdir.checkpoints import Checkpoint

# Keys that may differ on resuming, since the steps already taken would have been the same.
_FREE = re.compile(r"name|recipe|precision|data\.dir|eval\..*|train\..*")


def require_same_run(checkpoint: Checkpoint, config: Config, dataset: Dataset, workdir: object) -> None:
    changed = [
        f"{key}: {old!r} then, {new!r} now"
        for key, (old, new) in differences(restore(checkpoint.metadata["config"]), config).items()
        if not _FREE.fullmatch(key)
    ]
    if (fingerprint := checkpoint.metadata["model"]["provenance"]["fingerprint"]) != dataset.fingerprint:
        changed.append(f"the dataset's fingerprint: {fingerprint} then, {dataset.fingerprint} now")
    began_from = checkpoint.metadata["config"]["train"]["init_from"]
    if config.train.init_from not in ("", began_from):
        changed.append(f"train.init_from: {began_from!r} then, {config.train.init_from!r} now")
    if changed:
        raise UserError(
            f"{workdir} holds a different run ({'; '.join(changed)}). Choose a new --workdir; "
            "--config.train.init_from starts it from this one's weights."
        )
    if config.train.steps < checkpoint.step:
        raise UserError(
            f"{workdir} is at step {checkpoint.step}, past train.steps = {config.train.steps}. "
            "Raise train.steps, or choose a new --workdir."
        )


def fine_tune(fresh: Variables, location: str) -> tuple[Variables, str]:
    """Take every weight that fits from another model, except its classifier. Also says what was done."""

    def place(name: str) -> str:  # A silhouette model fits inside GaitSTR, and the other way round.
        return name.replace("backbone/silhouette/", "backbone/")

    offered = {place(name): value for name, value in flatten(model_file.read(location).variables).items()}
    variables = flatten(fresh)
    loaded = [
        name
        for name, value in variables.items()
        if name != "params/head/classifier"
        and place(name) in offered
        and offered[place(name)].shape == value.shape
    ]
    encoder = [name for name in variables if place(name).startswith("params/backbone/encoder/")]
    if not loaded or 2 * len(set(encoder) & set(loaded)) < len(encoder):
        raise UserError(
            f"train.init_from: the encoder in {location} is not this config's. "
            "Use the config that it was trained with."
        )
    variables |= {name: offered[place(name)] for name in loaded}

    def layers(names: set[str]) -> str:
        short = {"/".join(name.split("/")[1:4]) for name in names}
        return some(sorted(short), 12) or "nothing"

    fresh_names, unused = set(variables) - set(loaded), set(offered) - set(map(place, variables))
    return nest(variables), (
        f"Loaded {len(loaded)} of {len(variables)} arrays from {location}. "
        f"Left fresh: {layers(fresh_names)}. Not used from it: {layers(unused)}."
    )
