"""Things that a view can ask to see. Only those that are on screen are computed.

A probe is a small frozen request. The worker calls its `take`, and the answer rides in the frame.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Dataset
from acttui.net.network import Network
from acttui.observe.histogram import Histogram, histogram, round_range
from acttui.observe.tally import norm, predicted_classes
from acttui.run.measure import Trace, slice_rows, trace, work_per_row
from acttui.run.result import Result
from acttui.run.setup import Change
from acttui.run.timeline import Branch, Position

if TYPE_CHECKING:
    from acttui.live.watcher import Scene

T = TypeVar("T")
_POINTS = 600
_OTHER_BRANCHES = 4
_WORK_IN_A_MAP = 150_000_000


class Probe(ABC, Generic[T]):
    @abstractmethod
    def take(self, scene: "Scene") -> T: ...


@dataclass(frozen=True)
class Curve:
    steps: Array
    train: Array
    test: Array
    dead: Array
    """(samples, layers), like those below."""
    inactive: Array
    grad_norm: Array

    @staticmethod
    def of(branch: Branch, since: int = 0) -> "Curve":
        samples = branch.history.samples
        samples = samples[np.searchsorted(samples["step"], since) :]
        return Curve(
            *(
                samples[n]
                for n in ("step", "train_loss", "test_loss", "dead", "inactive", "grad_norm")
            )
        )


@dataclass(frozen=True)
class CurvesSeen:
    current: Curve
    worst_batches: tuple[Array, Array]
    others: list[Curve]
    """The latest other branches, each from where it parts from this one."""
    futures: list[Curve]


@dataclass(frozen=True)
class Curves(Probe[CurvesSeen]):
    def take(self, scene: "Scene") -> CurvesSeen:
        session, branch = scene.session, scene.session.runner.branch
        branches = session.timeline.branches

        def forks(it: Branch) -> dict[int, float]:
            """For each ancestor, the step at which this line leaves it."""
            left: dict[int, float] = {it.number: math.inf}
            while it.parent is not None:
                left[it.parent] = min(left[it.number], it.start.step)
                it = branches[it.parent]
            return left

        def parting(other: Branch) -> int:
            ours, theirs = forks(branch), forks(other)
            shared = max(ours.keys() & theirs.keys())
            return int(min(ours[shared], theirs[shared]))

        latest = [it for it in branches if it is not branch and it.end.step > it.start.step]
        return CurvesSeen(
            Curve.of(branch),
            branch.history.losses.series()[:2],
            [Curve.of(it, parting(it)) for it in latest[-_OTHER_BRANCHES:]],
            [Curve.of(runner.branch) for runner in session.futures],
        )


@dataclass(frozen=True)
class Moment:
    """A row of the history list: a branch's start, one of its changes, or its end."""

    branch: int
    parent: int | None
    position: Position
    kind: str
    change: Change | None
    loss: float
    dead: float


@dataclass(frozen=True)
class Moments(Probe[list[Moment]]):
    def take(self, scene: "Scene") -> list[Moment]:
        moments = []
        for branch in scene.session.timeline.branches:
            # A lesson's coming events are its answers.
            last = branch.end.made if scene.session.scenario.pages else None
            own = list(enumerate(branch.changes, 1))[branch.start.made : last]
            rows = [
                (branch.start, "start", None),
                *((Position(it.step, n), "change", it) for n, it in own if n <= branch.end.made),
                (branch.end, "diverged" if branch.diverges else "end", None),
                *((Position(it.step, n), "to come", it) for n, it in own if n > branch.end.made),
            ]
            samples = branch.history.samples
            steps, losses, dead = samples["step"], samples["train_loss"], samples["dead"].sum(1)
            for position, kind, change in rows:
                # The first sample at a step is from before its changes.
                at = int(steps.searchsorted(position.step))
                known = at < len(steps) and steps[at] == position.step and samples["exact"][at]
                figures = (float(losses[at]), float(dead[at])) if known else (math.nan, math.nan)
                if kind in ("end", "diverged") and (branch.number, position) == scene.place:
                    reading = scene.reading
                    figures = reading.train.loss, sum(layer.dead for layer in reading.layers)
                moments.append(
                    Moment(branch.number, branch.parent, position, kind, change, *figures)
                )
        return moments


