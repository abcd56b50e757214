"""From `model.name` to a model's class, and to what that class declares.

A file `NAME.py` in this folder with a class of that name that is called on a `Batch` is the built-in model
`NAME`. Any other model is named `FILE.py:CLASS`.
"""

import ast
import contextlib
import functools
import importlib
from pathlib import Path
from typing import Any

from gaitjax.common import plugins
from gaitjax.common.errors import UserError
from gaitjax.data.inputs import MODALITIES

UNDECLARED: dict[str, Any] = {
    "reads": ("silhouettes",),
    "losses": (),  # The names of its own terms.
    "branches": {},  # Fields that hold another model, each with the name of its default.
}


@functools.cache
def built_in() -> dict[str, ast.ClassDef]:
    """The classes are parsed and not run, so that a mistake in a config never waits for JAX."""
    return {
        file.stem: node
        for file in sorted(Path(__file__).parent.glob("*.py"))
        for node in ast.parse(file.read_bytes()).body
        if isinstance(node, ast.ClassDef)
        and node.name.lower() == file.stem.replace("_", "")
        and "def __call__(self, batch" in ast.unparse(node)
    }


def model_class(name: str) -> Any:
    if plugins.is_reference(name):
        return plugins.resolve(name)
    return getattr(importlib.import_module(f"{__package__}.{name}"), built_in()[name].name)


def declared(name: str, attribute: str) -> Any:
    if plugins.is_reference(name):
        return getattr(model_class(name), attribute, UNDECLARED[attribute])
    return _literals(name, fields=False).get(attribute, UNDECLARED[attribute])


def section_of(name: str) -> str:
    """The key under `model` that holds a model's options."""
    return "options" if plugins.is_reference(name) else name


def default_sections() -> dict[str, dict[str, Any]]:
    """Each built-in model's options: its fields that have a default, and its branches."""
    sections = {name: declared(name, "branches") | _literals(name, fields=True) for name in built_in()}
    return {name: options for name, options in sections.items() if options}


def branches(model: dict[str, Any], name: str) -> dict[str, str]:
    """The names of the models that `name` holds, by field."""
    options = model.get(section_of(name), {})
    return {field: options.get(field, default) for field, default in declared(name, "branches").items()}


def members(model: dict[str, Any]) -> list[str]:
    """The model that a config's `model` section names, and those inside it."""
    names = [model["name"]]
    for name in names:
        for field, inner in branches(model, name).items():
            if inner in names or not (inner in built_in() or plugins.is_reference(inner)):
                others = ", ".join(other for other in built_in() if other not in names)
                key = f"model.{section_of(name)}.{field}"
                raise UserError(f"{key} must be one of {others} or FILE.py:NAME, not {inner!r}.")
            names.append(inner)
    return names


def modalities(model: dict[str, Any]) -> tuple[str, ...]:
    for name in members(model):
        if not (reads := declared(name, "reads")) or not set(reads) <= set(MODALITIES):
            raise UserError(f"{name} must have `reads` as a tuple of some of {MODALITIES}, not {reads!r}.")
    return tuple(
        kind for kind in MODALITIES if any(kind in declared(name, "reads") for name in members(model))
    )


def _literals(name: str, fields: bool) -> dict[str, Any]:
    """The plain values that a built-in class gives to its fields, or else to its class variables."""
    values = {}
    for node in built_in()[name].body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            is_field = isinstance(node, ast.AnnAssign) and "ClassVar" not in ast.dump(node.annotation)
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if is_field == fields:
                with contextlib.suppress(ValueError):
                    values[ast.unparse(target)] = ast.literal_eval(node.value)
    return values
