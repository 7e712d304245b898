"""Answers to probes that run inputs through the network, to draw what it makes of them."""

import math

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Dataset
from acttui.net.network import Network
from acttui.observe.tally import predicted_classes
from acttui.protocol.probes import (
    Fold,
    FoldSeen,
    PredictedAgainstActual,
    Prediction,
    PredictionMap,
    UnitResponses,
)
from acttui.subjects.builtin.meter import Answers, Scene
from acttui.train.measure import Trace, slice_rows, trace, work_per_row

_POINTS = 600
_TIE = 1e-4
_WORK_IN_A_MAP = 150_000_000


def input_span(data: Dataset) -> Array:
    """(2, inputs): the low and high edges of a picture of the raw inputs."""
    assert data.points is not None
    low, high = data.points.min(0), data.points.max(0)
    margin = np.where(high > low, 0.07 * (high - low), 1)
    return np.array([low - margin, high + margin])


def sweep(network: Network, data: Dataset, width: int, height: int) -> tuple[Trace, Array]:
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


def labels_of(data: Dataset, targets: Array) -> Array:
    """Class numbers, or values in the target's own units, from (outputs, rows)."""
    if data.summary.classes:
        return predicted_classes(targets)
    return data.preprocessing.in_target_units(targets[0])


def prediction(scene: Scene, probe: Prediction) -> PredictionMap:
    data = scene.run.data
    assert data.points is not None
    swept, pixels = sweep(scene.network, data, probe.width, probe.height)
    chances = np.nan_to_num(scene.run.cursor.head.predict(swept.logits))
    if len(chances) == 1:
        chances = np.concatenate([chances, 1 - chances])
    runner_up, confidence = np.sort(chances, axis=0)[-2:]
    return PredictionMap(
        span=input_span(data),
        labels=labels_of(data, swept.logits)[pixels],
        confidence=confidence[pixels],
        tied=(confidence - runner_up < _TIE)[pixels],
        points=data.points[:_POINTS],
        point_labels=labels_of(data, data.train.targets[:_POINTS].T),
    )


def predicted_against_actual(scene: Scene, _: PredictedAgainstActual) -> tuple[Array, Array]:
    data = scene.run.data
    rows = data.shown[: min(_POINTS, slice_rows(scene.network))]
    return labels_of(data, rows.targets.T), labels_of(data, trace(scene.network, rows.x).logits)


def unit_responses(scene: Scene, probe: UnitResponses) -> Array:
    swept, pixels = sweep(scene.network, scene.run.data, probe.width, probe.height)
    return swept.sites[probe.layer].y[probe.first_unit :][: probe.units][:, pixels]


def fold(scene: Scene, probe: Fold) -> FoldSeen:
    data, network = scene.run.data, scene.network
    rows = data.train[: min(_POINTS, slice_rows(network))]
    site, above = trace(network, rows.x).sites[probe.layer], network.matrices[probe.layer + 1]
    is_last = (
        probe.layer + 1 == len(network.activations) and probe.layer + 1 not in network.residuals
    )
    divider = above[:, 0] if is_last and data.summary.task == "binary" else None
    return FoldSeen(site.z, site.y, labels_of(data, rows.targets.T), divider)


ANSWERS: Answers = {
    Prediction: prediction,
    PredictedAgainstActual: predicted_against_actual,
    UnitResponses: unit_responses,
    Fold: fold,
}
