"""Activation functions, each beside its derivative.

    value(z, alpha, out)      writes y = f(z)
    slope(z, y, alpha, out)   writes f′(z); at a kink, the value that PyTorch uses

Both write into `out`, because a training step is too short to afford fresh memory.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from acttui.arrays import ONE, ZERO, Array


def linear(z: Array, alpha: Array, out: Array) -> None:
    out[...] = z


def linear_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    out.fill(1)


def relu(z: Array, alpha: Array, out: Array) -> None:
    out.fill(0)  # NumPy compares two arrays three times as fast as an array and a number
    np.maximum(z, out, out=out)


def relu_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    out[...] = z > ZERO


def leaky(z: Array, alpha: Array, out: Array) -> None:
    # Not max(z, αz), which is wrong once a learned α passes 1.
    relu(z, alpha, out)
    out += alpha * (z - out)


def leaky_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    out[...] = z > ZERO
    out += alpha * (ONE - out)


def leaky_alpha_slope(z: Array, alpha: Array) -> Array:
    slope: Array = np.minimum(z, ZERO)
    return slope


def elu(z: Array, alpha: Array, out: Array) -> None:
    relu(z, alpha, out)
    out += alpha * (np.exp(z - out) - ONE)  # z − max(z, 0) is min(z, 0)


def elu_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    out[...] = z > ZERO
    out += (ONE - out) * alpha * np.exp(np.minimum(z, ZERO))


SELU_ALPHA = 1.6732632423543773
SELU_SCALE = 1.0507009873554805


def selu(z: Array, alpha: Array, out: Array) -> None:
    elu(z, np.array(SELU_ALPHA, z.dtype), out)
    out *= SELU_SCALE


def selu_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    elu_slope(z, y, np.array(SELU_ALPHA, z.dtype), out)
    out *= SELU_SCALE


def _logistic(z: Array, out: Array | None = None) -> Array:
    """σ(z). Where e⁻ᶻ overflows to infinity, the quotient is the right answer: 0."""
    with np.errstate(over="ignore"):
        result: Array = np.divide(ONE, ONE + np.exp(-z), out=out)
    return result


def sigmoid(z: Array, alpha: Array, out: Array) -> None:
    _logistic(z, out)


def sigmoid_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    np.multiply(y, ONE - y, out)


def tanh(z: Array, alpha: Array, out: Array) -> None:
    np.tanh(z, out)


def tanh_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    np.subtract(ONE, y * y, out)


GELU_SCALE = 2 * math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715


def _gelu_gate(z: Array, square: Array) -> Array:
    """½(1 + tanh u) is σ(2u), which is quicker and keeps its precision in the tail."""
    return _logistic(z * (GELU_SCALE + GELU_SCALE * GELU_CUBIC * square))


def gelu(z: Array, alpha: Array, out: Array) -> None:
    np.multiply(z, _gelu_gate(z, z * z), out)


def gelu_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    square = z * z
    gate = _gelu_gate(z, square)
    np.add(gate, y * (ONE - gate) * (GELU_SCALE + 3 * GELU_SCALE * GELU_CUBIC * square), out)


def silu(z: Array, alpha: Array, out: Array) -> None:
    np.multiply(z, _logistic(z, out), out)


def silu_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    gate = _logistic(z, out)
    out += y * (ONE - gate)


def softplus(z: Array, alpha: Array, out: Array) -> None:
    relu(z, alpha, out)
    out += np.log(ONE + np.exp(-np.abs(z)))


def softplus_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    _logistic(z, out)


def _mish_gate(z: Array) -> tuple[Array, Array]:
    """tanh(ln(1 + eᶻ)) multiplied out, and eᶻ. Past z = 40 the gate is 1 in any precision."""
    exp = np.exp(np.minimum(z, 40))
    rise = exp * (exp + 2)
    return rise / (rise + 2), exp


def mish(z: Array, alpha: Array, out: Array) -> None:
    np.multiply(z, _mish_gate(z)[0], out)


def mish_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    gate, exp = _mish_gate(z)
    np.add(gate, z * (ONE - gate * gate) * (exp / (ONE + exp)), out)


def sine(z: Array, alpha: Array, out: Array) -> None:
    np.sin(z, out)


def sine_slope(z: Array, y: Array, alpha: Array, out: Array) -> None:
    np.cos(z, out)


@dataclass(frozen=True)
class Alpha:
    default: float
    low: float
    high: float
    slope: Callable[[Array, Array], Array] | None = None
    """∂f/∂α, from z and α. An α that has one is learned."""


@dataclass(frozen=True)
class Activation:
    name: str
    formula: str
    value: Callable[[Array, Array, Array], None]
    slope: Callable[[Array, Array, Array, Array], None]
    torch: str
    """The matching PyTorch module, as source text. Where PyTorch has none, see `torch_class`."""
    alpha: Alpha | None = None
    rectifier: bool = True
    """Does it pass positive inputs and hold back negative ones?"""
    peak_slope: float | None = None
    """The steepest slope, for functions with a smooth flat tail. Only those can saturate."""
    torch_class: str = ""
    """Source text that defines the module."""
    value_and_slope: Callable[[Array, Array, Array, Array], None] | None = None
    """From z and α, writes y and f′(z) at once, where the two share most of their work."""

    @property
    def learns_alpha(self) -> bool:
        return self.alpha is not None and self.alpha.slope is not None

    def can_die(self, alpha: float | None) -> bool:
        """Is the slope exactly zero wherever z ≤ 0?"""
        slopes = _slopes(self, alpha)
        return bool(slopes.any()) and not slopes[_ACROSS_THE_BEND <= 0].any()

    def is_off(self, z: Array, alpha: float | None) -> Array:
        """Where a unit does not fire."""
        return z <= 0

    def is_linear(self, alpha: float | None) -> bool:
        slopes = _slopes(self, alpha)
        return bool(slopes.any() and np.ptp(slopes) == 0)

    def flat_below(self, alpha: float | None) -> float | None:
        """The slope under which an input counts as being in the flat tail."""
        if self.peak_slope is None or self.can_die(alpha):
            return None
        return 0.05 * max(self.peak_slope, alpha or 0)

    def curve(self, z: Array, alpha: float | None) -> tuple[Array, Array]:
        """f(z) and f′(z) in fresh arrays."""
        y, slope, a = np.empty_like(z), np.empty_like(z), np.array(alpha or 0, z.dtype)
        with np.errstate(all="ignore"):
            self.value(z, a, y)
            self.slope(z, y, a, slope)
        return y, slope


_ACROSS_THE_BEND = np.linspace(-8, 8, 65)


@lru_cache(256)
def _slopes(activation: Activation, alpha: float | None) -> Array:
    return activation.curve(_ACROSS_THE_BEND, alpha)[1]


def has_a_rectifiers_shape(z: Array, y: Array) -> bool:
    below, above = np.interp([-4, 4], z, y)
    return bool(above > 2 and abs(below) < 0.3 * above)


_TORCH_SINE = """
class Sine(nn.Module):
    def forward(self, z):
        return torch.sin(z)

