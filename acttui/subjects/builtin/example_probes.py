"""Answers to probes that follow one example through the network."""

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Dataset, Rows
from acttui.net.activations import ACTIVATIONS
from acttui.net.backprop import Pass
from acttui.net.heads import HEADS
from acttui.net.layers.squashed import Squashed
from acttui.protocol.probes import Example, ExampleSeen, Journey, Passage, Point, Softmax
from acttui.subjects.builtin.meter import Answers, Scene
from acttui.subjects.builtin.picture_probes import labels_of
from acttui.train.measure import trace

_VALUES_SEARCHED = 500_000


def _row_at(data: Dataset, point: Point) -> Rows:
    """One that has been moved takes the target of the nearest training row."""
    at, fitted = point.row % len(data.shown), data.preprocessing
    row = data.shown[at : at + 1]
    if not point.moved:
        return row
    raw = fitted.unscaled(row.x)[:, : fitted.raw_width]
    for index, value in point.moved:
        raw[0, index] = value
    x = fitted.scaled(raw, row.x.dtype)
    others = data.train[: max(_VALUES_SEARCHED // x.size, 1)]
    nearest = int(np.square(others.x - x).sum(1).argmin())
    return Rows(x, others.targets[nearest : nearest + 1])


def example(scene: Scene, probe: Example) -> ExampleSeen:
    data, head, output = scene.run.data, scene.run.cursor.head, scene.network.output
    row = _row_at(data, probe.point)
    traced, targets = trace(scene.network, row.x), row.targets.T
    logits = traced.logits.astype(np.float64)
    return ExampleSeen(
        row=probe.point.row % len(data.shown),
        held_out=data.shown is data.test,
        is_moved=bool(probe.point.moved),
        x=_as_given(data, row.x[0]),
        hidden=[site.y[:, 0] for site in traced.sites],
        head=head.name if output == "linear" else output,
        formula=head.formula if output == "linear" else ACTIVATIONS[output].formula,
        logits=logits[:, 0],
        outputs=head.predict(logits)[:, 0],
        label=float(labels_of(data, targets)[0]),
        predicted=float(labels_of(data, logits)[0]),
        loss_name=head.loss_name,
        loss=float(head.losses(logits, targets)[0]),
    )


def _as_given(data: Dataset, x: Array) -> Array:
    """Scaling a 0 and scaling it back leaves a trace of rounding, which is taken off."""
    raw, mean = data.preprocessing.unscaled(x), np.abs(data.preprocessing.mean)
    return np.where(np.abs(raw) < 1e-6 * mean, 0, raw)


def journey(scene: Scene, probe: Journey) -> dict[int, Passage]:
    """The engine's own two passes, with what each layer is handed noted on the way back."""
    network, data, head = scene.network, scene.run.data, scene.run.cursor.head
    row = _row_at(data, probe.point)
    backprop = Pass(network, 1, network.blank(), training=None, input_delta=True)
    logits = np.empty((data.outputs, 1), row.x.dtype)
    backprop.forward(row.x.T, logits)
    head.differentiator(backprop.output_delta)(logits, row.targets.T)
    deltas = {}
    for layer, wiring in reversed(backprop.wirings.items()):
        assert wiring.output.delta is not None
        deltas[layer] = wiring.output.delta[:, 0].copy()
        wiring.backward()
    assert backprop.input.delta is not None
    d_x = backprop.input.delta[:, 0]
    values = {layer: wiring.output.values[:, 0] for layer, wiring in backprop.wirings.items()}
    outs = {layer.number: value for layer, value in values.items()}  # each number's last stage

    def passage(column: int) -> Passage:
        if column == 0:
            x = row.x[0, :-1]
            return Passage(_as_given(data, row.x[0]), x, x, x, d_x, np.ones_like(x), d_x)
        linear = network.linears[column - 1]
        total, d_total = values[linear], deltas[linear]
        if column > len(backprop.sites):
            y, last = head.predict(logits)[:, 0], network.layers[-1]
            slope = last.function.curve(total, None)[1] if isinstance(last, Squashed) else 1 + 0 * y
            return Passage(total, total, y, y, deltas[last], slope, d_total)
        site, d_y = backprop.sites[column - 1], deltas[network.activations[column - 1]]
        z, y, slope = site.z[:, 0], site.y[:, 0], site.slope[:, 0]
        return Passage(total, z, y, outs[column], d_y, slope, d_total)

    return {column: passage(column) for column in probe.columns}


def softmax(scene: Scene, probe: Softmax) -> Array:
    return HEADS["multiclass"].predict(np.array(probe.logits)[:, None])[:, 0]


ANSWERS: Answers = {Example: example, Journey: journey, Softmax: softmax}
