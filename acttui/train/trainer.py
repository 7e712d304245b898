"""The one loop that trains and applies changes: live, in a replay and in a comparison."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acttui.arrays import Array
from acttui.crew import side_by_side
from acttui.data.dataset import Dataset
from acttui.errors import InputError, about
from acttui.net.activations import leaky
from acttui.net.heads import HEADS
from acttui.net.initializers import INITIALIZERS, Fan
from acttui.net.layers.base import Layer, Named
from acttui.net.layers.linear import Linear
from acttui.net.network import Layout, Network
from acttui.net.optimizers import FLUSH_EVERY, flush_tiny
from acttui.observe.checks import Checks
from acttui.observe.descent import Descent
from acttui.observe.history import BatchLosses
from acttui.protocol.reading import Divergence
from acttui.scenario.changes import (
    Edit,
    Event,
    Redraw,
    Revive,
    SwitchActivation,
    SwitchNorm,
    SwitchOptimizer,
)
from acttui.scenario.in_force import InForce
from acttui.scenario.scenario import Scenario
from acttui.streams import INIT_STREAM, REVIVE_STREAM, random_stream
from acttui.train.batches import RowOrder
from acttui.train.limits import check_size, layer_sizes
from acttui.train.revival import revive
from acttui.train.state import Snapshot, State
from acttui.train.update_loop import UpdateLoop
from acttui.train.validating import Validator
from acttui.train.weights import put_starting_weights


class Position(NamedTuple):
    step: int
    made: int
    """How many of the events have been made."""


START = Position(0, 0)
_WORTH_THREADS = 1_000_000


def after_events(events: Sequence[Event], step: int) -> Position:
    return Position(step, bisect_right(events, step, key=lambda event: event.step))


def before_events(events: Sequence[Event], step: int) -> Position:
    return Position(step, after_events(events, step - 1).made)


class Trainer:
    """Takes one network for each seed, side by side, through a list of events."""

    def __init__(
        self,
        scenario: Scenario,
        data: Dataset,
        seeds: tuple[int, ...] = (),
        start: Named | None = None,
    ) -> None:
        """`start` takes the place of the scenario's weights file."""
        settings = scenario.on(data).settings
        self.data, self.head = data, HEADS[data.summary.task]
        self.seeds, self.sizes = seeds or (settings.seed,), layer_sizes(settings, data)
        self.events: Sequence[Event] = scenario.events
        self.made, self.losses = 0, BatchLosses(len(self.seeds))
        self.checks, self.keeps_best = Checks(), settings.keeps_best and len(data.validation) > 0
        self.validator = Validator(data, settings.batch_size) if len(data.validation) else None
        self.is_length_chosen = scenario.is_length_chosen
        self.diverged: dict[int, Divergence] = {}
        self._last_finite: dict[int, Network] = {}
        self._loop: UpdateLoop | None = None
        self._order = RowOrder(len(data.train), self.seeds)
        self.initial = InForce.at_the_start(settings)
        with about(scenario.origin or None):
            batch_sizes = [it.values.get("batch_size", settings.batch_size) for it in self.events]
            for batch_size in {settings.batch_size, *batch_sizes}:
                check_size(self.sizes, batch_size, len(data.train))
            for output in (settings.output, *(it.values.get("output") for it in self.events)):
                self._check_output(output)
            for event in self.events:
                if event.edit:
                    event.edit.check(self.sizes)
            self._enforce(self.initial)
            layout = Layout(self._layers, len(self.seeds))
            self.state = State(layout, settings.dtype, len(self.seeds))
            self._params = layout.views(self.state.buffer[0])
            self._before = np.empty_like(self.state.buffer)
            for layer in self._layers:
                if not isinstance(layer, Linear):
                    self._reset(layer)
            self._redraw(range(len(self.sizes) - 1))
            self.start = put_starting_weights(scenario, start, Network(self._layers, self._params))

    @property
    def step(self) -> int:
        return self.state.step

    @property
    def position(self) -> Position:
        return Position(self.state.step, self.made)

    @property
    def events_made(self) -> Sequence[Event]:
        return self.events[: self.made]

    @property
    def due(self) -> Event | None:
        """The next event, if this is its step."""
        is_due = self.made < len(self.events) and self.events[self.made].step == self.step
        return self.events[self.made] if is_due else None

    @property
    def stopped(self) -> bool:
        return len(self.diverged) == len(self.seeds)

    @property
    def epochs(self) -> float:
        """How many times over the training rows have been used."""
        rows, batch = len(self.data.train), self.initial.shared.batch_size
        used, since = 0, 0
        for event in self.events_made:
            if "batch_size" in event.values:
                used += (event.step - since) * min(batch or rows, rows)
                batch, since = event.values["batch_size"], event.step
        return (used + (self.step - since) * min(batch or rows, rows)) / rows

    def step_of(self, member: int) -> int:
        return self.diverged[member].step - 1 if member in self.diverged else self.step

    def network(self, member: int = 0) -> Network:
        """A view of one seed's network; for one that diverged, of its last finite weights."""
        if len(self.seeds) == 1:
            return Network(self._layers, self._params)
        if member in self.diverged:
            return self._last_finite[member]
        return Network(self._layers, {name: it[member] for name, it in self._params.items()})

    def reached(self, goal: Position) -> bool:
        return self.position >= goal or self.stopped

    def run_to(self, goal: Position) -> None:
        while not self.reached(goal):
            self.stride(goal)

    def stride(self, goal: Position) -> None:
        """Make the event that is due, or else some updates, towards `goal`."""
        self._validate()
        if self.due and self.made < goal.made:
            self.apply(self.due)
            self.made += 1
            return
        stop = goal.step
        if self.made < len(self.events):
            stop = min(stop, self.events[self.made].step)
        step = self.step
        if self.validator:
            stop = min(stop, self.validator.next_step(step))
        self.losses.add(step, self.advance(stop - step))
        self._validate()

    def _validate(self) -> None:
        validator, step = self.validator, self.step
        if not validator or self.position != before_events(self.events, step):
            return
        last_change = self.events[self.made - 1].step if self.made else 0
        is_at_risk = self.due and validator.is_due_before_a_change(step, last_change)
        if is_at_risk or validator.is_due(step):
            networks = [self.network(member) for member in range(len(self.seeds))]
            validator.check(step, networks, self.checks)

    def network_at_check(self, step: int, member: int = 0) -> Network:
        """At the best check so far."""
        assert self.validator
        (_, kept_step), network = self.validator.kept[member]
        assert kept_step == step
        return network

    def advance(self, most: int) -> Array:
        """Make between 1 and `most` updates, or none if the next diverges.

        Gives each batch's loss, (updates, seeds). How a run is cut into calls changes nothing.
        """
        state = self.state
        with np.errstate(all="ignore"):
            if self._loop is None:
                self._loop = self._new_loop()
            loop = self._loop
            count = min(most, loop.most_steps, FLUSH_EVERY - state.step % FLUSH_EVERY)
            # Checking every step would cost as much as a small step, so look afterwards, and
            # if anything has overflowed go back and close in on the step that did it.
            self._before[...] = state.buffer
            while True:
                losses = loop.run(state.step, count, self._order, state.rows_used)
                broken = self._newly_broken()
                if not broken or count == 1:
                    break
                state.buffer[...], count = self._before, count // 2
            for member in broken:
                self._note_divergence(member, loop)
        if self.stopped:
            state.buffer[...] = self._before
            return np.empty((0, len(self.seeds)))
        state.step += count
        if loop.shuffles:
            state.rows_used += count * loop.batch
        if state.step % FLUSH_EVERY == 0:
            flush_tiny(state.buffer)
        losses = losses.reshape(count, -1)
        state.descent.add(losses)
        return losses

    def apply(self, event: Event) -> None:
        self._enforce(self.checked(event))
        chosen, network = self.in_force.chosen(event.layer), Network(self._layers, self._params)
        for change in event.changes:
            match change:
                case SwitchActivation():
                    for layer in network.activations[chosen.start : chosen.stop]:
                        self._reset(layer)
                case SwitchNorm():
                    for norm in network.norms[chosen.start : chosen.stop]:
                        self._reset(norm)
                case SwitchOptimizer():
                    for name in self._parameters_of(chosen):
                        self.state.forget(name)
                case Redraw():
                    self._redraw(chosen)
                    for norm in network.norms[chosen.start : chosen.stop]:
                        self._reset(norm)
                case Edit(weights):
                    for it in weights:  # the biases are the last row, which is row −1
                        network.matrices[it.layer - 1][..., it.input - 1, it.unit - 1] = it.value
                case Revive(method):
                    for member in set(range(len(self.seeds))) - self.diverged.keys():
                        self._revive(member, chosen, method)
            if change.alters_the_network:  # it must show afresh that it is stuck
                self.state.descent = Descent(len(self.seeds))

    def checked(self, event: Event) -> InForce:
        """The settings after an event, which is refused if it cannot apply."""
        in_force = self.in_force.after(event)
        check_size(self.sizes, in_force.shared.batch_size, len(self.data.train))
        self._check_output(in_force.shared.output)
        if event.edit:
            event.edit.check(self.sizes)
        return in_force

    def _check_output(self, output: str | None) -> None:
        if output not in (None, "linear") and self.head.classifies:
            raise InputError(f"`output` is for regression; these classes end in a {self.head.name}")

    def restore(self, snapshot: Snapshot, in_force: InForce) -> None:
        if (in_force, snapshot.fresh_at) != (self.in_force, self.state.fresh_at):
            self._enforce(in_force)
        self.state.restore(snapshot)
        self.diverged = {}

    def next_update(self) -> Network:
        """What the next step would add to the weights. The run is left as it was."""
        now, diverged = self.state.snapshot(), dict(self.diverged)
        self.advance(1)
        update = self.state.buffer[0] - now.buffer[0]
        if self.stopped:
            update[...] = np.inf
        self.restore(now, self.in_force)
        self.diverged = diverged
        return Network(self._layers, self.state.layout.views(update))

    def _enforce(self, in_force: InForce) -> None:
        self.in_force, self._layers = in_force, in_force.network_layers(self.sizes)
        self._loop = None

    def _new_loop(self) -> UpdateLoop:
        network = Network(self._layers, self._params)
        return UpdateLoop(
            network, self.head, self.state, self.in_force, self.data.train, self.seeds
        )

    def _parameters_of(self, chosen: range) -> list[str]:
        return [name for it in self._layers if it.number - 1 in chosen for name in it.slots()]

    def _reset(self, layer: Layer) -> None:
        for name, slot in layer.slots().items():
            self._params[name][...] = slot.initial
            self.state.forget(name)

    def _draw(self, index: int, member: int, stream: int) -> Array:
        """A fresh matrix for one layer of one seed's network."""
        layer, hidden = self.in_force.layers[index], self.in_force.hidden
        nearest = hidden[min(index, len(hidden) - 1)] if hidden else layer
        leak = (nearest.alpha or 0) if nearest.function.value is leaky else 0
        fan = Fan(self.sizes[index], self.sizes[index + 1], leak=leak, first=index == 0)
        rng = random_stream(self.seeds[member], stream, self.step, index)
        bias = layer.init_bias if index < len(hidden) else 0
        return INITIALIZERS[layer.init].matrix(rng, fan, layer.init_gain, bias)

    def _redraw(self, chosen: range) -> None:
        def redraw(layer: Linear) -> None:
            stack = self._params[layer.matrix]
            with np.errstate(all="ignore"):
                for member, matrix in enumerate(stack if len(self.seeds) > 1 else [stack]):
                    matrix[...] = self._draw(layer.number - 1, member, INIT_STREAM)
            self.state.forget(layer.matrix)

        layers = Network(self._layers, self._params).linears[chosen.start : chosen.stop]
        is_large = self.state.layout.size > _WORTH_THREADS
        list(side_by_side(redraw, layers) if is_large else map(redraw, layers))

    def _revive(self, member: int, chosen: range, method: str) -> None:
        def draw(index: int) -> Array:
            return self._draw(index, member, REVIVE_STREAM)

        revived = revive(self.network(member), self.data, chosen, method, draw)
        for sums in self.state.buffer[1:]:
            moments = Network(self._layers, self.state.layout.views(sums, member))
            matrices, norms = moments.matrices, moments.norms
            for index, units in revived.items():
                matrices[index][:, units] = matrices[index + 1][units] = 0
                for part in norms[index].parts(moments.params, "gain", "shift"):
                    part[units] = 0

    def _newly_broken(self) -> list[int]:
        if np.isfinite(self.state.buffer.sum()):
            return []
        finite = np.isfinite(self.state.buffer)
        parts = self.state.layout.views(np.logical_and.reduce(finite)).values()
        sound = np.all([part.reshape(len(self.seeds), -1).all(1) for part in parts], 0)
        return [int(member) for member in np.flatnonzero(~sound) if member not in self.diverged]

    def _note_divergence(self, member: int, loop: UpdateLoop) -> None:
        """Blame the first layer whose output overflowed, or else the last whose update did."""
        at = (member,) if len(self.seeds) > 1 else ()
        outputs = [site.y[at] for site in loop.backprop.sites]
        overflowed = [number for number, y in enumerate(outputs, 1) if not np.isfinite(y).all()]
        broken = set(self.state.not_finite(member))
        updated = [layer.number for layer in self._layers if broken & layer.slots().keys()]
        self.diverged[member] = Divergence(
            self.step + 1, overflowed[0] if overflowed else updated[-1]
        )
        last = self.state.layout.views(self._before[0], member)
        self._last_finite[member] = Network(self._layers, last).copy()
