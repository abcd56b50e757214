"""Synthetic inputs, the same for every side."""

from pathlib import Path

import cv2
import numpy as np

from gaitjax.config import Config
from gaitjax.data import walkers
from gaitjax.data.batches import Batches, balanced
from gaitjax.data.pose import pose_clip
from gaitjax.data.walk import Labels, Walk


def walks(lengths: tuple[int, ...]) -> list[Walk]:
    """A few walkers, each looped to the lengths asked for."""
    sources = [Labels(str(index + 1), "nm-01", walkers.VIEWS[index % 4]) for index in range(16)]
    drawn = [walkers.WalkerSource(labels).read([]) for labels in sources[: len(lengths)]]
    return [
        Walk(np.resize(walk.silhouettes, (length, 64, 64)), poses=np.resize(walk.poses, (length, 17, 3)))
        for index, length in enumerate(lengths)
        for walk in [drawn[index % len(drawn)]]
    ]


def batches(config: Config, joints: int = 0, steps: int = 10**6) -> Batches:
    """From 1,000 sequences in memory, which is more than a processor's cache holds."""
    data, stored = config.data, walks((80,) * 1000)
    clips = [pose_clip(walk.poses, joints, **config.model.pose) if joints else None for walk in stored]
    labels = [index % max(data.identities, 32) for index in range(len(stored))]
    return Batches(
        labels,
        lambda index: (stored[index].silhouettes, clips[index]),
        balanced(labels, data.identities, data.sequences),
        data.frames,
        data.sampling,
        config.seed,
        steps,
    )


def write_tree(root: Path, lengths: tuple[int, ...]) -> None:
    """320×240 PNG masks, as CASIA's are, under `root/frames`, and poses under `root/poses`."""
    encoded: dict[bytes, bytes] = {}
    for index, walk in enumerate(walks(lengths)):
        name = f"{index // 4:03}/nm-{index % 4}"
        (root / "frames" / name).mkdir(parents=True)
        (root / "poses" / name).mkdir(parents=True)
        np.save(root / "poses" / name / "poses.npy", walk.poses)
        for number, small in enumerate(walk.silhouettes):
            if small.tobytes() not in encoded:
                frame = np.zeros((240, 320), np.uint8)
                frame[50:190, 90:230] = 255 * (cv2.resize(small, (140, 140)) > 127)
                encoded[small.tobytes()] = cv2.imencode(".png", frame)[1].tobytes()
            (root / "frames" / name / f"{number:04}.png").write_bytes(encoded[small.tobytes()])


def write_embeddings(file: Path, protocol: str) -> None:
    """Random embeddings [16, 256] with the labels of Gait3D's or GREW's test set."""
    lists = {}
    if protocol == "gait3d":
        labels = [(f"{index % 1000:04}", "cam", f"seq{index}") for index in range(6369)]
        lists["probe_set"] = np.array(["-".join(item) for item in labels[:1000]])
    else:
        labels = [(f"{index // 2 + 1:05}", f"0{index % 2 + 1}", f"g{index}") for index in range(12_000)]
        labels += [("probe", "03", f"p{index}") for index in range(12_000)]
    subjects, types, views = np.array(labels).T
    embeddings = np.random.default_rng(0).standard_normal((len(labels), 16, 256), np.float32)
    np.savez(file, embeddings=embeddings, subjects=subjects, types=types, views=views, **lists)
