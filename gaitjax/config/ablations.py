"""The papers' ablation tables, each row as overrides of the full model's config."""

from typing import Any

Overrides = dict[str, Any]
# A row's value may be a function of the full model's config.


def _origins(**options: Any) -> Overrides:
    return {f"model.origins.{key}": value for key, value in options.items()}


def _gaitstr(**options: Any) -> Overrides:
    return {f"model.gaitstr.{key}": value for key, value in options.items()}


def _gaitref(**options: Any) -> Overrides:
    return _gaitstr(bones=False, **options)


def _gaitmix(bones: bool = False, **options: Any) -> Overrides:
    return _gaitstr(bones=bones, refine=False, encoder_stride=2, **options)


_BASELINE = _origins(diffuse=False, transfer=False)
_SILHOUETTES = {"model.name": lambda config: config.model.gaitstr.silhouette}

TABLES: dict[str, dict[str, Overrides]] = {
    "origins_8": {
        "full": {},
        "baseline": _BASELINE,
        "mean": _origins(diffuse=False, transfer=False, pooling="mean"),  # Our control, not the paper's.
        "no_transferring": _origins(transfer=False),
        "no_diffusing": _origins(diffuse=False),
        **{f"heads_{heads}": _origins(heads=heads) for heads in (8, 32)},
    },
    "origins_9": {
        "full": {},
        "baseline": _BASELINE,
        **{f"timesteps_{count}": _origins(timesteps=count) for count in (8, 32)},
    },
    "gaitstr_5": {
        "silhouettes": _SILHOUETTES,
        "gaitmix": _gaitmix(),
        "gaitref": _gaitref(),
        "gaitmix_bones": _gaitmix(bones=True),
        "gaitref_bones": _gaitstr(adapters="none"),
        "bone_to_joint": _gaitstr(adapters="bone_to_joint"),
        "full": {},
    },
    "gaitstr_6": {"silhouettes": _SILHOUETTES, "padding": _gaitref(fusion="padding"), "gaitref": _gaitref()},
    "gaitstr_7": {
        "gaitmix": _gaitmix(),
        "gaitmix_msg3d": _gaitmix(encoder="msg3d"),
        "gaitref": _gaitref(),
        "msg3d_decoder": _gaitref(decoder="msg3d"),
        "msg3d_encoder": _gaitref(encoder="msg3d"),
        "average": _gaitmix(smoothing="average"),
        "gaussian": _gaitmix(smoothing="gaussian"),
    },
    "gaitstr_8": {
        "no_skeleton_feature": _gaitref(decoder_inputs=("silhouette", "coordinates")),
        "no_silhouette_feature": _gaitref(decoder_inputs=("skeleton", "coordinates")),
        "no_coordinates": _gaitref(decoder_inputs=("skeleton", "silhouette")),
        "gaitref": _gaitref(),
    },
    "gaitstr_9": {
        "full": {},
        **{f"frames_{count}": {"data.frames": count} for count in (20, 10)},
        **{
            f"{loss}_{weight:g}": {f"loss.{loss}_weight": weight}
            for loss in ("triplet", "cross_entropy")
            for weight in (0.01, 0.1, 10.0)
        },
    },
}


def resolved(overrides: Overrides, config: Any) -> Overrides:
    return {key: value(config) if callable(value) else value for key, value in overrides.items()}
