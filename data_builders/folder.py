"""A user's own tree of silhouettes."""

from collections.abc import Sequence
from typing import Any

from gaitjax.data.layout import folder_layout
from gaitjax.data.levels import require_subjects
from gaitjax.data.partition import Partition
from gaitjax.data.walk import Labels, Source
from gaitjax.data_builders.base import GaitBuilder
from gaitjax.evaluation.protocols import require_types


class Folder(GaitBuilder):
    """Sequences of one's own, laid out as subject/type/view or by a pattern."""

    OPTIONS = (*GaitBuilder.OPTIONS, "pattern", "train_subjects", "gallery")

    def sources(self) -> Sequence[Source]:
        layout = folder_layout(self.manual_dir, self.options.pattern)
        sources = layout.find(self.manual_dir, self.options.poses, self.notes)
        subjects = {source.labels.subject for source in sources}
        require_subjects(self.manual_dir, subjects, has_pattern=self.options.pattern is not None)
        return sources

    def protocol(self, test: Sequence[Labels], partition: Partition) -> dict[str, Any]:
        require_types(self.options.gallery or (), test)
        return {"name": "folder", "gallery": list(self.options.gallery or ())}
