"""The kinds of change that a run can undergo, and the events that stamp them with a step."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

from msgspec import Struct, convert, structs

from acttui.errors import InputError
from acttui.protocol.commands import WeightValue
from acttui.protocol.frame import Mark
from acttui.protocol.kinds import show_value
from acttui.scenario.settings import CHANGEABLE
from acttui.text import counted, number


class _Setting(Struct, frozen=True, tag=True):
    values: dict[str, Any]

    alters_the_network: ClassVar[bool] = False
    is_an_act: ClassVar[bool] = False
    """Does it do something even when its values are already in force?"""

    @property
    def words(self) -> list[str]:
        return [f"{name} {show_value(value)}" for name, value in self.values.items()]

    def supersedes(self, earlier: Change) -> bool:
        """With no step between them, does this leave no trace of the other?"""
        return type(earlier) is type(self) and earlier.values.keys() == self.values.keys()


class Tune(_Setting, frozen=True):
    """Such as the rate, the batch size or a penalty. The weights and the optimizer's state stay."""


class SwitchActivation(_Setting, frozen=True):
    """The function or its α. The weights stay."""

    alters_the_network: ClassVar[bool] = True

    @property
    def words(self) -> list[str]:
        return [
            show_value(value)
            if name == "activation"
            else f"{name.replace('alpha', 'α')} {show_value(value)}"
            for name, value in self.values.items()
        ]


class SwitchNorm(_Setting, frozen=True):
    """The norm starts afresh. The weights stay."""

    alters_the_network: ClassVar[bool] = True


class Rewire(_Setting, frozen=True):
    """A residual connection, or the output's activation. The weights stay."""

    alters_the_network: ClassVar[bool] = True


class SwitchOptimizer(_Setting, frozen=True):
    """Its state starts afresh."""

    @property
    def words(self) -> list[str]:
        return [self.values["optimizer"]]


class Redraw(_Setting, frozen=True):
    """New weights, under a new init, gain or bias."""

    alters_the_network: ClassVar[bool] = True
    is_an_act: ClassVar[bool] = True


class Revive(Struct, frozen=True, tag=True):
    method: Literal["redo", "redraw", "zero"]

    alters_the_network: ClassVar[bool] = True
    is_an_act: ClassVar[bool] = True

    @property
    def values(self) -> dict[str, Any]:
        return {"revive": self.method}

    @property
    def words(self) -> list[str]:
        return ["revive" if self.method == "redo" else f"revive {self.method}"]

    def supersedes(self, earlier: Change) -> bool:
        return False


class Edit(Struct, frozen=True, tag=True):
    """Single weights are set. The optimizer's state stays."""

    weights: tuple[WeightValue, ...]

    alters_the_network: ClassVar[bool] = True
    is_an_act: ClassVar[bool] = True

    @property
    def values(self) -> dict[str, Any]:
        return {"edit": [structs.asdict(weight) for weight in self.weights]}

    @property
    def places(self) -> set[tuple[int, int, int]]:
        return {weight.place for weight in self.weights}

    @property
    def words(self) -> list[str]:
        first = self.weights[0]
        unit = f"L{first.layer} unit {first.unit}"
        if len(self.weights) == 1:
            return [f"{unit} {f'w{first.input}' if first.input else 'bias'} {number(first.value)}"]
        is_one_unit = len({place[:2] for place in self.places}) == 1
        return [f"{unit} by hand" if is_one_unit else f"{len(self.places)} weights by hand"]

    def supersedes(self, earlier: Change) -> bool:
        return isinstance(earlier, Edit) and earlier.places <= self.places

    def check(self, sizes: tuple[int, ...]) -> None:
        for layer, unit, source in self.places:
            if layer >= len(sizes):
                has = f"{counted(len(sizes) - 1, 'layer')}, with the output layer"
                raise InputError(f"edit: there is no layer {layer}; the network has {has}")
            if unit > sizes[layer] or source > sizes[layer - 1]:
                has = f"{counted(sizes[layer], 'unit')} and {counted(sizes[layer - 1], 'input')}"
                raise InputError(f"edit: layer {layer} has only {has}")


Change = Tune | SwitchActivation | SwitchNorm | Rewire | SwitchOptimizer | Redraw | Edit | Revive

_KINDS: dict[str, type[_Setting]] = {
    "activation": SwitchActivation,
    "alpha": SwitchActivation,
    "learn_alpha": SwitchActivation,
    "norm": SwitchNorm,
    "residual": Rewire,
    "output": Rewire,
    "optimizer": SwitchOptimizer,
    **{name: Redraw for name, control in CHANGEABLE.items() if control.redraws},
}


@dataclass(frozen=True)
class Event:
    """Changes that apply after `step` updates."""

    step: int
    changes: tuple[Change, ...]
    layer: int | None = None
    """A hidden layer, counting from 1. None is every layer."""
    note: str = ""

    @staticmethod
    def of(step: int, values: Mapping[str, Any], layer: int | None = None, note: str = "") -> Event:
        """From settings by name, as a file or a command gives them."""
        by_kind: dict[Any, dict[str, Any]] = {}
        for name, value in values.items():
            if name not in ("edit", "revive"):
                by_kind.setdefault(_KINDS.get(name, Tune), {})[name] = value
        changes: list[Change] = [kind(own) for kind, own in by_kind.items()]
        if values.get("edit"):
            changes.append(Edit(convert(values["edit"], tuple[WeightValue, ...])))
        if "revive" in values:  # last, as it looks at the network that the others leave
            changes.append(Revive(values["revive"]))
        return Event(step, tuple(changes), layer, note)

    @cached_property
    def values(self) -> dict[str, Any]:
        return {name: value for change in self.changes for name, value in change.values.items()}

    @property
    def edit(self) -> Edit | None:
        return next((it for it in self.changes if isinstance(it, Edit)), None)

    @cached_property
    def mark(self) -> Mark:
        words = ", ".join(word for change in self.changes for word in change.words)
        return Mark(
            self.step, f"L{self.layer} {words}" if self.layer and words else words, self.note
        )

    def supersedes(self, earlier: Event) -> bool:
        """As the last of several presses of one key does, with no step between them."""
        if (earlier.step, earlier.layer, earlier.note) != (self.step, self.layer, ""):
            return False
        return all(any(it.supersedes(old) for it in self.changes) for old in earlier.changes)

    def as_made_by_0_1(self) -> Event:
        """In acttui 0.1.0, `redo` zeroed a unit's outgoing weights under every activation."""
        changes = (Revive("zero") if it == Revive("redo") else it for it in self.changes)
        return replace(self, changes=tuple(changes))
