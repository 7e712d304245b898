"""The program's weights: their gradients, their updates, and those that training misses."""

import math
import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from acttui.arrays import Array
from acttui.observe.program_checks import Updates
from acttui.observe.tally import norm
from acttui.protocol.probes import WeightRow
from acttui.subjects.pytorch.reports import Look, Numbers, Span, WeightNews

_FRAMES_TO_BE_SURE, _FRAMES_UNTIL_IDLE = 5, 20
_SETTLING_STEPS = 5  # Adam's first updates are as large as the rate, whatever the gradient


@dataclass
class Weight:
    news: WeightNews
    state: str = "none"
    grad_norm: float = math.nan
    update_ratio: float = math.nan
    judged_ratio: float = math.nan
    least_size: float = 0.0
    leap: float = 0.0
    """How far it has moved since the frame before, over its size."""
    sample: Array = field(default_factory=lambda: np.empty(0, np.float32))
    frames: int = 0
    last_frame: int = 0
    has_had_a_gradient: bool = False
    has_had_a_slope: bool = False
    moved_at: int = 0
    """The latest frame by which it had."""

    @property
    def has_moved(self) -> bool:
        return self.moved_at > 0

    def note_update(self, sample: Array, moved: float, frame: int) -> None:
        size, earlier = norm(sample), self.sample
        if not len(earlier) and not size:
            # One that starts at zero is judged by the size that such weights usually have.
            self.least_size = 0.3 * math.sqrt(len(sample) / math.prod(self.news.shape[1:]))
        drift = norm(sample - earlier) if len(earlier) == len(sample) else 0.0
        if moved or drift:
            self.moved_at = frame
        self.update_ratio = moved / size if size else math.nan
        self.judged_ratio = moved / (max(size, self.least_size) or math.nan)
        self.leap = drift / (max(norm(earlier), self.least_size) or math.inf)
        self.sample = sample

    @property
    def is_frozen(self) -> bool:
        return self.state == "frozen"


