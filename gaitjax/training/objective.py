"""The training loss: triplet and cross-entropy, the model's own terms, and the user's."""

import dataclasses
from collections.abc import Callable, Iterable

import jax.numpy as jnp
from jax import Array

from gaitjax.common import plugins
from gaitjax.common.errors import UserError, some
from gaitjax.config import Config
from gaitjax.models import Outputs, registry
from gaitjax.training import losses

Metrics = dict[str, Array]

STANDARD_TERMS = ("triplet", "cross_entropy")
MEASURES = ("loss", "active_triplets", "mean_distance", "accuracy", "gradient_norm", "statistics_norm")
LOGGED_BESIDE = ("step", "learning_rate", "step_seconds")


@dataclasses.dataclass(frozen=True)
class Objective:
    weights: dict[str, float]  # By term. One that is not here has weight 1.
    margin: float
    logit_scale: float
    label_smoothing: float
    extra: dict[str, Callable[[Outputs, Array], Array]]

    @classmethod
    def of(cls, config: Config) -> "Objective":
        loss, options = config.loss, config.loss.options.to_dict()
        members = registry.members(config.model.to_dict())
        model_terms = [term for name in members for term in registry.declared(name, "losses")]
        names = [plugins.name_of(reference) for reference in loss.extra]
        require_distinct([*model_terms, *names])
        weights = {term: loss.get(f"{term}_weight", 1.0) for term in (*STANDARD_TERMS, *model_terms)}
        for name, own in options.items():
            is_models = name in model_terms and isinstance(own, dict) and set(own) == {"weight"}
            if not (isinstance(own, dict) and (name in names or is_models)):
                known = some([*model_terms, *names]) or "the losses in loss.extra"
                raise UserError(
                    f"loss.options.{name} fits no loss. It takes NAME.weight for {known}, "
                    "and NAME.OPTION for those in loss.extra."
                )
            weights[name] = weights.get(name, 1.0) * own.pop("weight", 1.0)
        extra = {
            name: plugins.with_options(reference, 2, options.get(name, {}), f"loss.options.{name}")
            for name, reference in zip(names, loss.extra, strict=True)
        }
        return cls(weights, loss.margin, loss.logit_scale, loss.label_smoothing, extra)

    def __call__(self, outputs: Outputs, labels: Array) -> tuple[Array, Metrics]:
        require_distinct([*outputs.losses, *self.extra])
        distances = losses.pairwise_distances(outputs.embeddings)
        triplet, active_share = losses.triplet_loss(distances, labels, self.margin)
        terms = {
            "triplet": triplet,
            "cross_entropy": losses.cross_entropy_loss(
                outputs.logits, labels, self.logit_scale, self.label_smoothing
            ),
            **outputs.losses,
            **{name: loss(outputs, labels) for name, loss in self.extra.items()},
        }
        for name, term in terms.items():
            if jnp.shape(term):
                raise UserError(f"The loss {name} must be one number, but has shape {jnp.shape(term)}.")
        total = jnp.sum(jnp.stack([self.weights.get(name, 1.0) * term for name, term in terms.items()]))
        return total, {
            "loss": total,
            **terms,
            "active_triplets": active_share,
            "mean_distance": distances.mean(),
            "accuracy": jnp.mean(outputs.logits.argmax(axis=-1) == labels[:, None]),
        }


def require_distinct(terms: Iterable[str], others: Iterable[str] = ()) -> None:
    taken = {*STANDARD_TERMS, *MEASURES, *LOGGED_BESIDE, *others}
    for name in terms:
        if name in taken:
            raise UserError(f"A loss or a measure is named {name!r}, like another logged value. Rename it.")
        taken.add(name)
