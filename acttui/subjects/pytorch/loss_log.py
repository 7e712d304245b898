"""The program's loss, and what guessing would score where its loss function shows that."""

import math
from collections import Counter, deque
from itertools import groupby
from typing import NamedTuple

import numpy as np

from acttui.arrays import Array
from acttui.observe.descent import STALLED, Descent, standard_error
from acttui.observe.history import BatchLosses
from acttui.observe.program_checks import LossUse, Spike
from acttui.subjects.pytorch.reports import LossCall, Numbers

_RECENT_STEPS, _TARGETS_KEPT, _MOST_FUNCTIONS, _MOST_CLASSES = 20, 4096, 16, 200_000
_MOST_BATCHES, _FEWEST_TARGETS = 512, 32


def _surprise(chances: Array) -> Array:
    surprise: Array = -np.log(np.maximum(chances, 1e-30))
    return surprise


class AgainstGuessing(NamedTuple):
    """Both losses are on the same late batches, as batches differ by more than the two may."""

    loss: float
    guessing: float
    has_enough_targets: bool
    """To tell a few per cent apart."""
    is_beaten_anyway: bool
    """By the loss over all of the latest steps, of which those batches are only a few."""


class _Batch(NamedTuple):
    step: int
    """Of the report, which may hold the batches of several steps."""
    own_step: int
    loss: float
    targets: Array


