"""`gaitjax prepare`: build a dataset aside, and put it in place only once it is whole."""

import contextlib
import dataclasses
import importlib
import inspect
import io
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds
from etils import epath

from gaitjax.common import plugins, storage
from gaitjax.common.errors import UserError
from gaitjax.data import dataset
from gaitjax.data.files.file_source import FileSource
from gaitjax.data.files.pose_files import path_of
from gaitjax.data.names import clean
from gaitjax.data.notes import summarise
from gaitjax.data.walk import Labels, Note
from gaitjax.data_builders.base import GaitBuilder, Options

NOTES_FILE = "notes.txt"


def builder_class(name: str) -> type[GaitBuilder]:
    if plugins.is_reference(name):
        found = plugins.resolve(name)
        if not (inspect.isclass(found) and issubclass(found, GaitBuilder)):
            raise UserError(f"{name} must be a subclass of gaitjax.data_builders.base.GaitBuilder.")
        return found
    if name not in dataset.BUILT_IN:
        raise UserError(
            f"There is no dataset {name!r}. Choose one of {', '.join(dataset.BUILT_IN)}, or FILE.py:CLASS."
        )
    module = importlib.import_module(f"gaitjax.data_builders.{name}")
    return getattr(module, "".join(word.capitalize() for word in name.split("_")))


def prepare(
    kind: str, options: Options, data_dir: str, name: str | None = None, overwrite: bool = False
) -> str:
    """Returns the closing summary."""
    builder_type = builder_class(kind)
    for option, value in dataclasses.asdict(options).items():
        if value is not None and option not in (*builder_type.OPTIONS, "no_clean"):
            raise UserError(f"{kind} takes no --{option}; it takes --{', --'.join(builder_type.OPTIONS)}.")
    if kind == "folder" and name is None:
        raise UserError("folder needs --name, such as --name my_walks. Configs use it as data.name.")
    name = name or builder_type.name
    if name in dataset.BUILT_IN and name != builder_type.name:
        raise UserError(f"--name {name} belongs to a built-in dataset. Choose another.")
    target = dataset.location_of(name, data_dir)

    _require_inputs_outside(target, options)
    with _staging_area(target) as staging:
        builder = builder_type(options=options, name=name, data_dir=staging)
        builder.plan  # noqa: B018  A mistake surfaces here, where TFDS does not reword it.
        _require_sources_outside(target, builder)
        if (target / dataset.INDEX_FILE).exists() and not overwrite:
            old, new = dataset.Dataset(name, data_dir).source, builder.source_record()
            if changed := [key for key in new if new[key] != old.get(key)]:
                raise UserError(
                    f"{target} was prepared from other sources or options (changed: {', '.join(changed)}). "
                    "Pass --overwrite to replace it, or --name to keep both."
                )
            return f"{name} is already prepared from these files, in {target}."
        if not overwrite and target.exists() and any(target.iterdir()):
            raise UserError(
                f"{target} holds something else than a whole gaitjax dataset. "
                "Choose another --name or --data_dir, or pass --overwrite to replace it."
            )
        _build(builder)
        built = epath.Path(builder.data_dir)
        (built / NOTES_FILE).write_text(
            "".join(f"{note.reason}\t{clean(note.where)}\n" for note in builder.notes)
        )
        _publish(built, target, staging)
    return _summary(builder, dataset.Dataset(name, data_dir))


def _require_inputs_outside(target: epath.Path, options: Options) -> None:
    for option in ("manual_dir", "poses", "partition"):
        if place := getattr(options, option):
            _require_outside(target, place, f"--{option}")


def _require_sources_outside(target: epath.Path, builder: GaitBuilder) -> None:
    """A tree that is named from higher up, or through links, may still reach into the target."""
    if target.exists():
        for source in itertools.chain(*builder.plan.sources.values()):
            if isinstance(source, FileSource):
                for place in (*source.silhouettes, *source.poses):
                    _require_outside(target, path_of(place), "The walk")


def _require_outside(target: epath.Path, place: str | Path, what: str) -> None:
    """A build replaces its target and clears its staging folder, with all that is in them."""
    if storage.is_remote(target):
        return
    for folder, resolve in itertools.product(
        (target, _staging_of(target)), (os.path.abspath, os.path.realpath)
    ):
        if Path(resolve(place)).is_relative_to(resolve(folder)):
            raise UserError(
                f"{what} {place} is inside {folder}, which preparing the dataset would replace. "
                "Move it out, or choose another --name or --data_dir."
            )


def _staging_of(target: epath.Path) -> epath.Path:
    return target.parent.parent / f".{target.parent.name}.building"


@contextlib.contextmanager
def _staging_area(target: epath.Path) -> Iterator[epath.Path]:
    if storage.is_remote(target):
        with tempfile.TemporaryDirectory() as folder:
            yield epath.Path(folder)
        return
    data_dir, name = target.parent.parent, target.parent.name
    data_dir.mkdir(parents=True, exist_ok=True)
    staging = _staging_of(target)
    with storage.local_lock(data_dir / f".{name}.lock", wait=True):
        if (staging / "replaced").exists() and not target.exists():  # Killed between the two renames.
            (staging / "replaced").rename(target)
        shutil.rmtree(staging, ignore_errors=True)
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _build(builder: GaitBuilder) -> None:
    tfds.disable_progress_bar()
    with contextlib.redirect_stdout(io.StringIO()):  # TFDS announces the staging folder as the result.
        builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    index: dict[str, Any] = builder.info.metadata
    rows = [row for split in index["splits"].values() for row in split]
    if index["joints"]:
        builder.notes += [
            Note("sequences kept without poses", str(Labels(*row[:3]))) for row in rows if not row[4]
        ]
    elif builder.options.poses:
        causes = "; ".join(summarise(note for note in builder.notes if "pose" in note.reason))
        raise UserError(
            f"No pose in {builder.options.poses} could be used. {causes or 'The files hold nobody.'}"
        )


def _publish(built: epath.Path, target: epath.Path, staging: epath.Path) -> None:
    if storage.is_remote(target):
        if target.exists():
            (target / dataset.INDEX_FILE).unlink(missing_ok=True)
            target.rmtree(missing_ok=True)
        storage.copy_folder(built, target, last=dataset.INDEX_FILE)
        return
    target.parent.mkdir(exist_ok=True)
    if target.exists():
        target.rename(staging / "replaced")
    built.rename(target)


def _summary(builder: GaitBuilder, prepared: dataset.Dataset) -> str:
    lines = [f"Prepared {prepared.title} in {prepared.location}"]
    for name, split in prepared.splits.items():
        subjects, count = len({labels.subject for labels in split.labels}), len(split.labels)
        line = f"  {name}: {subjects:,} subjects, {count:,} sequences, {sum(split.frames):,} frames"
        if prepared.joints:
            line += f", {sum(map(bool, split.pose_frames)):,} sequences with {prepared.joints}-joint poses"
        if name == "train" and (held_out := len(builder.info.metadata["validation"])):
            line += f", with {held_out:,} of the subjects held out for validation"
        if published := builder.PUBLISHED_SEQUENCES.get(name):
            line += (
                f" (published: {published:,} sequences"
                + f"; {published - count:,} are missing" * (count < published)
                + ")"
            )
        lines.append(line)
    if not builder.notes:
        return "\n".join([*lines, "  Nothing was dropped."])
    notes = [f"  {line}" for line in summarise(builder.notes)]
    return "\n".join([*lines, *notes, f"  {prepared.location / NOTES_FILE} names them all."])
