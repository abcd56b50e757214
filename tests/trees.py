"""Made-up masks and poses, and the files that hold them."""

import json
import pickle
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from gaitjax.data.dataset import Dataset
from gaitjax.data.layout import folder_layout

INPUTS = Path(__file__).parent / "inputs"


def masks(name, frames=6, size=(80, 60)):
    """A stick figure in 0 and 255 that differs with every name."""
    rng = np.random.default_rng(zlib.crc32(str(name).encode()))
    stack = np.zeros((frames, *size), np.uint8)
    for mask in stack:
        x, top, foot, stride = (int(n) for n in rng.integers([22, 3, 68, 4], [38, 10, 76, 16]))
        cv2.circle(mask, (x, top + 5), 5, 255, -1)
        cv2.line(mask, (x, top + 10), (x, 42), 255, int(rng.integers(7, 13)))
        for side in (-1, 1):
            cv2.line(mask, (x, 42), (x + side * stride, foot), 255, 4)
    return stack


def figure(time, x, ground=150, height=100, size=(180, 320)):
    """One frame of a stick figure that strides as time passes."""
    mask, unit = np.zeros(size, np.uint8), height / 100

    def at(across, up):
        return round(x + across * unit), round(ground - up * unit)

    cv2.circle(mask, at(0, 91), round(8 * unit), 255, -1)
    cv2.line(mask, at(0, 78), at(0, 48), 255, round(17 * unit))
    for side in (-1, 1):
        cv2.line(mask, at(0, 48), at(side * (5 + 18 * abs(np.sin(time / 4))), 3), 255, round(7 * unit))
    return mask


def poses(name, frames=6, joints=17):
    rng = np.random.default_rng(zlib.crc32(str(name).encode()))
    return rng.uniform([5, 5, 0.3], [55, 75, 1], (frames, joints, 3)).round(3).astype(np.float32)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_frames(folder, frames, name="{:03}.png", convert=Image.fromarray, first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, first):
        convert(frame).save(folder / name.format(number))


def write_pickle(path, value, protocol=4):
    return write(path, pickle.dumps(value, protocol))


def alphapose(values, first=1):
    records = [
        {"image_id": f"{number}.jpg", "keypoints": frame.ravel().tolist(), "score": 2.0}
        for number, frame in enumerate(values, first)
    ]
    return json.dumps(records)


def openpose(*people):
    return json.dumps({"people": [{"pose_keypoints_2d": person.ravel().tolist()} for person in people]})


def pose_text(frame):
    return ",".join(["311", "438", *map(repr, frame.ravel().tolist())])


def write_tree(
    root, subjects=("1", "2", "3", "10"), types=("nm-01", "nm-02"), views=("000", "090"), pose_root=None
):
    for name in (f"{subject}/{kind}/{view}" for subject in subjects for kind in types for view in views):
        write_frames(root / name, masks(name))
        if pose_root:
            write(pose_root / f"{name}.json", alphapose(poses(name)))
    return root


def read_tree(root, pose_root=None, pattern=None):
    """What `prepare folder` and `embed` see: each sequence's walk by its labels, and the notes."""
    notes = []
    sources = folder_layout(root, pattern).find(root, pose_root, notes)
    return {str(source.labels): source.read(notes) for source in sources}, notes


def read_prepared(name, data_dir):
    dataset = Dataset(name, data_dir)
    return {
        (split, labels): read(index)
        for split, content in dataset.splits.items()
        if content.labels
        for read in [dataset.reader(split)]
        for index, labels in enumerate(content.labels)
    }
