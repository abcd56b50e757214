"""With this folder on PYTHONPATH, a process gets the stand-in buckets."""

import os

if "STAND_IN_BUCKETS" in os.environ:
    import bucket

    bucket.install()
