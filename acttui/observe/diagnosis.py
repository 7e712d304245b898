"""Says in plain words what is wrong with a network. The screen and replay both use it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from acttui.observe.history import History
from acttui.observe.reading import Divergence, LayerReading, Reading
from acttui.text import counted, number, percent


@dataclass(frozen=True)
class Finding:
    kind: str
    layer: int | None
    message: str
    remedy: str
    """Keys are written in backticks."""


@dataclass(frozen=True)
class Evidence:
    reading: Reading
    step: int
    stalled: bool
    divergence: Divergence | None
    lr: float
    """The highest among the layers."""
    safe_lr: float
    """A rate that suits that layer's optimizer."""
    init_bias: float
    """The lowest among the layers."""
    he_init: bool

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
    def rate_is_high(self) -> bool:
        return self.lr >= 30 * self.safe_lr

    @property
    def lower_rate(self) -> str:
        """What to add to a typed remedy, so that the rate does not undo it at once."""
        return f" lr={self.safe_lr:g}" if self.rate_is_high else ""

    def too_many(self, share: float) -> bool:
        """Some idle units are normal. The worse the fit, the fewer it takes to be the cause."""
        return share >= (0.6 if self.struggling else 0.7 if self.poor else 0.84)

    def worst(self, share: Callable[[LayerReading], float]) -> tuple[int, LayerReading, float]:
        number, layer = max(enumerate(self.reading.layers, 1), key=lambda item: share(item[1]))
        return number, layer, share(layer)


Verdict = tuple[int | None, str, str] | None
"""The layer at fault, the evidence and the remedy."""


def diverged(case: Evidence) -> Verdict:
    if case.divergence is None:
        return None
    layer = case.divergence.layer
    where = f"layer {layer}" if layer <= len(case.reading.layers) else "the output layer"
    return (
        layer,
        f"Diverged: step {case.divergence.step:,} overflowed in {where}, "
        "so the run stopped on its last finite weights",
        "`u` goes back; then lower the rate with `-`",
    )


def symmetric_units(case: Evidence) -> Verdict:
    for index, layer in enumerate(case.reading.layers, 1):
        if layer.identical and (layer.signal or index == 1):
            return (
                index,
                f"All {layer.units} units of layer {index} compute the same thing",
                "`:` init=he init_gain=1 redraws them at random; equal units get equal updates",
            )
    return None


def dead_units(case: Evidence) -> Verdict:
    if not case.reading.layers:
        return None
    index, layer, share = case.worst(lambda layer: layer.dead / layer.units)
    count = f"{layer.dead} of {counted(layer.units, 'unit')} dead"
    if case.too_many(share):
        if len(case.reading.layers) == 1:
            remedy = "`r` revives them; a lower rate alone will not"
        else:
            remedy = "`r` revives them; or if a deep net stays stuck, `i` redraws it"
        if case.init_bias <= -0.5:
            remedy = f"their biases began at {number(case.init_bias)}; `:` init_bias=0 redraws them"
        elif case.rate_is_high:
            remedy = f"lower the rate with `:`{case.lower_rate}, then revive them with `r`"
        return index, f"Layer {index} has {count}: no gradient reaches them", remedy

    index, layer, silent = case.worst(lambda layer: layer.silent_rows * layer.can_die)
    if silent >= 0.2 and case.struggling:
        dead = f" ({layer.dead} of {layer.units} dead)" if layer.dead else ""
        return (
            index,
            f"Stuck: no unit of layer {index} fires on {percent(silent)} of the rows{dead}, "
            "so they all look alike",
            "`i` redraws the weights; or widen the layer (`e`), and it will seldom stick",
        )
    return None


def inactive_units(case: Evidence) -> Verdict:
    if not case.reading.layers:
        return None
    index, layer, share = case.worst(
        lambda layer: layer.inactive / layer.units * (layer.rectifier and not layer.can_die)
    )
    if not case.too_many(share):
        return None
    remedy = "`r` revives them, where that keeps the fit"
    if case.rate_is_high:
        remedy = f"lower the rate with `:`{case.lower_rate}, then revive them with `r`"
    return (
        index,
        f"Layer {index} has {layer.inactive} of {counted(layer.units, 'unit')} inactive: "
        f"z ≤ 0 on every row, so only {layer.activation}'s left side is used",
        remedy,
    )


def saturated(case: Evidence) -> Verdict:
    if not case.reading.layers:
        return None
    index, layer, share = case.worst(lambda layer: layer.saturated / layer.units)
    if share < 0.5 or case.unexplained < (0.25 if case.stalled or share >= 0.9 else math.inf):
        return None
    return (
        index,
        f"Layer {index} has {layer.saturated} of {counted(layer.units, 'unit')} saturated: "
        f"they sit where {layer.activation} is flat",
        f"redraw smaller weights with `:` init=xavier init_gain=1{case.lower_rate}",
    )


def _to_keep_the_signal(case: Evidence) -> str:
    # No init makes up for a slope that is under 1 everywhere near zero.
    if any(layer.activation in ("sigmoid", "softplus") for layer in case.reading.layers):
        return "`:` activation=relu init=he init_gain=1 keeps it alive; or use fewer layers (`e`)"
    if not case.he_init:
        return "redraw weights that suit the widths with `:` init=he init_gain=1"
    return "use fewer layers (`e`); or `:` activation=selu init=lecun"


