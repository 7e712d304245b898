"""A trained network's predictions for new rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acttui.arrays import Array
from acttui.data.catalogue import SHIPPED
from acttui.data.dataset import Progress
from acttui.data.idx import is_idx, read_idx_inputs
from acttui.data.known_table import KnownTable
from acttui.data.npz import read_npz_inputs
from acttui.data.prepare import check_shape
from acttui.data.preprocessing import Preprocessing
from acttui.data.table_options import TableOptions
from acttui.errors import InputError, about
from acttui.net.heads import HEADS
from acttui.net.network import Layout, Network
from acttui.observe.tally import predicted_classes
from acttui.scenario.in_force import InForce
from acttui.scenario.scenario import Scenario
from acttui.scenario.weights_file import read_weights
from acttui.text import number
from acttui.train.limits import check_size
from acttui.train.measure import slice_rows, trace
from acttui.train.weights import put_weights

_FAR = 30


@dataclass(frozen=True)
class Model:
    network: Network
    preprocessing: Preprocessing

    @staticmethod
    def of_file(path: Path) -> Model:
        file = read_weights(path)
        with about(path):
            if not file.preprocessing or not file.shape or not file.tensors:
                raise InputError(
                    "these weights are not acttui's, so they do not say how to read rows; "
                    "name them as `weights` in a scenario, and predict from that"
                )
            fitted, shape = file.preprocessing, file.shape
            in_force = InForce.at_the_start(Scenario().with_settings(shape.settings).settings)
            sizes = (len(fitted.mean), *shape.sizes[1:-1], fitted.outputs)
            check_size(sizes, 1, 1)
            layers = in_force.network_layers(sizes)
            layout, dtype = (
                Layout(layers),
                np.result_type(
                    np.float32, *(it for it in file.tensors.values() if it.dtype.kind == "f")
                ),
            )
            network = Network(layers, layout.views(np.empty(layout.size, dtype)))
            for layer in layers:
                for name, slot in layer.slots().items():
                    network.params[name][...] = slot.initial
            put_weights(file.tensors, network)
        return Model(network, fitted)

    @property
    def heading(self) -> list[str]:
        return ["prediction", "probability"] if self.preprocessing.classes else ["prediction"]

    def logits(self, raw: Array, progress: Progress) -> Array:
        """(outputs, rows)"""
        dtype, size = self.network.matrices[0].dtype, slice_rows(self.network)
        logits = np.empty((self.preprocessing.outputs, len(raw)), dtype)
        for start in range(0, len(raw), size):
            progress("predicting", start / len(raw))
            with np.errstate(all="ignore"):
                x = self.preprocessing.scaled(raw[start : start + size], dtype)
            # A ReLU would turn −∞ into a harmless 0.
            is_finite = np.isfinite(x).all(1)
            logits[:, start : start + size] = np.where(
                is_finite, trace(self.network, x).logits, np.nan
            )
        if not (finite := np.isfinite(logits).all(0)).all():
            raise InputError(f"row {finite.argmin() + 1:,} holds values too large for the network")
        return logits

    def rows(self, logits: Array) -> Iterator[tuple[str, ...]]:
        """Each row's class and its probability, or its value in the target's units."""
        fitted = self.preprocessing
        if fitted.classes:
            chances = HEADS[fitted.task].predict(logits.astype(np.float64))
            likeliest = np.maximum(chances, 1 - chances)[0] if len(chances) == 1 else chances.max(0)
            pairs = zip(predicted_classes(logits).tolist(), likeliest.tolist(), strict=True)
            return ((fitted.classes[index], f"{chance:.4f}") for index, chance in pairs)
        # The network's own digits come on top of those that the target's mean takes up.
        digits = np.finfo(logits.dtype).precision + 1
        digits += math.ceil(math.log10(1 + abs(fitted.target_mean) / fitted.target_scale))
        values = fitted.in_target_units(logits[0]).tolist()
        return ((f"{value:.{min(digits, 17)}g}",) for value in values)


def read_new_rows(
    name: str, fitted: Preprocessing, options: TableOptions, progress: Progress
) -> tuple[Array, list[str]]:
    """Raw inputs, and what the user should know of how they were read."""
    path = SHIPPED[name].path if name in SHIPPED and not Path(name).exists() else Path(name)
    if is_idx(path) or path.suffix.lower() == ".npz":
        if any(column.categories for column in fitted.columns):
            raise InputError("the network was trained on a table with words, and this is no table")
        inputs = read_idx_inputs(path) if is_idx(path) else read_npz_inputs(path)
        check_shape(fitted, inputs)
        return inputs.x, _far_values(fitted, inputs.x)
    table = KnownTable(path, fitted, options, progress)
    inputs = table.inputs()
    notes = [f"lines left out: {count:,} ({why})" for why, count in table.grid.dropped.items()]
    notes += [f"column {it.name}: {it.note}" for it in inputs.columns if it.width and it.note]
    return inputs.x, notes + _far_values(fitted, inputs.x)


def _far_values(fitted: Preprocessing, raw: Array) -> list[str]:
    """Those are most often in another unit: 40 for 40%, or grams for kilograms."""
    if not fitted.standardizes:
        return []
    with np.errstate(all="ignore"):
        extremes = fitted.scaled(np.array([raw.min(0), raw.max(0)]), np.float64)
    distances = np.abs(extremes).max(0)[: fitted.raw_width]
    return [
        f"{fitted.input_names[at]}: a value lies {number(distances[at], 2)} standard deviations "
        "from the training rows' mean; is it in the same unit?"
        for at in np.flatnonzero(distances > _FAR)[:3]
    ]
