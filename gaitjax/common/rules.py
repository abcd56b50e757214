"""What a config value may be. The config and the models state their ranges with these."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gaitjax.common import plugins
from gaitjax.common.errors import UserError


class Rule(NamedTuple):
    allows: Callable[[Any], bool]
    expectation: str  # Completes "KEY must be ...".


def whole(low: int, high: float = math.inf) -> Rule:
    bound = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
    return Rule(lambda value: type(value) is int and low <= value <= high, f"a whole number {bound}")


def one_of(*choices: str, plugin: bool = False) -> Rule:
    return Rule(
        lambda value: value in choices or (plugin and PLUGIN.allows(value)),
        "one of " + ", ".join(map(repr, choices)) + " or FILE.py:NAME" * plugin,
    )


def each(rule: Rule, may_be_empty: bool = False) -> Rule:
    return Rule(
        lambda values: (may_be_empty or bool(values)) and all(map(rule.allows, values)),
        f"a tuple, each {rule.expectation}",
    )


def _number(test: Callable[[float], bool], expectation: str) -> Rule:
    return Rule(lambda value: isinstance(value, int | float) and test(value), expectation)


SHARE = _number(lambda value: 0 <= value <= 1, "between 0 and 1")
POSITIVE = _number(lambda value: 0 < value < math.inf, "finite and above 0")
NOT_NEGATIVE = _number(lambda value: 0 <= value < math.inf, "finite and at least 0")
PRECISION = one_of("auto", "float32", "bfloat16")
PLUGIN = Rule(lambda value: plugins.is_reference(value) and bool(plugins.split(value)), "FILE.py:NAME")


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


def apply(rules: Mapping[str, Rule], values: Mapping[str, Any], prefix: str = "") -> None:
    """A key of `rules` may name several values, separated by spaces."""
    for keys, rule in rules.items():
        for key in keys.split():
            if key in values and not rule.allows(values[key]):
                raise UserError(f"{prefix}{key} must be {rule.expectation}, not {values[key]!r}.")