"""

# In the order that the `a` key goes through them.
ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation("relu", "max(0, z)", relu, relu_slope, "nn.ReLU()"),
        Activation(
            "leaky_relu",
            "z if z > 0, else α·z",
            leaky,
            leaky_slope,
            "nn.LeakyReLU({alpha})",
            Alpha(0.01, 0, 1),
        ),
        Activation(
            "prelu",
            "z if z > 0, else α·z, with α learned",
            leaky,
            leaky_slope,
            "nn.PReLU()",
            Alpha(0.25, -math.inf, math.inf, leaky_alpha_slope),
        ),
        Activation(
            "elu",
            "z if z > 0, else α·(exp(z) − 1)",
            elu,
            elu_slope,
            "nn.ELU({alpha})",
            Alpha(1.0, 0, math.inf),
            peak_slope=1,
        ),
        Activation(
            "selu",
            "1.051·elu(z), with α = 1.673",
            selu,
            selu_slope,
            "nn.SELU()",
            peak_slope=SELU_SCALE * SELU_ALPHA,
        ),
        Activation(
            "gelu",
            "½z·(1 + tanh(√(2/π)·(z + 0.044715z³)))",
            gelu,
            gelu_slope,
            'nn.GELU(approximate="tanh")',
            peak_slope=1.12899,
        ),
        Activation("silu", "z / (1 + exp(−z))", silu, silu_slope, "nn.SiLU()", peak_slope=1.09984),
        Activation(
            "softplus", "ln(1 + exp(z))", softplus, softplus_slope, "nn.Softplus()", peak_slope=1
        ),
        Activation(
            "mish", "z·tanh(ln(1 + exp(z)))", mish, mish_slope, "nn.Mish()", peak_slope=1.0885
        ),
        Activation(
            "sigmoid",
            "1 / (1 + exp(−z))",
            sigmoid,
            sigmoid_slope,
            "nn.Sigmoid()",
            rectifier=False,
            peak_slope=0.25,
        ),
        Activation("tanh", "tanh(z)", tanh, tanh_slope, "nn.Tanh()", rectifier=False, peak_slope=1),
        Activation(
            "sine", "sin(z)", sine, sine_slope, "Sine()", rectifier=False, torch_class=_TORCH_SINE
        ),
        Activation("linear", "z", linear, linear_slope, "nn.Identity()", rectifier=False),
    )
}
