"""Refusing impossible values before any data is read or any code compiled."""

import math
from collections.abc import Callable
from typing import Any

from gaitjax.common import plugins
from gaitjax.common.errors import UserError
from gaitjax.common.limits import MAX_FRAMES
from gaitjax.common.trees import flatten
from gaitjax.config.defaults import Config, defaults

Rule = tuple[Callable[[Any], bool], str]


def _whole(low: int, high: float = math.inf) -> Rule:
    bound = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
    return (lambda value: type(value) is int and low <= value <= high), f"a whole number {bound}"


def _one_of(*choices: str, plugin: bool = False) -> Rule:
    def allowed(value: Any) -> bool:
        return value in choices or (
            plugin and bool(plugins.split(value) if plugins.is_reference(value) else 0)
        )

    return allowed, "one of " + ", ".join(choices + ("FILE.py:NAME",) * plugin)


def _each(rule: Rule, may_be_empty: bool = False) -> Rule:
    return (
        lambda values: (may_be_empty or bool(values)) and all(map(rule[0], values))
    ), f"a tuple, each {rule[1]}"


_SHARE: Rule = (lambda value: 0 <= value <= 1), "between 0 and 1"
_POSITIVE: Rule = (lambda value: 0 < value < math.inf), "finite and above 0"
_NOT_NEGATIVE: Rule = (lambda value: 0 <= value < math.inf), "finite and at least 0"
_SILHOUETTE_MODELS = ("origins", "baseline", "gaitgl")
PRECISIONS = ("auto", "float32", "bfloat16")

RULES: dict[str, Rule] = {
    "seed": _whole(0, 2**31 - 1),
    "precision": _one_of(*PRECISIONS),
    "data.identities": _whole(2),
    "data.sequences train.steps train.save_every train.log_every": _whole(1),
    "data.frames model.pose.frames eval.max_frames": _whole(1, MAX_FRAMES),
    "data.sampling": _one_of("ordered", "consecutive", "unordered"),
    "augment.perspective augment.flip augment.rotate augment.erase": _SHARE,
    "model.name": _one_of(*_SILHOUETTE_MODELS, "gaitstr", plugin=True),
    "model.encoder.widths model.encoder.depths": _each(_whole(1)),
    "model.encoder.strides": _each(_whole(1, 2)),
    "model.encoder.block model.encoder.first_block": _one_of("2d", "3d", "p3d", "bottleneck3d"),
    "model.parts model.head.dim model.origins.heads model.gaitstr.encoder_stride": _whole(1),
    "model.origins.timesteps": _whole(0),
    "model.head.name": _one_of("cosine", "linear"),
    "model.gaitstr.silhouette": _one_of(*_SILHOUETTE_MODELS, plugin=True),
    "model.gaitstr.adapters": _one_of("both", "bone_to_joint", "joint_to_bone", "none"),
    "model.gaitstr.fusion": _one_of("concat", "padding"),
    "model.gaitstr.smoothing": _one_of("none", "average", "gaussian"),
    "model.gaitstr.encoder model.gaitstr.decoder": _one_of("stgcn", "msg3d"),
    "model.gaitstr.encoder_widths model.gaitstr.decoder_widths": _each(_whole(1)),
    "model.gaitstr.msg3d_widths": _each(
        ((lambda width: _whole(1)[0](width) and width % 6 == 0), "a multiple of 6")
    ),
    "model.gaitstr.decoder_inputs": _each(_one_of("skeleton", "silhouette", "coordinates")),
    "loss.triplet_weight loss.cross_entropy_weight loss.mse_weight loss.margin": _NOT_NEGATIVE,
    "loss.label_smoothing optimizer.momentum": _SHARE,
    "loss.extra": _each(((lambda name: bool(plugins.split(str(name)))), "FILE.py:NAME"), may_be_empty=True),
    "loss.logit_scale optimizer.learning_rate model.encoder.bottleneck_ratio": _POSITIVE,
    "optimizer.name": _one_of("sgd", "adam"),
    "optimizer.weight_decay": _NOT_NEGATIVE,
    "train.milestones": _each(_whole(1), may_be_empty=True),
}


def validate(config: Config) -> None:
    values, known = flatten(config.to_dict(), "."), flatten(defaults().to_dict(), ".")
    for key in sorted(values.keys() ^ known.keys()):
        if not key.startswith("model.options."):
            problem = "lacks the key" if key in known else "has an unknown key,"
            raise UserError(f"The config {problem} {key}. Start from gaitjax.config.defaults().")
    for keys, (allowed, expectation) in RULES.items():
        for key in keys.split():
            if not allowed(values[key]):
                raise UserError(f"{key} must be {expectation}, not {values[key]!r}.")
    _validate_model(config.model)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise UserError(message)


def _validate_model(model: Config) -> None:
    encoder, gaitstr = model.encoder, model.gaitstr
    silhouette = gaitstr.silhouette if model.name == "gaitstr" else model.name
    if silhouette == "gaitgl":
        _require(len(encoder.widths) == 3, "model.encoder.widths needs three entries for GaitGL.")
    else:
        _require(
            len(encoder.widths) == len(encoder.depths) == len(encoder.strides),
            "model.encoder.widths, model.encoder.depths and model.encoder.strides need one entry per stage, "
            f"but are {encoder.widths}, {encoder.depths} and {encoder.strides}.",
        )
        rows = max(1, 64 // math.prod(encoder.strides))
        _require(rows % model.parts == 0, f"model.parts must divide the last map's {rows} rows.")
    if silhouette == "origins":
        width = encoder.widths[-1]
        _require(width % 2 == 0, "The last of model.encoder.widths must be even, for the timestep embedding.")
        _require(
            width % model.origins.heads == 0,
            f"model.origins.heads must divide the last of model.encoder.widths, {width}.",
        )
    _require(
        model.head.name == "cosine" or not model.head.free_lunch,
        "model.head.free_lunch needs model.head.name=cosine.",
    )
    if model.name == "gaitstr" and gaitstr.refine:
        _require(gaitstr.encoder_stride == 1, "model.gaitstr.refine needs model.gaitstr.encoder_stride=1.")
        _require(
            set(gaitstr.decoder_inputs) != {"silhouette"},
            "model.gaitstr.decoder_inputs needs skeleton or coordinates, to tell the nodes apart.",
        )
