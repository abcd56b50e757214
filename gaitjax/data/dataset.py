"""A prepared dataset. Its index opens without TFDS, so that mistakes are reported at once."""

import concurrent.futures
import contextlib
import dataclasses
import functools
import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable
from typing import Any

import numpy as np
from etils import epath

from gaitjax.common import storage
from gaitjax.common.errors import UserError
from gaitjax.common.parallel import map_ahead
from gaitjax.data import sketches
from gaitjax.data.inputs import Inputs
from gaitjax.data.walk import Labels, Walk

FORMAT_VERSION = 1
TFDS_VERSION = "1.0.0"
INDEX_FILE = "metadata.json"
GENERATED = ("synthetic", "synthetic_wild")  # These are made on first use.
BUILT_IN = (
    "casia_b",
    "ou_mvlp",
    "gait3d",
    "grew",
    "ccpg",
    "sustech1k",
    "ccgr_mini",
    "psymo",
    *GENERATED,
    "folder",
)


def location_of(name: str, data_dir: storage.PathLike) -> epath.Path:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise UserError(
            f"A dataset's name has lower-case letters, digits and _ only, like casia_c; {name!r} does not."
        )
    return storage.path(data_dir) / name / TFDS_VERSION


def sketch_file(fingerprint: str, split: str) -> str:
    return f"sketches-{fingerprint}-{split}.npz"


def prepare_command(name: str, data_dir: storage.PathLike, poses: bool = False) -> str:
    dataset = name if name in BUILT_IN and name != "folder" else f"folder --name {name}"
    source = "" if name in GENERATED else " --manual_dir DIR" + " --poses DIR" * poses
    return f"gaitjax prepare {dataset}{source} --data_dir {shlex.quote(os.fspath(data_dir))}"


@dataclasses.dataclass(frozen=True)
class Split:
    """Each sequence's labels and lengths, in the order of the records."""

    labels: list[Labels]
    frames: list[int]
    pose_frames: list[int]


class Dataset:
    def __init__(self, name: str, data_dir: storage.PathLike) -> None:
        self.name, self.data_dir, self.location = name, data_dir, location_of(name, data_dir)
        if not (self.location / INDEX_FILE).exists():
            raise UserError(
                f"The dataset {name} is not prepared in {data_dir}. Run: {prepare_command(name, data_dir)}"
            )
        index = storage.read_json(self.location / INDEX_FILE)
        storage.require_version(index.get("format_version"), FORMAT_VERSION, self.location)
        self.fingerprint: str = index["fingerprint"]
        self.source: dict[str, Any] = index["source"]
        self.protocol: dict[str, Any] = index["protocol"]
        self.alignment: str = index["alignment"]
        self.synthetic: bool = index["synthetic"]
        self.inputs = Inputs.described(index)
        self.joints = self.inputs.joints
        self.validation: list[str] = index.get(
            "validation", []
        )  # Training subjects that the partition holds out.
        self._readers: dict[str, Callable[[int], Walk]] = {}
        self._sketches: dict[str, np.ndarray] = {}
        self.splits = {
            name: Split(
                [Labels(*row[:3]) for row in rows], [row[3] for row in rows], [row[4] for row in rows]
            )
            for name, rows in index["splits"].items()
        }

    @property
    def test_fingerprint(self) -> str:
        """The same walks have the same `fingerprint` under any split and gallery. This tells those apart."""
        test = json.dumps([self.fingerprint, len(self.splits["test"].labels), self.protocol], sort_keys=True)
        return hashlib.sha256(test.encode()).hexdigest()[:16]

    @property
    def title(self) -> str:
        return self.name + " (synthetic data)" * self.synthetic

    def usable(self, split: str, needs_poses: bool) -> list[int]:
        """The sequences of a split that a model can read."""
        if needs_poses and not self.joints:
            raise UserError(
                f"The model reads poses, but {self.name} has none. Choose a silhouette model, or run: "
                f"{prepare_command(self.name, self.data_dir, poses=True)} --overwrite"
            )
        return [
            index for index, count in enumerate(self.splits[split].pose_frames) if count or not needs_poses
        ]

    def reader(self, split: str) -> Callable[[int], Walk]:
        """Random access to a split's records. The file stays open, so preparing it again changes nothing."""
        if split not in self._readers:
            self._readers[split] = self._open(split)
        return self._readers[split]

    def sketches(self, split: str) -> np.ndarray:
        """uint32 [N, sketches.SIZE]: what tells each walk by its content. Older builds did not store them."""
        if split not in self._sketches:
            name = sketch_file(self.fingerprint, split)
            for folder in (self.location, storage.cache_dir() / "sketches"):
                with contextlib.suppress(FileNotFoundError):
                    return self._sketches.setdefault(split, storage.read_arrays(folder / name)["sketches"])
            with concurrent.futures.ThreadPoolExecutor() as pool:
                walks = map_ahead(pool, self.reader(split), range(len(self.splits[split].labels)))
                self._sketches[split] = np.array([sketches.sketch(walk.silhouettes) for walk in walks])
            storage.write_arrays(folder / name, {"sketches": self._sketches[split]})
        return self._sketches[split]

    def _open(self, split: str) -> Callable[[int], Walk]:
        records = self._builder.as_data_source(split)

        def read(index: int) -> Walk:
            record = records[index]
            return Walk(**{name: value for name, value in record.items() if name not in Labels._fields})

        try:
            read(0)
        except (RuntimeError, OSError, ValueError) as error:
            raise UserError(
                f"The records in {self.location} are damaged ({error}). Prepare them again with --overwrite."
            ) from error
        self._require_unchanged(epath.Path(self._builder.data_dir))
        return read

    def _require_unchanged(self, folder: epath.Path) -> None:
        if storage.read_json(folder / INDEX_FILE)["fingerprint"] != self.fingerprint:
            raise UserError(f"{self.name} was prepared again while this command was starting. Run it again.")

    @functools.cached_property
    def _builder(self) -> Any:
        import tensorflow_datasets as tfds

        return tfds.builder_from_directory(
            self._local_copy() if storage.is_remote(self.location) else self.location
        )

    def _local_copy(self) -> epath.Path:
        """Random reads of a bucket are slow, and the compressed records are small enough for any disk."""
        copy = storage.cache_dir() / "datasets" / self.fingerprint / self.name / TFDS_VERSION
        copy.parent.mkdir(parents=True, exist_ok=True)
        with storage.local_lock(copy.parent / ".lock", wait=True):
            if not copy.exists():
                partial = copy.with_name("partial")
                storage.copy_folder(self.location, partial)
                self._require_unchanged(self.location)
                partial.rename(copy)
        return copy
