"""Finding a config by path or name, and applying `--config.KEY=VALUE` to it."""

import ast
import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from gaitjax.common import plugins
from gaitjax.common.errors import UserError
from gaitjax.common.package import CONFIG_DIR
from gaitjax.common.trees import flatten
from gaitjax.config.defaults import Config, defaults
from gaitjax.config.validation import validate


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIG_DIR.rglob("*.py"))}


def find(name: str) -> Path:
    if name.endswith(".py") and Path(name).is_file():
        return Path(name).resolve()
    stem = name.removeprefix("configs/").removeprefix("baselines/").removesuffix(".py")
    if stem not in built_in():
        raise UserError(
            f"{name!r} is neither a config file nor a built-in "
            f"config.{_suggest(Path(name).stem, built_in())} "
            f"The built-in ones are {', '.join(built_in())}."
        )
    return built_in()[stem]


def load(name: str, overrides: Mapping[str, Any] | None = None) -> Config:
    """The validated config of a file or a built-in name. Overrides are values or command-line text."""
    path = find(name)
    try:
        config = plugins.resolve(f"{path}:get_config")()
    except (AttributeError, KeyError, NameError, SyntaxError, TypeError) as error:
        raise UserError(f"{path}: {error}") from error
    if not isinstance(config, ConfigDict):
        raise UserError(f"{path}: get_config() must return a config, such as gaitjax.config.defaults().")
    config.name = path.stem
    if path.is_relative_to(CONFIG_DIR):
        config.recipe = path.stem

    overrides = overrides or {}
    recipe_steps = config.train.steps
    for key, value in overrides.items():
        _override(config, key, value)
    validate(config)
    if "train.steps" in overrides and "train.milestones" not in overrides:
        scale = config.train.steps / recipe_steps
        config.train.milestones = tuple(max(1, round(step * scale)) for step in config.train.milestones)
    return config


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


def restore(stored: dict[str, Any]) -> Config:
    """A config from its JSON. Keys added since it was stored take their defaults."""

    def with_tuples(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: with_tuples(inner) for key, inner in value.items()}
        return tuple(map(with_tuples, value)) if isinstance(value, list) else value

    config = defaults().unlock()
    config.update(with_tuples(stored))
    return config.lock()


def differences(old: Config, new: Config) -> dict[str, tuple[Any, Any]]:
    before, after = as_flat(old), as_flat(new)
    keys = sorted(before.keys() | after.keys())
    return {key: (before.get(key), after.get(key)) for key in keys if before.get(key) != after.get(key)}


def departures(config: Config) -> list[str]:
    """Each way in which a config trains or scores differently from the recipe that it started from."""
    if config.recipe not in built_in():
        return []
    harmless = {"name", "data.dir", "train.save_every", "train.log_every", "train.remat", "eval.enabled"}
    return [
        f"{key} = {new!r} (recipe: {old!r})"
        for key, (old, new) in differences(load(config.recipe), config).items()
        if key not in harmless
    ]


def _suggest(name: str, known: Mapping[str, Any]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _override(config: Config, key: str, value: Any) -> None:
    known = as_flat(config)
    if key not in known:
        raise UserError(
            f"There is no config key {key}.{_suggest(key, known)} docs/configs.md lists the keys."
        )
    kind = type(known[key])
    parsed = _parse(value, kind) if isinstance(value, str) and kind is not str else value
    if kind is float and type(parsed) is int:
        parsed = float(parsed)
    if type(parsed) is not kind:
        raise UserError(f"{key} takes a value of type {kind.__name__}, like {known[key]!r}, not {value!r}.")
    config.update_from_flattened_dict({key: parsed})


def _parse(text: str, kind: type) -> Any:
    if kind is bool:
        return {"true": True, "1": True, "false": False, "0": False}.get(text.lower())
    if kind is tuple:
        return tuple(_parse(item.strip(), object) for item in text.strip("()[] ").split(",") if item.strip())
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
