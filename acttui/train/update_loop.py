"""The innermost loop: the only place where weights are updated."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from acttui.arrays import Array, aligned_zeros
from acttui.crew import partner
from acttui.data.dataset import Rows
from acttui.net.backprop import Pass
from acttui.net.heads import Head
from acttui.net.layers.base import Training
from acttui.net.network import Network
from acttui.net.optimizers import FLUSH_EVERY, OPTIMIZERS, Block, Update, clipping, penalty
from acttui.scenario.in_force import InForce
from acttui.train.batches import RowOrder
from acttui.train.state import State

_BLOCK_BYTES = 192 * 1024  # four such arrays stay in or near a core's own cache
_WORTH_TWO_CORES = 150_000
_GATHERED_BYTES = 4 * 1024 * 1024


class UpdateLoop:
    """Makes updates under fixed settings, with every buffer and view made beforehand."""

    def __init__(
        self,
        network: Network,
        head: Head,
        state: State,
        in_force: InForce,
        train: Rows,
        seeds: tuple[int, ...],
    ) -> None:
        layout, dtype = state.layout, state.buffer.dtype
        self._head, self._train, self._lead = head, train, layout.lead
        self.batch = min(in_force.shared.batch_size or len(train), len(train))
        self.shuffles = self.batch < len(train)
        flat_grads = aligned_zeros((layout.size,), dtype)
        grads = layout.views(flat_grads)
        self._training = Training(seeds)
        self.backprop = Pass(network, self.batch, grads, self._training)
        self._differentiate = head.differentiator(self.backprop.output_delta)
        self._shared = in_force.shared
        self._transforms = []
        self._decays: list[tuple[Array, float]] = []
        if in_force.shared.clip_norm:
            slots = (it for layer in network.layers for it in layer.slots().items())
            trained = [grads[name].reshape(len(seeds), -1) for name, slot in slots if slot.trained]
            self._transforms.append(clipping(trained, in_force.shared.clip_norm))
        for layer in network.layers:
            settings = in_force.layers[layer.number - 1]
            l2, l1 = settings.weight_decay, settings.l1
            if l2 and OPTIMIZERS[settings.optimizer].shrinks_weights:
                self._decays += [(it, settings.lr * l2) for it in layer.penalized(network.params)]
                l2 = 0
            if l2 or l1:
                pairs = zip(layer.penalized(network.params), layer.penalized(grads), strict=True)
                self._transforms += [penalty(weights, grad, l2, l1) for weights, grad in pairs]
        self._updates = _updates(network, state, flat_grads, in_force)
        self._is_large = layout.size >= _WORTH_TWO_CORES

        # Several steps' batches are gathered at once, and their losses worked out afterwards.
        rows, outputs = (*layout.lead, self.batch), train.targets.shape[1]
        step_bytes = math.prod(rows) * (train.x.shape[1] + 2 * outputs) * dtype.itemsize
        self.most_steps = steps = min(max(1, _GATHERED_BYTES // step_bytes), FLUSH_EVERY)
        self._logits = np.empty((steps, *layout.lead, outputs, self.batch), dtype)
        if self.shuffles:
            self._x = np.empty((steps, *rows, train.x.shape[1]), dtype)
            self._targets = np.empty_like(self._logits)
        else:
            self._x = np.broadcast_to(train.x, (steps, *train.x.shape))
            self._targets = np.broadcast_to(train.targets.T.copy(), self._logits.shape)
        self._batches: list[tuple[Array, Array, Array]] = []

    def run(self, step: int, count: int, order: RowOrder, rows_used: int) -> Array:
        """Make `count` updates after `step`. Gives each batch's loss, (count, ...)."""
        if self.shuffles:
            rows = order.read(rows_used, count * self.batch).reshape(-1, count, self.batch)
            rows = rows.swapaxes(0, 1).reshape(count, *self._lead, self.batch)
            self._train.x.take(rows, 0, self._x[:count], "clip")
            self._targets[:count] = self._train.targets.take(rows, 0).mT

        for at in range(len(self._batches), count):  # as needed: the next event may end this loop
            self._batches.append((self._x[at].mT, self._logits[at], self._targets[at]))
        forward, backward = self.backprop.forward, self.backprop.backward
        differentiate, transforms, updates = self._differentiate, self._transforms, self._updates
        training, decays, factor = self._training, self._decays, 1.0
        rate_factor = self._shared.rate_factor if self._shared.is_scheduled else None
        for x, logits, targets in islice(self._batches, count):
            if rate_factor:
                factor = rate_factor(step)
            step += 1
            training.step = step
            forward(x, logits)
            differentiate(logits, targets)
            backward()
            for transform in transforms:
                transform()
            for weights, decay in decays:
                weights *= 1 - factor * decay
            if self._is_large:
                half = len(updates) // 2
                partner.both(
                    *(partial(_make, it, factor, step) for it in (updates[:half], updates[half:]))
                )
            else:
                _make(updates, factor, step)

        losses: Array = self._head.losses(self._logits[:count], self._targets[:count]).mean(-1)
        return losses


def _make(updates: list[tuple[Update, float, int]], factor: float, step: int) -> None:
    for update, lr, fresh_at in updates:
        update(factor * lr, step - fresh_at)


@dataclass
class _Stretch:
    """Part of the flat buffer that is trained by one rule: an optimizer, a rate and an age."""

    start: int
    stop: int
    rule: tuple[str, float, int]


def _updates(
    network: Network, state: State, grads: Array, in_force: InForce
) -> list[tuple[Update, float, int]]:
    """Updates that cover the trained parameters, each with its rate and its `fresh_at`.

    Neighbours that are treated alike share an update, so a small network needs just one.
    """
    rules = {}
    for layer in network.layers:
        settings = in_force.layers[layer.number - 1]
        for name, slot in layer.slots().items():
            if slot.trained:
                rules[name] = (settings.optimizer, settings.lr, state.fresh_at[name])
    stretches: list[_Stretch] = []
    for name, span in state.layout.spans.items():
        if name not in rules:
            continue
        if stretches and (stretches[-1].stop, stretches[-1].rule) == (span.start, rules[name]):
            stretches[-1].stop = span.stop
        else:
            stretches.append(_Stretch(span.start, span.stop, rules[name]))

    updates, most = [], _BLOCK_BYTES // grads.itemsize
    for stretch in stretches:
        optimizer, lr, fresh_at = stretch.rule
        for start in range(stretch.start, stretch.stop, most):
            part = slice(start, min(start + most, stretch.stop))
            params, momentum, power = state.buffer[:, part]
            block = Block(params, grads[part], momentum, power)
            updates.append((OPTIMIZERS[optimizer].updater(block), lr, fresh_at))
    return updates
