"""Training and embedding. Each function sets one side up, and returns what is to be timed.

Nothing here needs TFDS or Grain.
"""

import concurrent.futures
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import gaitjax
from benchmarks import inputs
from benchmarks.cases import Case
from gaitjax.common.parallel import map_ahead
from gaitjax.data.align import align
from gaitjax.data.inputs import side_cut
from gaitjax.data.pose import pose_clip
from gaitjax.data.walk import Walk
from gaitjax.workdir import model_file

Timed = Callable[[], Any]
LOOP_STEPS = 40


def write_model(case: Case, folder: Path) -> None:
    from gaitjax.models.build import initialise
    from gaitjax.runs import plan

    architecture = plan.assumed_architecture(case.load_config())
    stored = model_file.StoredModel(architecture, initialise(architecture, seed=0), "bicubic", {})
    model_file.write(folder / "model.npz", stored)


def step(case: Case, side: str, folder: Path) -> Timed:
    """One update, from a batch that is on the device. Ours also augments it there."""
    if side == "ours":
        return _bare_steps(case, folder, count=1)
    from benchmarks.torch_baseline import Trainer

    config, stored = case.load_config(), model_file.read(folder / "model.npz")
    batch = inputs.batches(config, stored.architecture.joints)[0]
    trainer = Trainer(config, stored.architecture, stored.variables, batch, _torch_device(), side == "tuned")
    loaded = trainer.load(batch)
    return lambda: trainer.step(*loaded)


def loop(case: Case, side: str, folder: Path) -> Timed:
    """The loop's own `step_seconds`, with sampling, transfers and monitoring, against bare steps."""
    if side == "baseline":
        return _bare_steps(case, folder, LOOP_STEPS)
    from gaitjax.training.loop import Hooks, train

    config, function, state = _training(case, folder)
    config.train.update(steps=LOOP_STEPS + 10, log_every=10, save_every=10**6)
    batches = inputs.batches(config, model_file.read(folder / "model.npz").architecture.joints)

    def run() -> float:
        rows: dict[int, dict[str, float]] = {}
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            stream = map_ahead(pool, batches.__getitem__, range(config.train.steps))
            train(config, function, state, stream, 0, Hooks(rows.__setitem__, save=lambda step, state: None))
        return sum(10 * row["step_seconds"] for step, row in rows.items() if step > 10)

    return run


def embed(case: Case, side: str, folder: Path) -> Timed:
    """`model.embed`, one aligned sequence at a time."""
    walks, model = inputs.walks(case.lengths), folder / "model.npz"
    if side == "baseline":
        embed_one = _torch_embedder(model)
        return lambda: [embed_one(walk) for walk in walks]
    loaded = gaitjax.load(model)
    return lambda: [loaded.embed(walk.silhouettes, walk.poses, align=False) for walk in walks]


def embed_cold(case: Case, side: str, folder: Path) -> Timed:
    """A whole test set, with nothing compiled or cached beforehand."""
    if side == "baseline":
        return embed(case, side, folder)
    walks, loaded = inputs.walks(case.lengths), gaitjax.load(folder / "model.npz")
    return lambda: loaded.embed_many((w.silhouettes for w in walks), (w.poses for w in walks), align=False)


def embed_command(case: Case, side: str, folder: Path) -> Timed:
    """A whole process, from PNG files to embeddings.npz."""
    command = ["-m", "gaitjax.cli", "embed", "model.npz", "frames", "--poses=poses", "--out=embeddings.npz"]
    if side == "baseline":
        command = ["-m", __name__]
    return lambda: subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)


def _training(case: Case, folder: Path) -> tuple[Any, Any, Any]:
    import jax

    from gaitjax.runtime import devices
    from gaitjax.training.step import TrainStep

    devices.enable_compilation_cache()
    config, stored = case.load_config(), model_file.read(folder / "model.npz")
    function = TrainStep.of(config, stored.architecture, jax.default_backend())
    return config, function, jax.device_get(function.initial_state(stored.variables))


def _bare_steps(case: Case, folder: Path, count: int) -> Timed:
    import jax

    from gaitjax.runtime import devices

    config, function, state = _training(case, folder)
    mesh = devices.data_mesh(jax.devices())
    batch = inputs.batches(config, model_file.read(folder / "model.npz").architecture.joints)[0]
    state = jax.device_put(state, devices.replicated(mesh))
    batch = jax.device_put(batch, devices.split_by_batch(mesh))
    update = function.jit(mesh, jax.default_backend())

    def run() -> None:
        nonlocal state
        with jax.set_mesh(mesh):
            for _ in range(count):
                state, _ = update(state, batch, np.uint32(0), np.uint32(1))
        jax.block_until_ready(state)

    return run


def _torch_device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def _torch_embedder(file: Path) -> Callable[[Walk], np.ndarray]:
    import torch

    from benchmarks.torch_baseline import Baseline

    stored, device = model_file.read(file), _torch_device()
    architecture = stored.architecture
    model = Baseline(architecture, stored.variables, device)
    half = device == "cuda" and architecture.model["head"]["name"] == "cosine"

    def embed_one(walk: Walk) -> np.ndarray:
        arrays = [side_cut(walk.silhouettes) / np.float32(255)]
        if architecture.joints:
            arrays.append(pose_clip(walk.poses, architecture.joints, **architecture.model["pose"]))
        with torch.no_grad(), torch.autocast(device, torch.float16, enabled=half):
            return model(*(torch.from_numpy(x[None]).to(device) for x in arrays))[0][0].float().cpu().numpy()

    return embed_one


if __name__ == "__main__":  # The baseline of `embed_command`.
    import cv2

    embed_walk, embeddings = _torch_embedder(Path("model.npz")), []
    for sequence in sorted(Path("frames").glob("*/*")):
        frames = [align(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)) for file in sorted(sequence.iterdir())]
        poses = np.load(Path("poses", *sequence.parts[1:], "poses.npy"))
        embeddings.append(embed_walk(Walk(np.stack(frames), poses=poses)))
    np.savez("baseline.npz", embeddings=embeddings)
