"""A network in training: its whole state, and the changes that can be made to it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from threadpoolctl import ThreadpoolController

from acttui.arrays import CACHE_LINE, Array, aligned_zeros
from acttui.data.dataset import Dataset
from acttui.errors import InputError, about
from acttui.net.activations import leaky
from acttui.net.heads import HEADS
from acttui.net.initializers import INITIALIZERS, Fan
from acttui.net.network import Layout, Network, Parameters
from acttui.net.optimizers import FLUSH_EVERY, flush_tiny
from acttui.observe.descent import Descent
from acttui.observe.reading import Divergence
from acttui.scenario.settings import Settings
from acttui.scenario.setup import INIT_KEYS, Change, Setup
from acttui.train.batches import INIT_STREAM, REVIVE_STREAM, RowOrder, random_stream
from acttui.train.measure import measure
from acttui.train.revival import replace_units, revive_keeping_the_fit
from acttui.train.stepper import Stepper
from acttui.train.weights import Tensors, put_weights

MAX_PARAMETERS = 64_000_000
MAX_BATCH_VALUES = 100_000_000
ALTERING_KEYS = frozenset({"activation", "alpha", "revive", *INIT_KEYS})


@dataclass(frozen=True)
class Snapshot:
    """Everything that changes as a run goes on, but for the setup."""

    step: int
    cursor: int
    births: tuple[int, ...]
    state: Array
    descent: Descent


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def blas_threads(count: int) -> AbstractContextManager[object]:
    """More threads gain nothing on small networks, and lose much on a busy machine."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=count, user_api="blas")
    return limit


def layer_sizes(settings: Settings, data: Dataset) -> tuple[int, ...]:
    return (data.summary.features, *settings.hidden, data.outputs)


