"""What the dashboard can ask of a subject. Those that it does not take get no key."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct


class Command(Struct, frozen=True, tag=True):
    pass


class Nudge(Command, frozen=True):
    """The next or previous value of a setting. The subject knows which that is."""

    setting: str
    direction: Literal[-1, 1]
    layer: int | None = None
    """Counting from 1. None is every layer."""


class Steer(Command, frozen=True):
    """New settings. Those that cannot change mid-run start a new run."""

    values: dict[str, Any]
    layer: int | None = None


class Weight(Struct, frozen=True, forbid_unknown_fields=True):
    """Each counts from 1. Input 0 is the bias, and the output layer follows the hidden ones."""

    layer: Annotated[int, Meta(ge=1)]
    unit: Annotated[int, Meta(ge=1)]
    input: Annotated[int, Meta(ge=0)]

    @property
    def place(self) -> tuple[int, int, int]:
        return self.layer, self.unit, self.input


class WeightValue(Weight, frozen=True):
    value: Annotated[float, Meta(ge=-1e30, le=1e30)]


class SetWeights(Command, frozen=True):
    weights: tuple[WeightValue, ...]


class NudgeWeight(Command, frozen=True):
    weight: Weight
    direction: Literal[-1, 1]


class TogglePause(Command, frozen=True):
    pass


class Hold(Command, frozen=True):
    """Stand still while a dialog that is about this step is open."""

    on: bool


class StepOnce(Command, frozen=True):
    pass


class ChangeSpeed(Command, frozen=True):
    direction: Literal[-1, 1]


class Move(Command, frozen=True):
    """Goes somewhere else, so it need not wait for a seek to end."""


class Travel(Move, frozen=True):
    direction: Literal[-1, 1]
    distance: Literal["step", "stride", "end"] = "stride"


class Jump(Move, frozen=True):
    branch: int
    step: int
    made: int


class GoTo(Move, frozen=True):
    step: int | None = None
    """On this branch. None is the one with the lowest validation loss."""


class Undo(Move, frozen=True):
    pass


class Browse(Move, frozen=True):
    """Shows an earlier or later frame, for a subject that cannot itself go back."""

    direction: Literal[-1, 1]
    to_the_end: bool = False


class StopProgram(Command, frozen=True):
    """A subject that takes this would otherwise go on when the dashboard has quit."""


class Restart(Command, frozen=True):
    pass


class WhatIf(Command, frozen=True):
    setting: str
    choices: list[Any]
    layer: int | None = None


class Fix(Command, frozen=True):
    """Race the remedies. They are chosen and adopted as a what-if's futures are."""


class ChooseFuture(Command, frozen=True):
    index: int


class NextFuture(Command, frozen=True):
    direction: int


class EndWhatIf(Command, frozen=True):
    adopt: bool


class Export(Command, frozen=True):
    kind: str
    path: str
    overwrite: bool = False


class Learn(Move, frozen=True):
    lesson: str
    """Its name, or nothing to leave the lesson and keep the run."""


class TurnPage(Move, frozen=True):
    direction: Literal[-1, 1]


class ChooseAnswer(Command, frozen=True):
    number: int | None = None
    """Counting from 1. None is the next."""
