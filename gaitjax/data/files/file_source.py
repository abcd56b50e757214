"""One sequence's files."""

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Iterable

import numpy as np

from gaitjax.data import masks
from gaitjax.data.align import has_aligned_shape, stack
from gaitjax.data.files import array_files, frame_files, pose_files, videos
from gaitjax.data.files.contents import contents
from gaitjax.data.files.pose_files import Person
from gaitjax.data.files.pose_tables import Rows
from gaitjax.data.frame_arrays import frames_of
from gaitjax.data.placement import Placement
from gaitjax.data.pose import require_upright
from gaitjax.data.silhouettes import Frame, Treatment, from_aligned, to_walk
from gaitjax.data.walk import Labels, Note, Walk

POSE_FILES = re.compile(r"(?i)(?<!_orientation)(?<!_3d_pose)(?<!^mapping)\.(json|np[yz]|txt)$")


def is_litter(name: str) -> bool:
    """What operating systems and their tools leave in folders."""
    return name.startswith(".") or name.lower() in (
        "__macosx",
        "thumbs.db",
        "desktop.ini",
        "@eadir",
        "icon\r",
    )


@dataclasses.dataclass(frozen=True, slots=True)
class FileSource:
    """Folders are listed only on reading, so that a large dataset's sources take little memory."""

    labels: Labels
    silhouettes: tuple[str, ...]  # Folders of frames, or one file that holds the walk.
    poses: tuple[str | Rows, ...] = ()  # Folders of pose files, or the files themselves.
    treatment: Treatment = Treatment()  # noqa: RUF009  It is frozen.
    ou_mvlp_rule: bool = False  # Choose among people exactly as OpenGait does, without the detector's scores.

    def read(self, notes: list[Note]) -> Walk:
        walk, placement = self.read_silhouettes(notes)
        frames = functools.cache(lambda: {frame.number: frame for frame in self._frames_in_folders()})

        def choose(number: int, people: list[Person]) -> Person:
            if not self.ou_mvlp_rule:
                people = sorted(people, key=lambda person: -person.score)
            if number in placement.walkers:  # The mask as stored may show the other people too.
                return pose_files.person_in_box(people, placement.walkers[number])
            with contextlib.suppress(KeyError, OSError, masks.NotAMask):
                mask = masks.as_mask(*frames()[number].decode())
                return pose_files.person_on_silhouette(people, mask, wholly_inside=self.ou_mvlp_rule)
            return people[0]

        if (sources := self._pose_files()) and (found := pose_files.read_poses(sources, choose, notes)):
            walk.poses, walk.pose_frames = placement.in_pixels(found[0]), found[1]
            if not self.treatment.benchmark:  # Their axes are known, and some are filmed from above.
                require_upright(walk.poses, pose_files.path_of(sources[0]))
        return walk

    def read_silhouettes(self, notes: list[Note]) -> tuple[Walk, Placement]:
        place = self.silhouettes[0]
        if os.path.isdir(place):
            return to_walk(self._frames_in_folders(), place, self.treatment, notes)
        return self._read_file(place, notes)

    def stamp(self) -> str:
        files = self._silhouette_files() + list(map(pose_files.path_of, self._pose_files()))
        stats = [(file, os.stat(file)) for file in files if os.path.exists(file)]
        listing = [(os.path.basename(file), stat.st_size, stat.st_mtime_ns) for file, stat in stats]
        # A benchmark's stamp is what it was before there was cleaning, so its builds stay current.
        plain = Treatment(self.treatment.alignment, benchmark=True)
        is_plain = dataclasses.replace(self.treatment, clean=True) == plain
        return repr((self.labels, plain.alignment if is_plain else self.treatment, listing))

    def _read_file(self, file: str, notes: list[Note]) -> tuple[Walk, Placement]:
        frames: Iterable[Frame]
        treatment = self.treatment
        try:
            if file.lower().endswith(array_files.SUFFIXES):
                values = array_files.load_masks(file)
                is_ready = isinstance(values, np.ndarray) and has_aligned_shape(
                    values.shape[1:], treatment.size
                )
                if is_ready and treatment.benchmark:
                    return from_aligned(np.asarray(values), file, treatment.size, notes), Placement()
                frames = frames_of(values, file)
            elif file.lower().endswith(videos.SUFFIXES):
                frames = videos.frames(file, notes)
            else:
                frames = frame_files.pages(file)
            return to_walk(frames, file, treatment, notes)
        except OSError as error:
            kind = "pickles" if file.lower().endswith(array_files.PICKLES) else "files"
            notes.append(Note(f"{kind} dropped as unreadable", f"{file} ({error})"))
            return Walk(stack([], treatment.size)), Placement()

    def _frames_in_folders(self) -> list[Frame]:
        files = self._silhouette_files() if os.path.isdir(self.silhouettes[0]) else []
        masks.require_length(len(files), self.silhouettes[0])
        return frame_files.numbered_frames(files)

    def _silhouette_files(self) -> list[str]:
        if not os.path.isdir(self.silhouettes[0]):
            return list(self.silhouettes)
        return [
            os.path.join(place, name)
            for place in self.silhouettes
            for name in contents(place, files_in(place)).frames
        ]

    def _pose_files(self) -> list[str | Rows]:
        files: list[str | Rows] = []
        for place in self.poses:
            if isinstance(place, Rows) or not os.path.isdir(place):
                files.append(place)
            else:
                files += [os.path.join(place, name) for name in poses_among(place, files_in(place))]
        return files


def files_in(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.name for entry in entries if entry.is_file() and not is_litter(entry.name))


def poses_among(folder: str, files: list[str]) -> list[str]:
    """The files of a folder that may hold poses. An array of masks does not."""
    candidates = list(filter(POSE_FILES.search, files))
    arrays = [file for file in candidates if file.lower().endswith(array_files.SUFFIXES)]
    return [file for file in candidates if file not in arrays or not _holds_only_masks(folder, file)]


def _holds_only_masks(folder: str, file: str) -> bool:
    with contextlib.suppress(OSError):
        found = array_files.shapes(os.path.join(folder, file))
        return bool(array_files.mask_keys(found)) and not any(map(array_files.is_pose_shape, found.values()))
    return False
