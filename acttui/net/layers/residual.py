"""y = x + F(x), where F is the layers between a `Fork` and its `Join`.

So ∂loss/∂x = ∂loss/∂y + what comes back through F: the gradient always has a way round.
"""

from dataclasses import dataclass

import numpy as np

from acttui.net.layers.base import Layer, Named, Signal, Training, Wiring


@dataclass(frozen=True)
class Fork(Layer):
    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        assert x.delta is not None
        round_about, through = x.delta, np.zeros_like(x.delta)

        def backward() -> None:
            np.add(round_about, through, round_about)

        return Wiring(Signal(x.values, through, x.with_ones, skipped=x), lambda: None, backward)

    def torch_statement(self) -> str:
        return "skipped = x"


@dataclass(frozen=True)
class Join(Layer):
    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        skipped, through = x.skipped, x.delta
        assert skipped is not None
        assert through is not None
        output, delta = x.like(x.values.shape[-2], ones=True, delta=skipped.delta)

        def forward() -> None:
            np.add(skipped.values, x.values, output.values)

        def backward() -> None:
            through[...] = delta

        return Wiring(output, forward, backward)

    def torch_statement(self) -> str:
        return "x = skipped + x"
