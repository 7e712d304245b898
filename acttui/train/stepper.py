"""The training loop: the only place where weights are updated."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from acttui.arrays import Array, aligned_zeros
from acttui.data.dataset import Rows
from acttui.net.backprop import Pass
from acttui.net.heads import Head
from acttui.net.network import Layout, Network
from acttui.net.optimizers import FLUSH_EVERY, OPTIMIZERS, Block, Update, penalty
from acttui.scenario.setup import Setup
from acttui.train.batches import RowOrder

_BLOCK_BYTES = 192 * 1024  # four such arrays stay in or near a core's own cache
_GATHERED_BYTES = 4 * 1024 * 1024


class Stepper:
    """Makes updates under one setup, with every buffer and view made beforehand."""

    def __init__(
        self,
        network: Network,
        head: Head,
        layout: Layout,
        state: Array,
        setup: Setup,
        births: tuple[int, ...],
        train: Rows,
    ) -> None:
        self._head, self._train, self._lead = head, train, layout.lead
        self.batch = min(setup.batch_size or len(train), len(train))
        self.shuffles = self.batch < len(train)
        grads = aligned_zeros(state[0].shape, state.dtype)
        self.grads = layout.views(grads)
        self.backprop = Pass(network, head, self.batch, self.grads)
        self._updates = [
            (penalty(matrix[..., :-1, :], grad[..., :-1, :], layer.weight_decay, layer.l1), 0)
            for layer, matrix, grad in zip(
                setup.layers, network.params.matrices, self.grads.matrices, strict=True
            )
            if layer.weight_decay or layer.l1
        ]
        self._updates += _optimizer_blocks(layout, state, grads, setup, births)

        # Several steps' batches are gathered at once, and their losses worked out afterwards.
        rows, outputs = (*layout.lead, self.batch), train.targets.shape[1]
        step_bytes = int(np.prod(rows)) * (train.x.shape[1] + 2 * outputs) * state.itemsize
        self.most_steps = steps = min(max(1, _GATHERED_BYTES // step_bytes), FLUSH_EVERY)
        self._logits = np.empty((steps, *layout.lead, outputs, self.batch), state.dtype)
        if self.shuffles:
            self._x = np.empty((steps, *rows, train.x.shape[1]), state.dtype)
            self._targets = np.empty_like(self._logits)
        else:
            self._x = np.broadcast_to(train.x, (steps, *train.x.shape))
            self._targets = np.broadcast_to(train.targets.T.copy(), self._logits.shape)
        self._batches = list(zip(self._x.mT, self._logits, self._targets, strict=True))

    def run(self, step: int, count: int, order: RowOrder, cursor: int) -> Array:
        """Make `count` updates after `step`. Gives each batch's loss, (count, ...)."""
        if self.shuffles:
            rows = order.read(cursor, count * self.batch).reshape(-1, count, self.batch)
            rows = rows.swapaxes(0, 1).reshape(count, *self._lead, self.batch)
            self._train.x.take(rows, 0, self._x[:count], "clip")
            self._targets[:count] = self._train.targets.take(rows, 0).mT

        forward, backward, updates = self.backprop.forward, self.backprop.backward, self._updates
        for x, logits, targets in islice(self._batches, count):
            step += 1
            forward(x, logits)
            backward(x, logits, targets)
            for update, birth in updates:
                update(step - birth)

        losses: Array = self._head.losses(self._logits[:count], self._targets[:count]).mean(-1)
        return losses


def _optimizer_blocks(
    layout: Layout, state: Array, grads: Array, setup: Setup, births: tuple[int, ...]
) -> Iterator[tuple[Update, int]]:
    """Updates that cover the trained parameters, each with the step its state was fresh at.

    Neighbours that are treated alike share an update, so a small network needs just one.
    """
    parts = [*zip(layout.matrix_spans, setup.layers, strict=True)]
    parts += zip(layout.alpha_spans, setup.hidden, strict=True)
    stretches: list[tuple[int, int, tuple[str, float, int]]] = []
    for index, (span, layer) in enumerate(parts):
        if index >= len(setup.layers) and not layer.learns_alpha:
            continue
        rule, start = (layer.optimizer, layer.lr, births[index]), span.start
        if stretches and stretches[-1][1:] == (start, rule):
            start = stretches.pop()[0]
        stretches.append((start, span.stop, rule))

    most = _BLOCK_BYTES // state.itemsize
    for start, stop, (optimizer, lr, birth) in stretches:
        for at in range(start, stop, most):
            block = slice(at, min(at + most, stop))
            params, momentum, power = state[:, block]
            yield OPTIMIZERS[optimizer](Block(params, grads[block], momentum, power), lr), birth
