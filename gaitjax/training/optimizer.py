"""The optimiser, as one optax chain, and the form in which checkpoints store its state."""

import collections
import dataclasses
from collections.abc import Collection
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from gaitjax.common import plugins
from gaitjax.common.errors import UserError, some
from gaitjax.common.trees import flatten, nest
from gaitjax.config import Config
from gaitjax.config.effects import OPTIMIZER_KEYS


def learning_rate(config: Config) -> optax.Schedule:
    """The rate as a function of the number of steps already taken."""
    peak, warmup = config.optimizer.learning_rate, config.optimizer.warmup_steps
    if config.optimizer.schedule == "cosine":
        cosine = optax.cosine_decay_schedule(peak, config.train.steps - warmup)
        decay = optax.join_schedules([optax.constant_schedule(peak), cosine], [warmup])
    else:
        falls = collections.Counter(config.train.milestones)
        decay = optax.piecewise_constant_schedule(peak, {step: 0.1**count for step, count in falls.items()})
    return (lambda taken: decay(taken) * jnp.minimum((taken + 1) / warmup, 1)) if warmup else decay


@dataclasses.dataclass(frozen=True)
class Optimizer:
    """It sees only the weights that are not frozen, so those get no update, no decay and no state."""

    chain: optax.GradientTransformation
    schedule: optax.Schedule
    frozen: tuple[str, ...]

    @classmethod
    def of(cls, config: Config) -> "Optimizer":
        options, schedule = config.optimizer, learning_rate(config)
        decay = optax.add_decayed_weights(options.weight_decay)  # Joins the gradient, as in PyTorch.
        if options.name == "sgd":
            rule = [decay, optax.sgd(schedule, options.momentum)]
        elif options.name == "adam":
            rule = [decay, optax.adam(schedule)]
        elif options.name == "adamw":
            rule = [optax.adamw(schedule, weight_decay=options.weight_decay)]
        else:
            rule = [_own_optimizer(options, schedule)]
        clipping = optax.clip_by_global_norm(options.clip_norm) if options.clip_norm else optax.identity()
        return cls(optax.chain(clipping, *rule, _scale_groups(_factors(config))), schedule, options.freeze)

    def split(self, tree: Any) -> tuple[Any, Any]:
        """A tree of weights or statistics, as its trained part and its frozen part."""
        flat = flatten(tree)
        frozen = {name: value for name, value in flat.items() if _longest_prefix(name, self.frozen)}
        return nest({name: value for name, value in flat.items() if name not in frozen}), nest(frozen)

    def update(self, trained: Any, gradients: Any, state: Any, step: Array) -> tuple[Any, Any]:
        """The schedule is set from the step's number, since its own count would miss the skipped steps."""
        position = optax.ScaleByScheduleState(jnp.asarray(step - 1, jnp.int32))
        state = jax.tree.map(
            lambda node: position if _is_schedule(node) else node, state, is_leaf=_is_schedule
        )
        updates, state = self.chain.update(gradients, state, trained)
        return optax.apply_updates(trained, updates), state


def require_groups(config: Config, names: Collection[str]) -> None:
    """Each prefix must name some of the weights, and some weights must be left to train."""
    frozen = {name for name in names if _longest_prefix(name, config.optimizer.freeze)}
    trained = set(names) - frozen
    for key, prefixes, among in (
        ("freeze", config.optimizer.freeze, names),
        ("rate_factors", _factors(config), trained),
    ):
        for prefix in prefixes:
            if not any(_longest_prefix(name, [prefix]) for name in among):
                groups = sorted({"/".join(name.split("/")[:2]) for name in among})
                raise UserError(
                    f"optimizer.{key} names {prefix!r}, but no weight that trains starts with that. "
                    f"The groups are {some(groups, 16)}."
                )
    if not trained:
        raise UserError("optimizer.freeze leaves nothing to train.")


def to_stored(state: Any) -> dict[str, Any]:
    """Named by optax's fields, such as `trace` or `mu`, and not by their places in the chain."""
    named = zip(_stored_names(state), jax.tree.leaves(state), strict=True)
    return nest({name: value for name, value in named if name})


def from_stored(fresh: Any, stored: dict[str, Any]) -> Any:
    values, names = flatten(stored), _stored_names(fresh)
    if missing := {name.partition("/")[0] for name in names if name and name not in values}:
        raise UserError(f"The stored optimiser lacks {some(sorted(missing))}, so it is not this config's.")
    leaves = [values.get(name, leaf) for name, leaf in zip(names, jax.tree.leaves(fresh), strict=True)]
    return jax.tree.unflatten(jax.tree.structure(fresh), leaves)


def _stored_names(state: Any) -> list[str]:
    """One for each leaf. The schedule's count follows from the step, so its name is empty."""
    names, seen = [], collections.Counter[str]()
    for path, leaf in jax.tree.leaves_with_path(state, is_leaf=_is_schedule):
        fields = tuple(key for key in path if not isinstance(key, jax.tree_util.SequenceKey))
        name = (
            "" if _is_schedule(leaf) else jax.tree_util.keystr(fields, simple=True, separator="/") or "value"
        )
        names.append(f"{name}.{seen[name]}" if name and seen[name] else name)
        seen[name] += 1
    return names


def _is_schedule(node: Any) -> bool:
    return isinstance(node, optax.ScaleByScheduleState)


def _own_optimizer(options: Config, schedule: optax.Schedule) -> optax.GradientTransformation:
    shared = {key: options[key] for key in plugins.parameters(plugins.resolve(options.name), OPTIMIZER_KEYS)}
    made = plugins.with_options(options.name, 1, shared | options.options.to_dict(), "optimizer.options")(
        schedule
    )
    if not isinstance(made, optax.GradientTransformation):
        raise UserError(f"{options.name} must return an optax.GradientTransformation.")
    return made


def _factors(config: Config) -> dict[str, float]:
    return {
        prefix: float(factor)
        for item in config.optimizer.rate_factors
        for prefix, factor in [item.split(":")]
    }


def _scale_groups(factors: dict[str, float]) -> optax.GradientTransformation:
    def scale(updates: Any, _: Any) -> Any:
        flat = flatten(updates)
        return nest({name: factors.get(_longest_prefix(name, factors), 1) * flat[name] for name in flat})

    return optax.stateless(scale) if factors else optax.identity()


def _longest_prefix(name: str, prefixes: Collection[str]) -> str:
    """Of whole path components, so that `stage1` does not take in `stage10`. Empty if none fits."""
    fitting = [prefix for prefix in prefixes if f"{name}/".startswith(f"{prefix.rstrip('/')}/")]
    return max(fitting, key=len, default="")