class _Function:
    """One call of a loss function in the program."""

    def __init__(self, call: LossCall) -> None:
        self.call, self.batches = call, deque[_Batch]()
        self._classes: Counter[float] = Counter()
        self.targets = np.empty((0, call.columns))

    def add(self, call: LossCall, numbers: Numbers, step: int) -> None:
        targets = numbers[call.targets].reshape(-1, call.columns)
        if self.targets.shape[1] != call.columns:
            self.targets = targets[:0]
            self.batches.clear()
        self.call = call
        self.targets = np.concatenate([targets, self.targets])[: _TARGETS_KEPT // call.columns]
        if call.are_classes and len(self._classes) < _MOST_CLASSES:
            self._classes.update(targets[targets >= 0].tolist())
        if call.value:
            self.batches.append(_Batch(step, call.step, float(numbers[call.value][0]), targets))
            while len(self.batches) > min(8 + _TARGETS_KEPT // targets.size, _MOST_BATCHES):
                self.batches.popleft()

    def guessing(self, targets: Array) -> float:
        """The loss on these targets of ignoring the inputs; 0 if that is not known."""
        name, seen = self.call.name, self.targets
        if name in ("cross_entropy", "nll_loss") and self.call.are_classes:
            counts = np.array([self._classes[it] or 1 for it in targets[targets >= 0].tolist()])
            return float(_surprise(counts / self._classes.total()).mean()) if len(counts) else 0.0
        if name.startswith("binary_cross_entropy"):
            ones = seen.mean(0)
            return float((targets * _surprise(ones) + (1 - targets) * _surprise(1 - ones)).mean())
        # Values picked out of the output are as a rule a reinforcement learner's, and move.
        if name == "mse_loss" and self.call.head:
            return float(np.square(targets - seen.mean(0)).mean())
        if name == "l1_loss" and self.call.head:
            return float(np.abs(targets - np.median(seen, 0)).mean())
        return 0.0

    @property
    def gets_one_class_at_a_time(self) -> bool:
        is_binary = self.call.name.startswith("binary") and self.call.columns == 1
        # A step may call it once for each class, as a GAN's does.
        steps = groupby(self.batches, lambda it: it.own_step)
        batches = [np.concatenate([it.targets[it.targets >= 0] for it in own]) for _, own in steps]
        if not (self.call.are_classes or is_binary) or sum(map(len, batches)) < 2 * _FEWEST_TARGETS:
            return False
        targets = np.concatenate(batches)
        commonest = np.unique(targets, return_counts=True)[1].max() / len(targets)
        unmixed = np.mean([(it == it[:1]).all() for it in batches])
        repeats = np.mean(targets[1:] == targets[:-1])
        return bool(commonest < 0.8 and unmixed > 0.8 and repeats > 0.9)

    def use(self) -> LossUse:
        call = self.call
        quantiles = np.quantile(np.nan_to_num(self.targets), np.linspace(0, 1, 101)).tolist()
        return LossUse(
            function=call.name,
            source=call.source,
            head=call.head,
            head_source=call.head_source,
            target_quantiles=tuple(quantiles),
            is_negative=any(batch.loss < 0 for batch in self.batches),
            crossed_shapes=call.crossed_shapes,
        )


class LossLog:
    def __init__(self) -> None:
        self.batches = BatchLosses()
        self.not_finite_since: int | None = None
        self._since_shown: list[float] = [0.0, 0]
        self._shown = self.last = math.nan
        self._changed_at = 0
        self.restart()

    def restart(self) -> None:
        """Another training has begun in the same program."""
        self._descent, self._recent = Descent(), deque[float](maxlen=_RECENT_STEPS)
        self._first: list[float] = []
        self.spike: Spike | None = None
        self._functions: dict[str, _Function] = {}
        self._has_been_negative = self.has_blown_up = False

    def note_change(self) -> None:
        self._descent, self.spike, self._changed_at = Descent(), None, self.batches.recorded

    def add(self, step: int, losses: Array) -> None:
        """Those of the steps up to `step`."""
        if not len(losses):
            return
        is_finite, first_step = np.isfinite(losses), step - len(losses)
        if is_finite.any():
            since = first_step + int(np.flatnonzero(is_finite)[-1]) + 2
            self.not_finite_since = since if since <= step else None
        elif self.not_finite_since is None:
            self.not_finite_since = first_step + 1
        self.last, finite = float(losses[-1]), losses[is_finite]
        if not len(finite):
            return
        self.batches.add(first_step, finite[:, None])
        self._descent.add(finite[:, None])
        self._notice_a_spike(first_step, finite)
        self._recent += finite[-_RECENT_STEPS:].tolist()
        self._first += finite[: max(3 - len(self._first), 0)].tolist()
        self._has_been_negative |= bool(finite.min() < 0)
        self.has_blown_up |= bool(finite.max() > 5 * max(self._first))
        total, count = self._since_shown
        self._since_shown = [total + float(finite.sum()), count + len(finite)]

    def _notice_a_spike(self, first_step: int, losses: Array) -> None:
        """The first loss that is far above the usual, and above where the run began."""
        if not self._first or (self.spike and self.spike.leap >= 1):
            return
        high = np.flatnonzero(losses > max(5 * self.recent, 2 * self._first[0]))
        if len(high):
            before = np.median([*self._recent, *losses[: high[0]]][-_RECENT_STEPS:])
            if before <= 2 * self._first[0]:  # or this is only more of an earlier one
                self.spike = Spike(first_step + int(high[0]) + 1, float(before))

    def add_calls(self, calls: list[LossCall], numbers: Numbers, step: int) -> None:
        for call in calls:
            key = f"{call.source} {call.name} {call.head_source}"
            if key in self._functions or len(self._functions) < _MOST_FUNCTIONS:
                self._functions.setdefault(key, _Function(call)).add(call, numbers, step)

    def mean_since_last_asked(self) -> float:
        total, count = self._since_shown
        self._since_shown, self._shown = [0.0, 0], total / count if count else self._shown
        return self.last if self.not_finite_since else self._shown

    @property
    def uses(self) -> tuple[LossUse, ...]:
        return tuple(function.use() for function in self._functions.values())

    @property
    def recent(self) -> float:
        latest = list(self._recent)[-max(len(self._recent) // 2, 1) :]
        return float(np.mean(latest)) if latest else math.nan

    @property
    def fall(self) -> float:
        start = float(np.mean(self._first)) if self._first else 0.0
        return 1 - self.recent / start if start > 0 else 0.0

    @property
    def is_stalled(self) -> bool:
        return self._descent.gain() < STALLED

    @property
    def is_sorted_by_class(self) -> bool:
        return any(it.gets_one_class_at_a_time for it in self._functions.values())

    @property
    def is_clearly_falling(self) -> bool:
        return self._descent.gain(errors=2) >= STALLED

    def against_guessing(self, step: int) -> AgainstGuessing | None:
        """None unless there is only one loss function, and what guessing would score is known."""
        functions = [it for it in self._functions.values() if it.call.name != "sub"]
        if len(functions) != 1 or self._has_been_negative or not functions[0].batches:
            return None
        function, since = functions[0], step - 0.3 * (step - self._changed_at)
        lately = [it for it in function.batches if it.step >= since] or [function.batches[-1]]
        targets = np.concatenate([batch.targets for batch in lately])
        guessing = function.guessing(targets)
        if not guessing > 0:
            return None
        _, _, means = self.batches.series()
        latest = means[len(means) * 7 // 8 :]
        at_worst = latest.mean() + 2 * standard_error(latest) if len(latest) else math.inf
        return AgainstGuessing(
            loss=float(np.mean([batch.loss for batch in lately])),
            guessing=guessing,
            has_enough_targets=targets.size >= _FEWEST_TARGETS,
            is_beaten_anyway=bool(at_worst < 0.9 * function.guessing(function.targets)),
        )

    def against_the_start(self) -> tuple[float, float]:
        """A stand-in: a network starts out about as good as guessing."""
        is_known = self._first and not self._has_been_negative
        return self.recent, self._first[0] if is_known else 0.0
