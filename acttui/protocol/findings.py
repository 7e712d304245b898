"""What is wrong with a network, and what would mend it. A remedy is data, worded where it shows."""

from collections.abc import Iterable

from msgspec import Struct

from acttui.protocol.commands import Nudge, Steer, Undo
from acttui.protocol.controls import Controls
from acttui.protocol.kinds import show_value


class ByHand(Struct, frozen=True, tag=True):
    """A setting for which no one value can be advised."""

    setting: str


Step = Steer | Nudge | Undo | ByHand


class Remedy(Struct, frozen=True):
    text: str
    """With a {} for each step."""
    steps: tuple[Step, ...]


def in_words(text: str) -> Remedy:
    """One that no key carries out."""
    return Remedy(text.replace("{", "{{").replace("}", "}}"), ())


class Finding(Struct, frozen=True):
    kind: str
    layer: int | None
    """Counting from 1; an output layer comes after the hidden ones."""
    message: str
    remedies: tuple[Remedy, ...] = ()
    """Each would do alone."""


def _as_key(step: Step, controls: Controls, can_undo: bool) -> str | None:
    match step:
        case Undo():
            return "`u`" if can_undo else None
        case ByHand(setting) if setting in controls and controls[setting].form_place:
            return "`e`"
        case Nudge(setting, direction) if setting in controls:
            key = controls[setting].key_for(direction)
            return key and f"`{key}`"
        case Steer(values) if values.keys() <= controls.keys():
            (setting, value), *others = values.items()
            if not others and (key := controls[setting].key_for(value=value)):
                return f"`{key}`"
            return "`:` " + " ".join(f"{name}={show_value(it)}" for name, it in values.items())
    return None


def as_keys(remedies: Iterable[Remedy], controls: Controls, can_undo: bool = True) -> str:
    """The remedies that these controls allow, with their keys in backticks."""
    sentences = []
    for remedy in remedies:
        keys = [_as_key(step, controls, can_undo) for step in remedy.steps]
        if None not in keys:
            sentences.append(remedy.text.format(*keys))
    return "; or ".join(sentences)
