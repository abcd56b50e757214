"""What every builder shares: the record, parallel reading, and the index that goes with the records."""

import collections
import concurrent.futures
import dataclasses
import functools
import hashlib
import os
import sys
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
import tensorflow_datasets as tfds
from tqdm import tqdm

from gaitjax.common import storage
from gaitjax.common.errors import UserError, some
from gaitjax.common.parallel import map_ahead
from gaitjax.data import dataset
from gaitjax.data.files.file_source import FileSource
from gaitjax.data.inputs import MODALITIES, Inputs
from gaitjax.data.layout import Layout
from gaitjax.data.names import require_distinct
from gaitjax.data.partition import BY_RULE, Partition
from gaitjax.data.sketches import sketch
from gaitjax.data.tree import UNUSED
from gaitjax.data.walk import Labels, Note, Source, Walk
from gaitjax.evaluation import protocols

SHORT_SEQUENCE = 5


@dataclasses.dataclass(frozen=True)
class Options:
    """The flags of `gaitjax prepare`."""

    manual_dir: Path | None = None
    poses: Path | None = None
    partition: Path | None = None
    pattern: str | None = None
    train_subjects: int | None = None
    test_subjects: int | None = None
    gallery: tuple[str, ...] | None = None
    no_clean: bool = False


@dataclasses.dataclass(frozen=True)
class Plan:
    sources: dict[str, list[Source]]  # By split.
    protocol: dict[str, Any]
    validation: list[str]  # Subjects of the train split that are held out.


class GaitBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version(dataset.TFDS_VERSION)
    MANUAL_DOWNLOAD_INSTRUCTIONS: ClassVar[str | None] = "Extract the owner's download into manual_dir."

    name: str  # TFDS derives it from the class's name.
    LAYOUT: ClassVar[Layout]
    SYNTHETIC: ClassVar[bool] = False
    OPTIONS: ClassVar[tuple[str, ...]] = ("manual_dir", "poses", "partition")
    PUBLISHED_SEQUENCES: ClassVar[dict[str, int]] = {}  # By split, where a count is published.

    def __init__(self, *, options: Options | None = None, name: str | None = None, **kwargs: Any) -> None:
        self.name = name or self.name
        self.options = options or Options()
        self.size = Inputs().size
        self.notes: list[Note] = []
        super().__init__(**{**kwargs, "file_format": "array_record"})

    def sources(self) -> Sequence[Source]:
        """Where the sequences lie."""
        return self.LAYOUT.find(self.manual_dir, self.options.poses, self.notes)

    def partition(self, subjects: Collection[str]) -> Partition:
        """Who trains and who tests, unless `--partition` says."""
        if rule := BY_RULE.get(type(self).name):
            return rule()
        return Partition.first(subjects, self.options.train_subjects)

    def protocol(self, test: Sequence[Labels], partition: Partition) -> dict[str, Any]:
        """The protocol's name and options, as `gaitjax.evaluation.protocols.build` takes them."""
        name = type(self).name
        return {"name": name if name in protocols.NAMES else "folder", **partition.lists}

    @property
    def manual_dir(self) -> Path:
        if self.options.manual_dir is None:
            raise UserError(f"{self.name} needs --manual_dir, the folder that holds its silhouettes.")
        return self.options.manual_dir

    @functools.cached_property
    def plan(self) -> Plan:
        sources = [self._as_asked(source) for source in self.sources()]
        subjects = {source.labels.subject for source in sources}
        partition = (
            self.read_partition(self.options.partition)
            if self.options.partition
            else self.partition(subjects)
        )
        splits = {"train": partition.train, "test": partition.test}
        if not subjects & (partition.train | partition.test):
            raise UserError(
                f"None of the subjects found ({some(sorted(subjects), 3)}) is in {self.name}'s split "
                f"({some(sorted(partition.train | partition.test), 3)}). Check --manual_dir and --partition."
            )
        require_distinct(subjects | partition.train | partition.test, "subjects found and those of the split")
        for subject in sorted(subjects - partition.train - partition.test):
            self.notes.append(Note("subjects skipped as in neither split", subject))
        for split, members in splits.items():
            self.notes += [
                Note(f"{split} subjects that are missing", name) for name in sorted(members - subjects)
            ]
        chosen = {
            split: [source for source in sources if source.labels.subject in members]
            for split, members in splits.items()
        }
        protocol = self.protocol([source.labels for source in chosen["test"]], partition)
        protocols.build(protocol, [])  # Refuses a partition that lacks the protocol's list.
        return Plan(chosen, protocol, sorted(partition.validation & subjects))

    def read_partition(self, file: Path) -> Partition:
        """The file may lie among the silhouettes, where the search for walks had no use for it."""
        self.notes[:] = [note for note in self.notes if note != (UNUSED, os.path.abspath(file))]
        return Partition.read(file)

    def _as_asked(self, source: Source) -> Source:
        """Applied here, so that the options also reach a builder that finds its own sources."""
        if not isinstance(source, FileSource):
            return source
        clean = source.treatment.clean and not self.options.no_clean
        treatment = dataclasses.replace(source.treatment, clean=clean, size=self.size)
        return dataclasses.replace(source, treatment=treatment)

    def source_record(self) -> dict[str, Any]:
        """What the build is made from, for telling later whether that has changed."""
        files = hashlib.sha256()
        for sources in self.plan.sources.values():
            for source in sources:
                files.update(source.stamp().encode(errors="backslashreplace"))
        split = repr(
            [sorted({source.labels.subject for source in part}) for part in self.plan.sources.values()]
            + [self.plan.validation] * bool(self.plan.validation)
        )
        return {
            "builder": type(self).name,
            "files": files.hexdigest(),
            "split": hashlib.sha256(split.encode()).hexdigest(),
            "protocol": hashlib.sha256(repr(self.plan.protocol).encode()).hexdigest(),
        }

    def _info(self) -> tfds.core.DatasetInfo:
        def array(shape: tuple[int | None, ...], dtype: type) -> tfds.features.Tensor:
            return tfds.features.Tensor(shape=shape, dtype=dtype, encoding="zlib")

        features = {
            **{field: tfds.features.Text() for field in Labels._fields},
            "silhouettes": array((None, self.size, self.size), np.uint8),
            "silhouette_frames": array((None,), np.int32),
            "poses": array((None, None, 3), np.float32),
            "pose_frames": array((None,), np.int32),
            "clean_poses": array((None, None, 3), np.float32),
            "spoilt_frames": array((None,), np.int32),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _download_and_prepare(self, dl_manager: Any, download_config: Any = None) -> None:
        """Streams each split into one file. TFDS's own writer holds 1 GB, and past that needs TensorFlow."""
        splits = []
        for name, examples in self._split_generators(dl_manager).items():
            template = self._get_filename_template(name)
            file = template.sharded_filepath(shard_index=0, num_shards=1)
            records = ((key, self.info.features.serialize_example(example)) for key, example in examples)
            self._example_writer().write(file, records)
            count = len(self.info.metadata["splits"][name])
            splits.append(tfds.core.SplitInfo(name, [count], file.stat().length, template))
        self.info.set_splits(tfds.core.SplitDict(splits))
        for name, sketches in self._sketches.items():
            file = self.data_path / dataset.sketch_file(self.info.metadata["fingerprint"], name)
            storage.write_arrays(file, {"sketches": np.array(sketches)})

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        if self.options.manual_dir is None and self.MANUAL_DOWNLOAD_INSTRUCTIONS:  # Under `tfds build`.
            self.options = dataclasses.replace(self.options, manual_dir=Path(dl_manager.manual_dir))
        layout = getattr(self, "LAYOUT", None)
        self.info.metadata.update(
            format_version=dataset.FORMAT_VERSION,
            source=self.source_record(),
            protocol=self.plan.protocol,
            alignment="area" if layout and layout.alignment == "area" else "bicubic",
            synthetic=self.SYNTHETIC,
            **Inputs(self.size).description(),
            validation=[],
            fingerprint="",
            splits={split: [] for split in self.plan.sources},
        )
        self._sketches: dict[str, list[np.ndarray]] = collections.defaultdict(list)
        self._first_with: dict[bytes, Labels] = {}
        return {
            split: self._generate_examples(split) for split, sources in self.plan.sources.items() if sources
        }

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        sources, rows = self.plan.sources[split], self.info.metadata["splits"][split]
        with _workers() as pool:
            results = tqdm(
                map_ahead(pool, _read, sources), split, len(sources), unit=" sequences", disable=None
            )
            for position, (source, (walk, notes, digests, sketched)) in enumerate(
                zip(sources, results, strict=True)
            ):
                self.notes += notes
                if self._admit(source.labels, walk, digests):
                    rows.append([*source.labels, len(walk.silhouettes), len(walk.poses)])
                    self._sketches[split].append(sketched)
                    yield position, {**source.labels._asdict(), **vars(walk)}
        if not rows:
            raise UserError(
                f"No {split} sequence has a usable frame; "
                f"see {some([note.where for note in self.notes[-3:]])}."
            )

    def _admit(self, labels: Labels, walk: Walk, digests: tuple[bytes, bytes]) -> bool:
        index = self.info.metadata
        if not len(walk.silhouettes):
            self.notes.append(Note("sequences dropped for having no usable frame", str(labels)))
            return False
        if len(walk.silhouettes) < SHORT_SEQUENCE:
            self.notes.append(Note(f"sequences kept with under {SHORT_SEQUENCE} frames", str(labels)))
        if (twin := self._first_with.setdefault(digests[0], labels)) != labels:
            self.notes.append(
                Note(
                    "sequences that are copies, which evaluation will not let flatter a score",
                    f"{labels} = {twin}",
                )
            )
        if len(walk.poses):
            if index["joints"] not in (0, walk.poses.shape[1]):
                raise UserError(
                    f"{labels} has {walk.poses.shape[1]} joints, but others have {index['joints']}. "
                    "Use one skeleton."
                )
            index.update(Inputs(self.size, MODALITIES, walk.poses.shape[1]).description())
        if labels.subject in self.plan.validation:
            index["validation"] = sorted({*index["validation"], labels.subject})
        record = (index["fingerprint"] + str(labels)).encode() + b"".join(digests)
        index["fingerprint"] = hashlib.sha256(record).hexdigest()[:16]
        return True


def _read(source: Source) -> tuple[Walk, list[Note], tuple[bytes, bytes], np.ndarray]:
    notes: list[Note] = []
    walk = source.read(notes)
    return (
        walk,
        notes,
        (hashlib.sha256(walk.silhouettes.tobytes()).digest(), hashlib.sha256(walk.poses.tobytes()).digest()),
        sketch(walk.silhouettes),
    )


def _workers() -> concurrent.futures.Executor:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if "jax" in sys.modules:  # Forking is not safe beside JAX's threads.
        return concurrent.futures.ThreadPoolExecutor(cores)
    return concurrent.futures.ProcessPoolExecutor(cores, initializer=_start_worker)


def _start_worker() -> None:
    cv2.setNumThreads(0)
    parent = os.getppid()

    def exit_with_parent() -> None:  # Or a killed build would leave workers that hold its lock for ever.
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
