"""Work that needs no model. Each function sets one side up, and returns what is to be timed."""

import concurrent.futures
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks import inputs
from benchmarks.cases import Case
from benchmarks.model_work import Timed
from gaitjax.data.batches import sample_frames
from gaitjax.data.inputs import side_cut

# Probes and gallery of each comparison. GREW has a local score and a submission.
COMPARISONS = {"gait3d": [(1000, 5369)], "grew": [(6000, 6000), (12_000, 12_000)]}


def batches(case: Case, side: str, folder: Path) -> Timed:
    """Host time on one thread. Ours leaves augmentation to the device, and `step` counts it."""
    config, steps, rng = case.load_config(), itertools.count(), np.random.default_rng(0)
    source = inputs.batches(config)
    if side == "ours":
        return lambda: source[next(steps)]

    def clip(index: int) -> np.ndarray:
        whole = source.read(index)[0]
        frames = np.array([whole[i] for i in sample_frames(rng, len(whole), source.frames, source.sampling)])
        if rng.random() < config.augment.perspective:
            square = np.float32([[0, 0], [64, 0], [64, 64], [0, 64]])
            trapezoid = square + np.float32(
                rng.integers(10, size=(4, 1)) * [[1, 0], [-1, 0], [-1, 0], [1, 0]]
            )
            matrix = cv2.getPerspectiveTransform(trapezoid, square)
            frames = np.array([cv2.warpPerspective(frame, matrix, (64, 64)) for frame in frames])
        frames = side_cut(frames) / 255.0
        if rng.random() < config.augment.flip:
            frames = frames[..., ::-1]
        if rng.random() < config.augment.rotate:
            matrix = cv2.getRotationMatrix2D((32, 22), rng.uniform(-10, 10), 1)
            frames = np.array([cv2.warpAffine(frame, matrix, (44, 64)) for frame in frames])
        return frames

    return lambda: np.asarray([clip(index) for index in source.choose(next(steps))]).astype(np.float32)


def prepare(case: Case, side: str, folder: Path) -> Timed:
    """The whole command, against decoding the same files on every core."""

    def decode() -> None:
        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(_decode, (folder / "frames").glob("*/*")))

    def build() -> None:
        with tempfile.TemporaryDirectory(dir=folder) as data_dir:
            flags = ["--name=walks", f"--manual_dir={folder / 'frames'}", f"--data_dir={data_dir}"]
            _python("-m", "gaitjax.cli", "prepare", "folder", *flags)

    return build if side == "ours" else decode


def score(case: Case, side: str, folder: Path) -> Timed:
    """The whole command, against its matrix products alone."""
    file = folder / "embeddings.npz"
    if side == "ours":
        return lambda: _python("-m", "gaitjax.cli", "score", str(file), f"--protocol={case.protocol}")
    parts = np.ascontiguousarray(np.load(file)["embeddings"].swapaxes(0, 1))

    def multiply() -> None:
        for probes, gallery in COMPARISONS[case.protocol]:
            product = np.empty((probes, gallery), np.float32)
            for part in parts:
                np.matmul(part[:probes], part[-gallery:].T, out=product)

    return multiply


def help(case: Case, side: str, folder: Path) -> Timed:
    """Against importing JAX and TFDS, which it must not wait for."""
    if side == "baseline":
        return lambda: _python("-c", "import jax, tensorflow_datasets.core")
    return lambda: _python("-m", "gaitjax.cli", "--help")


def config_error(case: Case, side: str, folder: Path) -> Timed:
    if side == "baseline":
        return help(case, side, folder)
    return lambda: _python(
        "-m", "gaitjax.main", "--config=origins_gait3d", "--config.data.frames=0", status=2
    )


def _decode(sequence: Path) -> None:
    for name in os.listdir(sequence):
        cv2.imread(os.path.join(sequence, name), cv2.IMREAD_GRAYSCALE)


def _python(*arguments: str, status: int = 0) -> None:
    finished = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    if finished.returncode != status:
        raise RuntimeError(finished.stderr)
