"""In training, each output is zeroed with some chance, and the rest are scaled up to make up."""

from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array
from acttui.net.layers.base import Layer, Named, Signal, Training, Wiring
from acttui.streams import DROPOUT_STREAM, random_stream

_VALUES_IN_A_BLOCK, _MOST_STEPS_IN_A_BLOCK = 2**17, 128
_LEVELS = 2**16


@dataclass(frozen=True)
class Dropout(Layer):
    chance: float

    def kept(self, seed: int, block: int, shape: tuple[int, ...]) -> Array:
        """Opening a random stream costs as much as a small step, so one serves a block of steps."""
        count = int(np.prod(shape))
        bits = random_stream(seed, DROPOUT_STREAM, self.number, block).bit_generator
        draws = bits.random_raw(-(-count // 4)).view(np.uint16)[:count]
        kept: Array = draws.reshape(shape) >= round(self.chance * _LEVELS)
        return kept

    @staticmethod
    def block_shape(units: int, rows: int) -> tuple[int, int, int]:
        return (
            min(max(_VALUES_IN_A_BLOCK // (units * rows), 1), _MOST_STEPS_IN_A_BLOCK),
            units,
            rows,
        )

    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        if training is None:
            return Wiring(x, lambda: None, lambda: None)
        *_, units, rows = x.values.shape
        output, delta = x.like(units, ones=True, delta=x.delta)
        shape, mask = self.block_shape(units, rows), np.empty_like(delta)
        kept = np.empty((shape[0], len(training.seeds), units, rows), bool)
        by_step = kept.reshape(-1, *mask.shape)
        scale, loaded = np.array(1 / (1 - self.chance), mask.dtype), -1

        def forward() -> None:
            nonlocal loaded
            block, step = divmod(training.step - 1, shape[0])
            if block != loaded:
                for member, seed in enumerate(training.seeds):
                    kept[:, member] = self.kept(seed, block, shape)
                loaded = block
            mask[...] = by_step[step]
            np.multiply(mask, scale, mask)
            np.multiply(x.values, mask, output.values)

        def backward() -> None:
            np.multiply(delta, mask, delta)

        return Wiring(output, forward, backward)

    def torch_statement(self) -> str:
        return f"x = nn.functional.dropout(x, {self.chance}, self.training)"
