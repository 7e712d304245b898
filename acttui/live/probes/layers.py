"""Probes of the layers' values and weights."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from acttui.arrays import Array
from acttui.live.probes import Probe
from acttui.observe.histogram import Histogram, histogram, round_range
from acttui.observe.tally import norm

if TYPE_CHECKING:
    from acttui.live.watcher import Scene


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
class UnitWeights(Probe[tuple[Array, float, float]]):
    """A unit's incoming weights, its bias, and the norm of its outgoing weights."""

    layer: int
    unit: int

    def take(self, scene: "Scene") -> tuple[Array, float, float]:
        matrix, above = scene.network.params.matrices[self.layer : self.layer + 2]
        return matrix[:-1, self.unit], float(matrix[-1, self.unit]), norm(above[self.unit])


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
