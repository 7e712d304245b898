"""An activation that is known only by its values on a grid. Its traits follow from its shape."""

import numpy as np
from msgspec import Struct

from acttui.arrays import Array
from acttui.net.activations import ACTIVATIONS, has_a_rectifiers_shape
from acttui.observe.tally import LayerTally

_FORMULAS = {name: it.formula for name, it in ACTIVATIONS.items()} | {
    "gelu": "z·Φ(z), or its tanh form",
    "softplus": "softplus(z)",
    "prelu": "z if z > 0, else α·z, with α learned (here, its mean)",
    "relu²": "max(0, z)²",
    "quick_gelu": "z / (1 + exp(−1.702z))",
    "custom": "the program's own formula",
}


class Function(Struct, frozen=True):
    name: str
    alpha: float | None
    z: Array
    y: Array

    @property
    def formula(self) -> str:
        return _FORMULAS.get(self.name, f"{self.name}(z)")

    def _slopes(self) -> Array:
        """Between each point and the next."""
        slopes: Array = np.diff(self.y.astype(np.float64)) / np.diff(self.z)
        return slopes

    def curve(self, z: Array) -> tuple[Array, Array]:
        """f(z) and f′(z), along straight lines between the points and beyond them."""
        left = np.clip(np.searchsorted(self.z, z) - 1, 0, len(self.z) - 2)
        slope = self._slopes()[left]
        return self.y[left + 1] + slope * (z - self.z[left + 1]), slope

    def with_leak(self, alpha: float) -> Function:
        return Function(self.name, alpha, self.z, np.where(self.z > 0, self.z, alpha * self.z))

    @property
    def can_die(self) -> bool:
        return not self.y[self.z <= 0].any() and bool(self.y.any())

    @property
    def is_rectifier(self) -> bool:
        if self.name in ACTIVATIONS:
            return ACTIVATIONS[self.name].rectifier
        return self.can_die or has_a_rectifiers_shape(self.z, self.y)

    @property
    def flat_below(self) -> float | None:
        """The slope under which an input counts as being in a flat tail, if there is one."""
        if self.can_die or self.name in ("leaky_relu", "prelu", "sine"):
            return None
        slopes = np.abs(self._slopes())
        limit = 0.05 * float(slopes[np.abs(self.z[1:]) < 8].max())
        return limit if min(slopes[0], slopes[-1]) < limit else None

    def tally(self, site: str, z: Array) -> LayerTally:
        """Of z, which is (units, rows)."""
        tally = LayerTally(
            site,
            self.name,
            self.alpha,
            rectifier=self.is_rectifier,
            can_die=self.can_die,
            is_linear=False,
            flat_below=self.flat_below,
        )
        tally.add(z, *self.curve(z))
        return tally
