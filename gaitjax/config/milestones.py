"""Milestones follow `train.steps`, whether that is changed in a file, on the command line or in Python."""

from typing import Any

from gaitjax.common.errors import UserError


class Milestones(tuple[int, ...]):
    """Steps at which the rate falls, which remember the length of the run that they were written for."""

    written: tuple[int, ...]
    written_steps: int
    chosen: bool  # Whether the user wrote exactly these, so that a resumed run may not keep its own.

    @classmethod
    def of(cls, written: tuple[int, ...], steps: int, chosen: bool) -> "Milestones":
        milestones = cls(written)
        milestones.written, milestones.written_steps, milestones.chosen = tuple(written), steps, chosen
        return milestones

    def scaled_to(self, steps: int) -> "Milestones":
        scaled = Milestones(max(1, round(step * steps / self.written_steps)) for step in self.written)
        vars(scaled).update(vars(self), chosen=self.chosen and steps == self.written_steps)
        return scaled


def settle(train: Any, by_user: bool) -> None:
    """Take newly written milestones as they are, and scale inherited ones to the steps."""
    if isinstance(train.milestones, Milestones):
        train.milestones = train.milestones.scaled_to(train.steps)
    else:
        train.milestones = Milestones.of(train.milestones, train.steps, chosen=by_user)


def inherit_if_copied(train: Any, recipe: Any) -> None:
    """In a copy of a recipe whose steps were lowered, the recipe's milestones were not written for them."""
    if tuple(train.milestones) == recipe.milestones and max(train.milestones, default=0) > train.steps:
        train.milestones = recipe.milestones


def require_a_fall(config: Any) -> None:
    train = config.train
    if config.optimizer.schedule == "piecewise" and min(train.milestones, default=0) > train.steps:
        raise UserError(
            f"train.milestones {tuple(train.milestones.written)} all lie past train.steps in {config.name}, "
            "so "
            "the rate would never fall. Lower them, set them to (), "
            "or give them as --config.train.milestones."
        )
