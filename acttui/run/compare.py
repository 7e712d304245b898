"""Variants of a scenario on many seeds."""

import math
import multiprocessing
import os
import signal
from array import array
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Dataset
from acttui.errors import InputError, about
from acttui.run.replay import Replay, build_trainer, scenario_data
from acttui.run.result import Result
from acttui.run.scenario import Scenario
from acttui.run.settings import show_value
from acttui.run.sources import data_key
from acttui.run.trainer import count_parameters, layer_sizes

MAX_VARIANTS, MAX_SEEDS = 1000, 1_000_000
_MOST_IN_A_STACK = 64
_VALUES_IN_A_STACK = 150_000  # past a core's cache, stacking gains nothing
CURVE_SEEDS, _CURVE_POINTS = 128, 200
FIGURES = ("loss", "score", "dead_fraction", "inactive_fraction")


@dataclass
class Variant:
    """One choice of settings, and what its runs have come to. Run n is seed n."""

    values: dict[str, Any]
    scenario: Scenario
    regression: bool
    held_out: bool
    stack: int
    runs: int = 0
    passed: int = 0
    diverged: int = 0
    held: list[int] = field(default_factory=list)
    """For each expectation, on how many seeds it held."""
    _figures: "array[float]" = field(default_factory=lambda: array("d"))
    _curves: list[Array] = field(default_factory=list)

    @property
    def label(self) -> str:
        return (
            " ".join(f"{k}={show_value(v)}" for k, v in self.values.items()) or self.scenario.name
        )

    def add(self, result: Result, curve: Array | None) -> None:
        diverged, part = result.status == "diverged", "test" if self.held_out else "train"
        self.runs += 1
        self.passed += result.passed
        self.diverged += diverged
        held = self.held or [0] * len(result.expectations)
        self.held = [count + it.passed for count, it in zip(held, result.expectations, strict=True)]
        loss = getattr(result, f"{part}_loss")
        score = getattr(result, f"{part}_r2" if self.regression else f"{part}_accuracy")
        # A run that diverged ranks below every run that did not.
        self._figures.append(math.inf if diverged or loss is None else loss)
        self._figures.append(math.nan if score is None else score)
        self._figures.extend([result.dead_fraction, result.inactive_fraction])
        if curve is not None:
            self._curves.append(curve)

    def figure(self, name: str) -> Array:
        return np.array(self._figures[FIGURES.index(name) :: len(FIGURES)])

    def median_curve(self) -> tuple[Array, Array]:
        """Steps, and the median over seeds of the mean batch loss."""
        return curve_steps(self.scenario), np.median(self._curves, 0)


def curve_steps(scenario: Scenario) -> Array:
    last = scenario.settings.last_step
    return np.linspace(0, last, min(last, _CURVE_POINTS), endpoint=False).astype(int)


_loaded: dict[tuple[object, ...], Dataset] = {}


def _data(scenario: Scenario) -> Dataset:
    """A process keeps the latest set only, since it may be large."""
    key = data_key(scenario.settings)
    if key not in _loaded:
        _loaded.clear()
        _loaded[key] = scenario_data(scenario)
    return _loaded[key]


