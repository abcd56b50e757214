"""A user's own tree of silhouettes."""

from collections.abc import Sequence
from typing import Any

from gaitjax.data.layout import folder_layout
from gaitjax.data.partition import Partition
from gaitjax.data.walk import Labels, Source
from gaitjax.data_builders.base import GaitBuilder
from gaitjax.errors import UserError, some


class Folder(GaitBuilder):
    """Sequences of one's own, laid out as subject/type/view or by a pattern."""

    OPTIONS = (*GaitBuilder.OPTIONS, "pattern", "train_subjects", "gallery")

    def sources(self) -> Sequence[Source]:
        layout = folder_layout(self.manual_dir, self.options.pattern)
        return layout.find(self.manual_dir, self.options.poses, self.notes)

    def protocol(self, test: Sequence[Labels], partition: Partition) -> dict[str, Any]:
        types = sorted({labels.type for labels in test})
        if test and (unknown := sorted(set(self.options.gallery or ()) - set(types))):
            raise UserError(
                f"--gallery names {some(unknown)}, but the test subjects' types are {some(types, 12)}."
            )
        return {"name": "folder", "gallery": list(self.options.gallery or ())}
