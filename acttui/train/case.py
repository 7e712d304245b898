"""All that is known of the built-in network at one moment, for finding causes and cures."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from acttui.data.dataset import Dataset
from acttui.net.initializers import INITIALIZERS, Fan
from acttui.net.network import Network
from acttui.net.optimizers import OPTIMIZERS
from acttui.observe.checks import Lowest
from acttui.observe.descent import STALLED
from acttui.observe.diagnosis import Evidence
from acttui.observe.tally import norm
from acttui.protocol.reading import Divergence, Fit, Reading
from acttui.scenario.in_force import InForce, LayerSettings

FEWEST_HELD_OUT = 20
_STEPS_TO_START = 300
_SUITS = {"tanh": "xavier", "sigmoid": "xavier", "linear": "xavier", "selu": "lecun"}


@dataclass(frozen=True)
class Case:
    reading: Reading
    network: Network
    in_force: InForce
    data: Dataset
    step: int
    age: int
    """Steps since the network was last altered."""
    gain: float
    """How much the loss has fallen lately, as a share of itself."""
    divergence: Divergence | None
    best: Lowest | None
    """The lowest validation loss so far."""
    overridden: frozenset[str]
    """Settings that events set, and `weights` if the starting weights were given."""
    is_final: bool = False
    """No more steps are to come, so none can be waited for."""
    is_kept: bool = False
    """These are the best weights, and the run went on past them."""
    stops_in_time: bool = False
    """More steps have been tried on parts of the rows, and did no better."""

    @cached_property
    def evidence(self) -> Evidence:
        layers = self.in_force.layers
        return Evidence(
            reading=self.reading,
            step=self.step,
            stalled=self.gain < STALLED,
            divergence=self.divergence,
            init_bias=min(layer.init_bias for layer in layers),
            redraw=self.redraw,
            had_sound_init=self.has_sound_init,
        )

    @cached_property
    def redraw(self) -> dict[str, Any]:
        """Settings that draw weights to suit the activation."""
        layers = self.in_force.layers
        values: dict[str, Any] = {"init": _SUITS.get(layers[0].activation, "he")}
        for name, usual in (("init_gain", 1.0), ("init_bias", 0.0)):
            if any(getattr(layer, name) != usual for layer in layers):
                values[name] = usual
        return values

    @property
    def has_sound_init(self) -> bool:
        suits = ("he", "xavier", "lecun") if len(self.reading.layers) <= 3 else self.redraw["init"]
        return all(it.init.startswith(suits) and it.init_gain == 1 for it in self.in_force.layers)

    def news(self, values: dict[str, Any]) -> dict[str, Any]:
        """Those of some settings that are not in force already."""

        def holds(name: str, value: object) -> bool:
            now = () if name == "revive" else self.in_force.values(name)
            return set(now) == {value}

        return {name: value for name, value in values.items() if not holds(name, value)}

    @property
    def is_past_its_best(self) -> bool:
        """Earlier weights did better, and not merely as well."""
        best = self.best
        return not (best is None or best.is_now or self.reading.validation.loss <= best.loss)

    def has_had(self, steps: int) -> bool:
        """That many steps, or a third as many if there will be no more."""
        return self.stops_in_time or self.age >= (steps / 3 if self.is_final else steps)

    @property
    def has_started(self) -> bool:
        return self.age >= _STEPS_TO_START or (self.is_final and self.step > 0)

    @property
    def held_out(self) -> tuple[str, Fit] | None:
        parts = (("test", self.reading.test), ("validation", self.reading.validation))
        return next((it for it in parts if it[1].rows >= FEWEST_HELD_OUT), None)

    @cached_property
    def is_behind(self) -> bool:
        """Does it fit the training rows worse than a simple method predicts them unseen?"""
        skill = self.reading.train.skill
        if skill >= 0.85 or not (yardstick := self.data.audit.yardstick):
            return False
        return yardstick.skill >= 0.25 and not skill > yardstick.skill - 0.15

    @property
    def is_guessing(self) -> bool:
        """On the training rows. A lower loss is no excuse for never naming the rare class."""
        return self.reading.train.is_guessing or self.reading.train.skill <= 0.01

    @property
    def is_lagging(self) -> bool:
        return self.is_guessing or self.is_behind or self.evidence.unexplained > 1.5

    @cached_property
    def fastest(self) -> LayerSettings:
        return max(self.in_force.layers, key=lambda it: it.lr / OPTIMIZERS[it.optimizer].safe_rate)

    @property
    def usual_rate(self) -> float:
        return OPTIMIZERS[self.fastest.optimizer].safe_rate

    @property
    def haste(self) -> float:
        """The rate over the usual one."""
        return self.fastest.lr / self.usual_rate

    @property
    def is_untrained(self) -> bool:
        """On few rows, weights that are still as they were drawn may not lag, by luck."""
        had_one_rate = not self.overridden & {"weights", "lr", "optimizer"}
        usual_steps = self.haste * self.step
        return had_one_rate and usual_steps <= 3 and self.evidence.unexplained > 0.5

    @cached_property
    def _sizes(self) -> list[float]:
        return [norm(matrix[:-1]) for matrix in self.network.matrices]

    @cached_property
    def update(self) -> float:
        """The mean step over the size of the weights, in the layer where that is most."""
        gradients = [*(it.grad_norm for it in self.reading.layers), self.reading.output_grad_norm]
        shares = []
        for layer, matrix, size, gradient in zip(
            self.in_force.layers, self.network.matrices, self._sizes, gradients, strict=True
        ):
            gain = OPTIMIZERS[layer.optimizer].gain
            step = math.sqrt(matrix[:-1].size) if gain is None else gain * (gradient or 0)
            shares.append(layer.lr * step / size if size else 0)
        return max(shares)

    @cached_property
    def _drawn(self) -> list[tuple[float, float]]:
        pairs = enumerate(zip(self.in_force.layers, self.network.linears, strict=True))
        return [
            _as_drawn(layer.init, layer.init_gain, linear.inputs, linear.outputs, index == 0)
            for index, (layer, linear) in pairs
        ]

    @cached_property
    def growth(self) -> float:
        """The size of all the weights, over the size that they are drawn at."""
        drawn = math.sqrt(sum(squares for squares, _ in self._drawn))
        return math.hypot(*self._sizes) / drawn if drawn else 1.0

    @property
    def shrinkage(self) -> float:
        """As `growth`, over the layers that have a penalty."""
        parts = zip(self.in_force.layers, self._sizes, self._drawn, strict=True)
        pairs = [(size**2, drawn) for it, size, (drawn, _) in parts if it.weight_decay or it.l1]
        now, drawn = np.sum(pairs, 0)
        return math.sqrt(now / drawn) if drawn else 1.0

    @property
    def frozen(self) -> list[int]:
        """The layers whose rate is next to nothing, while another's is not."""
        numbered = enumerate(self.in_force.layers, 1)
        return [at for at, layer in numbered if layer.lr < self.fastest.lr / 1000]

    @property
    def penalties(self) -> dict[str, float]:
        """The strongest of each, where there is one."""
        most = {name: max(self.in_force.values(name)) for name in ("weight_decay", "l1")}
        return {name: value for name, value in most.items() if value}

    def penalty_cost(self, name: str) -> float:
        """What a penalty charges for freshly drawn weights, over the loss of guessing."""
        if name == "weight_decay" and OPTIMIZERS[self.fastest.optimizer].shrinks_weights:
            return self.penalties[name] / 10  # weights then stay under 1 / decay, whatever the loss
        charges = (
            getattr(layer, name) * (squares / 2 if name == "weight_decay" else sizes)
            for layer, (squares, sizes) in zip(self.in_force.layers, self._drawn, strict=True)
        )
        return float(sum(charges)) / (self.reading.baseline_loss or math.inf)


@lru_cache(256)
def _as_drawn(
    init: str, gain: float, inputs: int, outputs: int, first: bool
) -> tuple[float, float]:
    """Σw² and Σ|w| of a typical draw."""
    fan, rng = Fan(inputs, outputs, leak=0, first=first), np.random.default_rng(0)
    weights = INITIALIZERS[init].matrix(rng, fan, gain, 0)[:-1]
    return float(np.square(weights).sum()), float(np.abs(weights).sum())
