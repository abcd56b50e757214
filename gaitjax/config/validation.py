"""Refusing impossible values before any data is read or any code compiled. Models check their own keys."""

import json
import re

from gaitjax.common import rules
from gaitjax.common.errors import UserError
from gaitjax.common.limits import MAX_FRAMES
from gaitjax.common.rules import NOT_NEGATIVE, PLUGIN, POSITIVE, SHARE, Rule, each, one_of, require, whole
from gaitjax.config.defaults import OPEN_SECTIONS, Config, defaults
from gaitjax.config.overrides import as_flat
from gaitjax.models import registry

_TEXT = Rule(lambda value: isinstance(value, str) and bool(value), "a prefix such as backbone/encoder")
_FACTOR = Rule(
    lambda value: bool(re.fullmatch(r"[^:]+:(\d+\.?\d*|\.\d+)([eE]-?\d+)?", str(value))),
    "PREFIX:FACTOR, such as backbone/encoder:0.1",
)

RULES: dict[str, Rule] = {
    "seed": whole(0, 2**31 - 1),
    "precision": rules.PRECISION,
    "data.identities": whole(2),
    "data.sequences train.steps train.save_every train.log_every model.parts model.head.dim": whole(1),
    "data.validation_subjects eval.every optimizer.warmup_steps": whole(0),
    "data.frames model.pose.frames eval.max_frames": whole(1, MAX_FRAMES),
    "data.sampling": one_of("ordered", "consecutive", "unordered"),
    "data.sampler": one_of("balanced", plugin=True),
    "augment.perspective augment.flip augment.rotate augment.erase": SHARE,
    "model.name": one_of(*registry.built_in(), plugin=True),
    "model.encoder.widths model.encoder.depths": each(whole(1)),
    "model.encoder.strides": each(whole(1, 2)),
    "model.encoder.block model.encoder.first_block": one_of("2d", "3d", "p3d", "bottleneck3d"),
    "model.head.name": one_of("cosine", "linear"),
    "loss.margin optimizer.weight_decay optimizer.clip_norm": NOT_NEGATIVE,
    "loss.label_smoothing optimizer.momentum": SHARE,
    "loss.extra augment.extra": each(PLUGIN, may_be_empty=True),
    "loss.logit_scale optimizer.learning_rate model.encoder.bottleneck_ratio": POSITIVE,
    "optimizer.name": one_of("sgd", "adam", "adamw", plugin=True),
    "optimizer.schedule": one_of("piecewise", "cosine"),
    "optimizer.freeze": each(_TEXT, may_be_empty=True),
    "optimizer.rate_factors": each(_FACTOR, may_be_empty=True),
    "train.milestones": each(whole(1), may_be_empty=True),
    "eval.scoring": one_of("auto", "matrix", "retrieval"),
}


def validate(config: Config, whole_run: bool = True) -> None:
    """Without `whole_run`, keys are checked one by one, since an override may yet make them fit together."""
    values, known = as_flat(config), as_flat(defaults())
    for key in sorted(values.keys() ^ known.keys()):
        if not key.startswith(OPEN_SECTIONS):
            problem = "lacks the key" if key in known else "has an unknown key,"
            raise UserError(f"The config {problem} {key}. Start from gaitjax.config.defaults().")
        try:
            json.dumps(values[key], allow_nan=False)
        except (TypeError, ValueError):
            raise UserError(
                f"{key} must be a number, text or a tuple of those, not {values[key]!r}."
            ) from None
    weights = [key for key in values if re.fullmatch(r"loss\.(\w+_|options\.\w+\.)weight", key)]
    rules.apply(RULES | dict.fromkeys(weights, NOT_NEGATIVE), values)
    if not whole_run:
        return
    registry.modalities(config.model.to_dict())
    require(
        config.model.head.name == "cosine" or not config.model.head.free_lunch,
        "model.head.free_lunch needs model.head.name=cosine.",
    )
    require(config.data.validation_subjects != 1, "data.validation_subjects must be 0, or at least 2.")
    require(
        config.optimizer.warmup_steps < config.train.steps,
        f"optimizer.warmup_steps must be below train.steps, which is {config.train.steps:,}.",
    )
    require(config.train.init_from or not config.train.carry_on, "train.carry_on needs train.init_from.")
    names = dataset_names(config)
    require(len(set(names)) == len(names), f"data.name names a dataset twice: {config.data.name}.")


def dataset_names(config: Config) -> list[str]:
    return [name.strip() for name in config.data.name.split(",")]
