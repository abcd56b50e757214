"""Objects that users define in their own files, named as `file.py:name`."""

import functools
import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from gaitjax.common.errors import UserError, some


def is_reference(name: object) -> bool:
    return isinstance(name, str) and ".py:" in name


def split(reference: str) -> tuple[Path, str]:
    file, _, name = reference.rpartition(":")
    if not is_reference(reference) or not Path(file).is_file():
        raise UserError(f"{reference!r} should be FILE.py:NAME, with a file that exists.")
    return Path(file).resolve(), name


def name_of(reference: str) -> str:
    return reference.rpartition(":")[2]


def resolve(reference: str) -> Any:
    file, name = split(reference)
    module = _run(file, file.read_bytes())
    if not hasattr(module, name):
        raise UserError(f"{file} defines no {name!r}.")
    return getattr(module, name)


def replaced(value: Any, change: Callable[[str], str]) -> Any:
    """A config's dictionary, or any part of it, with each reference changed."""
    if isinstance(value, dict):
        return {key: replaced(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return tuple(replaced(inner, change) for inner in value)
    return change(value) if is_reference(value) else value


def references(value: Any) -> list[str]:
    found: dict[str, str] = {}
    replaced(value, lambda reference: found.setdefault(reference, reference))
    return list(found)


def parameters(function: Callable[..., Any], offered: Collection[str]) -> list[str]:
    """Those of the offered keyword arguments that a function or class takes."""
    declared = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in declared.values())
    return [name for name in offered if name in declared or takes_any]


def with_options(reference: str, positional: int, options: Mapping[str, Any], section: str) -> Any:
    """The function with its options filled in. It must take `positional` other arguments."""
    function = resolve(reference)
    require_fit(function, positional, options, section)
    return functools.partial(function, **options)


def require_fit(function: Any, positional: int, options: Mapping[str, Any], section: str) -> None:
    name = getattr(function, "__name__", repr(function))
    try:
        inspect.signature(function).bind(*range(positional), **options)
    except TypeError as error:
        given = f"{positional} arguments and " * bool(positional) + (some(list(options)) or "no options")
        raise UserError(
            f"{name} cannot be called with {given}: {error}. Its options go in {section}."
        ) from None


@functools.cache
def _run(file: Path, source: bytes) -> ModuleType:
    """A file that was edited runs again, as it must in a notebook."""
    name = f"gaitjax_plugin_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (SyntaxError, ImportError) as error:
        raise UserError(f"{file}: {error}") from error
    return module
