"""The values that the keys step through."""

import math
from collections.abc import Sequence
from typing import Any

from acttui.errors import InputError
from acttui.observe.reading import Reading
from acttui.scenario.settings import SETTINGS
from acttui.scenario.setup import Setup, no_alpha

SPEEDS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, math.inf)
_RATES = (*(float(f"{digit}e{power}") for power in range(-6, 3) for digit in (1, 3)), 1000.0)
_ALPHAS = (-3, -2, -1, -0.5, -0.25, -0.1, 0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5)


def next_rung(ladder: Sequence[float], now: float, direction: int, name: str) -> float:
    beyond = [rung for rung in ladder[::direction] if (rung > now if direction > 0 else rung < now)]
    if not beyond:
        raise InputError(f"{name} is at the {'top' if direction > 0 else 'bottom'} of its range")
    return float(beyond[0])


def nudged(name: str, direction: int, layer: int | None, setup: Setup, reading: Reading) -> Any:
    """The value of a setting that comes after, or before, the chosen layers' own."""
    chosen = setup.chosen(layer)
    first = setup.layers[chosen[0]]
    if name == "lr":
        rates = [setup.layers[index].lr for index in chosen]
        now = max(rates) if direction > 0 else min(rates)  # so that no layer goes the other way
        return next_rung(_RATES, now, direction, "the learning rate")
    if name == "alpha":
        if not setup.hidden:
            raise InputError("the network has no hidden layer, so no α")
        having = [(at, it) for at in chosen if (it := setup.layers[at].function.alpha)]
        if not having:
            raise no_alpha(first.activation)
        ladder = [rung for rung in _ALPHAS if all(it.low <= rung <= it.high for _, it in having)]
        now = round(reading.layers[having[0][0]].alpha or 0, 6)
        return next_rung(ladder, now, direction, f"α of {setup.layers[having[0][0]].activation}")
    choices = list(SETTINGS[name].kind.choices)
    return choices[(choices.index(getattr(first, name)) + direction) % len(choices)]


def watchable_speed(steps: int | None) -> float:
    """A pace at which a run takes about half a minute."""
    wanted = min(max((steps or 1500) / 30, 10), 1000)
    return min(SPEEDS[:-1], key=lambda speed: abs(math.log(speed / wanted)))
