"""Runs rows through a network and hands what it sees to `observe`. Never alters the network."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Dataset, Rows
from acttui.net.backprop import HiddenLayer, Pass
from acttui.net.heads import HEADS, Linear
from acttui.net.network import Network, Parameters
from acttui.observe.reading import Collapse, Reading
from acttui.observe.tally import FitTally, LayerTally, find_collapse, norm
from acttui.scenario.setup import Setup

_WORK_IN_A_SLICE = 60_000_000  # a few milliseconds
_VALUES_IN_A_LAYER = 32_000  # stays in a core's cache


def work_per_row(network: Network) -> int:
    """Roughly, in multiplications. Measuring a unit costs about as much as 150 weights."""
    return sum(matrix.size + 150 * matrix.shape[1] for matrix in network.params.matrices)


def slice_rows(network: Network) -> int:
    widest = max(matrix.shape[1] for matrix in network.params.matrices)
    return max(
        32, min(_WORK_IN_A_SLICE // work_per_row(network), _VALUES_IN_A_LAYER // widest, 2048)
    )


@dataclass(frozen=True)
class Trace:
    layers: list[HiddenLayer]
    logits: Array


def trace(network: Network, x: Array) -> Trace:
    """A forward pass over (rows, inputs + 1), with every layer's z and y."""
    backprop = Pass(network, Linear(), len(x), network.params)  # no gradient is written
    logits = np.empty((network.params.matrices[-1].shape[1], len(x)), x.dtype)
    with np.errstate(all="ignore"):
        backprop.forward(x.T, logits)
    return Trace(backprop.hidden, logits)


def alphas_in_use(network: Network, setup: Setup) -> list[float | None]:
    return [
        float(stored) if layer.learns_alpha else layer.alpha
        for layer, stored in zip(setup.hidden, network.params.alphas, strict=True)
    ]


class Measurement:
    """Of the whole data set, or of the first `most_rows` of each part, which are shuffled."""

    def __init__(
        self, network: Network, setup: Setup, data: Dataset, most_rows: int | None = None
    ) -> None:
        self._network, self._data, self._head = network, data, HEADS[data.summary.task]
        # Test rows need no backward pass, so three times as many cost the same.
        self._train, self._test = data.train[:most_rows], data.test[: most_rows and 3 * most_rows]
        self.layers = [
            LayerTally(
                function.name,
                alpha,
                rectifier=function.rectifier,
                can_die=function.can_die(alpha),
                is_linear=function.is_linear(alpha),
                flat_below=function.flat_below(alpha),
            )
            for function, alpha in zip(
                network.activations, alphas_in_use(network, setup), strict=True
            )
        ]
        self._train_fit, self._test_fit = map(self._fit_tally, (self._train, self._test))
        self._gradients: list[Array] = []
        self._collapse: Collapse | None = None

    def _fit_tally(self, rows: Rows) -> FitTally:
        classes = len(self._data.summary.classes)
        variance = 0.0 if classes or not len(rows) else float(rows.targets.var(dtype=np.float64))
        return FitTally(classes, variance)

    def slices(self) -> Iterator[None]:
        """Does the work, pausing after each slice of rows."""
        size, params = slice_rows(self._network), self._network.params
        grads = Parameters(
            *([np.empty_like(a) for a in part] for part in (params.matrices, params.alphas))
        )
        passes: dict[int, Pass] = {}
        for rows, fit in ((self._train, self._train_fit), (self._test, self._test_fit)):
            for start in range(0, len(rows), size):
                part = rows[start : start + size]
                if len(part) not in passes:
                    passes[len(part)] = Pass(self._network, self._head, len(part), grads)
                backprop, x, targets = passes[len(part)], part.x.T, part.targets.T
                logits = np.empty(targets.shape, x.dtype)
                with np.errstate(all="ignore"):
                    backprop.forward(x, logits)
                    wide = logits.astype(np.float64)
                    fit.add(wide, targets, self._head.losses(wide, targets))
                    if rows is self._train:
                        backprop.backward(x, logits, targets)
                        self._add_layers(backprop, grads, len(part) / len(rows))
                        if start == 0:
                            self._collapse = find_collapse(params.matrices, self.layers, x, wide)
                yield

    def _add_layers(self, backprop: Pass, grads: Parameters, share: float) -> None:
        for tally, layer in zip(self.layers, backprop.hidden, strict=True):
            tally.add(layer.z, layer.y, layer.slope)
        parts = [matrix[:-1] * share for matrix in grads.matrices]
        for part, earlier in zip(parts, self._gradients, strict=False):
            part += earlier
        self._gradients = parts

    def reading(self, seen_firing: list[Array] | None = None) -> Reading:
        with np.errstate(all="ignore"):
            layers = tuple(
                tally.reading(norm(self._gradients[at]), seen_firing[at] if seen_firing else None)
                for at, tally in enumerate(self.layers)
            )
            return Reading(
                exact=(len(self._train), len(self._test))
                == (len(self._data.train), len(self._data.test)),
                layers=layers,
                train=self._train_fit.fit(),
                test=self._test_fit.fit(),
                test_rows=len(self._test),
                baseline_loss=self._data.baseline_loss,
                output_range=self._train_fit.output_range,
                output_grad_norm=norm(self._gradients[-1]),
                collapse=self._collapse if all(tally.straight for tally in self.layers) else None,
            )

    def finish(self) -> "Measurement":
        for _ in self.slices():
            pass
        return self


def measure(network: Network, setup: Setup, data: Dataset) -> Reading:
    """Exact figures, over every row."""
    return Measurement(network, setup, data).finish().reading()
