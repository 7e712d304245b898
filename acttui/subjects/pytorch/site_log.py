"""One activation of the program, from the rows that have been seen to pass it lately."""

import re
from collections import Counter, deque
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from acttui.arrays import Array
from acttui.probe.schedule import ROWS_TO_CONFIRM
from acttui.protocol.reading import LayerReading
from acttui.subjects.pytorch.function import Function
from acttui.subjects.pytorch.reports import Numbers, Sighting, SiteNews, WeightNews

_SAMPLES_POOLED, _VALUES_KEPT = 4, 2048
_SUDDEN = 0.3  # with this much more silent on as many rows, what came before is out of date
# A healthy sparse layer can be 87% silent over 32 rows. So the fewer the rows, the larger the
# share of silent units that it takes to be believed.
_ROWS_FOR_A_SHARE = ((2048, 0.0), (512, 0.9), (128, 0.97), (32, 1.0))


class _Count(NamedTuple):
    number: int
    first_step: int
    rows: int
    evidence: int
    silent_share: float


class SiteLog:
    def __init__(self, news: SiteNews, numbers: Numbers) -> None:
        self.name = self.source = ""
        self.last_look = self.last_step = self._counted = 0
        self._last_fired = np.full(news.units, -1)
        """For each unit, the number of the latest count in which it did."""
        self._counts: deque[_Count] = deque()
        self._samples: deque[tuple[int, Array]] = deque(maxlen=_SAMPLES_POOLED)
        self._is_outdated = self.began_idle = False
        self.is_past = False
        """Only an earlier training in the same program has used it."""
        self.news, self._began_at = news, 0
        self.describe(news, numbers)

    def describe(self, news: SiteNews, numbers: Numbers) -> None:
        name, alpha = news.swap or (news.activation, news.alpha)
        alpha = alpha if name in ("leaky_relu", "elu") else None
        if news.generation != self.news.generation:
            self.forget()
        self.news = news
        self.function = Function(name, alpha, *(numbers[span] for span in news.curve))

    def forget(self) -> None:
        """It has been changed. What was seen before stands only until something is seen again."""
        self._is_outdated = True

    def add(self, seen: Sighting, numbers: Numbers, first_step: int, step: int) -> None:
        if self._is_outdated:
            self._counts.clear()
            self._began_at = first_step - 1
        self._counted += 1
        is_silent, counts = numbers[seen.tops] <= 0, self._counts  # NaN is not silence
        self._last_fired[~is_silent] = self._counted
        count = _Count(self._counted, first_step, seen.rows, seen.evidence, is_silent.mean())
        while any(
            it.rows <= count.rows and it.silent_share < count.silent_share - _SUDDEN
            for it in counts
        ):
            counts.popleft()
        counts.append(count)
        spare, middle = self.evidence - ROWS_TO_CONFIRM, (self._began_at + step) // 2
        while len(counts) > 1 and (counts[0].evidence <= spare or self._may_mislead(middle)):
            spare -= counts.popleft().evidence
        if seen.sample:
            oldest = max(0.8 * step, counts[0].first_step)
            while self._samples and (self._is_outdated or self._samples[0][0] < oldest):
                self._samples.popleft()
            self._samples.append((step, numbers[seen.sample].reshape(-1, self.news.units)))
        if seen.sample and self._counted == 1:
            first = self.reading(0, False)
            self.began_idle = (
                max(first.saturated, first.inactive * first.rectifier) > 0.6 * first.units
            )
        if seen.alphas:
            self.function = self.function.with_leak(float(numbers[seen.alphas].mean()))
        self._is_outdated &= not seen.sample

    def _may_mislead(self, middle: int) -> bool:
        """Units that were alive in the first half of a run may have died since."""
        believed = self.silent.mean()
        has_room_to_differ = believed < 0.84 and self._counts[-1].silent_share > believed + 0.1
        return bool(self._counts[0].first_step <= middle and has_room_to_differ)

    @property
    def has_a_sample(self) -> bool:
        return bool(self._samples)

    @property
    def evidence(self) -> int:
        return sum(count.evidence for count in self._counts)

    @property
    def silent(self) -> Array:
        silent: Array = self._last_fired < self._counts[0].number
        return silent

    @property
    def is_confirmed(self) -> bool:
        """Are there rows enough for a finding to rest on the count of silent units?"""
        share, evidence = self.silent.mean(), self.evidence
        return any(evidence >= rows and share >= least for rows, least in _ROWS_FOR_A_SHARE)

    @property
    def is_suspect(self) -> bool:
        """Would a burst of rows be likely to change the verdict?"""
        lately = (self._last_fired < self._counted).mean()
        is_open = not self.is_confirmed or lately > self.silent.mean() + 0.3
        return self.function.is_rectifier and bool(lately >= 0.6) and is_open

    def _pool(self) -> Array:
        """(rows, units), the latest first."""
        return np.concatenate([sample for _, sample in reversed(self._samples)])

    @property
    def spread(self) -> float:
        """Of a unit's z from row to row."""
        return float(np.sqrt(self._pool().var(0, dtype=np.float64).mean()))

    def inputs(self) -> Array:
        values = self._pool().ravel()
        return values[:: len(values) // _VALUES_KEPT | 1].copy()

    def reading(self, grad_norm: float, is_frozen: bool) -> LayerReading:
        reading = self.function.tally(self.name, self._pool().T).reading(grad_norm, ~self.silent)
        # An image's sample is of its pixels, and a blank pixel says nothing of the image.
        is_of_images = self._counts[-1].evidence > self._counts[-1].rows
        return replace(
            reading,
            silent_rows=0.0 if is_of_images else reading.silent_rows,
            firing=reading.firing.astype(np.float32),
            rows_seen=sum(count.rows for count in self._counts),
            source=self.source,
            is_frozen=is_frozen,
        )


def layer_of(weight: WeightNews) -> str:
    return re.sub(r"(^|\.)(weight|bias)$", "", weight.name) or weight.model or weight.name


def layer_in_words(weight: WeightNews) -> str:
    """A Sequential's layer 0 is `model[0]`."""
    parts = layer_of(weight).split(".")
    if not parts[0].isdigit():
        return layer_of(weight)
    return weight.model + "".join(f"[{it}]" if it.isdigit() else f".{it}" for it in parts)


def name_sites(sites: list[SiteLog], weights: dict[int, WeightNews], models: set[str]) -> None:
    """By its module, or else by the layer that it follows; by both, if a module is used twice."""
    uses = Counter((site.news.model, site.news.module) for site in sites)
    taken: Counter[str] = Counter()
    for site in sites:
        news, layer = site.news, layer_of(weights[site.news.producer])
        is_reused = bool(news.module) and uses[news.model, news.module] > 1
        name = news.module or f"{layer}.{news.activation}"
        if is_reused:
            name += "@" + layer.removeprefix(news.module[: news.module.rfind(".") + 1])
        if len(models) > 1 and news.model and not name.startswith(f"{news.model}."):
            name = f"{news.model}.{name}"
        taken[name] += 1
        site.name = name if taken[name] == 1 else f"{name}#{taken[name]}"
        site.source = news.called_at if is_reused else news.made_at or news.called_at
