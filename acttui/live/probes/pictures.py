"""Probes that run inputs through the network, to draw what it makes of them."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Dataset
from acttui.live.probes import Probe
from acttui.net.network import Network
from acttui.observe.tally import predicted_classes
from acttui.train.measure import Trace, slice_rows, trace, work_per_row

if TYPE_CHECKING:
    from acttui.live.watcher import Scene

_POINTS = 600
_TIE = 1e-4
_WORK_IN_A_MAP = 150_000_000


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
    x = data.preprocessing.scaled(span[0] + shares * (span[1] - span[0]), data.train.x.dtype)
    nearest = [np.arange(size) * count // size for size, count in zip(shape, counts, strict=True)]
    return trace(network, x), np.arange(len(x)).reshape(counts)[np.ix_(*nearest)]


def _labels(data: Dataset, targets: Array) -> Array:
    """Class numbers, or values in the target's own units, from (outputs, rows)."""
    if data.summary.classes:
        return predicted_classes(targets)
    return data.preprocessing.in_target_units(targets[0])


@dataclass(frozen=True)
class Surface:
    span: Array
    labels: Array
    """What is predicted at each pixel: (height, width), or (width,) for one input."""
    confidence: Array
    """For classes: the predicted class's probability at each pixel."""
    tied: Array
    """Where no class is likelier than the next by more than rounding."""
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
        if len(chances) == 1:
            chances = np.concatenate([chances, 1 - chances])
        runner_up, confidence = np.sort(chances, axis=0)[-2:]
        return Surface(
            input_span(data),
            _labels(data, swept.logits)[pixels],
            confidence[pixels],
            (confidence - runner_up < _TIE)[pixels],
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
            data.preprocessing.unscaled(x[0]),
            [layer.y[:, 0] for layer in traced.layers],
            logits[:, 0],
            head.predict(logits)[:, 0],
            float(_labels(data, targets)[0]),
            float(_labels(data, logits)[0]),
            float(head.losses(logits, targets)[0]),
        )
