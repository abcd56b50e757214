"""A wheel of the code that is running now, uncommitted changes included, made without build tools."""

import base64
import hashlib
import importlib.metadata
import io
import zipfile

from gaitjax.common.package import BUILDER_DIR, CONFIG_DIR, ROOT, VERSION

NAME = f"gaitjax-{VERSION}-py3-none-any.whl"


def build() -> bytes:
    info = f"gaitjax-{VERSION}.dist-info"
    folders = {"gaitjax": ROOT, "gaitjax/configs": CONFIG_DIR, "gaitjax/data_builders": BUILDER_DIR}
    files = {
        f"{name}/{file.relative_to(folder).as_posix()}": file.read_bytes()
        for name, folder in folders.items()
        for file in folder.rglob("*.py")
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