@dataclass(frozen=True)
class Outputs(Probe[list[Histogram]]):
    """Histograms of some layers' outputs, without the exact zeros."""

    layers: range
    bins: int

    def take(self, scene: "Scene") -> list[Histogram]:
        tallies = scene.measurement.layers[self.layers.start : self.layers.stop : self.layers.step]
        return [histogram(tally.y_sample, self.bins, skip_zeros=True) for tally in tallies]


@dataclass(frozen=True)
class LayerSeen:
    inputs: Histogram
    weights: Histogram
    weight_std: float
    steps: Array
    z_quantiles: Array
    alphas: Array


@dataclass(frozen=True)
class LayerDetail(Probe[LayerSeen]):
    layer: int
    input_bins: int
    weight_bins: int

    def take(self, scene: "Scene") -> LayerSeen:
        z = scene.measurement.layers[self.layer].z_sample
        finite = z[np.isfinite(z)]
        # Keep both sides of the bend in view, wherever the data is.
        low, high = float(finite.min(initial=-1)), float(finite.max(initial=1))
        span = round_range(min(low, -high / 4), max(high, -low / 4))
        weights = scene.network.params.matrices[self.layer][:-1].ravel()
        samples = scene.session.runner.branch.history.samples
        return LayerSeen(
            histogram(z, self.input_bins, span=span),
            histogram(weights[:: len(weights) // 20_000 | 1], self.weight_bins),
            float(weights.std(dtype=np.float64)),
            samples["step"],
            samples["z_quantiles"][:, self.layer],
            samples["alpha"][:, self.layer],
        )


@dataclass(frozen=True)
class UnitTimeline(Probe[tuple[Array, Array]]):
    """Steps, and for each whether each of the layer's units was inactive."""

    layer: int

    def take(self, scene: "Scene") -> tuple[Array, Array]:
        samples, hidden = (
            scene.session.runner.branch.history.samples,
            scene.session.scenario.settings.hidden,
        )
        first, last = sum(hidden[: self.layer]), sum(hidden[: self.layer + 1])
        bits = np.unpackbits(samples["inactive_bits"][:, first // 8 : last // 8 + 1], axis=1)
        return samples["step"], bits[:, first % 8 :][:, : last - first]


@dataclass(frozen=True)
class UnitWeights(Probe[tuple[Array, float, float]]):
    """A unit's incoming weights, its bias, and the norm of its outgoing weights."""

    layer: int
    unit: int

    def take(self, scene: "Scene") -> tuple[Array, float, float]:
        matrix, above = scene.network.params.matrices[self.layer : self.layer + 2]
        return matrix[:-1, self.unit], float(matrix[-1, self.unit]), norm(above[self.unit])


def input_span(data: Dataset) -> Array:
    """(2, inputs): the low and high edges of a picture of the raw inputs."""
    assert data.points is not None
    low, high = data.points.min(0), data.points.max(0)
    margin = np.where(high > low, 0.07 * (high - low), 1)
    return np.array([low - margin, high + margin])


def _sweep(network: Network, data: Dataset, width: int, height: int) -> tuple[Trace, Array]:
    """A pass over a grid of raw inputs, and for each pixel its row in that pass."""
    span = input_span(data)
    shape = (height, width)[-span.shape[1] :]
    # A huge network is shown on a coarser grid.
    affordable = max(64, _WORK_IN_A_MAP // work_per_row(network))
    coarse = max(1.0, (math.prod(shape) / affordable) ** (1 / len(shape)))
    counts = [math.ceil(size / coarse) for size in shape]
    centres = [(np.arange(count) + 0.5) / count for count in counts]
    shares = np.stack(np.meshgrid(*centres, indexing="ij")[::-1], -1).reshape(-1, len(shape))
    shares[:, 1:] = 1 - shares[:, 1:]  # the top row is the highest
    x = data.scaling.apply(span[0] + shares * (span[1] - span[0]), data.train.x.dtype)
    nearest = [np.arange(size) * count // size for size, count in zip(shape, counts, strict=True)]
    return trace(network, x), np.arange(len(x)).reshape(counts)[np.ix_(*nearest)]


def _labels(data: Dataset, targets: Array) -> Array:
    """Class numbers, or values in the target's own units, from (outputs, rows)."""
    if data.summary.classes:
        return predicted_classes(targets)
    values: Array = targets[0].astype(np.float64) * data.target_scale + data.target_mean
    return values


@dataclass(frozen=True)
class Surface:
    span: Array
    labels: Array
    """What is predicted at each pixel: (height, width), or (width,) for one input."""
    confidence: Array
    """For classes: the predicted class's probability at each pixel."""
    points: Array
    point_labels: Array


@dataclass(frozen=True)
class Prediction(Probe[Surface]):
    width: int
    height: int

    def take(self, scene: "Scene") -> Surface:
        data = scene.session.data
        assert data.points is not None
        swept, pixels = _sweep(scene.network, data, self.width, self.height)
        chances = np.nan_to_num(scene.session.runner.trainer.head.predict(swept.logits))
        confidence = np.maximum(chances, 1 - chances)[0] if len(chances) == 1 else chances.max(0)
        return Surface(
            input_span(data),
            _labels(data, swept.logits)[pixels],
            confidence[pixels],
            data.points[:_POINTS],
            _labels(data, data.train.targets[:_POINTS].T),
        )


@dataclass(frozen=True)
class PredictedAgainstActual(Probe[tuple[Array, Array]]):
    def take(self, scene: "Scene") -> tuple[Array, Array]:
        data = scene.session.data
        rows = (data.test if len(data.test) else data.train)[
            : min(_POINTS, slice_rows(scene.network))
        ]
        return _labels(data, rows.targets.T), _labels(data, trace(scene.network, rows.x).logits)


@dataclass(frozen=True)
class UnitResponses(Probe[Array]):
    """Some units' outputs over the input space: (units, height, width), or (units, width)."""

    layer: int
    units: range
    width: int
    height: int

    def take(self, scene: "Scene") -> Array:
        swept, pixels = _sweep(scene.network, scene.session.data, self.width, self.height)
        return swept.layers[self.layer].y[self.units.start : self.units.stop][:, pixels]


@dataclass(frozen=True)
class Fold(Probe[tuple[Array, Array, Array]]):
    """The data as a layer of two units sees it: z and y, each (2, rows), and the labels."""

    layer: int

    def take(self, scene: "Scene") -> tuple[Array, Array, Array]:
        data = scene.session.data
        rows = data.train[: min(_POINTS, slice_rows(scene.network))]
        layer = trace(scene.network, rows.x).layers[self.layer]
        return layer.z, layer.y, _labels(data, rows.targets.T)


@dataclass(frozen=True)
class UpdateRatios(Probe[list[float]]):
    """For each layer, the size of the next update over the size of its weights."""

    def take(self, scene: "Scene") -> list[float]:
        updates = scene.session.runner.trainer.next_update().matrices
        sizes = [norm(matrix[:-1]) for matrix in scene.network.params.matrices]
        return [
            norm(it[:-1]) / size if size else math.nan
            for it, size in zip(updates, sizes, strict=True)
        ]


@dataclass(frozen=True)
class ExampleSeen:
    row: int
    held_out: bool
    x: Array
    hidden: list[Array]
    logits: Array
    outputs: Array
    label: float
    predicted: float
    loss: float


@dataclass(frozen=True)
class Example(Probe[ExampleSeen]):
    row: int

    def take(self, scene: "Scene") -> ExampleSeen:
        data, head = scene.session.data, scene.session.runner.trainer.head
        rows = data.test if len(data.test) else data.train
        at = self.row % len(rows)
        x, targets = rows.x[at : at + 1], rows.targets[at : at + 1].T
        traced = trace(scene.network, x)
        logits = traced.logits.astype(np.float64)
        return ExampleSeen(
            at,
            rows is data.test,
            x[0, :-1] * data.scaling.scale + data.scaling.mean,
            [layer.y[:, 0] for layer in traced.layers],
            logits[:, 0],
            head.predict(logits)[:, 0],
            float(_labels(data, targets)[0]),
            float(_labels(data, logits)[0]),
            float(head.losses(logits, targets)[0]),
        )


@dataclass(frozen=True)
class Standing(Probe[Result]):
    """The result, if the run ended here."""

    def take(self, scene: "Scene") -> Result:
        return scene.result()
