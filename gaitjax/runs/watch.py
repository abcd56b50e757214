"""Scores during training, and `best.npz`, which only validation subjects choose."""

import dataclasses

from etils import epath

from gaitjax.runs.evaluate import Examiner
from gaitjax.runtime import cluster
from gaitjax.workdir import files, model_file
from gaitjax.workdir.checkpoints import Checkpoints
from gaitjax.workdir.logs import best_validation
from gaitjax.workdir.model_file import StoredModel


class Watch:
    """The best step is the log's, and it always has a checkpoint. So a killed run finds both again."""

    def __init__(self, examiner: Examiner, workdir: epath.Path, checkpoints: Checkpoints, step: int) -> None:
        self._examiner, self._file, self._checkpoints = examiner, workdir / files.BEST, checkpoints
        self._prefix = "test" if examiner.walks.split == "test" else "validation"
        self.best = best_validation(workdir, step) if cluster.is_leader() else None
        if self.best is None and cluster.is_leader():
            self._file.unlink(missing_ok=True)
        elif self.best and not (
            self._file.exists() and model_file.read(self._file).provenance["step"] == self.best[0]
        ):
            self.saved(checkpoints.load(self.best[0]).model)

    def evaluate(self, model: StoredModel) -> tuple[dict[str, float], bool]:
        """The values to log, and whether this is the best step so far."""
        step = model.provenance["step"]
        values = {f"{self._prefix}/{key}": value for key, value in self._examiner.rank1(model).items()}
        cluster.say(f"step {step:,}: " + ", ".join(f"{key} {value:.1f}" for key, value in values.items()))
        score = values.get("validation/rank1")
        if score is None or (self.best and score <= self.best[1]):
            return values, False
        self.best = step, score
        return values, True

    def saved(self, model: StoredModel) -> None:
        """Called after each checkpoint is begun."""
        if self.best and self.best[0] == model.provenance["step"]:
            self._checkpoints.wait()
            model_file.write(self._file, dataclasses.replace(model, optimizer={}))
