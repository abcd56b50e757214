"""Objects that users define in their own files, named as `file.py:name`."""

import functools
import hashlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from gaitjax.common.errors import UserError


def is_reference(name: str) -> bool:
    return ".py:" in name


def split(reference: str) -> tuple[Path, str]:
    file, _, name = reference.rpartition(":")
    if not is_reference(reference) or not Path(file).is_file():
        raise UserError(f"{reference!r} should be FILE.py:NAME, with a file that exists.")
    return Path(file).resolve(), name


def resolve(reference: str) -> Any:
    file, name = split(reference)
    module = run_file(file)
    if not hasattr(module, name):
        raise UserError(f"{file} defines no {name!r}.")
    return getattr(module, name)


@functools.cache
def run_file(file: Path) -> ModuleType:
    name = f"gaitjax_plugin_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