def vanishing_gradient(case: Evidence) -> Verdict:
    layers = case.reading.layers
    if len(layers) < 2 or not case.unexplained > 0.7 or exploding_gradient(case):
        return None
    if 0 < case.reading.gradient_ratio < 1e-3 and not inactive_units(case):
        return (
            1,
            f"The gradient vanishes: {number(layers[-1].grad_norm, 2)} at layer {len(layers)}, "
            f"{number(layers[0].grad_norm, 2)} at layer 1",
            _to_keep_the_signal(case),
        )
    # Small weights shrink the gradient in every layer alike, so there the signal tells.
    first = layers[0].signal
    faint = max(1e-3 * min(first, 1), 1e-2 * first * case.stalled)
    for index, layer in reversed(list(enumerate(layers, 1))):
        if 0 < layer.signal < faint and layer.dead < 0.85 * layer.units:
            return (
                index,
                f"The signal fades, and the gradient with it: rows differ by {number(first, 2)} "
                f"at layer 1, {number(layer.signal, 2)} at layer {index}",
                _to_keep_the_signal(case),
            )
    return None


def exploding_gradient(case: Evidence) -> Verdict:
    norms = [*(layer.grad_norm for layer in case.reading.layers), case.reading.output_grad_norm]
    largest = max(math.inf if math.isnan(size) else size for size in norms)
    if case.unexplained < 20 or largest < 100 * max(1, math.sqrt(case.reading.baseline_loss)):
        return None
    index = norms.index(largest) + 1 if largest in norms else 1
    where = f"layer {index}" if index < len(norms) else "the output layer"
    return (
        index,
        f"The gradient explodes: its norm is {number(largest, 2)} at {where}, "
        f"and the loss {number(case.reading.train.loss, 2)}",
        "lower the rate with `-`, and redraw with `:` init=he init_gain=1",
    )


def linear_collapse(case: Evidence) -> Verdict:
    collapse, layers = case.reading.collapse, case.reading.layers
    by_design = all(layer.is_linear for layer in layers)
    if collapse is None or not (by_design or case.poor):
        return None
    outputs, inputs = collapse.weights.shape
    single = f"a single {outputs}×{inputs} matrix"
    if outputs == 1 and inputs <= 3:
        *weights, bias = (number(round(it, 3)) for it in [*collapse.weights[0], collapse.bias[0]])
        terms = [f"{weight}·x{at}" for at, weight in enumerate(weights, 1)]
        single = " + ".join([*terms, bias]).replace("+ -", "− ")
    return (
        None,
        f"The {len(layers) + 1} layers act as one: {single}",
        "`a` switches to an activation that bends"
        if by_design
        else "no unit crosses its bend on this data; `i` redraws the weights",
    )


def overfitting(case: Evidence) -> Verdict:
    train, test = case.reading.train, case.reading.test
    if case.reading.test_rows < 20 or not (
        train.score - test.score > 0.12
        and test.loss > 3 * train.loss
        and test.loss > 0.4 * case.reading.baseline_loss
        and case.unexplained < 0.5
    ):
        return None
    return (
        None,
        f"Overfitting: the loss is {number(train.loss, 2)} on the training rows "
        f"and {number(test.loss, 2)} on the test rows",
        "try `:` weight_decay=0.01; or more rows or fewer units (`e`)",
    )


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
        overfitting,
    )
}
_BITS = {kind: 1 << place for place, kind in enumerate(CHECKS)}
_DAMAGE = sum(_BITS.values()) - _BITS["linear_collapse"] - _BITS["overfitting"]


def diagnose(case: Evidence) -> list[Finding]:
    # Among values that are about to overflow, the other checks' comparisons mean nothing.
    kinds = ("diverged", "exploding_gradient") if case.divergence else CHECKS
    return [Finding(kind, *verdict) for kind in kinds if (verdict := CHECKS[kind](case))]


def as_bits(findings: Iterable[Finding]) -> int:
    return sum(_BITS[finding.kind] for finding in findings)


def with_causes(
    findings: Iterable[Finding],
    step: int,
    history: History,
    changes: Sequence[tuple[int, str]],
    undo_step: int | None,
) -> list[Finding]:
    """Finish each message, naming the change that the finding followed, if there was one.

    Going back is offered only if `undo_step`, where it leads, is from before the trouble.
    """
    told = []
    for finding in findings:
        cause, remedy = "", finding.remedy
        # One sort of damage turns into another, as dead units do into inactive ones under a leak.
        bits = _DAMAGE if _BITS[finding.kind] & _DAMAGE else _BITS[finding.kind]
        if onset := history.last_without(bits, step):
            clear = onset[0]
            # Trouble that sets in long after a change is not laid at its door.
            recent = [(at, label) for at, label in changes if clear - 500 <= at <= clear]
            if recent and history.was_clear(bits, recent[-1][0]):
                cause = f" It followed {recent[-1][1]} at step {recent[-1][0]:,}."
                can_undo = undo_step is not None and history.was_clear(bits, undo_step)
                if can_undo and finding.kind != "diverged":
                    remedy = f"`u` goes back; or {remedy}"
        told.append(replace(finding, message=f"{finding.message}.{cause}", remedy=remedy))
    return told


class Steady:
    """Keeps findings from flickering: one must hold for a while to show, and be gone to go."""

    APPEAR, CLEAR = 0.4, 1.5

    def __init__(self) -> None:
        self._seen: dict[str, tuple[float, float, Finding]] = {}

    def filter(self, findings: list[Finding], now: float, settled: bool) -> list[Finding]:
        """When the run stands still (`settled`), what holds now is shown at once."""
        found = {finding.kind: finding for finding in findings}
        self._seen = {
            kind: (first, last, finding)
            for kind, (first, last, finding) in self._seen.items()
            if kind in found
            or (not settled and last - first >= self.APPEAR and now - last < self.CLEAR)
        }
        for kind, finding in found.items():
            first = -math.inf if settled else self._seen.get(kind, (now,))[0]
            self._seen[kind] = (first, now, finding)
        held = [self._seen[kind] for kind in CHECKS if kind in self._seen]
        return [finding for first, last, finding in held if last - first >= self.APPEAR]
