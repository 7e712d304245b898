"""How long to train a regression on few rows.

So few rows are soon memorized, and a share of them is too small to show when. So none is held out,
and the number of steps is chosen beforehand, by cross-validation.
"""

import math
from dataclasses import replace

import numpy as np

from acttui.data.dataset import Dataset
from acttui.data.split import FEW_ROWS
from acttui.net.layers.base import Named
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import DEFAULT_STEPS
from acttui.train.limits import blas_threads, count_parameters, layer_sizes
from acttui.train.measure import Scoring
from acttui.train.sources import until
from acttui.train.trainer import Trainer, after_events

FOLDS = 5
_MOST_PARAMETERS = 1_000_000
_CANDIDATES = (*(round(2 ** (half / 2)) for half in range(2, 23)), DEFAULT_STEPS)
_PATIENCE, _LEAST_TRIED = 6, 128  # it looks this many times as far as the best so far


def planned(scenario: Scenario, data: Dataset, start: Named | None = None) -> Scenario:
    """With every setting that depends on the data worked out."""
    scenario = scenario.on(data)
    settings = scenario.settings
    has_seen_the_rows = start is not None and not settings.refit
    if has_seen_the_rows or not _is_left_to_folds(scenario, data):
        return scenario
    with blas_threads(settings.threads):
        steps = _best_steps(scenario, data, start)
    if steps is None:
        return scenario
    settings = until(steps, settings, scenario.events, data, best=False)
    return replace(scenario, settings=settings, is_length_chosen=True)


def _is_left_to_folds(scenario: Scenario, data: Dataset) -> bool:
    is_small = count_parameters(layer_sizes(scenario.settings, data)) <= _MOST_PARAMETERS
    has_few_rows = FOLDS <= len(data.train) < FEW_ROWS and not len(data.validation)
    is_regression = not data.summary.classes
    return scenario.settings.leaves_the_choice and is_regression and has_few_rows and is_small


def _best_steps(scenario: Scenario, data: Dataset, start: Named | None) -> int | None:
    """None if training diverges, which the run itself should then show."""
    # One seed chooses for all, so that seeds can train side by side.
    scenario = replace(scenario, settings=replace(scenario.settings, seed=0))
    fold_of_row = np.arange(len(data.train)) % FOLDS
    folds = []
    for fold in range(FOLDS):
        rest = replace(data, train=data.train[fold_of_row != fold])
        folds.append((Trainer(scenario, rest, start=start), data.train[fold_of_row == fold]))

    named = [it.step for it in scenario.events] + [it.step for it in scenario.pages]
    named += [it.step or 0 for it in scenario.expectations]
    least = min(max(named, default=0), DEFAULT_STEPS)
    lowest, best = math.inf, None
    for steps in sorted({max(it, least) for it in _CANDIDATES}):
        if best and steps > max(_PATIENCE * best, _LEAST_TRIED):
            break
        loss = 0.0
        for trainer, left_out in folds:
            trainer.run_to(after_events(scenario.events, steps))
            if trainer.stopped:
                return None
            scoring = Scoring(trainer.network(), data, {"validation": left_out})
            loss += scoring.finish().fits()["validation"].loss * len(left_out)
        if loss < lowest:
            lowest, best = loss, steps
    return best


def why_so_long(scenario: Scenario) -> list[str]:
    """A note for the user, if the length was chosen for them."""
    if not scenario.is_length_chosen:
        return []
    steps = scenario.settings.steps
    return [f"With so few rows, {FOLDS}-fold cross-validation chose to stop at step {steps:,}."]
