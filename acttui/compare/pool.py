"""Trains a comparison's variants: seeds in stacks, and stacks spread over the cores."""

import math
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from acttui.arrays import Array
from acttui.compare.variants import CURVE_SEEDS, Variant, curve_steps, shared_data
from acttui.errors import InputError
from acttui.scenario.result import Result
from acttui.scenario.scenario import Scenario
from acttui.train.replay import Replay

Job = tuple[int, Scenario, range]
Finished = tuple[int, list[tuple[Result, Array | None]]]
_runs_done: Any = None
"""Shared between the processes: how many runs' worth of steps have been made."""


def _run_job(job: Job, on_progress: Callable[[], None] = lambda: None) -> Finished:
    index, scenario, seeds = job
    replay, points = Replay(scenario, shared_data(scenario), tuple(seeds)), curve_steps(scenario)
    counted = 0

    def count(step: int) -> None:
        nonlocal counted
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
    runs_done = multiprocessing.RawValue("d", 0)  # no lock: it only moves a progress bar
    if cores == 1:
        _join(runs_done, leave_interrupts_to_parent=False)
        yield from (_run_job(job, lambda: show(runs_done.value)) for job in jobs)
        return
    with multiprocessing.Pool(cores, _join, [runs_done]) as pool:
        workers = multiprocessing.active_children()
        # A few jobs at a time, so that results cannot pile up ahead of a slow reader.
        waiting = deque(pool.apply_async(_run_job, [job]) for job in islice(jobs, 4 * cores))
        while waiting:
            waiting[0].wait(0.1)
            show(runs_done.value)
            if not all(worker.is_alive() for worker in workers):  # its job would never come back
                raise InputError("a training process was killed; if memory ran out, try --jobs 1")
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
