"""A formula as an activation like any other. Its traits follow from its shape."""

import math
import zlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from acttui.arrays import Array
from acttui.errors import InputError
from acttui.net.activations import Activation, Alpha, has_a_rectifiers_shape
from acttui.net.formula.calculus import Program, derivative, in_pytorch
from acttui.net.formula.operations import TORCH_HELPERS
from acttui.net.formula.reading import Reader
from acttui.net.formula.terms import ALPHA, Place, Term, Z, in_order
from acttui.text import number

DEFAULT_ALPHA = 1.0
_CHECKED = np.linspace(-20, 20, 641)
_TORCH_CLASS = """
class {name}(nn.Module):
    def __init__(self, alpha):
        super().__init__()
        {keep_alpha}

    def forward(self, z):
        alpha = {alpha}
        return {value}

"""


class Formula:
    def __init__(self, text: str) -> None:
        self.reader = Reader(text)
        self.root = root = self.reader.root
        self.names = {it.name for it in in_order(root)}
        if "z" not in self.names:
            raise self.reader.error(Place(0, len(text)), "it must depend on z")
        self._value, self._both = Program(root), Program(root, derivative(root, Z))
        self._alpha_slope = Program(derivative(root, ALPHA))

    def value(self, z: Array, alpha: Array, out: Array) -> None:
        (out[...],) = self._value(z, alpha)

    def slope(self, z: Array, y: Array, alpha: Array, out: Array) -> None:
        _, out[...] = self._both(z, alpha)

    def value_and_slope(self, z: Array, alpha: Array, y: Array, slope: Array) -> None:
        y[...], slope[...] = self._both(z, alpha)

    def alpha_slope(self, z: Array, alpha: Array) -> Array:
        return self._alpha_slope(z, alpha)[0]

    def checked_curve(self, alpha: float | None) -> tuple[Array, Array]:
        """f and f′ over the inputs that a layer is likely to see. Both must be finite there."""
        y, slope, given = np.empty_like(_CHECKED), np.empty_like(_CHECKED), np.array(alpha or 0.0)
        with np.errstate(all="ignore"):
            self.value_and_slope(_CHECKED, given, y, slope)
            for values, what in ((y, "this"), (slope, "the slope")):
                if len(broken := _CHECKED[~np.isfinite(values)]):
                    z = broken[np.abs(broken).argmin()]
                    place = self.reader.places[self._first_not_finite(np.array(z), given)]
                    with_alpha = "" if alpha is None else f" and α = {number(alpha)}"
                    raise self.reader.error(
                        place, f"{what} is not finite at z = {number(z)}{with_alpha}"
                    )
        return y, slope

    def _first_not_finite(self, z: Array, alpha: Array) -> Term:
        values, culprit = self._value.every_value(z, alpha), self.root
        while True:
            parts = culprit.parts
            if culprit.name == "where":
                parts = (parts[1] if values[parts[0]] else parts[2],)
            inner = (it for it in parts if not np.isfinite(values[it]) and it in self.reader.places)
            if (found := next(inner, None)) is None:
                return culprit
            culprit = found

    def torch_class(self, name: str, learns_alpha: bool) -> str:
        helpers = "".join(f"\n{text}\n" for key, text in TORCH_HELPERS.items() if key in self.names)
        learned = "self.weight = nn.Parameter(torch.tensor([alpha]))"
        return helpers + _TORCH_CLASS.format(
            name=name,
            keep_alpha=learned if learns_alpha else "self.alpha = alpha",
            alpha="self.weight" if learns_alpha else "z.new_tensor(self.alpha)",
            value=in_pytorch(self.root),
        )


read_formula = lru_cache(64)(Formula)


@dataclass(frozen=True)
class _Typed(Activation):
    def flat_below(self, alpha: float | None) -> float | None:
        return None if self.peak_slope is None else max(0.05 * self.peak_slope, 1e-12)


def default_alpha(text: str) -> float | None:
    return DEFAULT_ALPHA if "alpha" in read_formula(text).names else None


def _has_a_flat_tail(slope: Array, peak: float, dies: bool) -> bool:
    is_flat = np.abs(slope) <= 0.05 * peak
    if is_flat[_CHECKED >= 10].all():
        return True
    if dies:  # the left side is counted as dead
        return False
    is_a_leak = slope[0] != 0 and np.allclose(slope[_CHECKED <= -1], slope[0], 1e-9, 0)
    return bool(is_flat[_CHECKED <= -10].all() and not is_a_leak)


@lru_cache(256)
def formula_activation(text: str, alpha: float | None, learns_alpha: bool = False) -> Activation:
    formula = read_formula(text)
    y, slope = formula.checked_curve(alpha)
    if np.abs(y).max() > 1e30 and np.abs(y[np.abs(_CHECKED) <= 3]).max() > 1e30:
        raise InputError("the formula's values pass 1e30 between z = -3 and 3, and would overflow")
    steepness = np.abs(slope)
    peak = float(steepness[np.abs(_CHECKED) <= 2].max() or steepness.max())
    dies = peak > 0 and not slope[_CHECKED <= 0].any()
    learns_alpha &= alpha is not None
    module = f"Formula{zlib.crc32(f'{text} {learns_alpha}'.encode()):08X}"
    alpha_slope = formula.alpha_slope if learns_alpha else None
    return _Typed(
        name=text,
        formula=text,
        value=formula.value,
        slope=formula.slope,
        value_and_slope=formula.value_and_slope,
        torch=f"{module}({0.0 if alpha is None else '{alpha}'})",
        alpha=None if alpha is None else Alpha(DEFAULT_ALPHA, -math.inf, math.inf, alpha_slope),
        rectifier=dies or has_a_rectifiers_shape(_CHECKED, y),
        peak_slope=peak if _has_a_flat_tail(slope, peak, dies) else None,
        torch_class=formula.torch_class(module, learns_alpha),
    )
