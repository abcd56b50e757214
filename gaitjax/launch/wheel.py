"""A wheel of the code that is running now, uncommitted changes included, made without build tools."""

import base64
import hashlib
import importlib.metadata
import io
import zipfile
from pathlib import Path

import gaitjax
from gaitjax.config.loading import CONFIG_DIR

NAME = f"gaitjax-{gaitjax.__version__}-py3-none-any.whl"


def build() -> bytes:
    package, info = Path(gaitjax.__file__).parent, f"gaitjax-{gaitjax.__version__}.dist-info"
    files = {
        f"gaitjax/{file.relative_to(package).as_posix()}": file.read_bytes() for file in package.rglob("*.py")
    }
    files |= {
        f"gaitjax/configs/{file.relative_to(CONFIG_DIR).as_posix()}": file.read_bytes()
        for file in CONFIG_DIR.rglob("*.py")
    }
    installed = importlib.metadata.metadata("gaitjax")
    fields = ("Metadata-Version", "Name", "Version", "Requires-Python", "Requires-Dist", "Provides-Extra")
    files[f"{info}/METADATA"] = "".join(
        f"{key}: {value}\n" for key in fields for value in installed.get_all(key) or ()
    ).encode()
    files[f"{info}/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: gaitjax\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in sorted(files.items())]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)  # With a fixed date, so that the same code gives the same bytes.
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
