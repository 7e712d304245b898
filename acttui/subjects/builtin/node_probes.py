"""What the picture of the network is drawn from: its units' responses, and their weights."""

from collections.abc import Callable

import numpy as np

from acttui.arrays import Array
from acttui.protocol.probes import Nodes, NodesSeen
from acttui.subjects.builtin.meter import Answers, Scene
from acttui.subjects.builtin.picture_probes import labels_of, sweep
from acttui.train.measure import Trace, slice_rows, trace

_MOST_ROWS = 300


def _by_target(scene: Scene, width: int) -> tuple[Trace, Callable[[Array], Array]]:
    """A pass over some rows, and what gives a unit's mean output for each class or range."""
    data, classes = scene.run.data, len(scene.run.data.summary.classes)
    rows = data.train[: min(_MOST_ROWS, slice_rows(scene.network))]
    labels = labels_of(data, rows.targets.T)
    if not classes:
        labels, classes = labels.argsort().argsort(), len(rows)
    groups = min(classes, width)
    members = np.eye(groups)[labels * groups // classes]
    shares = (members / np.maximum(members.sum(0), 1))[:, np.arange(width) * groups // width]
    return trace(scene.network, rows.x), lambda values: values @ shares


def nodes(scene: Scene, probe: Nodes) -> list[NodesSeen]:
    network, data = scene.network, scene.run.data
    if data.points is None:
        traced, laid_out = _by_target(scene, probe.width)
    else:
        traced, pixels = sweep(network, data, probe.width, probe.height)

        def laid_out(values: Array) -> Array:
            return values[:, pixels]

    predicted = scene.run.cursor.head.predict(traced.logits)
    if data.summary.task == "binary":  # from −1 for the first class to 1 for the second
        predicted = 2 * predicted - 1
    outputs = [traced.inputs, *(site.y for site in traced.sites), predicted]
    seen = []
    for before, units in zip((None, *probe.columns), probe.columns, strict=False):
        weights = None
        if before and before.column == units.column - 1:
            weights = network.matrices[before.column][np.ix_(before.indexes, units.indexes)].T
        seen.append(NodesSeen(laid_out(outputs[units.column][units.indexes]), weights))
    return seen


ANSWERS: Answers = {Nodes: nodes}
