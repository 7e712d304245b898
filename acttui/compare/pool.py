"""Trains a comparison's variants: seeds in stacks, and stacks spread over the cores."""

import math
import multiprocessing
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, wait
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from acttui.arrays import Array
from acttui.compare.variants import CURVE_SEEDS, Variant, curve_steps, shared_data
from acttui.errors import InputError
from acttui.processes import training_pool
from acttui.scenario.result import Result
from acttui.scenario.scenario import Scenario
from acttui.train.replay import Replay

Job = tuple[int, Scenario, range]
Finished = tuple[int, list[tuple[Result, Array | None]]]
Watch = Callable[[float], bool | None]
"""Told how many runs' worth of steps have been made. It may say to stop."""

_RUNS_DONE, _STOP = range(2)
_shared: Any = None


def _run_job(job: Job, watch: Watch | None = None) -> Finished:
    index, scenario, seeds = job
    replay, points = Replay(scenario, shared_data(scenario), tuple(seeds)), curve_steps(scenario)
    counted = 0

    def count(step: int) -> bool:
        nonlocal counted
        _shared[_RUNS_DONE] += len(seeds) * (step - counted) / max(scenario.settings.last_step, 1)
        counted = step
        return bool(_shared[_STOP] or (watch and watch(_shared[_RUNS_DONE])))

    results = replay.run(count)
    if replay.was_cut_short:
        return index, []
    count(max(scenario.settings.last_step, 1))

    def curve(member: int, result: Result) -> Array | None:
        if result.seed >= CURVE_SEEDS:
            return None
        steps, _, means = replay.trainer.losses.series(member)
        stretch = np.searchsorted(points, steps, "right") - 1
        total, count = (np.bincount(stretch, it, len(points)) for it in (means, None))
        ended = (count == 0) | (points >= result.step)
        losses: Array = np.where(ended, np.inf, total / np.maximum(count, 1))
        return losses

    return index, [(result, curve(member, result)) for member, result in enumerate(results)]


def _jobs(variants: list[Variant], seeds: int, cores: int) -> Iterator[Job]:
    """All variants go through the seeds together, so an early stop still leaves pairs."""
    fair_share = math.ceil(seeds / (cores // math.gcd(cores, len(variants))))
    sizes = [min(variant.stack, fair_share) for variant in variants]
    for seed in range(seeds):
        for index, (variant, size) in enumerate(zip(variants, sizes, strict=True)):
            if seed % size == 0:
                yield index, variant.scenario, range(seed, min(seed + size, seeds))


def _receive(shared: Any) -> None:
    global _shared
    _shared = shared


def _finished_jobs(jobs: Iterator[Job], cores: int, watch: Watch) -> Generator[Finished]:
    global _shared
    _shared = multiprocessing.RawArray("d", 2)  # no lock: the count only moves a progress bar
    if cores == 1:
        for job in jobs:
            yield _run_job(job, watch)
            if watch(_shared[_RUNS_DONE]):
                return
        return
    with training_pool(cores, _receive, _shared) as pool:
        # A few jobs at a time, so that results cannot pile up ahead of a slow reader.
        waiting = deque(pool.submit(_run_job, job) for job in islice(jobs, 4 * cores))
        try:
            while waiting and not watch(_shared[_RUNS_DONE]):
                if wait([waiting[0]], 0.1).done:
                    yield waiting.popleft().result()
                    waiting.extend(pool.submit(_run_job, job) for job in islice(jobs, 1))
        except BrokenExecutor:
            if not watch(_shared[_RUNS_DONE]):
                raise InputError(
                    "a training process was killed; if memory ran out, try --jobs 1"
                ) from None
        finally:
            _shared[_STOP] = 1
            pool.shutdown(cancel_futures=True)
    yield from (it.result() for it in waiting if not it.cancelled() and not it.exception())


def run_all(
    variants: list[Variant], seeds: int, cores: int, watch: Watch
) -> Generator[tuple[Variant, Result]]:
    """Train every variant on seeds 0 to seeds − 1, adding each result to its variant."""
    cores = min(cores, seeds * len(variants))
    with closing(_finished_jobs(_jobs(variants, seeds, cores), cores, watch)) as finished:
        for index, runs in finished:
            for result, curve in runs:
                if result.seed == variants[index].runs:  # after a stop, no seed is skipped
                    variants[index].add(result, curve)
                    yield variants[index], result