def plan(scenario: Scenario, vary: list[tuple[str, list[Any]]]) -> list[Variant]:
    """The grid of variants, each checked before any is trained."""
    names = [name for name, _ in vary]
    if "seed" in names or len(set(names)) < len(names):
        raise InputError("--vary takes each setting once, and not seed; use --seeds for that")
    if math.prod(len(values) for _, values in vary) > MAX_VARIANTS:
        raise InputError(f"--vary makes more than the limit of {MAX_VARIANTS:,} variants")
    _loaded.clear()
    variants = []
    for chosen in product(*(values for _, values in vary)):
        values = dict(zip(names, chosen, strict=True))
        with about(" ".join(f"{k}={show_value(v)}" for k, v in values.items()) or None):
            varied = replace(scenario.with_settings(values), recorded=None)
            data = _data(varied)
            build_trainer(varied, data)
        sizes, rows = layer_sizes(varied.settings, data), len(data.train)
        batch = min(varied.settings.batch_size or rows, rows)
        values_each = count_parameters(sizes) + batch * sum(sizes) + rows // 8
        stack = min(max(1, _VALUES_IN_A_STACK // values_each), _MOST_IN_A_STACK)
        regression = data.summary.task == "regression"
        variants.append(Variant(values, varied, regression, len(data.test) > 0, stack))
    return variants


Job = tuple[int, Scenario, range]


Finished = tuple[int, list[tuple[Result, Array | None]]]
_runs_done: Any = None
"""Shared between the processes: how many runs' worth of steps have been made."""


def _run_job(job: Job, on_progress: Callable[[], None] = lambda: None) -> Finished:
    index, scenario, seeds = job
    replay, points, counted = (
        Replay(scenario, _data(scenario), tuple(seeds)),
        curve_steps(scenario),
        0,
    )

    def count(step: int) -> None:
        nonlocal counted
        with _runs_done.get_lock():
            _runs_done.value += len(seeds) * (step - counted) / max(scenario.settings.last_step, 1)
        counted = step
        on_progress()

    results = replay.run(count)
    count(max(scenario.settings.last_step, 1))

    def curve(member: int, result: Result) -> Array | None:
        if result.seed >= CURVE_SEEDS:
            return None
        steps, _, means = replay.losses.series(member)
        stretch = np.searchsorted(points, steps, "right") - 1
        total, count = (np.bincount(stretch, it, len(points)) for it in (means, None))
        ended = (count == 0) | (points >= result.step)
        return np.where(ended, np.inf, total / np.maximum(count, 1))

    return index, [(result, curve(member, result)) for member, result in enumerate(results)]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _jobs(variants: list[Variant], seeds: int, cores: int) -> Iterator[Job]:
    """All variants go through the seeds together, so an early stop still leaves pairs."""
    fair_share = math.ceil(seeds / (cores // math.gcd(cores, len(variants))))
    sizes = [min(variant.stack, fair_share) for variant in variants]
    for seed in range(seeds):
        for index, (variant, size) in enumerate(zip(variants, sizes, strict=True)):
            if seed % size == 0:
                yield index, variant.scenario, range(seed, min(seed + size, seeds))


def _join(runs_done: Any, leave_interrupts_to_parent: bool = True) -> None:
    global _runs_done
    _runs_done = runs_done
    if leave_interrupts_to_parent:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _finished_jobs(
    jobs: Iterator[Job], cores: int, show: Callable[[float], None]
) -> Generator[Finished]:
    runs_done = multiprocessing.Value("d", 0)
    if cores == 1:
        _join(runs_done, leave_interrupts_to_parent=False)
        yield from (_run_job(job, lambda: show(runs_done.value)) for job in jobs)
        return
    with multiprocessing.Pool(cores, _join, [runs_done]) as pool:
        # A few jobs at a time, so that results cannot pile up ahead of a slow reader.
        waiting = deque(pool.apply_async(_run_job, [job]) for job in islice(jobs, 4 * cores))
        while waiting:
            waiting[0].wait(0.1)
            show(runs_done.value)
            if waiting[0].ready():
                waiting.extend(pool.apply_async(_run_job, [job]) for job in islice(jobs, 1))
                yield waiting.popleft().get()


def run_all(
    variants: list[Variant], seeds: int, cores: int, show: Callable[[float], None] = lambda _: None
) -> Generator[tuple[Variant, Result]]:
    """Train every variant on seeds 0 to seeds − 1, adding each result to its variant."""
    cores = min(cores, seeds * len(variants))
    with closing(_finished_jobs(_jobs(variants, seeds, cores), cores, show)) as finished:
        for index, runs in finished:
            for result, curve in runs:
                variants[index].add(result, curve)
                yield variants[index], result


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
    def between(first: Variant, second: Variant) -> "Duel":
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
