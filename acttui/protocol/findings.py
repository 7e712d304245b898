"""What is wrong with a network, and what would mend it. A remedy is data, worded where it shows."""

import shlex
from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from acttui.protocol.commands import GoTo, Nudge, Steer, Undo
from acttui.protocol.controls import Controls
from acttui.protocol.kinds import show_value
from acttui.text import listing

ONLY_IN_PROGRAMS = ("no_gradient", "stale_gradients")
KINDS = (
    *("diverged", "wrong_head"),
    *ONLY_IN_PROGRAMS,
    *("outliers", "unscaled_inputs", "penalty_too_strong", "rate_too_high", "rate_too_low"),
    *("symmetric_units", "exploding_gradient", "saturated", "vanishing_gradient"),
    *("dead_units", "inactive_units", "linear_collapse"),
    *("underfitting", "overfitting", "not_learning", "leak"),
)


class ByHand(Struct, frozen=True, tag=True):
    """A setting for which no one value can be advised."""

    setting: str


Step = Steer | Nudge | Undo | GoTo | ByHand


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
    symptom_of: str | None = None
    """The kind of the finding that explains it."""
    followed: int | None = None
    """The step of the change that brought it on."""

    def under(self, cause: Finding) -> Finding:
        """A symptom has no remedy but its cause's, so the two cannot disagree."""
        return replace(
            self, symptom_of=cause.kind, remedies=cause.remedies, followed=cause.followed
        )


def causes_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda it: (it.symptom_of is not None, KINDS.index(it.kind)))


def _as_key(step: Step, controls: Controls, can_undo: bool) -> str | None:
    match step:
        case Undo():
            return "`u`" if can_undo else None
        case GoTo():
            return "`B`"
        case ByHand("steps"):
            return "`space`"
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


def _as_option(step: Step) -> str | None:
    match step:
        case ByHand(setting):
            return f"--set {setting}=…"
        case Steer({"revive": method}):
            return f'an event with revive = "{method}"'
        case Steer(values):
            pairs = (shlex.quote(f"{name}={show_value(it)}") for name, it in values.items())
            return " ".join(f"--set {pair}" for pair in pairs)
    return None


def as_options(finding: Finding, overridden: Collection[str]) -> str:
    """Its remedies for the command line. Setting what is `overridden` would change nothing."""
    if finding.followed is not None:
        return f"leave out the event at step {finding.followed:,}"
    worded = ((it, [*map(_as_option, it.steps)]) for it in finding.remedies)
    text = "; or ".join(it.text.format(*options) for it, options in worded if None not in options)
    steps = (step for remedy in finding.remedies for step in remedy.steps)
    named = {name for step in steps if isinstance(step, Steer) for name in step.values}
    if in_events := sorted(named.intersection(overridden) - {"revive"}):
        text += f". An event sets {listing(in_events)}, so change that there"
    if "weights" in overridden and any(name.startswith("init") for name in named):
        text += ". To draw new weights, leave `weights` out"
    return text
