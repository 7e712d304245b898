"""Variants of a scenario, and what their runs on many seeds come to."""

import math
from array import array
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Dataset
from acttui.errors import InputError, about
from acttui.protocol.kinds import show_value
from acttui.scenario.in_force import no_alpha
from acttui.scenario.result import Result
from acttui.scenario.scenario import Scenario
from acttui.train.length import planned
from acttui.train.limits import count_parameters, layer_sizes
from acttui.train.replay import scenario_data
from acttui.train.sources import data_key
from acttui.train.trainer import Trainer

MAX_VARIANTS, MAX_SEEDS = 1000, 1_000_000
_MOST_IN_A_STACK = 64
_VALUES_IN_A_STACK = 150_000  # past a core's cache, stacking gains nothing
_LOADED_BYTES = 300_000_000
CURVE_SEEDS, _CURVE_POINTS = 128, 200
FIGURES = ("loss", "score", "dead_fraction", "inactive_fraction")


@dataclass
class Variant:
    """One choice of settings, and what its runs have come to. Run n is seed n."""

    values: dict[str, Any]
    scenario: Scenario
    regression: bool
    ranked_on: str
    scored_on: str
    """Parts of the data."""
    stack: int
    loss_scale: float
    """Brings its losses to the same units as the other variants'."""
    runs: int = 0
    passed: int = 0
    diverged: int = 0
    held: list[int] = field(default_factory=list)
    """For each expectation, on how many seeds it held."""
    _figures: array[float] = field(default_factory=lambda: array("d"))
    _curves: list[Array] = field(default_factory=list)

    @property
    def label(self) -> str:
        return _label(self.values) or self.scenario.name

    def add(self, result: Result, curve: Array | None) -> None:
        diverged, part = result.status == "diverged", self.scored_on
        self.runs += 1
        self.passed += result.passed
        self.diverged += diverged
        held = self.held or [0] * len(result.expectations)
        self.held = [count + it.passed for count, it in zip(held, result.expectations, strict=True)]
        loss = getattr(result, f"{self.ranked_on}_loss")
        score = getattr(result, f"{part}_r2" if self.regression else f"{part}_accuracy")
        # A run that diverged ranks below every run that did not.
        self._figures.append(math.inf if diverged or loss is None else loss * self.loss_scale)
        self._figures.append(math.nan if score is None else score)
        self._figures.extend([result.dead_fraction, result.inactive_fraction])
        if curve is not None:
            self._curves.append(curve)

    def figure(self, name: str) -> Array:
        return np.array(self._figures[FIGURES.index(name) :: len(FIGURES)])

    def median_curve(self) -> tuple[Array, Array]:
        """Steps, and the median over seeds of the mean batch loss."""
        return curve_steps(self.scenario), np.median(self._curves, 0) * self.loss_scale


def curve_steps(scenario: Scenario) -> Array:
    last = scenario.settings.last_step
    return np.linspace(0, last, min(last, _CURVE_POINTS), endpoint=False).astype(int)


_loaded: dict[tuple[object, ...], Dataset] = {}


def shared_data(scenario: Scenario) -> Dataset:
    """Each set is loaded once in a process, for as many as fit the budget."""
    key = data_key(scenario.settings)
    if key not in _loaded:
        if sum(it.train.x.nbytes for it in _loaded.values()) > _LOADED_BYTES:
            _loaded.clear()
        _loaded[key] = scenario_data(scenario)
    return _loaded[key]


def _label(values: dict[str, Any]) -> str:
    return " ".join(f"{name}={show_value(value)}" for name, value in values.items())


def plan(scenario: Scenario, vary: list[tuple[str, list[Any]]], seeds: int) -> list[Variant]:
    """The grid of variants, each checked before any is trained."""
    names = [name for name, _ in vary]
    if "seed" in names or len(set(names)) < len(names):
        raise InputError("--vary takes each setting once, and not seed; use --seeds for that")
    if math.prod(len(values) for _, values in vary) > MAX_VARIANTS:
        raise InputError(f"--vary makes more than the limit of {MAX_VARIANTS:,} variants")
    if seeds > MAX_SEEDS:
        raise InputError(f"--seeds is over the limit of {MAX_SEEDS:,}")
    _loaded.clear()
    variants, has_alpha = [], False
    for chosen in product(*(values for _, values in vary)):
        values = dict(zip(names, chosen, strict=True))
        with about(_label(values) or None):
            varied = replace(scenario.with_settings(values), recorded=None)
            data = shared_data(varied)
            varied = planned(varied, data)
            layers = Trainer(varied, data).in_force.layers
        has_alpha |= any(layer.alpha is not None for layer in layers)
        sizes, rows = layer_sizes(varied.settings, data), len(data.train)
        batch = min(varied.settings.batch_size or rows, rows)
        values_each = count_parameters(sizes) + batch * sum(sizes) + rows // 8
        stack = min(max(1, _VALUES_IN_A_STACK // values_each), _MOST_IN_A_STACK)
        regression = data.summary.task == "regression"
        scored_on = "test" if len(data.test) else "train"
        variants.append(
            Variant(
                values,
                varied,
                regression,
                "validation" if len(data.validation) else scored_on,
                scored_on,
                stack,
                data.preprocessing.target_scale**2,
            )
        )
    if "alpha" in names and not has_alpha:
        raise no_alpha(layers[0].activation)
    shares = {(it.ranked_on, it.scenario.settings.validation_share) for it in variants}
    if len(shares) > 1:  # their validation rows differ
        variants = [replace(variant, ranked_on=variant.scored_on) for variant in variants]
    if len({variant.loss_scale for variant in variants}) == 1:
        variants = [replace(variant, loss_scale=1.0) for variant in variants]
    return variants


def ranked(variants: list[Variant]) -> list[Variant]:
    """Those that have runs, by median loss."""
    return sorted((it for it in variants if it.runs), key=lambda it: np.median(it.figure("loss")))


@dataclass(frozen=True)
class Duel:
    """Two variants compared seed by seed, by an exact two-sided sign test."""

    wins: int
    losses: int
    seeds: int

    @staticmethod
    def between(first: Variant, second: Variant) -> Duel:
        seeds = min(first.runs, second.runs)
        ours, theirs = first.figure("loss")[:seeds], second.figure("loss")[:seeds]
        return Duel(int((ours < theirs).sum()), int((ours > theirs).sum()), seeds)

    @property
    def p_value(self) -> float:
        """The chance of a split this uneven if each seed were the toss of a coin."""
        tosses = self.wins + self.losses
        whole = math.lgamma(tosses + 1) - tosses * math.log(2)
        tail = sum(
            math.exp(whole - math.lgamma(heads + 1) - math.lgamma(tosses - heads + 1))
            for heads in range(min(self.wins, self.losses) + 1)
        )
        return min(1.0, 2 * tail)


def threshold(variants: int) -> float:
    """The p-value under which a difference is real, so that luck passes it at most 1 time in 20.

    The best is picked by the results, so any pair of variants could have been the one tested.
    """
    return 0.05 / math.comb(variants, 2)