def count_parameters(sizes: tuple[int, ...]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def check_size(sizes: tuple[int, ...], batch_size: int, rows: int) -> None:
    if (count := count_parameters(sizes)) > MAX_PARAMETERS:
        raise InputError(
            f"the network is too large: {count:,} parameters, and the memory limit is "
            f"{MAX_PARAMETERS:,}; make `hidden` smaller"
        )
    if min(batch_size or rows, rows) > (most := MAX_BATCH_VALUES // sum(sizes[1:])):
        raise InputError(f"the batch is too large for memory; set `batch_size` from 1 to {most:,}")


class Trainer:
    """Trains one network for each seed, side by side, under the same changes."""

    def __init__(
        self,
        settings: Settings,
        data: Dataset,
        seeds: tuple[int, ...] = (),
        start: Tensors | None = None,
    ) -> None:
        """With no `start`, the weights are drawn."""
        self.data, self.start, self.head = data, start, HEADS[data.summary.task]
        self.seeds = seeds or (settings.seed,)
        self.setup = self.initial_setup = Setup.initial(settings)
        sizes = layer_sizes(settings, data)
        check_size(sizes, settings.batch_size, len(data.train))
        self.layout = Layout(sizes, len(self.seeds))
        # Three rows: the parameters, and the optimizer's two running sums.
        padded = -(-self.layout.size // CACHE_LINE) * CACHE_LINE
        self._state = aligned_zeros((3, padded), settings.dtype)[:, : self.layout.size]
        self._before = np.empty_like(self._state)
        self._params, *self._sums = map(self.layout.views, self._state)
        self.step = self._cursor = 0
        # For each matrix and then each α, the step at which its optimizer state was fresh.
        self._births = [0] * (2 * len(self.setup.layers) - 1)
        self._order = RowOrder(len(data.train), self.seeds)
        self._stepper: Stepper | None = None
        self.descent = Descent(len(self.seeds))
        self.diverged: dict[int, Divergence] = {}
        self._last_finite: dict[int, Parameters] = {}

        for index in range(len(self.setup.hidden)):
            self._set_alpha(index)
        for index in range(len(self.setup.layers)):
            self._redraw(index)
        if start:
            with about(f"weights: {settings.weights}" if settings.weights else None):
                put_weights(start, self._params, self.setup)

    def network(self, member: int = 0) -> Network:
        """A view of one seed's network; for one that diverged, of its last finite weights."""
        overtaken = member in self.diverged and len(self.seeds) > 1
        params = self._last_finite[member] if overtaken else self._params.member(member)
        return Network(params, [layer.function for layer in self.setup.hidden])

    def step_of(self, member: int) -> int:
        return self.diverged[member].step - 1 if member in self.diverged else self.step

    @property
    def stopped(self) -> bool:
        return len(self.diverged) == len(self.seeds)

    def snapshot(self) -> Snapshot:
        births, state = tuple(self._births), self._state.copy()
        return Snapshot(self.step, self._cursor, births, state, self.descent.copy())

    def restore(self, snapshot: Snapshot, setup: Setup) -> None:
        if (setup, list(snapshot.births)) != (self.setup, self._births):
            self._stepper = None
        self.step, self._cursor, self.setup = snapshot.step, snapshot.cursor, setup
        self._births, self._state[...] = list(snapshot.births), snapshot.state
        self.diverged, self.descent = {}, snapshot.descent.copy()

    def advance(self, most: int) -> Array:
        """Make between 1 and `most` updates, or none if the next diverges.

        Gives each batch's loss, (updates, seeds). How a run is cut into calls changes nothing.
        """
        with np.errstate(all="ignore"):
            stepper = self._stepper = self._stepper or self._make_stepper()
            count = min(most, stepper.most_steps, FLUSH_EVERY - self.step % FLUSH_EVERY)
            # Checking every step would cost as much as a small step, so look afterwards, and
            # if anything has overflowed go back and close in on the step that did it.
            self._before[...] = self._state
            while True:
                losses = stepper.run(self.step, count, self._order, self._cursor)
                broken = self._newly_broken()
                if not broken or count == 1:
                    break
                self._state[...], count = self._before, count // 2
            for member in broken:
                self._note_divergence(member, stepper)
        if self.stopped:
            self._state[...] = self._before
            return np.empty((0, len(self.seeds)))
        self.step += count
        self._cursor += count * stepper.batch * stepper.shuffles
        if self.step % FLUSH_EVERY == 0:
            flush_tiny(self._state)
        losses = losses.reshape(count, -1)
        self.descent.add(losses)
        return losses

    def next_update(self) -> Parameters:
        """What the next step would add to the weights. The run is left as it was."""
        now, diverged = self.snapshot(), dict(self.diverged)
        self.advance(1)
        update = self._state[0] - now.state[0]
        if self.stopped:
            update[...] = np.inf
        self.restore(now, self.setup)
        self.diverged = diverged
        return self.layout.views(update)

    def apply(self, change: Change) -> None:
        setup = self.setup.after(change)
        check_size(self.layout.sizes, setup.batch_size, len(self.data.train))
        self.setup, self._stepper = setup, None
        keys, chosen = change.values.keys(), setup.chosen(change.layer)
        hidden = [index for index in chosen if index < len(setup.hidden)]
        for index in hidden if keys & {"activation", "alpha"} else ():
            self._set_alpha(index)
        for index in chosen if keys & INIT_KEYS else ():
            self._redraw(index)
        if "optimizer" in keys:
            for part in [*chosen, *(len(setup.layers) + index for index in hidden)]:
                self._forget(part)
        if "revive" in keys:
            for member in range(len(self.seeds)):
                self._revive(member, hidden, change.values["revive"])
        if keys & ALTERING_KEYS:  # it must show afresh that it is stuck
            self.descent = Descent(len(self.seeds))

    def _make_stepper(self) -> Stepper:
        network = Network(self._params, [layer.function for layer in self.setup.hidden])
        births, rows = tuple(self._births), self.data.train
        return Stepper(network, self.head, self.layout, self._state, self.setup, births, rows)

    def _forget(self, part: int) -> None:
        """Clear the optimizer's state for one matrix or α."""
        self._state[1:, [*self.layout.matrix_spans, *self.layout.alpha_spans][part]] = 0
        self._births[part] = self.step

    def _set_alpha(self, index: int) -> None:
        self._params.alphas[index][...] = self.setup.layers[index].alpha or 0
        self._forget(len(self.setup.layers) + index)

    def _draw(self, index: int, member: int, stream: int) -> Array:
        layer, hidden = self.setup.layers[index], self.setup.hidden
        nearest = hidden[min(index, len(hidden) - 1)] if hidden else layer
        leak = (nearest.alpha or 0) if nearest.function.value is leaky else 0
        fan = Fan(
            self.layout.sizes[index], self.layout.sizes[index + 1], leak=leak, first=index == 0
        )
        rng = random_stream(self.seeds[member], stream, self.step, index)
        bias = layer.init_bias if index < len(hidden) else 0
        return INITIALIZERS[layer.init].matrix(rng, fan, layer.init_gain, bias)

    def _redraw(self, index: int) -> None:
        matrices = self._params.matrices[index]
        for member, matrix in enumerate(matrices if self.layout.lead else [matrices]):
            matrix[...] = self._draw(index, member, INIT_STREAM)
        self._forget(index)

    def _revive(self, member: int, chosen: list[int], method: str) -> None:
        if member in self.diverged:
            return
        network = self.network(member)
        layers = measure(network, self.setup, self.data).layers
        plain, relied_on = {}, {}
        for index in chosen:
            units = np.flatnonzero(layers[index].firing == 0)
            if not layers[index].rectifier or not len(units):
                continue
            if method == "redo" and not layers[index].can_die:
                relied_on[index] = units
            else:
                plain[index] = units

        def draw(index: int) -> Array:
            return self._draw(index, member, REVIVE_STREAM)

        replace_units(network, plain, draw, outgoing=method == "redraw")
        if relied_on:
            with np.errstate(all="ignore"):
                plain |= revive_keeping_the_fit(
                    network, self.head, self.data.train, relied_on, draw
                )
        for sums in self._sums:
            matrices = sums.member(member).matrices
            for index, units in plain.items():
                matrices[index][:, units] = matrices[index + 1][units] = 0

    def _finite(self) -> Parameters:
        """For each parameter, whether it and its optimizer state are finite."""
        return self.layout.views(np.logical_and.reduce(np.isfinite(self._state)))

    def _newly_broken(self) -> list[int]:
        if np.isfinite(self._state).all():
            return []
        parts = self._finite()
        sound = np.all(
            [part.reshape(len(self.seeds), -1).all(1) for part in parts.matrices + parts.alphas], 0
        )
        return [int(member) for member in np.flatnonzero(~sound) if member not in self.diverged]

    def _note_divergence(self, member: int, stepper: Stepper) -> None:
        """Blame the first layer whose output overflowed, or else the last whose update did."""
        at = (member,) if self.layout.lead else ()
        outputs = [np.isfinite(layer.y[at]).all() for layer in stepper.backprop.hidden]
        parts = self._finite().member(member)
        blamed = [index for index, fine in enumerate(outputs) if not fine][:1] or [
            index
            for index, matrix in enumerate(parts.matrices)
            if not (matrix.all() and all(parts.alphas[index : index + 1]))
        ]
        self.diverged[member] = Divergence(self.step + 1, blamed[-1] + 1)
        self._last_finite[member] = self.layout.views(self._before[0]).member(member).copy()
