"""Says in plain words what is wrong inside a network, and what would mend it."""

import math
from collections.abc import Callable
from typing import Any

from msgspec import Struct, field

from acttui.protocol.commands import Nudge, Steer, Undo
from acttui.protocol.findings import ByHand, Finding, Remedy, Step
from acttui.protocol.reading import Divergence, LayerReading, Reading
from acttui.text import counted, number, percent

REVIVE = Steer({"revive": "redo"})
OVERDRIVEN = {"diverged", "exploding_gradient", "saturated", "dead_units", "inactive_units"}
"""What updates or values that are too large can do."""


class Evidence(Struct, frozen=True):
    """A reading, and as much else as the subject knows."""

    reading: Reading
    step: int
    stalled: bool = False
    divergence: Divergence | None = None
    init_bias: float = 0.0
    """The lowest among the layers."""
    redraw: dict[str, Any] = field(default_factory=lambda: {"init": "he"})
    """Settings that draw weights to suit the activation."""
    had_sound_init: bool = False

    @property
    def unexplained(self) -> float:
        """The training loss over that of ignoring the inputs: 1 is no better than guessing."""
        baseline = self.reading.baseline_loss
        return self.reading.train.loss / baseline if baseline else 0.0

    @property
    def poor(self) -> bool:
        """A poor fit, once training has had a moment to start."""
        return self.step >= 50 and not self.unexplained < 0.25

    @property
    def struggling(self) -> bool:
        return self.poor and self.stalled

    @property
    def has_low_biases(self) -> bool:
        return self.init_bias <= -0.5

    def too_many(self, share: float) -> bool:
        """Some idle units are normal. The worse the fit, the fewer it takes to be the cause."""
        if self.struggling:
            return share >= 0.6
        return share >= (0.7 if self.poor else 0.84)

    def worst(self, share: Callable[[LayerReading], float]) -> tuple[int, LayerReading, float]:
        number, layer = max(enumerate(self.reading.layers, 1), key=lambda item: share(item[1]))
        return number, layer, share(layer)

    def place(self, number: int) -> str:
        layers = self.reading.layers
        return f"layer {layers[number - 1].name}" if number <= len(layers) else "the output layer"


Verdict = tuple[int | None, str, list[Remedy]] | None
"""The layer at fault, the evidence and the remedies."""


def do(text: str, *steps: Step) -> Remedy:
    return Remedy(text, steps)


def diverged(case: Evidence) -> Verdict:
    if case.divergence is None:
        return None
    step, layer = case.divergence.step, case.divergence.layer
    return (
        layer,
        f"Diverged: step {step:,} overflowed in {case.place(layer)}, "
        "so the run stopped on its last finite weights",
        [
            do("{} goes back; then lower the rate with {}", Undo(), Nudge("lr", -1)),
            do("start again at a lower rate ({})", ByHand("lr")),
        ],
    )


def symmetric_units(case: Evidence) -> Verdict:
    for index, layer in enumerate(case.reading.layers, 1):
        if layer.identical and (layer.signal or index == 1):
            every = "Both" if layer.units == 2 else f"All {layer.units}"
            return (
                index,
                f"{every} units of layer {layer.name} compute the same thing",
                [
                    do(
                        "{} redraws them at random; equal units get equal updates",
                        Steer(case.redraw),
                    )
                ],
            )
    return None


def _raise_the_biases(case: Evidence) -> Remedy:
    text = f"their biases began at {number(case.init_bias)}; {{}} redraws them"
    return do(text, Steer({"init_bias": 0.0}))


def dead_units(case: Evidence) -> Verdict:
    if not case.reading.layers:
        return None
    index, layer, share = case.worst(lambda layer: layer.dead / layer.units)
    if not case.too_many(share):
        return _silent_rows(case)
    if layer.dead == layer.units and layer.signal and layer.rows_seen is None:
        return (
            index,
            f"No gradient passes layer {layer.name}: its outputs vary, but the slope of "
            f"{layer.activation} is 0 on every row",
            [do("{} has a slope to learn by", Steer({"activation": "relu"}))],
        )
    if case.has_low_biases:
        remedies = [_raise_the_biases(case)]
    elif len(case.reading.layers) == 1:
        remedies = [do("{} revives them; a lower rate alone will not", REVIVE)]
    else:
        redraw = do("if a deep net stays stuck, {} redraws it", Steer(case.redraw))
        remedies = [do("{} revives them", REVIVE), redraw]
    count = f"{layer.dead} of {counted(layer.units, 'unit')}"
    why = f"no gradient reaches {'it' if layer.dead == 1 else 'them'}"
    if layer.rows_seen is not None:
        why = f"they have not fired in the last {counted(layer.rows_seen, 'row')} seen"
    return index, f"Layer {layer.name} has {count} dead: {why}", remedies


def _silent_rows(case: Evidence) -> Verdict:
    index, layer, silent = case.worst(
        lambda layer: layer.silent_rows if layer.can_die and not layer.has_a_way_round else 0
    )
    if silent < 0.2 or not case.struggling:
        return None
    dead = f" ({layer.dead} of {layer.units} dead)" if layer.dead else ""
    return (
        index,
        f"Stuck: no unit of layer {layer.name} fires on {percent(silent)} of the rows{dead}, "
        "so they all look alike",
        [
            do("{} redraws the weights", Steer(case.redraw)),
            do("widen the layer ({}), and it will seldom stick", ByHand("hidden")),
        ],
    )


