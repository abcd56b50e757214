"""Stands in for Cloud Storage: `gs://` paths lead to $STAND_IN_BUCKETS, through fsspec alone."""

import os

import fsspec
from fsspec.implementations.local import LocalFileSystem


class Buckets(LocalFileSystem):
    protocol = ("gcs", "gs")
    cachable = False

    def __init__(self, **_):
        super().__init__(auto_mkdir=True)

    @classmethod
    def _strip_protocol(cls, path):
        return os.fspath(path).replace("gs://", os.environ["STAND_IN_BUCKETS"] + "/").rstrip("/")

    def _open(self, path, mode="rb", **options):
        assert "a" not in mode, "an object cannot grow"
        return super()._open(path, mode, **options)


def install():
    for protocol in Buckets.protocol:
        fsspec.register_implementation(protocol, Buckets, clobber=True)
