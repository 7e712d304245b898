"""acttui's side of each race, and the same rows for the peers."""

import numpy as np

from acttui.train.limits import layer_sizes
from tests.support import runs


def replay_rate(steps, *events, **settings):
    """As `acttui replay` reports it, measuring included."""
    result = runs.result(*events, **settings, steps=steps)
    return result.step / result.train_seconds


def peer_arguments(settings):
    """x, y, the layer sizes and the batch size."""
    data = runs.dataset(**settings)
    targets = data.train.targets
    y = targets.argmax(1) if data.summary.task == "multiclass" else targets
    sizes = layer_sizes(runs.scenario(**settings).settings, data)
    return np.ascontiguousarray(data.train.x[:, :-1]), y, sizes, settings["batch_size"]
