"""What a run came to, and the expectations that are checked against it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Any

import msgspec

from acttui.data.dataset import Summary
from acttui.errors import InputError, unknown
from acttui.protocol.findings import KINDS, ONLY_IN_PROGRAMS, Finding, as_keys, as_options
from acttui.protocol.reading import PARTS, Divergence, LayerReading, Reading
from acttui.scenario.settings import CONTROLS
from acttui.text import printable

Value = float | int | str | bool | None


def finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


@dataclass(frozen=True)
class LayerResult:
    activation: str
    alpha: float | None
    units: int
    dead: int
    inactive: int
    saturated: int
    dormant: int
    dead_fraction: float
    inactive_fraction: float
    saturated_fraction: float
    mean: float | None
    std: float | None
    grad_norm: float | None

    @staticmethod
    def of(layer: LayerReading) -> LayerResult:
        counts = (layer.dead, layer.inactive, layer.saturated)
        return LayerResult(
            layer.activation,
            layer.alpha,
            layer.units,
            *counts,
            layer.dormant,
            *(count / layer.units for count in counts),
            *map(finite, (layer.mean, layer.std, layer.grad_norm)),
        )


@dataclass(frozen=True)
class FindingResult:
    kind: str
    layer: int | None
    message: str
    remedy: str
    """As the dashboard's keys, in backticks."""
    headless_remedy: str
    """As options of the command line."""
    symptom_of: str | None

    @staticmethod
    def of(finding: Finding, overridden: Collection[str] = ()) -> FindingResult:
        remedies = as_keys(finding.remedies, CONTROLS), as_options(finding, overridden)
        return FindingResult(
            finding.kind, finding.layer, finding.message, *remedies, finding.symptom_of
        )


