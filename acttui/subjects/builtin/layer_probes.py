"""Answers to probes of the layers' values and weights."""

import math

import numpy as np

from acttui.arrays import Array
from acttui.errors import InputError
from acttui.net.activations import Activation
from acttui.observe.histogram import histogram, inputs_span
from acttui.observe.tally import norm
from acttui.protocol.probes import (
    Draft,
    FunctionSeen,
    LayerDetail,
    LayerSeen,
    Outputs,
    UnitWeights,
    UpdateRatios,
)
from acttui.protocol.reading import Histogram
from acttui.subjects.builtin.meter import Answers, Scene

_MOST_WEIGHTS = 20_000


def outputs(scene: Scene, probe: Outputs) -> list[Histogram]:
    tallies = scene.measurement.layers
    return [histogram(tallies[at].y_sample, probe.bins, skip_zeros=True) for at in probe.layers]


def layer_detail(scene: Scene, probe: LayerDetail) -> LayerSeen:
    index, samples = probe.layer, scene.run.cursor.branch.history.samples
    inputs = scene.measurement.layers[index].z_sample
    span = inputs_span(inputs)
    function, before = (
        scene.network.activations[index].function,
        scene.measurement.before_norms[index],
    )
    weights = scene.network.matrices[index][:-1].ravel()
    odd_stride = len(weights) // _MOST_WEIGHTS | 1  # an even one could keep to a few units
    return LayerSeen(
        inputs=histogram(inputs, probe.input_bins, span=span),
        function=function_seen(function, scene.reading.layers[index].alpha, span),
        weights=histogram(weights[::odd_stride], probe.weight_bins),
        weight_std=float(weights.std(dtype=np.float64)),
        steps=samples["step"],
        z_quantiles=samples["z_quantiles"][:, index],
        alphas=samples["alpha"][:, index] if function.learns_alpha else None,
        before_norm=None if before is None else histogram(before, probe.weight_bins),
    )


def function_seen(
    function: Activation, alpha: float | None, span: tuple[float, float]
) -> FunctionSeen:
    z = np.linspace(*span, 161)
    return FunctionSeen(
        function.formula, z, *function.curve(z, alpha), function.peak_slope is not None
    )


def draft(scene: Scene, probe: Draft) -> FunctionSeen | str:
    try:
        layer = scene.run.cursor.in_force.layers[probe.layer].switched(probe.formula)
        span = inputs_span(scene.measurement.layers[probe.layer].z_sample)
        return function_seen(layer.function, layer.alpha, span)
    except InputError as error:
        return str(error)


def unit_weights(scene: Scene, probe: UnitWeights) -> tuple[Array, float, float]:
    (matrix, *above), unit = scene.network.matrices[probe.layer : probe.layer + 2], probe.unit
    return matrix[:-1, unit], float(matrix[-1, unit]), norm(above[0][unit]) if above else 0.0


def update_ratios(scene: Scene, _: UpdateRatios) -> list[float]:
    updates = [norm(matrix[:-1]) for matrix in scene.run.cursor.next_update().matrices]
    sizes = [norm(matrix[:-1]) for matrix in scene.network.matrices]
    return [it / size if size else math.nan for it, size in zip(updates, sizes, strict=True)]


ANSWERS: Answers = {
    Outputs: outputs,
    LayerDetail: layer_detail,
    Draft: draft,
    UnitWeights: unit_weights,
    UpdateRatios: update_ratios,
}
