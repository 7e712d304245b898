"""Traces what is wrong with the built-in network to its settings or its data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from acttui.data.dataset import spell_numbers
from acttui.data.far_values import FarValues
from acttui.net.layers.squashed import OUTPUT_RANGES
from acttui.net.optimizers import OPTIMIZERS
from acttui.observe.diagnosis import OVERDRIVEN, Verdict, diagnose, do, finding_of
from acttui.protocol.commands import GoTo, Steer
from acttui.protocol.findings import ByHand, Finding, Remedy, causes_first, in_words
from acttui.protocol.reading import Fit
from acttui.rounding import round_up
from acttui.text import counted, listing, number, percent
from acttui.train.case import Case
from acttui.train.measure import Scoring

_PENALTY_NAMES = {"weight_decay": "L2", "l1": "L1"}
_HEALTHY_UPDATE = 2e-3
ADAM = {"optimizer": "adam", "lr": OPTIMIZERS["adam"].safe_rate}

Check = Callable[[Case, set[str]], Verdict]
"""It is also given the kinds that have been found so far."""


def _score(case: Case, value: float) -> str:
    return percent(value) if case.data.summary.classes else f"R² {number(round(value, 2))}"


def _standing(case: Case) -> str:
    """Of a network that is lagging or untrained."""
    train, yardstick = case.reading.train, case.data.audit.yardstick
    ours = f"{_score(case, train.score)} on the training rows"
    if case.is_guessing or yardstick is None:
        return f"{ours}, and guessing {_score(case, train.guess_score)}"
    return f"{ours}, and {yardstick.method} {_score(case, yardstick.score)}"


def _far_rows_share(case: Case, far: FarValues, part: str, fit: Fit) -> float:
    """Of the loss on that part of the data."""
    data = case.data
    first = len(data.train) + (len(data.validation) if part == "test" else 0)
    rows = np.array(far.rows) - first
    chosen = data.parts[part][rows[(rows >= 0) & (rows < fit.rows)]]
    if not len(chosen):
        return 0
    own = Scoring(case.network, data, {part: chosen}).finish().fits()[part]
    return min(own.loss * own.rows / (fit.loss * fit.rows), 1)


def _harm_done(case: Case, far: FarValues) -> str | None:
    reading = case.reading
    fits = {"test": reading.test, "validation": reading.validation}
    for part, fit in fits.items():
        matters = fit.rows and fit.loss > 0.25 * reading.baseline_loss
        if matters and (share := _far_rows_share(case, far, part, fit)) > 0.5:
            rows = "That row makes" if far.count == 1 else "Such rows make"
            return f"{rows} {percent(share)} of the {part} loss"
    is_poor = any(fit.skill < 0.75 for fit in (reading.train, *fits.values()))
    if is_poor and far.squeeze < 0.1:
        return (
            f"Beside it the other values shrink to {percent(far.squeeze, 1)} of the column's spread"
        )
    return None


def outliers(case: Case, found: set[str]) -> Verdict:
    if not case.has_started:
        return None
    for far in case.data.far_values:
        if harm := _harm_done(case, far):
            (value,), (low, high) = spell_numbers(np.array([far.furthest])), map(number, far.usual)
            others = f", with {counted(far.count - 1, 'other far value')}" if far.count > 1 else ""
            remedies = [in_words("correct it in the file")]
            if case.data.summary.columns:
                gaps = Steer({"missing": (*case.in_force.shared.missing, value)})
                remedies.insert(0, do("if it stands for a gap, say so with {}", gaps))
            return (
                None,
                f"Outlier: {far.column} is {value} on {far.place}{others}, and otherwise from "
                f"{low} to {high}. {harm}",
                remedies,
            )
    return None


def wrong_head(case: Case, found: set[str]) -> Verdict:
    output = case.in_force.shared.output
    if output == "linear":
        return None
    (low, high), targets = OUTPUT_RANGES[output], case.data.train.targets
    margin = 0.05 * min(float(np.ptp(targets)), high - low)
    outside = float(((targets < low - margin) | (targets > high + margin)).mean())
    if outside < 0.05:
        return None
    start, end = map(
        number, case.data.preprocessing.in_target_units(np.array([low, high])).tolist()
    )
    reach = f"at least {start}" if math.isinf(high) else f"from {start} to {end}"
    return (
        len(case.reading.layers) + 1,
        f"Through the output's {output} a prediction is {reach}, "
        f"and {percent(outside)} of the targets are not",
        [do("take it off with {}", Steer({"output": "linear"}))],
    )


def unscaled_inputs(case: Case, found: set[str]) -> Verdict:
    if case.data.preprocessing.standardizes:
        return None
    hurts = found & OVERDRIVEN or (case.has_started and case.is_lagging)
    if not hurts or not (scale := case.data.audit.unscaled):
        return None
    values: dict[str, Any] = {"standardize": True}
    if case.in_force.shared.weights:
        values["refit"] = True
    return (
        None,
        f"The data is not scaled: {scale.what} a mean of {number(scale.mean)} and a spread of "
        f"{number(scale.std)}, and the weights are drawn for 0 and 1",
        [do("{} scales it, and starts afresh", Steer(values))],
    )


def penalty_too_strong(case: Case, found: set[str]) -> Verdict:
    dropout = max(case.in_force.values("dropout"), default=0)
    if dropout > 0.6 and case.has_had(100) and case.is_lagging:
        return (
            None,
            f"Dropout is too strong: it zeroes {percent(dropout)} of a layer's outputs at each "
            f"step. It scores {_standing(case)}",
            [do("lower it with {}", Steer({"dropout": 0.1}))],
        )
    if not case.penalties or "unscaled_inputs" in found:
        return None
    name = max(case.penalties, key=case.penalty_cost)
    strength, layer = case.penalties[name], case.fastest
    is_decay = name == "weight_decay" and OPTIMIZERS[layer.optimizer].shrinks_weights
    penalty = f"{'a decay' if is_decay else _PENALTY_NAMES[name]} of {number(strength)}"
    overshoot = layer.lr * layer.weight_decay
    optimizer = OPTIMIZERS[layer.optimizer]
    if (optimizer.gain or optimizer.shrinks_weights) and overshoot >= 1 and found & OVERDRIVEN:
        what = f"{'a decay' if optimizer.shrinks_weights else 'L2'} of {number(layer.weight_decay)}"
        message = (
            f"The penalty is too strong: at this rate, {what} takes "
            f"{number(overshoot)} times each weight off it at every step"
        )
    elif (
        case.has_had(100)
        and case.is_lagging
        and case.penalty_cost(name) > 0.1
        and case.shrinkage < 0.8
    ):
        message = (
            f"The penalty outweighs the data: under {penalty} the weights have shrunk to "
            f"{percent(case.shrinkage)} of the size that they are drawn at"
        )
    else:
        return None
    strong = {it: 0.0 for it in case.penalties if it == name or case.penalty_cost(it) > 0.1}
    return (
        None,
        message,
        [do("drop it and redraw the weights, with {}", Steer(strong | case.redraw))],
    )


def rate_too_high(case: Case, found: set[str]) -> Verdict:
    harmed, is_explained = found & OVERDRIVEN, found & {"unscaled_inputs", "penalty_too_strong"}
    if case.haste < (30 if is_explained else 3 if case.divergence else 10) * 0.99:
        return None
    if not (harmed or (case.haste >= 30 and case.has_started and case.is_lagging)):
        return None
    rate, growth = number(case.fastest.lr), case.growth
    usual = f"the usual one for {case.fastest.optimizer}"
    message = f"The rate is too high: {rate} is {number(case.haste, 2)} times {usual}"
    if growth >= 2 and not case.divergence:
        message += f", and the weights have grown to {number(growth, 2)} times their drawn size"
    elif not (case.divergence or case.update >= 0.05 or (harmed and case.evidence.had_sound_init)):
        return None
    lower = {"lr": case.usual_rate}
    return (
        None,
        message,
        [do("lower it and redraw the weights, with {}", Steer(lower | case.redraw))],
    )


def _held_back(case: Case) -> tuple[str, Remedy] | None:
    """What keeps the updates far smaller than the rate would make them."""
    shared, reading = case.in_force.shared, case.reading
    factor = np.mean([shared.rate_factor(case.step * part // 100) for part in range(100)])
    if factor < 1 / 30:
        name, plain = ("warmup", 0) if shared.warmup > case.step else ("schedule", "constant")
        let_through = f"the {name} has let {percent(float(factor), 1)} of it through on average"
        return let_through, do("take it off with {}", Steer({name: plain}))
    gradient = math.hypot(*(it.grad_norm for it in reading.layers), reading.output_grad_norm or 0)
    if OPTIMIZERS[case.fastest.optimizer].gain and 0 < shared.clip_norm < gradient / 30:
        cut = f"clipping cuts a gradient of {number(gradient, 2)} to {number(shared.clip_norm)}"
        return cut, do("take it off with {}", Steer({"clip_norm": 0.0}))
    return None


def rate_too_low(case: Case, found: set[str]) -> Verdict:
    if case.has_had(300) and case.is_lagging and not found and (held := _held_back(case)):
        return None, f"The rate is too low: {held[0]}. It scores {_standing(case)}", [held[1]]
    if case.frozen and not found and case.has_had(900) and case.is_lagging:
        layers = f"layer{'s' if len(case.frozen) > 1 else ''} {listing(case.frozen)}"
        return (
            case.frozen[0],
            f"The rate is too low in {layers}: under a thousandth of the highest. "
            f"It scores {_standing(case)}",
            [do("give every layer one rate, with {}", Steer({"lr": case.fastest.lr}))],
        )
    is_plain = OPTIMIZERS[case.fastest.optimizer].gain is not None
    if case.haste <= 1 / 30:
        is_low = case.has_had(150)
    else:  # small updates may have another cause
        is_slow = case.haste <= 0.1 or (is_plain and case.haste <= 4 and case.update < 1e-3)
        is_low = is_slow and not found and case.has_had(900)
    is_held_up = case.is_lagging or case.is_untrained
    if not is_low or case.divergence or not is_held_up or case.update > 3e-3:
        return None
    rate = case.usual_rate
    if is_plain and case.update and not found:
        wanted = round_up(case.fastest.lr * _HEALTHY_UPDATE / case.update, (1, 3))
        rate = min(max(wanted, rate), 30 * rate)
    remedies = [do("raise it with {}", Steer({"lr": float(f"{rate:.1g}")}))]
    if is_plain:
        remedies.append(do("let Adam size each weight's steps, with {}", Steer(ADAM)))
        if len(case.reading.layers) > 2 and case.in_force.layers[0].activation == "sigmoid":
            remedies.reverse()  # no one rate suits all of its layers
    moves = f"on average no layer moves over {number(case.update, 2)} of its size a step"
    if not case.update:
        moves = "no weight moves"
    return None, f"The rate is too low: {moves}. It scores {_standing(case)}", remedies


def wider(case: Case) -> tuple[int, ...]:
    hidden = case.in_force.shared.hidden
    least = max(32, 2 * case.data.outputs)
    widths = tuple(max(width, least) for width in hidden) + (least,) * (2 - len(hidden))
    return widths if widths != hidden else tuple(2 * width for width in hidden)


def underfitting(case: Case, found: set[str]) -> Verdict:
    hidden = case.in_force.shared.hidden
    is_pinched = min(hidden, default=0) <= max(1, case.data.outputs // 4)
    # Units that few are bound to be silent on some rows.
    if found - ({"dead_units"} if is_pinched else set()) or not case.is_behind:
        return None
    message = f"Underfitting: it scores {_standing(case)}"
    rows = case.in_force.shared.batch_size
    if "batch" in case.in_force.values("norm") and 0 < rows <= 4 and case.has_had(600):
        more = do("give it more with {}", Steer({"batch_size": 32}))
        return None, f"{message}. Batch norm takes its figures from only {rows} rows", [more]
    widen = do("give it more units with {}", Steer({"hidden": wider(case)}))
    is_small = is_pinched or sum(hidden) <= 16 or min(hidden) <= 2
    if is_small and case.has_had(900) and case.gain < (0.08 if case.age < 2000 else 0.25):
        if not hidden:
            return None, f"{message}. It has no hidden layer", [widen]
        layer = hidden.index(min(hidden)) + 1
        return layer, f"{message}. Layer {layer} has only {counted(min(hidden), 'unit')}", [widen]
    if case.age >= 1500 and case.evidence.stalled and not case.is_guessing:
        return None, f"{message}. It has stopped improving", [widen]
    return None


def overfitting(case: Case, found: set[str]) -> Verdict:
    train, validation = case.reading.train, case.reading.validation
    if not case.held_out or not train.skill > 0.5 or found & {"diverged", "outliers"}:
        return None
    keeps_best = case.in_force.shared.keeps_best and validation.rows > 0
    in_time = [] if keeps_best else [do("stop in time, with {}", Steer({"keep": "best"}))]
    is_past_its_best = case.is_past_its_best and not case.is_kept
    go_back = [do("{} goes to the best step", GoTo())] if is_past_its_best else []
    if case.best and is_past_its_best and validation.loss > 2 * train.loss:
        lowest, step = case.best.loss, case.best.step
        if validation.loss > 1.25 * lowest + 0.15 * validation.guess_loss:
            rise = f"from {number(lowest, 2)} at step {step:,} to {number(validation.loss, 2)}"
            return None, f"Overfitting: the validation loss has risen {rise}", go_back + in_time
    part, fit = case.held_out
    is_memorized = fit.loss > max(fit.guess_loss, 2 * train.loss) and fit.skill < 0.5
    is_far_worse = fit.loss > max(3 * train.loss, 0.4 * fit.guess_loss)
    would_be_kept = case.is_kept or (keeps_best and not is_past_its_best)
    has_a_gap = is_far_worse and train.score - fit.score > 0.12 and not would_be_kept
    if not (is_memorized or has_a_gap):
        return None
    penalty = (
        [] if case.penalties else [do("try a penalty, with {}", Steer({"weight_decay": 0.01}))]
    )
    return (
        None,
        f"Overfitting: the loss is {number(train.loss, 2)} on the training rows and "
        f"{number(fit.loss, 2)} on the {part} rows, where guessing has {number(fit.guess_loss, 2)}",
        [*go_back, *in_time, *penalty, in_words("get more rows")],
    )


def _could_be_luck(fit: Fit) -> bool:
    """On a few held-out rows, guessing may well score a little more."""
    error = math.sqrt(fit.guess_score * (1 - fit.guess_score) / fit.rows)
    return fit.score <= fit.guess_score + 2 * error and not fit.loss < 0.97 * fit.guess_loss


def not_learning(case: Case, found: set[str]) -> Verdict:
    if found or not case.has_started:
        return None
    part, fit = "training", case.reading.train
    if not case.is_guessing:
        if not case.held_out or not case.has_had(600):
            return None
        part, fit = case.held_out
        if not (fit.is_guessing or _could_be_luck(fit)):
            return None
    yardstick = case.data.audit.yardstick
    message = (
        f"No better than guessing: it scores {_score(case, fit.score)} on the {part} rows, "
        f"and guessing {_score(case, fit.guess_score)}"
    )
    if case.has_had(600) and yardstick and yardstick.finds_nothing:
        more = "more rows of the rare class, or " if fit.is_uneven else ""
        advice = in_words(f"check the target, and look for {more}inputs that bear on it")
        return (
            None,
            f"{message}. Nearest neighbours and a linear fit find little or nothing either",
            [advice],
        )
    if not case.has_had(900):
        return None, message, [do("give it more steps ({})", ByHand("steps"))]
    bends = {"activation": "relu"} if case.reading.layers else {}
    usual = ADAM | bends | case.redraw | {"init": "he"}
    if news := case.news(usual):
        return None, message, [do("try {}", Steer(news))]
    return None, message, [do("try more units, with {}", Steer({"hidden": wider(case)}))]


def leak(case: Case, found: set[str]) -> Verdict:
    matters = found or case.reading.train.skill > 0.9  # any cure of another fault would feed on it
    if not matters or not (column := case.data.audit.leak):
        return None
    without = Steer({"ignore": (*case.in_force.shared.ignore, column)})
    return (
        None,
        f"Possible leak: the column {column} gives {case.data.summary.target} away on its own",
        [do("if it is not known beforehand, leave it out with {}", without)],
    )


_CAUSES: tuple[Check, ...] = (
    *(wrong_head, outliers, unscaled_inputs, penalty_too_strong, rate_too_high, rate_too_low),
    *(underfitting, overfitting, not_learning, leak),
)
_EXPLAINS_THE_NETWORK = (
    "wrong_head",
    "unscaled_inputs",
    "penalty_too_strong",
    "rate_too_high",
    "underfitting",
)


def explain(case: Case) -> list[Finding]:
    """Every finding: the causes, and then their symptoms."""
    inside = diagnose(case.evidence)
    found = {finding.kind: finding for finding in inside}
    for check in _CAUSES:
        if finding := finding_of(check.__name__, check(case, set(found))):
            found[finding.kind] = finding
    born_idle = ["dead_units", "inactive_units"] if case.evidence.has_low_biases else []
    suspects = (*_EXPLAINS_THE_NETWORK, *born_idle, *(it.kind for it in inside))
    cause = next((found[kind] for kind in suspects if kind in found and kind != "diverged"), None)
    for finding in inside:
        if cause and finding is not cause:
            found[finding.kind] = finding.under(cause)
    return causes_first(found.values())