@dataclass(frozen=True)
class Expectation:
    metric: str
    step: int | None = None
    layer: int | None = None
    min: float | None = None
    max: float | None = None
    equals: Value = None

    @property
    def subject(self) -> str:
        layer = f" of layer {self.layer}" if self.layer else ""
        when = "at the end" if self.step is None else f"at step {self.step:,}"
        return f"{self.metric}{layer} {when}"

    @property
    def wanted(self) -> str:
        bounds = {"≥": self.min, "≤": self.max, "=": self.equals}
        return " and ".join(
            f"{sign} {show(bound)}" for sign, bound in bounds.items() if bound is not None
        )

    def accepts(self, value: Value) -> bool:
        if value is None or (self.equals is not None and value != self.equals):
            return False
        return isinstance(value, str) or not (
            (self.min is not None and value < self.min)
            or (self.max is not None and value > self.max)
        )

    def validate(self) -> None:
        known = LAYER_METRICS if self.layer else METRICS
        if self.metric not in known:
            if self.metric in LAYER_METRICS:
                raise InputError(f"{self.metric} is a figure of one layer; add `layer = N`")
            raise unknown("layer metric" if self.layer else "metric", self.metric, known)
        if (self.step or 0) < 0:
            raise InputError("`step` cannot be negative")
        if not self.wanted:
            raise InputError("give `min`, `max` or `equals`")
        if any(
            isinstance(it, float) and math.isnan(it) for it in (self.min, self.max, self.equals)
        ):
            raise InputError("nothing compares with NaN; give a number")
        if self.metric in _WORD_METRICS:
            if not isinstance(self.equals, str) or (self.min, self.max) != (None, None):
                raise InputError(f"{self.metric} is a word; use `equals` with the word in quotes")
            if self.metric == "status" and self.equals not in ("finished", "diverged"):
                raise unknown("status", self.equals, ["finished", "diverged"])
        elif isinstance(self.equals, str):
            raise InputError(f"{self.metric} is not a word; take the quotes off `equals`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise InputError("`min` is above `max`")


def show(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value).lower() if isinstance(value, bool) else printable(str(value))


@dataclass(frozen=True)
class Checked:
    metric: str
    step: int | None
    layer: int | None
    value: Value
    passed: bool
    message: str


@dataclass(frozen=True)
class Result:
    scenario: str
    status: str
    passed: bool
    step: int
    best_step: int | None
    kept: str
    """Whose figures these are: the `last` weights' or the `best` ones'."""
    seed: int
    train_loss: float | None
    validation_loss: float | None
    test_loss: float | None
    train_accuracy: float | None
    validation_accuracy: float | None
    test_accuracy: float | None
    baseline_accuracy: float | None
    balanced_accuracy: float | None
    class_accuracy: dict[str, float | None]
    """Empty unless the classes are uneven."""
    train_r2: float | None
    validation_r2: float | None
    test_r2: float | None
    dead_fraction: float
    inactive_fraction: float
    saturated_fraction: float
    gradient_ratio: float | None
    output_range: float | None
    weights_sha256: str
    train_seconds: float
    diverged_at: Divergence | None
    data: Summary
    layers: list[LayerResult]
    findings: list[FindingResult]
    expectations: list[Checked] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Such as how the run differs from the recording that it came from."""

    def value(self, metric: str, layer: int | None = None) -> Value:
        if metric in KINDS and not layer:
            return any(finding.kind == metric for finding in self.findings)
        if metric == "findings":
            return len(self.findings)
        owner: object = self.data if metric.startswith("data.") else self
        if layer:
            owner = self.layers[layer - 1]
        value: Value = getattr(owner, metric.removeprefix("data."))
        return value

    def check(self, expectation: Expectation) -> Checked:
        """An expectation for another step than this result's was never reached."""
        reached = expectation.step in (None, self.step)
        value = self.value(expectation.metric, expectation.layer) if reached else None
        found = f"found {show(value)}" if value is not None else "there is no such figure"
        if not reached:
            found = f"never reached: the run stopped at step {self.step:,}"
        message = f"{expectation.subject}: wanted {expectation.wanted}, {found}"
        passed = expectation.accepts(value)
        return Checked(
            expectation.metric, expectation.step, expectation.layer, value, passed, message
        )

    @property
    def failures(self) -> list[str]:
        """Why `passed` is false."""
        missed = [checked.message for checked in self.expectations if not checked.passed]
        return missed or [
            it.message for it in self.findings if it.kind == "diverged" and not self.passed
        ]

    def to_json(self, **extra: Any) -> str:
        return msgspec.json.encode(msgspec.to_builtins(self) | extra).decode()


def figures(reading: Reading, classes: tuple[str, ...]) -> dict[str, Any]:
    """The fields of a result that come straight from a reading."""
    fits, shown = {part: getattr(reading, part) for part in PARTS}, reading.shown
    by_class = zip(classes, map(finite, shown.class_scores.tolist()), strict=True)
    return {
        **{f"{part}_loss": finite(fit.loss) for part, fit in fits.items()},
        **{
            f"{part}_accuracy": finite(fit.score) if classes else None for part, fit in fits.items()
        },
        **{f"{part}_r2": None if classes else finite(fit.score) for part, fit in fits.items()},
        "baseline_accuracy": shown.guess_score if classes else None,
        "balanced_accuracy": finite(shown.balanced_score),
        "class_accuracy": dict(by_class) if shown.is_uneven else {},
        **{
            f"{state}_fraction": reading.share(state) for state in ("dead", "inactive", "saturated")
        },
        "gradient_ratio": finite(reading.gradient_ratio),
        "output_range": finite(reading.output_range),
        "layers": [LayerResult.of(layer) for layer in reading.layers],
    }


_NOT_FIGURES = {
    "passed",
    "class_accuracy",
    "diverged_at",
    "data",
    "layers",
    "expectations",
    "notes",
}
METRICS = [
    *(item.name for item in fields(Result) if item.name not in _NOT_FIGURES),
    *(
        f"data.{name}"
        for name in ("task", "train_rows", "validation_rows", "test_rows", "features")
    ),
    *(kind for kind in KINDS if kind not in ONLY_IN_PROGRAMS),
]
LAYER_METRICS = [item.name for item in fields(LayerResult)]
_WORD_METRICS = {"scenario", "status", "kept", "weights_sha256", "activation", "data.task"}
