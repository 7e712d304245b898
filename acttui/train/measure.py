"""Runs rows through a network and hands what it sees to `observe`. Never alters the network."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Dataset, Rows
from acttui.net.backprop import Pass, input_slopes
from acttui.net.heads import HEADS
from acttui.net.layers.activated import Activated
from acttui.net.layers.base import Named, Site
from acttui.net.network import Network
from acttui.observe.tally import FitTally, LayerTally, find_collapse, norm
from acttui.protocol.reading import Collapse, Reading

_WORK_IN_A_SLICE = 60_000_000  # a few milliseconds
_VALUES_IN_A_LAYER = 32_000  # stays in a core's cache


def work_per_row(network: Network) -> int:
    """Roughly, in multiplications. Measuring a unit costs about as much as 150 weights."""
    return sum(matrix.size + 150 * matrix.shape[1] for matrix in network.matrices)


def slice_rows(network: Network) -> int:
    in_time = _WORK_IN_A_SLICE // work_per_row(network)
    in_cache = _VALUES_IN_A_LAYER // max(network.sizes[1:])
    return max(32, min(in_time, in_cache, 2048))


@dataclass(frozen=True)
class Trace:
    sites: list[Site]
    logits: Array


def trace(network: Network, x: Array) -> Trace:
    """A forward pass over (rows, inputs + 1), with every layer's z and y."""
    backprop = Pass(network, len(x), network.params, training=None)  # no gradient is written
    logits = np.empty((network.sizes[-1], len(x)), x.dtype)
    with np.errstate(all="ignore"):
        backprop.forward(x.T, logits)
    return Trace(backprop.sites, logits)


def _tally_for(layer: Activated, params: Named) -> LayerTally:
    function, alpha = layer.function, layer.alpha_in_use(params)
    return LayerTally(
        str(layer.number),
        function.name,
        alpha,
        rectifier=function.rectifier,
        can_die=function.can_die(alpha),
        is_linear=function.is_linear(alpha),
        flat_below=function.flat_below(alpha),
    )


class Measurement:
    """Of the whole data set, or of the first `most_rows` of each part, which are shuffled."""

    def __init__(self, network: Network, data: Dataset, most_rows: int | None = None) -> None:
        self._network, self._data, self._head = network, data, HEADS[data.summary.task]
        # Test rows need no backward pass, so three times as many cost the same.
        self._train, self._test = data.train[:most_rows], data.test[: most_rows and 3 * most_rows]
        self.layers = [_tally_for(layer, network.params) for layer in network.activations]
        self._train_fit, self._test_fit = map(self._fit_tally, (self._train, self._test))
        self._gradients: list[Array] = []
        self._collapse: Collapse | None = None

    def _fit_tally(self, rows: Rows) -> FitTally:
        classes = len(self._data.summary.classes)
        variance = 0.0 if classes or not len(rows) else float(rows.targets.var(dtype=np.float64))
        return FitTally(classes, variance)

    def slices(self) -> Iterator[None]:
        """Does the work, pausing after each slice of rows."""
        size = slice_rows(self._network)
        grads = Network(self._network.layers, self._network.blank())
        passes: dict[int, Pass] = {}
        for rows, fit in ((self._train, self._train_fit), (self._test, self._test_fit)):
            for start in range(0, len(rows), size):
                part = rows[start : start + size]
                if len(part) not in passes:
                    passes[len(part)] = Pass(self._network, len(part), grads.params, training=None)
                backprop, x, targets = passes[len(part)], part.x.T, part.targets.T
                logits = np.empty(targets.shape, x.dtype)
                with np.errstate(all="ignore"):
                    backprop.forward(x, logits)
                    wide = logits.astype(np.float64)
                    fit.add(wide, targets, self._head.losses(wide, targets))
                    if rows is self._train:
                        self._head.differentiator(backprop.output_delta)(logits, targets)
                        backprop.backward()
                        self._add_layers(backprop.sites, grads, len(part) / len(rows))
                        if start == 0 and self._is_straight():
                            slopes = input_slopes(self._network, x[:, :1]).astype(np.float64)
                            self._collapse = find_collapse(slopes, x[:-1], wide)
                yield

    def _is_straight(self) -> bool:
        return bool(self.layers) and all(tally.straight for tally in self.layers)

    def _add_layers(self, sites: list[Site], grads: Network, share: float) -> None:
        for tally, site in zip(self.layers, sites, strict=True):
            tally.add(site.z, site.y, site.slope)
        parts = [matrix[:-1] * share for matrix in grads.matrices]
        for part, earlier in zip(parts, self._gradients, strict=False):
            part += earlier
        self._gradients = parts

    def reading(self, seen_firing: list[Array] | None = None) -> Reading:
        data = self._data
        with np.errstate(all="ignore"):
            layers = tuple(
                tally.reading(norm(self._gradients[at]), seen_firing[at] if seen_firing else None)
                for at, tally in enumerate(self.layers)
            )
            return Reading(
                layers=layers,
                train=self._train_fit.fit(),
                test=self._test_fit.fit(),
                test_rows=len(self._test),
                exact=(len(self._train), len(self._test)) == (len(data.train), len(data.test)),
                is_chain=True,
                baseline_loss=data.baseline_loss,
                output_range=self._train_fit.output_range,
                output_grad_norm=norm(self._gradients[-1]),
                collapse=self._collapse if self._is_straight() else None,
            )

    def finish(self) -> "Measurement":
        for _ in self.slices():
            pass
        return self


def measure(network: Network, data: Dataset) -> Reading:
    """Exact figures, over every row."""
    return Measurement(network, data).finish().reading()