def inactive_units(case: Evidence) -> Verdict:
    def inactive_share(layer: LayerReading) -> float:
        return layer.inactive / layer.units if layer.rectifier and not layer.can_die else 0

    if not case.reading.layers:
        return None
    index, layer, share = case.worst(inactive_share)
    if not case.too_many(share):
        return None
    revive = do("{} revives them, where that keeps the fit", REVIVE)
    redraw = do("{} redraws them", Steer(case.redraw))
    rows = "every row" if layer.rows_seen is None else f"the last {layer.rows_seen:,} rows seen"
    return (
        index,
        f"Layer {layer.name} has {layer.inactive} of {counted(layer.units, 'unit')} inactive: "
        f"z ≤ 0 on {rows}, so only {layer.activation}'s left side is used",
        [_raise_the_biases(case)] if case.has_low_biases else [revive, redraw],
    )


def saturated(case: Evidence) -> Verdict:
    if not case.reading.layers:
        return None
    index, layer, share = case.worst(lambda layer: layer.saturated / layer.units)
    is_many = share >= (0.5 if case.stalled else 0.9)
    if not is_many or case.unexplained < 0.25:
        return None
    return (
        index,
        f"Layer {layer.name} has {layer.saturated} of {counted(layer.units, 'unit')} saturated: "
        f"they sit where {layer.activation} is flat",
        [do("redraw smaller weights with {}", Steer(case.redraw))],
    )


def _to_keep_the_signal(case: Evidence) -> list[Remedy]:
    shallower = do("use fewer layers ({})", ByHand("hidden"))
    # No init makes up for a slope that is under 1 everywhere near zero.
    if any(layer.activation in ("sigmoid", "softplus") for layer in case.reading.layers):
        relu = {"activation": "relu"} | case.redraw | {"init": "he"}
        return [do("{} keeps it alive", Steer(relu)), shallower]
    if not case.had_sound_init:
        return [do("redraw weights that suit the widths with {}", Steer(case.redraw))]
    return [shallower, do("{}", Steer({"activation": "selu", "init": "lecun"}))]


def vanishing_gradient(case: Evidence) -> Verdict:
    layers = case.reading.layers
    if len(layers) < 2 or not case.reading.is_chain:
        return None
    if not case.unexplained > 0.7 or exploding_gradient(case):
        return None
    first, last = layers[0], layers[-1]
    if 0 < case.reading.gradient_ratio < 1e-3 and not inactive_units(case):
        return (
            1,
            f"The gradient vanishes: {number(last.grad_norm, 2)} at layer {last.name}, "
            f"{number(first.grad_norm, 2)} at layer {first.name}",
            _to_keep_the_signal(case),
        )
    # Small weights shrink the gradient in every layer alike, so there the signal tells.
    faint = 1e-2 * first.signal if case.stalled else 1e-3 * min(first.signal, 1)
    for index, layer in reversed(list(enumerate(layers, 1))):
        if 0 < layer.signal < faint and layer.dead < 0.85 * layer.units:
            return (
                index,
                "The signal fades, and the gradient with it: rows differ by "
                f"{number(first.signal, 2)} at layer {first.name}, "
                f"{number(layer.signal, 2)} at layer {layer.name}",
                _to_keep_the_signal(case),
            )
    return None


def exploding_gradient(case: Evidence) -> Verdict:
    norms = [
        *(layer.grad_norm for layer in case.reading.layers),
        case.reading.output_grad_norm or 0,
    ]
    largest = max(math.inf if math.isnan(size) else size for size in norms)
    if case.unexplained < 20 or largest < 100 * max(1, math.sqrt(case.reading.baseline_loss)):
        return None
    index = norms.index(largest) + 1 if largest in norms else 1
    loss = case.reading.train.loss
    remedy = do("redraw weights that suit the widths with {}", Steer(case.redraw))
    if case.had_sound_init:
        remedy = do("hold each layer's inputs to one size with {}", Steer({"norm": "layer"}))
    return (
        index,
        f"The gradient explodes: its norm is {number(largest, 2)} at {case.place(index)}, "
        f"and the loss {number(loss, 2) if math.isfinite(loss) else 'is not finite'}",
        [remedy],
    )


def linear_collapse(case: Evidence) -> Verdict:
    collapse, layers = case.reading.collapse, case.reading.layers
    by_design = all(layer.is_linear for layer in layers)
    if collapse is None or not (by_design or case.poor):
        return None
    outputs, inputs = collapse.weights.shape
    single = f"a single {outputs}×{inputs} matrix"
    if outputs == 1 and inputs <= 3:
        *weights, bias = (number(round(it, 6)) for it in [*collapse.weights[0], collapse.bias[0]])
        terms = [f"{weight}·x{at}" for at, weight in enumerate(weights, 1)]
        single = " + ".join([*terms, bias]).replace("+ -", "− ")
    remedy = do("no unit crosses its bend on this data; {} redraws the weights", Steer(case.redraw))
    if by_design:
        remedy = do("{} switches to an activation that bends", Steer({"activation": "relu"}))
    return None, f"The {len(layers) + 1} layers act as one: {single}", [remedy]


# Causes come before their symptoms.
CHECKS: dict[str, Callable[[Evidence], Verdict]] = {
    check.__name__: check
    for check in (
        diverged,
        symmetric_units,
        exploding_gradient,
        saturated,
        vanishing_gradient,
        dead_units,
        inactive_units,
        linear_collapse,
    )
}


def finding_of(kind: str, verdict: Verdict) -> Finding | None:
    if verdict is None:
        return None
    layer, message, remedies = verdict
    return Finding(kind, layer, f"{message}.", tuple(remedies))


def diagnose(case: Evidence) -> list[Finding]:
    # Among values that are about to overflow, the other checks' comparisons mean nothing.
    kinds = ("diverged", "exploding_gradient") if case.divergence else CHECKS
    return [found for kind in kinds if (found := finding_of(kind, CHECKS[kind](case)))]