class WeightLog:
    def __init__(self) -> None:
        self.weights: dict[int, Weight] = {}
        self._frames = self._earlier_frames = self.updated_at = self.leap_began = 0
        self.leap = 0.0
        """How far the middle layer moved between the last two frames, over its size."""
        self._is_a_matrix_unheld = self.are_cleared_too_soon = False
        self._uncleared: deque[str | None] = deque(maxlen=6)
        self.restart()

    def restart(self) -> None:
        """The rate has been changed, so earlier updates say nothing of it."""
        self._typical: deque[float] = deque(maxlen=5)
        self._largest: deque[float] = deque(maxlen=256)
        self._peak = math.nan, 0

    def put_behind(self) -> None:
        """Weights that are not seen again were those of an earlier training."""
        self._earlier_frames = self._frames

    def add(self, look: Look, numbers: Numbers, step: int, has_an_optimizer: bool) -> None:
        for news in look.weights:
            known = self.weights.get(news.number)
            if known and known.news.generation == news.generation:
                known.news = news
            else:
                self.weights[news.number] = Weight(news)
        self._frames += look.is_frame
        for number, state in look.gradient_states:
            if weight := self.weights.get(number):
                weight.state, weight.last_frame = state, self._frames
                weight.frames += state != "frozen"
                weight.has_had_a_gradient |= state in ("some", "earlier")
                weight.grad_norm = math.nan if state in ("frozen", "some") else 0.0
        if self._frames > self._earlier_frames:
            for weight in self.weights.values():
                if 0 < weight.last_frame <= self._earlier_frames:  # its optimizer has finished
                    weight.state, weight.grad_norm = "frozen", math.nan
        for members, span in look.gradient_norms:
            for number, size in zip(members, numbers[span].tolist(), strict=True):
                self.weights[number].grad_norm = size
                self.weights[number].has_had_a_slope |= size != 0
        for update in look.updates:
            moved = list(self._add_update(*update, numbers))
            if not has_an_optimizer or any(it.news.optimizer_at is not None for it in moved):
                self._note_ratios([it.judged_ratio for it in moved if it.grad_norm != 0], step)
                self.leap = statistics.median_low([it.leap for it in moved] or [0.0])
                self.leap_began, self.updated_at = self.updated_at, step
        matrices = (it for it in self.in_use() if len(it.news.shape) > 1)
        self._is_a_matrix_unheld = any(self.why_untrained(it, True) == "unheld" for it in matrices)
        for span in look.were_cleared:
            self.are_cleared_too_soon = bool(numbers[span].any())
        self._uncleared += [at if numbers[span][0] else None for at, span in look.uncleared]

    def _add_update(
        self, members: list[int], sizes: list[int], before: Span, change: Span, numbers: Numbers
    ) -> Iterator[Weight]:
        starts = np.cumsum(sizes[:-1])
        parts = zip(
            np.split(numbers[before], starts), np.split(numbers[change], starts), strict=True
        )
        for number, (sample, moves) in zip(members, parts, strict=True):
            weight = self.weights[number]
            weight.note_update(sample, norm(moves), self._frames)
            if not weight.is_frozen:
                yield weight

    def _note_ratios(self, ratios: list[float], step: int) -> None:
        if ratios := [ratio for ratio in ratios if math.isfinite(ratio)]:
            middle = statistics.median_low(ratios)
            if not middle <= self._peak[0]:
                self._peak = middle, step
            self._typical.append(middle)
            if step > _SETTLING_STEPS or not max(ratios):
                self._largest.append(max(ratios))

    def updates(self, is_warming_up: bool) -> Updates:
        typical, largest = (
            statistics.median(it) if it else math.nan for it in (self._typical, self._largest)
        )
        if self._largest:  # a rate that has been rising is judged as it is now
            largest = max(largest, self._largest[-1])
        if largest == 0 and any(
            it.moved_at > self._frames - 3 for it in self.in_use() if it.has_moved
        ):
            largest = math.nan  # few values move in a step, and the sample missed them
        return Updates(typical, largest, *self._peak, is_warming_up)

    def uncleared_at(self, optimizers: int) -> str | None:
        """With several optimizers, the verdicts on each are mixed with the others'."""
        found = [at for at in self._uncleared if at is not None]
        is_always = len(found) >= max(3, len(self._uncleared) // max(optimizers, 1))
        return found[-1] if is_always and self.updates(False).largest != 0 else None

    def in_use(self) -> list[Weight]:
        recent = self._frames - _FRAMES_UNTIL_IDLE
        earlier = self._earlier_frames if self._frames > self._earlier_frames else 0
        return [it for it in self.weights.values() if it.last_frame > max(recent, earlier)]

    def why_untrained(self, weight: Weight, has_an_optimizer: bool) -> str:
        news = weight.news
        if weight.frames < _FRAMES_TO_BE_SURE or weight.is_frozen:
            return ""
        if news.optimizer_at is None and has_an_optimizer:
            is_left_out = weight.has_had_a_gradient and not weight.has_moved
            is_a_matrix = len(news.shape) > 1  # only those are sampled, to see if they move
            return "unheld" if is_left_out and (is_a_matrix or self._is_a_matrix_unheld) else ""
        if not weight.has_had_a_gradient and not weight.has_moved:
            return "cut" if news.cut_at else "unused"
        is_always_zero = weight.grad_norm == 0 and not weight.has_had_a_slope
        return "zero" if is_always_zero and weight.state == "some" else ""

    def rows(self, with_models: bool, has_an_optimizer: bool) -> Iterator[WeightRow]:
        words = {"unheld": "no optimizer", "zero": "zero gradient", "": ""}
        for weight in self.in_use():
            if len(weight.news.shape) > 1:
                why = self.why_untrained(weight, has_an_optimizer)
                yield WeightRow(
                    weight_name(weight.news, with_models),
                    weight.news.shape,
                    "frozen" if weight.is_frozen else words.get(why, "no gradient"),
                    bool(why),
                    float(weight.sample.std(dtype=np.float64)) if len(weight.sample) else math.nan,
                    weight.grad_norm,
                    math.nan if weight.is_frozen else weight.update_ratio,
                )


def weight_name(news: WeightNews, with_model: bool) -> str:
    return f"{news.model}.{news.name}" if with_model and news.model else news.name
