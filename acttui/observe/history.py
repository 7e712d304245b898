"""What a run looked like over time, in bounded memory."""

import math

import numpy as np

from acttui.arrays import Array
from acttui.observe.checks import Checks
from acttui.protocol.probes import Curve, CurvesSeen
from acttui.protocol.reading import PARTS, QUANTILES, Reading

LAYER_FIGURES = ("alpha", "dead", "inactive", "saturated", "dormant", "mean", "std", "grad_norm")
_BUCKETS = 1024
_MOST_SAMPLES = 512
_STRETCHES, _ONSETS_AT_EACH_END = 130, 12
_CLOSE_STEPS, _CLOSE_SHARE = 16, 1 / 16  # checks this close make a curve by themselves


class BatchLosses:
    """Every step's batch loss, in buckets that double in width. Each keeps its worst."""

    def __init__(self, members: int = 1) -> None:
        self.width, self.recorded = 1, 0
        self.table = np.zeros((3, _BUCKETS, members))
        """For each bucket: the worst loss, the sum of the losses, and their count."""

    def add(self, step: int, losses: Array) -> None:
        """`losses` is (updates, members), from `step` on. Steps seen before are passed over."""
        losses, step = losses[max(0, self.recorded - step) :], max(step, self.recorded)
        if not len(losses):
            return
        self.recorded = step + len(losses)
        while self.recorded > _BUCKETS * self.width:
            pairs = self.table.reshape(3, -1, 2, self.table.shape[2])
            merged = np.concatenate([pairs[:1].max(2), pairs[1:].sum(2)])
            self.table = np.concatenate([merged, np.zeros_like(merged)], 1)
            self.width *= 2
        first, last = step // self.width, (self.recorded - 1) // self.width
        starts = np.maximum(np.arange(first, last + 1) * self.width - step, 0)
        losses = np.fmin(losses, np.float64(1e290))  # an overflow is the worst loss of all
        worst, total, count = self.table[:, first : last + 1]
        np.maximum(worst, np.maximum.reduceat(losses, starts), out=worst)
        total += np.add.reduceat(losses, starts)
        count += np.add.reduceat(np.ones((len(losses), 1)), starts)

    def until(self, step: int) -> BatchLosses:
        """A copy of the buckets that end by `step`."""
        copy = BatchLosses(self.table.shape[2])
        copy.recorded = min(step, self.recorded)
        while copy.recorded > _BUCKETS * copy.width:  # as fine as a run of its own would be
            copy.width *= 2
        whole = (
            (self.recorded - 1) // self.width + 1 if step >= self.recorded else step // self.width
        )
        copy.table[:, :: self.width // copy.width][:, :whole] = self.table[:, :whole]
        return copy

    def series(self, member: int = 0) -> tuple[Array, Array, Array]:
        """Steps, worst losses and mean losses."""
        worst, total, count = self.table[:, :, member]
        filled = np.flatnonzero(count)
        return filled * self.width, worst[filled], total[filled] / count[filled]


def sample_type(hidden: tuple[int, ...]) -> np.dtype[np.void]:
    layers = len(hidden)
    return np.dtype(
        [
            ("step", np.int64),
            ("exact", np.bool_),
            ("steady", np.bool_),
            ("findings", np.int64),
            *((f"{part}_{name}", np.float64) for part in PARTS for name in ("loss", "score")),
            *((name, np.float64, (layers,)) for name in LAYER_FIGURES),
            ("z_quantiles", np.float32, (layers, len(QUANTILES))),
            ("inactive_bits", np.uint8, (math.ceil(sum(hidden) / 8),)),
        ]
    )


class History:
    """Readings in order of step, thinned as they pile up, and the batch losses between them."""

    def __init__(self, samples: Array, losses: BatchLosses, checks: Checks) -> None:
        self.samples, self.losses, self.checks = samples, losses, checks

    @staticmethod
    def empty(
        hidden: tuple[int, ...], losses: BatchLosses | None = None, checks: Checks | None = None
    ) -> History:
        return History(
            np.empty(0, sample_type(hidden)), losses or BatchLosses(), checks or Checks()
        )

    def with_layers(self, hidden: tuple[int, ...]) -> History:
        """For a network that has turned out to have more layers, after those it had."""
        samples = np.zeros(len(self.samples), sample_type(hidden))
        for name in (*LAYER_FIGURES, "z_quantiles"):
            samples[name] = 0 if name in ("dead", "inactive") else math.nan
        for name in self.samples.dtype.names or ():
            old = self.samples[name]
            samples[name][tuple(slice(size) for size in old.shape)] = old
        return History(samples, self.losses, self.checks)

    @property
    def last_step(self) -> int:
        return int(self.samples["step"][-1]) if len(self.samples) else -1

    def curve(self, since: int = 0) -> Curve:
        samples = self.samples[np.searchsorted(self.samples["step"], since) :]
        # Once there are figures from many rows, those from few would only add noise.
        shown = samples["steady"] if self.samples["steady"].any() else True
        fits = ("train_loss", "test_loss", "train_score", "test_score")
        train, test, train_score, test_score = (np.where(shown, samples[it], np.nan) for it in fits)
        return Curve(
            samples["step"],
            train,
            test,
            train_score,
            test_score,
            samples["dead"],
            samples["inactive"],
            samples["grad_norm"],
            exact=bool(samples["exact"].all()),
        )

    def curves(self) -> CurvesSeen:
        steps, worst, _ = self.losses.series()
        return CurvesSeen(self.curve(), (steps, worst), self._validation())

    def _validation(self) -> tuple[Array, Array, Array]:
        """The checks. Readings fill in while a line straight from one to the next would mislead."""
        steps, losses, scores = self.checks.series()
        gaps = np.diff(steps, append=self.last_step)
        if gaps.max(initial=0) <= max(_CLOSE_STEPS, self.last_step * _CLOSE_SHARE):
            return steps, losses, scores
        between = self.samples[self.samples["steady"] & ~np.isin(self.samples["step"], steps)]
        between = between[~np.isnan(between["validation_loss"])]
        steps = np.concatenate([steps, between["step"]])
        losses = np.concatenate([losses, between["validation_loss"]])
        scores = np.concatenate([scores, between["validation_score"]])
        order = np.argsort(steps, kind="stable")
        return steps[order], losses[order], scores[order]

    def inactive_units(self, hidden: tuple[int, ...], layer: int) -> tuple[Array, Array]:
        """The steps, and for each a 0 or 1 for each unit of one layer."""
        first, last = sum(hidden[:layer]), sum(hidden[: layer + 1])
        bits = np.unpackbits(self.samples["inactive_bits"][:, first // 8 : last // 8 + 1], axis=1)
        return self.samples["step"], bits[:, first % 8 :][:, : last - first]

    def until(self, step: int) -> History:
        samples = self.samples[self.samples["step"] <= step]
        return History(samples, self.losses.until(step), self.checks.until(step))

    def add(self, step: int, reading: Reading, findings: int) -> None:
        """A step may have two samples: the first, and the latest since changes were made there."""
        steps = self.samples["step"]
        end = int(np.searchsorted(steps, step, "right"))
        start = end - 1 if end > 1 and steps[end - 2] == step else end
        inactive = [layer.firing == 0 for layer in reading.layers]
        fits = [getattr(reading, part) for part in PARTS]
        row = (
            step,
            reading.exact,
            reading.exact or reading.is_steady,
            findings,
            *(figure for fit in fits for figure in (fit.loss, fit.score)),
            *([getattr(layer, name) for layer in reading.layers] for name in LAYER_FIGURES),
            np.reshape([layer.z_quantiles for layer in reading.layers], (-1, len(QUANTILES))),
            np.packbits(np.concatenate([np.empty(0, bool), *inactive])),
        )
        with np.errstate(over="ignore"):
            new = np.array([row], self.samples.dtype)
        # As plain bytes: joining structured arrays compares their types field by field.
        raw = np.dtype((np.void, new.itemsize))
        parts = [self.samples[:start], new, self.samples[end:]]
        self.samples = np.concatenate([part.view(raw) for part in parts]).view(new.dtype)
        if len(self.samples) > _MOST_SAMPLES:
            self._thin()

    def _thin(self) -> None:
        """Keep, from each stretch of steps, the first sample and those with the worst losses.

        Keep too the samples between which a finding set in, as those name its cause.
        """
        steps, findings = self.samples["step"], self.samples["findings"]
        stretch = steps * _STRETCHES // (steps[-1] + 1)
        firsts = np.flatnonzero(np.diff(stretch, prepend=-1))
        onsets = np.flatnonzero(findings[1:] & ~findings[:-1])
        onsets = np.concatenate([onsets[:_ONSETS_AT_EACH_END], onsets[-_ONSETS_AT_EACH_END:]])
        keep = [firsts, np.array([len(steps) - 1]), onsets, onsets + 1]
        for name in ("train_loss", "test_loss"):
            keep.append(np.lexsort((-self.samples[name], ~self.samples["steady"], stretch))[firsts])
        self.samples = self.samples[np.unique(np.concatenate(keep))]

    def before_changes(self, step: int) -> Array:
        """The samples up to the run's arrival at `step`, without the one after its changes."""
        steps = self.samples["step"]
        end = int(np.searchsorted(steps, step))
        return self.samples[: end + int(end < len(steps) and steps[end] == step)]

    def was_clear(self, finding_bits: int, step: int) -> bool:
        """Did the run arrive at `step` with none of these findings?"""
        findings = self.before_changes(step)["findings"]
        return bool(len(findings) and not findings[-1] & finding_bits)

    def last_without(self, finding_bits: int, step: int) -> int | None:
        """The last step up to this one with none of these findings, unless they always held."""
        samples = self.before_changes(step)
        clear = samples["step"][samples["findings"] & finding_bits == 0]
        return int(clear[-1]) if len(clear) else None
