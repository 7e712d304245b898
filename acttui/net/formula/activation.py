"""A formula as an activation like any other. Its traits follow from its shape."""

import math
import zlib
from dataclasses import dataclass, replace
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
_CORNERS = {
    *("max", "min", "abs", "sign", "floor", "where", "relu", "leaky_relu", "elu"),
    *("<", "<=", ">", ">="),
}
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
            if (pole := self._pole(y, given)) is not None:
                raise self.reader.error(
                    self.reader.places[self.root], f"it has no bound near z = {number(pole)}"
                )
        return y, slope

    def _pole(self, y: Array, alpha: Array) -> float | None:
        """One may lie between the inputs that were checked, so look closer at each peak."""
        size, gap = np.abs(y), _CHECKED[1] - _CHECKED[0]
        peaks = 1 + np.flatnonzero((size[1:-1] > size[:-2]) & (size[1:-1] >= size[2:]))
        z = _CHECKED[peaks]
        for closeness in 8.0 ** -np.arange(8):
            near = z[:, None] + gap * closeness * np.linspace(-1, 1, 17)
            sizes = np.abs(self._value(near, alpha)[0] + 0 * near)
            z = near[np.arange(len(z)), sizes.argmax(1)]
        poles = z[sizes.max(1) > 1e4 * (1 + size[peaks])]
        return float(poles[np.abs(poles).argmin()]) if len(poles) else None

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
    has_corners: bool = False
    """A smooth formula's slope is zero only where it is rounded to that."""

    def can_die(self, alpha: float | None) -> bool:
        """Is the slope exactly zero on some stretch?"""
        return self.has_corners and _has_a_level_stretch(self, alpha)

    def is_off(self, z: Array, alpha: float | None) -> Array:
        off: Array = self.curve(z, alpha)[1] == 0 if self.can_die(alpha) else z <= 0
        return off

    def flat_below(self, alpha: float | None) -> float | None:
        return None if self.peak_slope is None else max(0.05 * self.peak_slope, 1e-12)


@lru_cache(256)
def _has_a_level_stretch(function: Activation, alpha: float | None) -> bool:
    is_level = function.curve(_CHECKED[np.abs(_CHECKED) <= 8], alpha)[1] == 0
    return bool((is_level[1:] & is_level[:-1]).any())


def default_alpha(text: str) -> float | None:
    return DEFAULT_ALPHA if "alpha" in read_formula(text).names else None


def _has_a_flat_tail(slope: Array, peak: float, has_corners: bool) -> bool:
    """One that fades. A level one is where units die, and a slight but steady slope is a leak."""
    for tail in (slope[_CHECKED <= -10], slope[_CHECKED >= 10]):
        is_steady = has_corners and np.allclose(tail, tail[0], 1e-9, 0)
        if np.abs(tail).max() <= 0.05 * peak and not is_steady:
            return True
    return False


@lru_cache(256)
def formula_activation(text: str, alpha: float | None, learns_alpha: bool = False) -> Activation:
    formula = read_formula(text)
    y, slope = formula.checked_curve(alpha)
    if np.abs(y).max() > 1e30 and np.abs(y[np.abs(_CHECKED) <= 3]).max() > 1e30:
        raise InputError("the formula's values pass 1e30 between z = -3 and 3, and would overflow")
    steepness = np.abs(slope)
    peak = float(steepness[np.abs(_CHECKED) <= 2].max() or steepness.max())
    has_corners = bool(formula.names & _CORNERS)
    learns_alpha &= alpha is not None
    module = f"Formula{zlib.crc32(f'{text} {learns_alpha}'.encode()):08X}"
    alpha_slope = formula.alpha_slope if learns_alpha else None
    function = _Typed(
        name=text,
        formula=text,
        value=formula.value,
        slope=formula.slope,
        value_and_slope=formula.value_and_slope,
        torch=f"{module}({0.0 if alpha is None else '{alpha}'})",
        alpha=None if alpha is None else Alpha(DEFAULT_ALPHA, -math.inf, math.inf, alpha_slope),
        rectifier=has_a_rectifiers_shape(_CHECKED, y),
        peak_slope=peak if _has_a_flat_tail(slope, peak, has_corners) else None,
        torch_class=formula.torch_class(module, learns_alpha),
        has_corners=has_corners,
    )
    return replace(function, rectifier=True) if function.can_die(alpha) else function
