"""Which keys have an effect on a run. This builds the model, so it is the one file here that needs JAX."""

from collections.abc import Callable, Iterable

from gaitjax.common import plugins
from gaitjax.common.errors import UserError, some
from gaitjax.config.defaults import Config
from gaitjax.data.inputs import MODALITIES, Inputs
from gaitjax.models import build
from gaitjax.models.architecture import Architecture

OPTIMIZER_KEYS = ("momentum", "weight_decay")  # An optimiser of one's own is given those that it takes.


def has_effect(config: Config) -> Callable[[str], bool]:
    """A test for any key. Building it runs the model's own checks."""
    architecture = Architecture.on(Inputs(modalities=MODALITIES, joints=17), config.model.to_dict(), 2)
    optimizer = config.optimizer
    own_optimizer = plugins.is_reference(optimizer.name)
    if own_optimizer:
        taken = plugins.parameters(plugins.resolve(optimizer.name), OPTIMIZER_KEYS)
    else:
        taken = ["weight_decay", *["momentum"] * (optimizer.name == "sgd")]
    weights = {
        key: key in ("triplet_weight", "cross_entropy_weight") for key in config.loss if "_weight" in key
    }
    frame_keys = ["data.frames", "data.sampling", "eval.max_frames"]
    frame_keys += [f"augment.{key}" for key in ("perspective", "flip", "rotate", "erase")]
    used = {
        "": True,
        **{f"loss.{key}": value for key, value in weights.items()},
        **{f"optimizer.{key}": key in taken for key in OPTIMIZER_KEYS},
        **dict.fromkeys(frame_keys, architecture.reads_silhouettes),
        "optimizer.options": own_optimizer,
        "train.milestones": optimizer.schedule == "piecewise",
        "data.options": plugins.is_reference(config.data.sampler),
        "augment.options": False,
        **{f"augment.options.{plugins.name_of(name)}": True for name in config.augment.extra},
        **build.keys_in_use(architecture),
    }

    def test(key: str) -> bool:
        return used[key] if key in used else test(key.rpartition(".")[0])

    return test


def require_effect(keys: Iterable[str], *configs: Config) -> None:
    """Each key must matter to at least one of the configs."""
    tests = [has_effect(config) for config in configs]
    if idle := [key for key in keys if not any(test(key) for test in tests)]:
        model = plugins.name_of(configs[0].model.name)
        raise UserError(
            f"{some(idle)} would have no effect: {configs[0].name}, with the model {model} and its other "
            f"settings, does not use {'it' if len(idle) == 1 else 'them'}. docs/configs.md says which keys "
            "apply. Leave the change out."
        )
