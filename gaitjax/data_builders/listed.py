"""The base of the benchmarks whose split is a list that no rule reproduces."""

from collections.abc import Collection
from typing import ClassVar

import tensorflow_datasets as tfds

from gaitjax.common import storage
from gaitjax.common.errors import UserError
from gaitjax.data.partition import Partition
from gaitjax.data_builders.base import GaitBuilder

# The lists are OpenGait's, for academic use, and not ours to ship.
OPENGAIT = "https://raw.githubusercontent.com/ShiqiYu/OpenGait/0efafd4779f127fbce34f22aff301bd82e923da5"


class ListedBuilder(GaitBuilder, skip_registration=True):  # type: ignore[call-arg]
    PARTITION_FILE: ClassVar[tuple[str, int, str]]  # Its name without `.json`, size and SHA-256.

    def partition(self, subjects: Collection[str]) -> Partition:
        name, size, checksum = self.PARTITION_FILE
        for file in self.manual_dir.iterdir():
            if file.name.lower() == f"{name}.json".lower():
                return self.read_partition(file)
        url = f"{OPENGAIT}/datasets/{name}/{name}.json"
        downloader = tfds.download.DownloadManager(
            download_dir=storage.cache_dir() / "downloads",
            url_infos={
                url: tfds.core.download.checksums.UrlInfo(
                    tfds.core.utils.Size(size), checksum, f"{name}.json"
                )
            },
            force_checksums_validation=True,
        )
        try:
            downloaded = downloader.download(url)
        except Exception as error:  # TFDS and requests have many types for a failed download.
            raise UserError(
                f"{name}'s split could not be downloaded and verified ({type(error).__name__}). "
                f"Fetch {url} and pass it as --partition FILE."
            ) from error
        return Partition.read(downloaded)
