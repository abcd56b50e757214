"""One sequence's files."""

import contextlib
import dataclasses
import os
import pickle
import re
from collections.abc import Callable

from gaitjax.data import masks
from gaitjax.data.files import frame_files, pickles, pose_files
from gaitjax.data.files.pose_files import Person, Rows
from gaitjax.data.walk import Labels, Note, Walk

POSE_FILES = re.compile(r"(?i)(?<!_orientation)(?<!_3d_pose)(?<!^mapping)\.(json|npy|txt)$")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


@dataclasses.dataclass(frozen=True, slots=True)
class FileSource:
    """Folders are listed only on reading, so that a large dataset's sources take little memory."""

    labels: Labels
    silhouettes: tuple[str, ...]  # Folders of frames, or one pickle.
    poses: tuple[str | Rows, ...] = ()  # Folders of pose files, or the files themselves.
    alignment: str = "bicubic"
    ou_mvlp_rule: bool = False  # Choose among people exactly as OpenGait does, without the detector's scores.

    def read(self, notes: list[Note]) -> Walk:
        frames: dict[int, str] = {}
        if os.path.isdir(self.silhouettes[0]):
            files = self._silhouette_files()
            masks.require_length(len(files), self.silhouettes[0])
            frames = frame_files.by_frame_number(files)
            walk = frame_files.align_frames(
                frames, lambda n: frame_files.read_mask(frames[n]), self.alignment, notes
            )
        else:
            try:
                walk = Walk(masks.as_aligned(pickles.load_array(self.silhouettes[0]), self.silhouettes[0]))
            except pickle.UnpicklingError as error:
                notes.append(Note("pickles dropped as unreadable", f"{self.silhouettes[0]} ({error})"))
                walk = Walk(frame_files.stack([]))

        def choose(frame: int, people: list[Person]) -> Person:
            if not self.ou_mvlp_rule:
                people = sorted(people, key=lambda person: -person.score)
            with contextlib.suppress(KeyError, OSError, masks.NotAMask):
                mask = frame_files.read_mask(frames[frame])
                return pose_files.person_on_silhouette(people, mask, wholly_inside=self.ou_mvlp_rule)
            return people[0]

        if self.poses and (found := pose_files.read_poses(self._pose_files(), choose, notes)):
            walk.poses, walk.pose_frames = found
        return walk

    def stamp(self) -> str:
        files = [file.path if isinstance(file, Rows) else file for file in self._pose_files()]
        stats = [(file, os.stat(file)) for file in self._silhouette_files() + files if os.path.exists(file)]
        listing = [(os.path.basename(file), stat.st_size, stat.st_mtime_ns) for file, stat in stats]
        return repr((self.labels, self.alignment, listing))

    def _silhouette_files(self) -> list[str]:
        return [file for place in self.silhouettes for file in _files_at(place, frame_files.is_frame)]

    def _pose_files(self) -> list[str | Rows]:
        files: list[str | Rows] = []
        for place in self.poses:
            files += [place] if isinstance(place, Rows) else _files_at(place, POSE_FILES.search)
        return files


def _files_at(place: str, wanted: Callable[[str], object]) -> list[str]:
    if not os.path.isdir(place):
        return [place]
    return [
        os.path.join(place, name)
        for name in sorted(os.listdir(place))
        if wanted(name) and not is_hidden(name)
    ]
