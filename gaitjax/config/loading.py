"""Finding a config by path or name, and making it ready to run."""

import copy
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from gaitjax.common import plugins, storage
from gaitjax.common.errors import UserError
from gaitjax.common.package import CONFIG_DIR
from gaitjax.config import milestones
from gaitjax.config.defaults import Config, restore
from gaitjax.config.overrides import as_flat, override, suggest
from gaitjax.config.validation import validate

Overrides = Mapping[str, Any]  # Values, or text from the command line.
_HANDED_OVER = "checked_by_gaitjax"


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIG_DIR.rglob("*.py"))}


def find(name: str) -> Path:
    if name.endswith((".py", ".json")) and Path(name).is_file():
        return Path(name).resolve()
    stem = name.removeprefix("configs/").removeprefix("baselines/").removesuffix(".py")
    if stem not in built_in():
        raise UserError(
            f"{name!r} is neither a config file nor a built-in config.{suggest(Path(name).stem, built_in())} "
            f"The built-in ones are {', '.join(built_in())}."
        )
    return built_in()[stem]


def load(
    name: str | os.PathLike[str] | Config,
    overrides: Overrides | None = None,
    *,
    check_first: Callable[[Config], object] | None = None,
) -> Config:
    """The checked config of a built-in name, a Python file or a config in hand.

    A change that would have no effect is refused. Finding that out loads JAX, so a caller can put its own
    quick checks before it, as `check_first`.
    """
    written, by_user = as_written(name)
    config = overridden(written, overrides or {})
    if by_user and not isinstance(name, ConfigDict) and "train.milestones" not in (overrides or {}):
        milestones.require_a_fall(config)
    if check_first:
        check_first(config)

    from gaitjax.config.effects import require_effect

    if by_user and (edits := _chosen_differences(_recipe_of(written), written)):
        require_effect(edits, config, written)
    require_effect(_chosen_differences(written, config), config)
    return config


def as_written(name: str | os.PathLike[str] | Config) -> tuple[Config, bool]:
    """The config before any overrides, and whether its values are the user's own writing."""
    if isinstance(name, ConfigDict):
        config, by_user = copy.deepcopy(name), True
    elif (path := find(os.fspath(name))).suffix == ".json":
        stored = storage.read_json(path)
        if not (isinstance(stored, dict) and _HANDED_OVER in stored):
            raise UserError(
                f"{path} is not a Python file. A run's config.json is only a record: give its own --config."
            )
        config, by_user = restore(stored[_HANDED_OVER]), False
    else:
        config, by_user = _run_file(path), not path.is_relative_to(CONFIG_DIR)
    validate(config, whole_run=False)
    if by_user and not config.recipe:
        milestones.inherit_if_copied(config.train, _recipe_of(config).train)
    milestones.settle(config.train, by_user)
    return config, by_user


def overridden(written: Config, overrides: Overrides) -> Config:
    config = copy.deepcopy(written)
    for key, value in overrides.items():
        override(config, key, value)
    validate(config)
    milestones.settle(config.train, by_user=True)
    return config


def as_handed_over(settings: dict[str, Any]) -> str:
    """The text of a `.json` file that gives a checked config to another process, as its --config."""
    return json.dumps({_HANDED_OVER: settings})


def differences(old: Config, new: Config) -> dict[str, tuple[Any, Any]]:
    before, after = as_flat(old), as_flat(new)
    keys = sorted(before.keys() | after.keys())
    return {key: (before.get(key), after.get(key)) for key in keys if before.get(key) != after.get(key)}


def departures(config: Config) -> list[str]:
    """Each way in which a config trains or scores differently from the recipe that it started from."""
    if config.recipe not in built_in():
        return []
    harmless = {"name", "data.dir", "train.save_every", "train.log_every", "train.remat"}
    harmless |= {"eval.enabled", "eval.every", "eval.references"}
    if config.optimizer.schedule != "piecewise":
        harmless.add("train.milestones")
    return [
        f"{key} = {new!r} (recipe: {old!r})"
        for key, (old, new) in differences(_recipe_of(config), config).items()
        if key not in harmless
    ]


def _recipe_of(config: Config) -> Config:
    """A file that names no recipe may be an edited copy of one, so it is held against the nearest."""
    names = [config.recipe] if config.recipe in built_in() else built_in()
    return min((as_written(name)[0] for name in names), key=lambda recipe: len(differences(recipe, config)))


def _chosen_differences(old: Config, new: Config) -> list[str]:
    """Milestones that only followed the steps are nobody's choice."""
    return [key for key in differences(old, new) if key != "train.milestones" or new.train.milestones.chosen]


def _run_file(path: Path) -> Config:
    try:
        config = plugins.resolve(f"{path}:get_config")()
    except (AttributeError, KeyError, NameError, TypeError) as error:
        raise UserError(f"{path}: {error}") from error
    if not isinstance(config, ConfigDict):
        raise UserError(f"{path}: get_config() must return a config, such as gaitjax.config.defaults().")
    config.name = path.stem
    if path.is_relative_to(CONFIG_DIR):
        config.recipe = path.stem
    return config
