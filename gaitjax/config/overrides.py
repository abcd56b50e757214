"""`--config.KEY=VALUE`."""

import ast
import difflib
from collections.abc import Iterable, Sequence
from typing import Any

from ml_collections import ConfigDict

from gaitjax.common.errors import UserError
from gaitjax.common.trees import flatten
from gaitjax.config.defaults import OPEN_SECTIONS, Config

_BOOLEANS = {"true": True, "false": False}


def split_overrides(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Separate `--config.KEY=VALUE` and `--config.KEY VALUE` from the other arguments."""
    overrides, others, pending = {}, [], list(arguments)
    while pending:
        argument = pending.pop(0)
        if not argument.startswith("--config."):
            others.append(argument)
            continue
        key, equals, value = argument.removeprefix("--config.").partition("=")
        if not equals:
            value = pending.pop(0) if pending and not pending[0].startswith("--") else "True"
        overrides[key] = value
    return overrides, others


def as_flat(config: Config) -> dict[str, Any]:
    return flatten(config.to_dict(), ".")


def suggest(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def override(config: Config, key: str, value: Any) -> None:
    """The value is either of the key's type, or text from the command line."""
    known = as_flat(config)
    if key not in known and not key.startswith(OPEN_SECTIONS):
        raise UserError(f"There is no config key {key}.{suggest(key, known)} docs/configs.md lists the keys.")
    kind = tuple if isinstance(known.get(key), tuple) else type(known.get(key))
    parsed = _parse(value, kind) if isinstance(value, str) else value
    if kind is float and type(parsed) is int:
        parsed = float(parsed)
    if kind is tuple and isinstance(parsed, list | tuple):
        parsed = tuple(parsed)
    if type(parsed) is not kind and not key.startswith(OPEN_SECTIONS):
        raise UserError(f"{key} takes a value of type {kind.__name__}, like {known[key]!r}, not {value!r}.")
    *parents, name = key.split(".")
    section = config
    with config.unlocked():
        for parent in parents:
            if not isinstance(section.get(parent), ConfigDict):
                section[parent] = {}
            section = section[parent]
        with section.ignore_type():
            section[name] = parsed
    config.unlock().lock()  # This also locks a section that was just made.


def _parse(text: str, kind: type) -> Any:
    if kind is str:
        return text
    if kind is bool:
        return (_BOOLEANS | {"1": True, "0": False}).get(text.lower())
    if kind is tuple:
        return tuple(_parse(item.strip(), object) for item in text.strip("()[] ").split(",") if item.strip())
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _BOOLEANS.get(text.lower(), text)
