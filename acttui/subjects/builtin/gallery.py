"""The activations side by side. All but the advice is measured from each one's curve."""

from functools import lru_cache

import numpy as np

from acttui.net.activations import ACTIVATIONS, Activation
from acttui.observe.histogram import histogram, inputs_span
from acttui.protocol.probes import Exhibit, Gallery
from acttui.protocol.reading import Histogram
from acttui.subjects.builtin.layer_probes import function_seen
from acttui.subjects.builtin.meter import Answers, Scene
from acttui.text import number

_ADVICE = {
    "relu": "The first to try: cheap, and its slope never fades. Watch for dead units.",
    "leaky_relu": "When ReLU units die: a little slope on the left lets them come back.",
    "prelu": "When you would have the network choose the leak itself.",
    "elu": "For outputs nearer to zero on average, and a smooth bend.",
    "selu": "For deep plain networks with no norm. Use it with init=lecun.",
    "gelu": "The usual choice in transformers: a smooth ReLU with a small dip.",
    "silu": "Much like GELU, and common in gated layers.",
    "softplus": "When outputs must be positive and smooth. It fades in deep networks.",
    "mish": "Much like SiLU, with a slightly deeper dip.",
    "sigmoid": "For gates and probabilities. Its slope is at most ¼, so it fades with depth.",
    "tanh": "For bounded, centred outputs in shallow networks. Use it with init=xavier.",
    "sine": "For waves and fine detail, from few inputs.",
    "linear": "Only to see what the others are for: such layers collapse into one.",
}
_NEAR, _FAR = np.linspace(-30, 30, 6001), np.geomspace(30, 1e6, 200)


def _range(function: Activation, alpha: float | None) -> str:
    """An end is open if going a thousand times further out still moves it."""
    tails = [
        function.curve(side * _FAR[reach >= _FAR], alpha)[0]
        for reach in (1e3, 1e6)
        for side in (-1, 1)
    ]
    nearer = np.concatenate([function.curve(_NEAR, alpha)[0], *tails[:2]])
    further = np.concatenate([nearer, *tails[2:]])
    ends = []
    for extreme, unbounded in ((np.nanmin, "−∞"), (np.nanmax, "∞")):
        end = float(extreme(further))
        is_bounded = abs(end - float(extreme(nearer))) < 0.05
        ends.append(number(round(end, 2)).replace("-", "−") if is_bounded else unbounded)
    return " to ".join(ends)


def _centred(function: Activation, alpha: float | None) -> str:
    """By its mean output over its spread, for normal inputs."""
    z = _NEAR[np.abs(_NEAR) <= 6]
    y, chances = function.curve(z, alpha)[0], np.exp(-z * z / 2)
    mean = np.average(y, weights=chances)
    spread = np.sqrt(np.average((y - mean) ** 2, weights=chances))
    return "yes" if abs(mean) <= 0.02 * spread else "nearly" if abs(mean) < 0.25 * spread else "no"


@lru_cache(64)
def _traits(function: Activation, alpha: float | None) -> tuple[str, str, bool, bool]:
    saturates = function.flat_below(alpha) is not None
    return _range(function, alpha), _centred(function, alpha), function.can_die(alpha), saturates


def gallery(scene: Scene, probe: Gallery) -> tuple[list[Exhibit], Histogram]:
    """The layer's own activation has its α as it stands, and a formula comes last."""
    inputs = scene.measurement.layers[probe.layer].z_sample
    low, high = inputs_span(inputs)
    span = min(low, -3), max(high, 3)
    functions = {
        name: (it, it.alpha.default if it.alpha else None) for name, it in ACTIVATIONS.items()
    }
    own = scene.network.activations[probe.layer].function
    functions[own.name] = own, scene.reading.layers[probe.layer].alpha
    exhibits = [
        Exhibit(
            name, function_seen(*it, span), *_traits(*it), _ADVICE.get(name, "Your own formula.")
        )
        for name, it in functions.items()
    ]
    return exhibits, histogram(inputs, probe.bins, span=span)


ANSWERS: Answers = {Gallery: gallery}
