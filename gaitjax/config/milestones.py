"""Milestones follow `train.steps`, whether that is changed in a file, on the command line or in Python."""

from typing import Any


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
