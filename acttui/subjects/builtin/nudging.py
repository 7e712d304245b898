"""The value of a setting that comes after, or before, the chosen layers' own."""

from typing import Any

from acttui.errors import InputError
from acttui.protocol.commands import Nudge
from acttui.protocol.controls import next_rung
from acttui.protocol.reading import Reading
from acttui.scenario.in_force import HIDDEN_KEYS, InForce, no_alpha
from acttui.scenario.settings import CHANGEABLE


def nudged(nudge: Nudge, in_force: InForce, reading: Reading) -> Any:
    control, chosen = CHANGEABLE.find(nudge.setting), in_force.chosen(nudge.layer)
    if control.name in HIDDEN_KEYS and not in_force.hidden:
        raise InputError(f"the network has no hidden layer, so no {control.name}")
    if control.name == "alpha":
        return _next_alpha(nudge.direction, chosen, in_force, reading)
    values = in_force.values(control.name)
    own = values[chosen.start : chosen.stop] if control.scope == "layer" else values
    if control.kind.choices:
        return control.stepped(own[0], nudge.direction)
    furthest = max(own) if nudge.direction > 0 else min(own)  # so that no layer goes the other way
    return control.stepped(furthest, nudge.direction)


def _next_alpha(direction: int, chosen: range, in_force: InForce, reading: Reading) -> float:
    """Each activation has its own range, and PReLU moves its α by itself."""
    ranges = {at: alpha for at in chosen if (alpha := in_force.layers[at].function.alpha)}
    if not ranges:
        raise no_alpha(in_force.layers[chosen[0]].activation)
    low, high = max(it.low for it in ranges.values()), min(it.high for it in ranges.values())
    ladder = [rung for rung in CHANGEABLE["alpha"].ladder if low <= rung <= high]
    first = reading.layers[min(ranges)]
    return next_rung(ladder, round(first.alpha or 0, 6), direction, f"α of {first.activation}")
