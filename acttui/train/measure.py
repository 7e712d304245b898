"""Runs rows through a network and hands what it sees to `observe`. Never alters the network."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from acttui.arrays import Array
from acttui.data.dataset import Dataset, Rows
from acttui.net.backprop import Pass, input_slopes
from acttui.net.heads import HEADS
from acttui.net.layers.activated import Activated
from acttui.net.layers.base import Named, Site
from acttui.net.network import Network
from acttui.observe.tally import FitTally, LayerTally, find_collapse, norm
from acttui.protocol.reading import Collapse, Fit, Reading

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
    inputs: Array
    """(inputs, rows)"""
    sites: list[Site]
    logits: Array


def trace(network: Network, x: Array) -> Trace:
    """A forward pass over (rows, inputs + 1), with every layer's z and y."""
    backprop = Pass(network, len(x), network.params, training=None)  # no gradient is written
    logits = np.empty((network.sizes[-1], len(x)), x.dtype)
    with np.errstate(all="ignore"):
        backprop.forward(x.T, logits)
    return Trace(x.T[:-1], backprop.sites, logits)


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


def _fit_tally(data: Dataset, rows: Rows) -> FitTally:
    classes = len(data.summary.classes)
    if not len(rows):
        return FitTally(classes, 0, (0, 0))
    variance = 0.0 if classes else float(rows.targets.var(dtype=np.float64))
    return FitTally(classes, variance, data.guessing(rows))


class Scoring:
    """The loss and score on some rows of each part of the data."""

    def __init__(self, network: Network, data: Dataset, parts: dict[str, Rows]) -> None:
        self._network, self._data, self._head = network, data, HEADS[data.summary.task]
        self._parts = parts
        self._tallies = {name: _fit_tally(data, rows) for name, rows in parts.items()}
        self._grads = Network(network.layers, network.blank())

    def slices(self) -> Iterator[None]:
        """Does the work, pausing after each slice of rows."""
        size = slice_rows(self._network)
        passes: dict[int, Pass] = {}
        for name, rows in self._parts.items():
            for start in range(0, len(rows), size):
                part = rows[start : start + size]
                if len(part) not in passes:
                    passes[len(part)] = Pass(self._network, len(part), self._grads.params, None)
                backprop, targets = passes[len(part)], part.targets.T
                logits = np.empty(targets.shape, part.x.dtype)
                with np.errstate(all="ignore"):
                    backprop.forward(part.x.T, logits)
                    wide = logits.astype(np.float64)
                    self._tallies[name].add(wide, targets, self._head.losses(wide, targets))
                    if name == "train":
                        self._look_inside(backprop, part, logits)
                yield

    def _look_inside(self, backprop: Pass, rows: Rows, logits: Array) -> None:
        pass

    def finish(self) -> Self:
        for _ in self.slices():
            pass
        return self

    def fits(self) -> dict[str, Fit]:
        return {name: tally.fit() for name, tally in self._tallies.items()}


class Measurement(Scoring):
    """Of the whole data set, or of the first `most_rows` of each part, which are shuffled."""

    def __init__(self, network: Network, data: Dataset, most_rows: int | None = None) -> None:
        # Held-out rows need no backward pass, so three times as many cost the same.
        parts = {name: rows[: most_rows and 3 * most_rows] for name, rows in data.parts.items()}
        super().__init__(network, data, parts | {"train": data.train[:most_rows]})
        self.layers = [_tally_for(layer, network.params) for layer in network.activations]
        self.before_norms: list[Array | None] = []
        """A sample of what each layer's norm is given."""
        self._gradients: list[Array] = []
        self._collapse: Collapse | None = None

    def _look_inside(self, backprop: Pass, rows: Rows, logits: Array) -> None:
        is_first, x = not self._gradients, rows.x.T
        self._head.differentiator(backprop.output_delta)(logits, rows.targets.T)
        backprop.backward()
        self._add_layers(backprop.sites, len(rows) / len(self._parts["train"]))
        if is_first and self._is_straight():
            slopes = input_slopes(self._network, x[:, :1]).astype(np.float64)
            self._collapse = find_collapse(slopes, x[:-1], logits.astype(np.float64))

    def _is_straight(self) -> bool:
        return bool(self.layers) and all(tally.straight for tally in self.layers)

    def _add_layers(self, sites: list[Site], share: float) -> None:
        if not self._gradients:
            self.before_norms = [
                None if it.before_norm is None else it.before_norm.flatten() for it in sites
            ]
        for tally, site, layer in zip(self.layers, sites, self._network.activations, strict=True):
            tally.add(site.z, site.y, site.slope, layer.is_off(site.z, self._network.params))
        parts = [matrix[:-1] for matrix in self._grads.matrices]
        for total, part in zip(self._gradients, parts, strict=False):
            total += np.multiply(part, share, part)
        self._gradients = self._gradients or [it if share == 1 else it * share for it in parts]

    def slices(self) -> Iterator[None]:
        yield from super().slices()
        # A measurement is kept while it is on screen, and gradients are as large as the weights.
        with np.errstate(all="ignore"):
            self._grad_norms = [*map(norm, self._gradients)]
        self._gradients.clear()
        self._grads.params.clear()

    def reading(self, seen_firing: list[Array] | None = None) -> Reading:
        data, fits = self._data, self.fits()
        with np.errstate(all="ignore"):
            layers = tuple(
                tally.reading(self._grad_norms[at], seen_firing[at] if seen_firing else None)
                for at, tally in enumerate(self.layers)
            )
            residuals = self._network.residuals
            return Reading(
                layers=tuple(
                    replace(it, has_a_way_round=True) if at in residuals else it
                    for at, it in enumerate(layers, 1)
                ),
                train=fits["train"],
                test=fits["test"],
                validation=fits["validation"],
                exact=all(fits[name].rows == len(rows) for name, rows in data.parts.items()),
                is_chain=not self._network.residuals,
                baseline_loss=data.baseline_loss,
                output_range=self._tallies["train"].output_range,
                output_grad_norm=self._grad_norms[-1],
                collapse=self._collapse if self._is_straight() else None,
            )


def measure(network: Network, data: Dataset) -> Reading:
    """Exact figures, over every row."""
    return Measurement(network, data).finish().reading()
