"""What can go wrong only in a training loop that someone has written. Remedies name their lines."""

import math
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from acttui.observe.diagnosis import OVERDRIVEN, Evidence, Verdict, diagnose, finding_of
from acttui.protocol.commands import Nudge
from acttui.protocol.findings import Finding, Remedy, causes_first, in_words
from acttui.text import counted, listing, number, percent

_RANGES = {
    "sigmoid": (0, 1),
    "hardsigmoid": (0, 1),
    "softmax": (0, 1),
    "tanh": (-1, 1),
    "hardtanh": (-1, 1),
    "softsign": (-1, 1),
    "relu": (0, math.inf),
    "softplus": (0, math.inf),
    "relu6": (0, 6),
}
_APPLIES_ITS_OWN = {"cross_entropy": "softmax", "binary_cross_entropy_with_logits": "sigmoid"}
_DISTANCES = ("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "sub")
_STEPS_TO_JUDGE_THE_RATE, _STEPS_TO_GIVE_UP = 30, 300


class LossUse(Struct, frozen=True):
    function: str
    source: str
    head: str
    head_source: str
    target_quantiles: tuple[float, ...]
    """A hundred and one of them."""
    is_negative: bool
    crossed_shapes: str


class Untrained(Struct, frozen=True):
    """A trainable weight that training does not reach."""

    name: str
    why: str
    """unheld, unused, cut, zero, cleared or no backward."""
    source: str
    layer: int | None


class Updates(Struct, frozen=True):
    """Sizes of single updates, each over the size of the weights that it moved."""

    typical: float = math.nan
    """Lately, in the middle layer."""
    largest: float = math.nan
    """In the layer that moves most, on a usual step of the run."""
    peak: float = math.nan
    """In the middle layer, on the worst step."""
    peak_step: int = 0
    is_warming_up: bool = False


class Overflow(Struct, frozen=True):
    step: int
    where: str = "unknown"
    """Or inputs, layer, loss or weights."""
    layer: int | None = None
    in_words: str = ""


class LargeInputs(Struct, frozen=True):
    layer: int
    taken_by: str
    spread: float
    """From row to row, as the first z and the weights that gave it imply."""


class Spike(Struct, frozen=True):
    """A sudden rise in the loss."""

    step: int
    before: float
    leap: float = 0.0
    """How far the weights moved about then, over their size."""


class Program(Struct, frozen=True):
    """What is known of the loop. Sources are `file:line`."""

    optimizer_at: str = ""
    backward_at: str = ""
    rate: float | None = None
    highest_rate: float = 0.0
    """Of the program's own."""
    rate_scale: float = 1.0
    """What the user has multiplied the program's own rate by."""
    highest_scale: float = 1.0
    may_be_learning: bool = True
    """Its loss over all steps beats guessing, or too little has been seen to deny that."""
    is_clearly_falling: bool = False
    """By more than the luck of the batches would explain."""
    is_sorted_by_class: bool = False
    large_inputs: LargeInputs | None = None
    is_never_stepped: bool = False
    knows_guessing: bool = False
    """Is the baseline the loss of guessing, and not merely the first loss?"""
    fall: float = 0.0
    """By what share the loss has fallen since the start."""
    has_blown_up: bool = False
    """Has the loss been several times what it was at the start?"""
    not_finite: Overflow | None = None
    spike: Spike | None = None
    uncleared_at: str | None = None
    losses: tuple[LossUse, ...] = ()
    untrained: tuple[Untrained, ...] = ()
    updates: Updates = Updates()

    @property
    def rate_place(self) -> str:
        return f"at {self.optimizer_at}" if self.optimizer_at else f"after {self.backward_at}"

    @property
    def lower_the_rate(self) -> str:
        if self.rate_scale > 1:
            return f"undo your ×{number(self.rate_scale)} on the rate {self.rate_place}"
        if self.highest_scale > 1:
            undone = f"your ×{number(self.highest_scale)} on the rate {self.rate_place}"
            return f"start the program again, without {undone}"
        return f"lower the rate {self.rate_place}"


def diverged(case: Evidence, program: Program) -> Verdict:
    if program.not_finite is None:
        return None
    overflow, lower = program.not_finite, program.lower_the_rate
    hazards = "a log, a root or a division that can meet zero"
    if overflow.where == "inputs":
        advice = "look for NaN or infinity in that step's batch, and in how the data is scaled"
    elif program.updates.peak > 0.1 or program.fall < -10:
        advice = f"{lower}, or clip the gradients"
    else:
        on_the_way = f"on the way to the backward at {program.backward_at}"
        advice = f"look for {hazards}, {'there' if overflow.where == 'layer' else on_the_way}"
        if overflow.step > 1:  # the first loss comes before any update
            advice += f"; or {lower}"
    message = f"The loss stopped being finite at step {overflow.step:,}{overflow.in_words}"
    return overflow.layer, message, [in_words(advice)]


def wrong_head(case: Evidence, program: Program) -> Verdict:
    for use in program.losses:
        function = "The subtraction" if use.function == "sub" else use.function
        head, at = f"the {use.head} at {use.head_source}", f"{function} at {use.source}"
        remove = [in_words(f"remove {head}")]
        on_raw_scores = [in_words(f"use cross_entropy on the raw scores, at {use.source}")]
        if use.crossed_shapes:
            message = (
                f"{at} sets shape {use.crossed_shapes}, so every output is compared with every "
                "target, and their mean is the best that it can learn"
            )
            return None, message, [in_words(f"give the two one shape, at {use.source}")]
        if use.function in _APPLIES_ITS_OWN and use.head in ("softmax", "sigmoid"):
            own = _APPLIES_ITS_OWN[use.function]
            return None, f"{at} applies a {own} of its own, to what {head} has squashed", remove
        if use.function == "nll_loss" and use.head in ("softmax", "sigmoid", "linear"):
            given = "raw scores" if use.head == "linear" else f"the output of {head}"
            return None, f"{at} takes log-probabilities, but is given {given}", on_raw_scores
        if use.function == "nll_loss" and use.is_negative:
            return None, f"{at} is below zero, so it is not given log-probabilities", on_raw_scores
        if use.function in _DISTANCES and use.head in _RANGES:
            low, high = _RANGES[use.head]
            targets = use.target_quantiles
            margin = 0.05 * min(targets[-2] - targets[1], high - low)
            outside = sum(not low - margin <= it <= high + margin for it in targets) / len(targets)
            if outside >= 0.05:
                reach = f"at least {low}" if math.isinf(high) else f"from {low} to {high}"
                return (
                    None,
                    f"The output of {head} is {reach}, and about {percent(outside)} of the "
                    f"targets at {use.source} are not",
                    [*remove, in_words("scale the targets into its range")],
                )
    return None


def no_gradient(case: Evidence, program: Program) -> Verdict:
    if not program.untrained:
        return None
    first = program.untrained[0]
    names = [it.name for it in program.untrained if it.why == first.why]
    some = f"{counted(len(names), 'trainable tensor')} ({listing(names, 3)})"
    made = f" made at {first.source}" if first.source else ""
    freeze = "set requires_grad=False on what is meant to be frozen"
    if first.why == "cleared":
        advice = f"call zero_grad() before the backward at {first.source}, and not after it"
        return None, "The gradients are cleared before the optimizer gets them", [in_words(advice)]
    if first.why == "no backward":
        advice = f"call loss.backward() before each step of the optimizer made {program.rate_place}"
        return None, "No weight gets a gradient: backward is never called", [in_words(advice)]
    message, advice = {
        "unheld": (
            f"No optimizer holds {some}",
            f"give them to the optimizer {program.rate_place}; a layer in a plain list needs "
            "nn.ModuleList",
        ),
        "unused": (f"No gradient reaches {some}", f"let the loss depend on the layer{made}"),
        "cut": (
            f"No gradient reaches {some}",
            f"the path from them to the loss is cut at {first.source}; keep it in the graph",
        ),
        "zero": (
            f"The gradient of {some} is always exactly zero",
            f"look for dead units, or a step with no slope, after the layer{made}",
        ),
    }[first.why]
    return first.layer, message, [in_words(advice), in_words(freeze)]


def stale_gradients(case: Evidence, program: Program) -> Verdict:
    if program.uncleared_at is None:
        return None
    clear = "call optimizer.zero_grad()" if program.optimizer_at else "zero the gradients"
    return (
        None,
        "Gradients are never cleared, so each update uses the sum of all the earlier ones",
        [in_words(f"{clear} after each update, at {program.uncleared_at}")],
    )


def _rate_remedies(program: Program, direction: Literal[-1, 1]) -> list[Remedy]:
    verb = "raise" if direction > 0 else "lower"
    now = "" if program.rate is None else f", now {number(program.rate)},"
    edit = in_words(f"{verb} the rate{now} {program.rate_place}")
    own = None if program.rate is None else program.rate / program.rate_scale
    if (program.rate_scale - 1) * direction < 0:
        edit = in_words(f"undo your ×{number(program.rate_scale)} on the rate {program.rate_place}")
    elif direction > 0 and own is not None and own < program.highest_rate / 100:
        fall = f"{program.rate_place} from {number(program.highest_rate)} to {number(own)}"
        return [in_words(f"slow the scheduler, which has taken the rate {fall}")]
    return [edit, Remedy("{} tries that now", (Nudge("lr", direction),))]


def rate_too_high(case: Evidence, program: Program) -> Verdict:
    updates, is_lost = program.updates, program.not_finite is not None
    if not is_lost and (case.step < _STEPS_TO_JUDGE_THE_RATE or not case.unexplained > 0.5):
        return None
    is_guessing = program.knows_guessing and case.step >= 50 and case.unexplained > 0.95
    if updates.peak >= (0.2 if program.has_blown_up else 0.3 if is_guessing else 1):
        size = f"by step {updates.peak_step:,}, one update had been {number(updates.peak, 2)} times"
    elif (spike := program.spike) and spike.leap >= 1:
        size = (
            f"at step {spike.step:,} the loss shot up from {number(spike.before)}, and about then "
            f"the updates came to {number(spike.leap, 2)} times"
        )
        remedy = f"{program.lower_the_rate}, or look at what its schedule does near that step"
        message = f"The rate was too high: {size} the size of the weights"
        return None, message, [in_words(remedy), in_words("clip the gradients")]
    elif updates.typical >= 0.05 and program.knows_guessing and case.unexplained > 0.7:
        size = f"each update is about {percent(updates.typical)} of"
    else:
        return None
    return (
        None,
        f"The rate is too high: {size} the size of the weights",
        _rate_remedies(program, -1),
    )


def rate_too_low(case: Evidence, program: Program) -> Verdict:
    largest = program.updates.largest
    if program.is_never_stepped and largest == 0:
        advice = (
            f"call step() on the optimizer made {program.rate_place}, after {program.backward_at}"
        )
        return None, "The weights never change: no optimizer has made a step", [in_words(advice)]
    is_warming_up = program.updates.is_warming_up
    if is_warming_up and not _is_stuck_at_guessing(case, program):
        return None
    if case.step < _STEPS_TO_JUDGE_THE_RATE:
        return None
    if not (largest < 1e-4 and case.unexplained > 0.8 and program.fall < 0.1):
        return None
    moves = f"about {number(largest, 2)} of its size a step"
    message = (
        f"The rate is too low: the loss has hardly fallen, and no layer moves more than {moves}"
    )
    if not largest:
        message = "The weights never change, though they have gradients"
    if is_warming_up:
        return None, message, [in_words(f"shorten the warm-up of the rate {program.rate_place}")]
    return None, message, _rate_remedies(program, 1)


def _is_stuck_at_guessing(case: Evidence, program: Program) -> bool:
    if program.may_be_learning or case.step < _STEPS_TO_GIVE_UP:
        return False
    is_level_with_it = abs(case.unexplained - 1) < 0.03
    return is_level_with_it or (case.unexplained >= 0.95 and not program.is_clearly_falling)


def unscaled_inputs(case: Evidence, program: Program) -> Verdict:
    large = program.large_inputs
    is_lagging = program.knows_guessing and case.step >= _STEPS_TO_GIVE_UP
    if not (large and is_lagging and case.unexplained > 0.85):
        return None
    return (
        large.layer,
        f"The fit is poor, and the data is not scaled: the inputs of {large.taken_by} "
        f"vary by about {number(large.spread, 1)}, and weights are usually drawn for 1",
        [in_words("scale each input to a mean of 0 and a spread of 1")],
    )


def not_learning(case: Evidence, program: Program) -> Verdict:
    if not _is_stuck_at_guessing(case, program):
        return None
    loss, guessing = case.reading.train.loss, case.reading.baseline_loss
    advice = [
        f"check that each input is paired with its own target, before {program.backward_at}",
        "train for longer, if it may only be slow to start",
    ]
    if program.is_sorted_by_class:
        advice.insert(0, "shuffle the rows, which come sorted by class")
    return (
        None,
        f"Little or no better than guessing: the loss is about {number(loss)}, guessing's is about "
        f"{number(guessing)}, and no cause was found",
        [in_words(it) for it in advice],
    )


# Causes come before their symptoms, and all of these before the network's own findings.
PROGRAM_CHECKS: dict[str, Callable[[Evidence, Program], Verdict]] = {
    check.__name__: check
    for check in (
        diverged,
        wrong_head,
        no_gradient,
        stale_gradients,
        rate_too_high,
        rate_too_low,
        unscaled_inputs,
        not_learning,
    )
}
_OVERDRIVES = ("stale_gradients", "rate_too_high")
_STOP_THE_GRADIENT = {"dead_units", "saturated", "vanishing_gradient", "symmetric_units"}


def diagnose_program(case: Evidence, program: Program, too_early: bool) -> list[Finding]:
    """`too_early` is for a network whose starting state, such as zero weights, may yet pass."""
    of_the_network = [] if too_early or program.not_finite else diagnose(case)
    if any(finding.kind == "dead_units" for finding in of_the_network):  # which explains it
        of_the_network = [it for it in of_the_network if it.kind != "vanishing_gradient"]
    is_stopped = any(finding.kind in _STOP_THE_GRADIENT for finding in of_the_network)
    findings: list[Finding] = []
    for kind, check in PROGRAM_CHECKS.items():
        # Small or zero gradients that have another cause would otherwise be named twice.
        if kind in ("unscaled_inputs", "not_learning") and (of_the_network or findings):
            continue
        if kind == "rate_too_low" and (is_stopped or findings):
            continue
        if (
            kind == "no_gradient"
            and is_stopped
            and all(it.why == "zero" for it in program.untrained)
        ):
            continue
        if finding := finding_of(kind, check(case, program)):
            findings.append(finding)
    findings += of_the_network
    if cause := next((it for it in findings if it.kind in _OVERDRIVES), None):
        for at, finding in enumerate(findings):
            if cause.kind == "stale_gradients" and finding.kind in (*OVERDRIVEN, "rate_too_high"):
                findings[at] = finding.under(cause)
            elif finding.kind in OVERDRIVEN:  # its own remedies go the same way, and add to them
                findings[at] = replace(finding, symptom_of=cause.kind)
    return causes_first(findings)
